package approval

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	// A lone question gets buttons for up to maxButtons options, and choices for up to maxChoices.
	maxButtons, maxChoices = 3, 20
	maxLabel               = 120
	// maxFormSize bounds the texts in a notice's questions, which escaping can double.
	maxFormSize = 8 << 10
	// choiceSize is what a choice costs in a payload, beside its label.
	choiceSize = 16
)

// An Option is an answer that a question offers.
type Option struct{ Label, Description string }

// A Question is one part of a Form.
type Question struct {
	Text    string
	Options []Option
	// Multiple allows several options, and Custom an answer in the user's own words.
	Multiple, Custom bool
}

// A Form is questions that are asked, and answered, together.
type Form []Question

// Announcement is a plain notice of the form, for one that has to be filled in inside the agent.
func (f Form) Announcement(title string) wire.Notice {
	var body, detail []string
	for _, q := range f {
		body = append(body, q.Text)
		if len(f) > 1 {
			detail = append(detail, q.Text)
		}
		var offered []string
		keys := q.keys()
		for i, o := range q.Options {
			offered = append(offered, o.Label)
			detail = append(detail, strings.TrimSuffix(fmt.Sprintf("  %s) %s: %s", keys[i], o.Label, o.Description), ": "))
		}
		// Some desktops, dunst among them, keep the buttons in a menu.
		if len(offered) > 0 {
			body = append(body, "  "+strings.Join(offered, " / "))
		}
		if q.Multiple {
			detail = append(detail, "  You can choose several, with commas between them.")
		}
	}
	if len(f) > 1 {
		detail = append(detail, "Give one argument for each question, in order.")
	}
	return wire.Notice{
		Kind: wire.KindQuestion, Icon: wire.IconQuestion, Title: title,
		Body:   shorten(wire.Clean(strings.Join(body, "\n")), maxDetail/4),
		Detail: shorten(wire.Clean(strings.Join(detail, "\n")), maxDetail/3),
	}
}

// Notice builds the prompt for f. A form with more questions than a payload holds is only announced.
func (f Form) Notice(title string) wire.Notice {
	n := f.Announcement(title)
	if len(f) > wire.MaxChoices {
		return n
	}
	n.Heading, n.FreeText, n.Questions = true, true, f.forLaptop()
	// 0.1.0 knows no forms, and takes the choices of a lone question from the notice itself.
	if q := n.Questions[0]; len(f) == 1 && len(q.Choices) > 0 && len(q.Choices) <= maxChoices {
		n.FreeText, n.Choices = q.FreeText || q.Multiple, slices.Clone(q.Choices)
		for i := range n.Choices {
			n.Choices[i].Hidden = q.Multiple || len(q.Choices) > maxButtons
		}
	}
	return n
}

// forLaptop shortens the questions to fit a payload. A question whose options do not fit is sent
// without them. The laptop then takes any text for it, and Parse checks that text.
func (f Form) forLaptop() []wire.Question {
	questions := make([]wire.Question, len(f))
	room := maxFormSize - len(f)*maxLabel
	for i, full := range f {
		q, size := full.onWire(), 0
		q.Text = wire.Cut(wire.CleanLine(q.Text), maxLabel)
		for j, c := range q.Choices {
			q.Choices[j].Label = wire.Cut(wire.CleanLine(c.Label), maxLabel)
			size += choiceSize + len(q.Choices[j].Label)
		}
		if size > room || len(q.Choices) > wire.MaxChoices {
			q.Choices, q.FreeText, size = nil, true, 0
		}
		questions[i], room = q, room-size
	}
	return questions
}

func (q Question) onWire() wire.Question {
	out := wire.Question{Text: q.Text, FreeText: q.Custom || len(q.Options) == 0, Multiple: q.Multiple}
	for i, key := range q.keys() {
		out.Choices = append(out.Choices, wire.Choice{Key: key, Label: q.Options[i].Label})
	}
	return out
}

// keys returns what the user types for each option: its number, with a prefix if a label could be
// mistaken for a number.
func (q Question) keys() []string {
	prefix := ""
	if slices.ContainsFunc(q.Options, func(o Option) bool { return o.Label != "" && strings.Trim(o.Label, "0123456789,+- ") == "" }) {
		prefix = "o"
	}
	keys := make([]string, len(q.Options))
	for i := range keys {
		keys[i] = prefix + strconv.Itoa(i+1)
	}
	return keys
}

// Parse checks an answer, and returns for each question the labels that were chosen or the user's own words.
// A 0.1.0 laptop checks nothing, and puts each argument of `lacode answer` on a line of its own.
func (f Form) Parse(answer string) ([][]string, error) {
	var asked wire.Notice
	for _, q := range f {
		asked.Questions = append(asked.Questions, q.onWire())
	}
	resolved, err := asked.Resolve(wire.Answer{Choice: asked.Join(strings.Split(strings.TrimSpace(answer), "\n"))})
	if err != nil {
		return nil, err
	}
	answers := make([][]string, len(f))
	for i, line := range strings.SplitN(resolved.Choice, "\n", len(f)) {
		answers[i] = labels(asked.Questions[i], line)
	}
	return answers, nil
}

// labels replaces each key in a resolved answer with its label.
func labels(q wire.Question, resolved string) (chosen []string) {
	items := []string{resolved}
	if q.Multiple {
		items = strings.Split(resolved, ",")
	}
	for _, item := range items {
		item = strings.TrimSpace(item)
		if choice, known := q.Find(item); known {
			item = choice.Label
		}
		if !slices.Contains(chosen, item) {
			chosen = append(chosen, item)
		}
	}
	return chosen
}
