package receiver

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	maxPopupTitle = 256
	maxPopupBody  = 2 << 10
	noTitle       = "(no title)"
)

func sound(kind string) string {
	return cmp.Or(map[string]string{
		wire.KindDone:       "complete",
		wire.KindError:      "dialog-error",
		wire.KindLimit:      "dialog-warning",
		wire.KindQuestion:   "window-question",
		wire.KindPermission: "window-attention",
	}[kind], "message")
}

// popup builds the popup for a plain notice.
func (r Receiver) popup(from origin, n wire.Notice, footer string) Popup {
	lines := []string{n.Source()}
	if !r.TitlesOnly {
		lines = append(lines, wire.Cut(n.Body, maxPopupBody))
	}
	lines = slices.DeleteFunc(append(lines, ageLine(n), footer), func(line string) bool { return line == "" })
	p := Popup{
		Host: from.name, Kind: n.Kind, Urgency: n.Urgency, Icon: n.Icon,
		Title: titlePrefix(from, n) + wire.Cut(cmp.Or(n.Title, noTitle), maxPopupTitle), Body: strings.Join(lines, "\n"),
	}
	if !r.Silent && !n.Silent {
		p.Sound = sound(n.Kind)
	}
	return p
}

// titlePrefix returns the start of a title, which names the host. It comes first so that no payload
// can pose as another host.
func titlePrefix(from origin, n wire.Notice) string {
	if from.remote || n.Place != "" {
		return "[" + from.name + "] "
	}
	return ""
}

// ageOf converts an age in seconds, capped so that a host's value cannot overflow.
func ageOf(seconds int64) time.Duration { return time.Duration(min(seconds, 1<<32)) * time.Second }

func ageLine(n wire.Notice) string {
	age := ageOf(n.Age)
	if age < time.Minute {
		return ""
	}
	return "(" + strings.TrimSuffix(age.Round(time.Minute).String(), "0s") + " ago)"
}
