package approval

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lacode-dev/lacode/internal/session/sessiontest"
	"github.com/lacode-dev/lacode/internal/wire"
)

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func options(labels ...string) (all []Option) {
	for _, label := range labels {
		all = append(all, Option{Label: label})
	}
	return all
}

func TestUS12_ButtonsAndTypedAnswers(t *testing.T) {
	one := Question{Text: "Which?", Options: options("Red", "Green, pale", "Blue"), Custom: true}
	four := Question{Text: "Which?", Options: options("a", "b", "c", "d")}
	numbers := Question{Text: "How many?", Options: options("2", "1"), Custom: true}
	lists := Question{Text: "Which pages?", Options: options("1,2", "all"), Multiple: true}
	several, many := one, four
	several.Multiple = true
	for i := range 100 {
		many.Options = append(many.Options, Option{Label: fmt.Sprint("item ", i+5)})
	}
	for name, c := range map[string]struct {
		form    Form
		buttons int
		typed   string
		// want is nil for an answer that is refused.
		want [][]string
	}{
		"a key":                   {Form{one}, 3, "3", [][]string{{"Blue"}}},
		"a label":                 {Form{one}, 3, " red ", [][]string{{"Red"}}},
		"own words":               {Form{one}, 3, "teal, or 2", [][]string{{"teal, or 2"}}},
		"loose words":             {Form{one}, 3, "use\nthe\nteal", [][]string{{"use the teal"}}},
		"a number past the last":  {Form{one}, 3, "4", nil},
		"nothing":                 {Form{one}, 3, " ", nil},
		"four options":            {Form{four}, 0, "4", [][]string{{"d"}}},
		"own words, not allowed":  {Form{four}, 0, "e", nil},
		"a number as a label":     {Form{numbers}, 2, "1", [][]string{{"1"}}},
		"its key":                 {Form{numbers}, 2, "o1", [][]string{{"2"}}},
		"a list as a label":       {Form{lists}, 0, "o1,o2", [][]string{{"1,2", "all"}}},
		"several":                 {Form{several}, 0, "1, blue, teal,1", [][]string{{"Red", "Blue", "teal"}}},
		"several, loose":          {Form{several}, 0, "1\n3", [][]string{{"Red", "Blue"}}},
		"several, in loose words": {Form{several}, 0, "none\nof\nthem", [][]string{{"none of them"}}},
		"several, one a slip":     {Form{several}, 0, "1,7", nil},
		"a comma in a label":      {Form{several}, 0, "Green, pale", [][]string{{"Green, pale"}}},
		"two questions":           {Form{one, several}, 0, "2\n1,3", [][]string{{"Green, pale"}, {"Red", "Blue"}}},
		"one left out":            {Form{one, four}, 0, "2", nil},
		"one left empty":          {Form{one, one, one}, 0, "2\n\n1", nil},
		"one too many":            {Form{one, one}, 0, "2\nmy\nwords", nil},
		"no options":              {Form{{Text: "Name?"}}, 0, "shop", [][]string{{"shop"}}},
		"past a payload's limit":  {Form{many}, 0, "90", [][]string{{"item 90"}}},
		"a slip among so many":    {Form{many}, 0, "900", nil},
	} {
		t.Run(name, func(t *testing.T) {
			p := sessiontest.Popup{Notice: c.form.Notice("Question")}
			same(t, len(p.Buttons()), c.buttons)
			same(t, len(p.Questions), len(c.form))
			got, err := c.form.Parse(c.typed)
			same(t, got, c.want)
			same(t, err != nil, c.want == nil)
			if c.want != nil && !p.Accepts(c.typed) {
				t.Error("a 0.1.0 laptop would refuse it")
			}
		})
	}
}

func TestTheLaptopGetsEachQuestionWithItsRules(t *testing.T) {
	n := Form{{Text: "Ship it?", Options: options("Yes", "No")}, {Text: "What\nelse?", Options: options("Docs"), Multiple: true, Custom: true}}.Notice("Question")
	same(t, n.Questions, []wire.Question{
		{Text: "Ship it?", Choices: []wire.Choice{{Key: "1", Label: "Yes"}, {Key: "2", Label: "No"}}},
		{Text: "What⏎else?", Choices: []wire.Choice{{Key: "1", Label: "Docs"}}, Multiple: true, FreeText: true},
	})
}

// FuzzForm holds that any form can be sent, and that an answer gives each question
// something, made only of its labels and of what was typed.
func FuzzForm(f *testing.F) {
	f.Add(`"`, `"`, "1,x\ny", uint8(2), uint8(20), uint16(60000), true)
	f.Add(`"`, `"`, "1", uint8(0), uint8(19), uint16(60000), false)
	f.Add("\"\x01", `\`, "2", uint8(63), uint8(64), uint16(200), false)
	f.Add("Which?", "a", "1", uint8(200), uint8(2), uint16(0), false)
	f.Fuzz(func(t *testing.T, text, label, answer string, questions, choices uint8, repeat uint16, multiple bool) {
		q := Question{Text: strings.Repeat(wire.Cut(text, 8), 1+int(repeat%1024)), Multiple: multiple, Custom: true}
		label = strings.Repeat(wire.Cut(label, 4), 1+int(repeat%40))
		for range choices % 80 {
			q.Options = append(q.Options, Option{label, label})
		}
		var form Form
		for range 1 + questions%80 {
			form = append(form, q)
		}
		expectSendable(t, form.Notice("Question"))
		answers, err := form.Parse(answer)
		if err != nil {
			return
		}
		same(t, len(answers), len(form))
		for _, chosen := range answers {
			if len(chosen) == 0 {
				t.Errorf("%q leaves a question unanswered", answer)
			}
			for _, item := range chosen {
				if item != label && !strings.Contains(wire.Clean(strings.ReplaceAll(answer, "\n", " ")), item) {
					t.Errorf("%q became %q", answer, item)
				}
			}
		}
	})
}

// expectSendable leaves room for what the plugin and the relay add.
func expectSendable(t *testing.T, n wire.Notice) {
	t.Helper()
	padding := strings.Repeat(`"`, 300)
	n.Title, n.Place, n.Group, n.Setback = padding, padding, padding, padding
	if _, err := wire.Encode(n); err != nil {
		t.Error(err)
	}
}
