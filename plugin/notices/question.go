package notices

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/host"
)

// With more options than maxChoices, the answer is typed as free text.
const maxButtons, maxChoices = 3, 20

type option struct{ Label, Description string }

type question struct {
	Text    string
	Options []option
	// Multiple allows several options, and Custom an answer in the user's own words.
	Multiple, Custom bool
}

// questions are asked, and answered, together.
type questions []question

func (all questions) notice(root host.Session) wire.Notice {
	n := wire.Notice{Kind: wire.KindQuestion, Icon: wire.IconQuestion, Title: headline("Question", root), FreeText: true}
	var body, detail []string
	for _, q := range all {
		body = append(body, q.Text)
		if len(all) > 1 {
			detail = append(detail, q.Text)
		}
		var labels []string
		for i, o := range q.Options {
			labels = append(labels, o.Label)
			detail = append(detail, strings.TrimSuffix(fmt.Sprintf("  %s) %s: %s", q.key(i), o.Label, o.Description), ": "))
		}
		// Some desktops, dunst among them, keep the buttons in a menu.
		if len(labels) > 0 {
			body = append(body, "  "+strings.Join(labels, " / "))
		}
		if q.Multiple {
			detail = append(detail, "  You can choose several, with commas between them.")
		}
	}
	if len(all) > 1 {
		detail = append(detail, "Give one argument for each question, in order.")
	} else if q := all[0]; len(q.Options) > 0 && len(q.Options) <= maxChoices {
		n.FreeText = q.Custom || q.Multiple
		for i, o := range q.Options {
			n.Choices = append(n.Choices, wire.Choice{Key: q.key(i), Label: wire.Cut(wire.CleanLine(o.Label), maxTitle), Hidden: !all.haveButtons()})
		}
	}
	n.Body = shorten(wire.Clean(strings.Join(body, "\n")), maxDetail/4)
	n.Detail = shorten(wire.Clean(strings.Join(detail, "\n")), maxDetail/2)
	return n
}

func (all questions) haveButtons() bool {
	return len(all) == 1 && !all[0].Multiple && len(all[0].Options) <= maxButtons
}

// key is what the user types for an option: its number, unless a label could be taken for one.
func (q question) key(i int) string {
	if slices.ContainsFunc(q.Options, func(o option) bool { _, err := strconv.Atoi(strings.TrimSpace(o.Label)); return err == nil }) {
		return "o" + strconv.Itoa(i+1)
	}
	return strconv.Itoa(i + 1)
}

// parse reads one line for each question. The last question takes the lines
// that are left over, and one without a line stays unanswered.
func (all questions) parse(answer string) [][]string {
	lines := strings.SplitN(answer, "\n", len(all))
	answers := make([][]string, len(all))
	for i, q := range all {
		answers[i] = []string{}
		if i < len(lines) {
			answers[i] = q.parse(lines[i])
		}
	}
	return answers
}

func (q question) parse(answer string) []string {
	items := []string{answer}
	if _, known := q.find(answer); q.Multiple && !known {
		items = strings.FieldsFunc(answer, func(r rune) bool { return r == ',' || r == '\n' })
	}
	chosen := []string{}
	for _, item := range items {
		if label, _ := q.find(item); label != "" && !slices.Contains(chosen, label) {
			chosen = append(chosen, label)
		}
	}
	return chosen
}

// find gives the label of the option that text names, or else the text itself.
func (q question) find(text string) (label string, known bool) {
	text = strings.TrimSpace(text)
	for i, o := range q.Options {
		if text == q.key(i) || text == o.Label {
			return o.Label, true
		}
	}
	if i := slices.IndexFunc(q.Options, func(o option) bool { return strings.EqualFold(text, o.Label) }); i >= 0 {
		return q.Options[i].Label, true
	}
	return text, false
}
