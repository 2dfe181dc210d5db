package receiver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	maxPopupTitle = 256
	maxPopupBody  = 2 << 10
	maxLabel      = 40
	// GNOME draws three buttons and six lines.
	maxButtons   = 3
	summaryLines = 4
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

// popup lays a notice out. The host comes first, where no payload can put a name.
func (r Receiver) popup(from origin, n wire.Notice, footer string) Popup {
	title := wire.Cut(cmp.Or(n.Title, "(no title)"), maxPopupTitle)
	if from.remote || n.Place != "" {
		title = "[" + from.name + "] " + title
	}
	lines := []string{n.Place}
	if !r.TitlesOnly {
		lines = append(lines, wire.Cut(n.Body, maxPopupBody))
	}
	if age := time.Duration(min(n.Age, 1<<32)) * time.Second; age >= time.Minute {
		lines = append(lines, "("+strings.TrimSuffix(age.Round(time.Minute).String(), "0s")+" ago)")
	}
	lines = slices.DeleteFunc(append(lines, footer), func(line string) bool { return line == "" })
	p := Popup{Host: from.name, Kind: n.Kind, Title: title, Body: strings.Join(lines, "\n"), Urgency: n.Urgency, Icon: n.Icon}
	if !r.Silent && !n.Silent {
		p.Sound = sound(n.Kind)
	}
	return p
}

// promptPopup also returns the keys of the buttons that are answers.
func (r Receiver) promptPopup(from origin, n wire.Notice) (p Popup, keys []string) {
	p = r.popup(from, n, "lacode answer "+n.ID)
	p.Urgency = wire.Critical
	for _, choice := range n.Choices {
		if !choice.Hidden {
			keys = append(keys, choice.Key)
			p.Buttons = append(p.Buttons, wire.Cut(cmp.Or(choice.Label, choice.Key), maxLabel))
		}
	}
	// Nobody approves what they did not see.
	unseen := r.TitlesOnly && n.Body != "" || len(n.Body) > maxPopupBody || len(n.Title) > maxPopupTitle
	switch {
	case r.NoButtons || unseen || len(keys) > maxButtons:
		p.Buttons, keys = nil, nil
	case len(keys) == 1:
		// dunst takes its default gesture for a press of a lone button.
		p.Buttons = append(p.Buttons, "Not now")
	}
	return p, keys
}

func failed(a arrival) bool { return a.Kind == wire.KindError || a.Icon == wire.IconError }

// A digest stands for many notices: the failures first, then the newest.
type digest struct {
	Count    int      `json:"count"`
	Failures int      `json:"failures"`
	Failed   []string `json:"failed"`
	Others   []string `json:"others"`
}

func (d *digest) add(arrivals []arrival) {
	for _, a := range arrivals {
		titles := &d.Others
		if d.Count++; failed(a) {
			d.Failures++
			titles = &d.Failed
		}
		*titles = append((*titles)[max(0, len(*titles)+1-summaryLines):], wire.Cut(a.Title, 100))
	}
}

func (r Receiver) digestPopup(from origin, d digest, noun string, silent bool) Popup {
	n := wire.Notice{Kind: "summary", Title: fmt.Sprintf("%d %s", d.Count, noun), Urgency: wire.Normal, Icon: wire.IconInformation, Silent: silent}
	var lines []string
	for _, title := range slices.Backward(d.Failed) {
		lines = append(lines, "✗ "+title)
	}
	for _, title := range slices.Backward(d.Others) {
		lines = append(lines, "• "+title)
	}
	if d.Failures > 0 {
		n.Title, n.Icon = fmt.Sprintf("%s, %d failed", n.Title, d.Failures), wire.IconError
	}
	n.Body = strings.Join(lines[:min(len(lines), summaryLines)], "\n")
	r.TitlesOnly = false // the body holds nothing but titles
	return r.popup(from, n, "All of them: lacode log")
}
