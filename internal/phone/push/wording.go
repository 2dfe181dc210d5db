package push

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lacode-dev/lacode/internal/argv"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/phone/ntfy"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	// maxText is the size of a push's text as JSON. ntfy takes 4,095 bytes, but the phones' own services take 4,000 with all the rest.
	maxText  = 2500
	maxTitle = 200
	// A phone never says how much it showed. So a button grants only a request of at most maxWhole
	// bytes and maxWholeLines lines, under a label of at most maxLabel characters.
	maxWhole, maxWholeLines, maxLabel = 200, 4, 20
	// summaryLines is how many of its newest notices a summary names.
	summaryLines = 8
)

// A message is one push, for either way.
type message struct {
	argv.Texts
	id string
	// choices get a button each.
	choices []wire.Choice
}

func (m message) priority() int {
	switch m.Urgency {
	case wire.Critical:
		return ntfy.High
	case wire.Low:
		return ntfy.Low
	}
	return ntfy.Default
}

// A wording says how much may leave the machine. With neither flag, that is the host, the kind and the title.
type wording struct {
	host          string
	text, buttons bool
}

func (w *worker) wording(bare bool) wording {
	s := w.settings
	// A program gets the text as desktop.command does, and its arguments say how much of that leaves.
	text := (s.Answers || w.way == phone.ByCommand) && !s.Notify.TitlesOnly && !bare
	return wording{host: s.HostName(), text: text, buttons: text && s.Notify.Buttons && w.way == phone.ByNtfy}
}

// bare builds a message that has only the host, the kind and the title.
func (w wording) bare(n wire.Notice) message {
	kind := cmp.Or(map[string]string{
		wire.KindNotice:     "There is a notice.",
		wire.KindDone:       "An agent has finished.",
		wire.KindError:      "An agent has failed.",
		wire.KindLimit:      "An agent has reached a limit.",
		wire.KindQuestion:   "A question waits for your answer.",
		wire.KindPermission: "An agent waits for your permission.",
	}[n.Kind], n.Kind)
	return message{id: n.ID, Texts: argv.Texts{
		Title: wire.Cut("["+w.host+"] "+n.Title, maxTitle), Body: kind, Urgency: n.Urgency, Icon: n.Icon, Host: w.host, Kind: n.Kind,
	}}
}

// notices builds the message for one notice, or for a summary of count notices, of which these are
// the newest.
func (w wording) notices(notices []wire.Notice, count int) message {
	if n := notices[0]; count == 1 {
		m := w.bare(n)
		if w.text {
			m.Body = layOut(cmp.Or(n.Body, m.Body), n.Source())
		}
		return m
	}
	summary := wire.Notice{ID: notices[0].ID, Title: fmt.Sprintf("%d notices", count), Kind: wire.KindNotice, Urgency: wire.Normal, Icon: wire.IconTerminal}
	var titles []string
	for _, n := range slices.Backward(notices) {
		if n.Urgency == wire.Critical {
			summary.Urgency = wire.Critical
		}
		if len(titles) < summaryLines {
			titles = append(titles, wire.Cut(n.Title, maxTitle/2))
		}
	}
	m, rest := w.bare(summary), ""
	if count > len(titles) {
		rest = fmt.Sprintf("and %d older ones", count-len(titles))
	}
	m.Body = layOut(strings.Join(titles, "\n"), rest)
	return m
}

func (w wording) prompt(n wire.Notice) message {
	request := n.Body
	if !n.Heading && n.IsPrompt() {
		request = strings.TrimSuffix(n.Title+"\n"+n.Body, "\n") // a phone gives the title one line
	}
	var setback, command string
	if n.Setback != "" {
		n.Title, setback = "Answer again: "+n.Title, "Your answer was not used: "+n.Setback
	}
	m := w.bare(n)
	m.Urgency = wire.Critical
	if !w.text {
		return m
	}
	if w.buttons {
		m.choices = offered(n, len(request) <= maxWhole && strings.Count(request, "\n") < maxWholeLines)
	}
	if n.IsPrompt() && !slices.ContainsFunc(m.choices, func(c wire.Choice) bool { return !n.Refusal(c) }) {
		command = "See all, and answer: lacode answer " + n.ID
	}
	m.Body = layOut(cmp.Or(request, m.Body), setback, n.Source(), command)
	return m
}

// offered returns the choices that get a button. Unless the request and every choice show whole, only refusals do.
func offered(n wire.Notice, whole bool) (choices []wire.Choice) {
	for _, c := range n.Choices {
		if !c.Hidden {
			c.Label = cmp.Or(strings.TrimSpace(c.Label), c.Key)
			choices = append(choices, c)
		}
	}
	tooLong := func(c wire.Choice) bool { return utf8.RuneCountInString(c.Label) > maxLabel }
	whole = whole && len(choices) <= ntfy.MaxButtons && !slices.ContainsFunc(choices, tooLong)
	choices = slices.DeleteFunc(choices, func(c wire.Choice) bool { return tooLong(c) || !whole && !n.Refusal(c) })
	return choices[:min(len(choices), ntfy.MaxButtons)]
}

// layOut appends the less important lines to a text, and cuts both to fit. Those lines are cut so
// short that a text of maxWhole bytes always stays whole.
func layOut(text string, lesser ...string) string {
	var tail string
	for _, line := range lesser {
		if line != "" {
			tail += "\n" + cutJSON(line, maxText/7)
		}
	}
	return cutJSON(text, maxText-jsonSize(tail)) + tail
}

// cutJSON shortens a text until it takes at most limit bytes in JSON, where a character can take six.
func cutJSON(text string, limit int) string {
	for text = wire.Cut(text, limit); jsonSize(text) > limit; {
		text = wire.Cut(text, len(text)-(jsonSize(text)-limit+5)/6)
	}
	return text
}

func jsonSize(text string) int {
	encoded, _ := json.Marshal(text)
	return len(encoded)
}
