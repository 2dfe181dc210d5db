package wire

import (
	"strings"
	"testing"
)

func TestTypedWordsBecomeAnAnswerOrAreRefused(t *testing.T) {
	yesNo := Question{Choices: []Choice{{Key: "1", Label: "Yes"}, {Key: "2", Label: "No way"}}, FreeText: true}
	several := Question{Choices: yesNo.Choices, FreeText: true, Multiple: true}
	one, many := Notice{Choices: yesNo.Choices, FreeText: true, Questions: []Question{yesNo}}, Notice{FreeText: true, Questions: []Question{several}}
	form := Notice{FreeText: true, Questions: []Question{yesNo, several}}
	oldOne, oldForm := Notice{Choices: yesNo.Choices, FreeText: true}, Notice{FreeText: true, Detail: "…\n" + oldFormHint}
	oldMany := Notice{Choices: yesNo.Choices, FreeText: true, Detail: "  " + oldMultipleHint}
	for _, c := range []struct {
		n           Notice
		words, want string
	}{
		{one, "yes", "1"},
		{one, "no|WAY", "2"},
		{one, "use|the|staging|table", "use the staging table"},
		{Notice{Choices: []Choice{{Key: "a", Label: "yes"}, {Key: "b", Label: "Yes"}}}, "Yes", "b"},
		{one, "3", `! "3" is not one of the choices: 1, 2`},
		{one, " ", "! the answer is empty"},
		{Notice{FreeText: true}, "3", "3"},
		{many, "1|no way", "1,2"},
		{many, "Yes, 2", "1,2"},
		{many, "something|else", "something else"},
		{many, "1,3", `! "3" is not`},
		{form, "2", "! this prompt has 2 questions, not 1"},
		{form, "1|2|3", "! this prompt has 2 questions, not 3"},
		{form, "my own words|yes,2", "my own words\n1,2"},
		{form, "1|7", "! question 2: "},
		{oldOne, "3", `! "3" is not`},
		{oldOne, "use|staging", "use staging"},
		{oldMany, "1|2", "1,2"},
		{oldForm, "2", "! this prompt has several questions"},
		{oldForm, "2|own words", "2\nown words"},
	} {
		answer, err := c.n.Resolve(Answer{Choice: c.n.Join(strings.Split(c.words, "|"))})
		if refusal, refused := strings.CutPrefix(c.want, "! "); refused != (err != nil) || refused && !strings.HasPrefix(err.Error(), refusal) || !refused && answer.Choice != c.want {
			t.Errorf("%q gave %q, %v; want %q", c.words, answer.Choice, err, c.want)
		}
	}
}

func TestOnlyAChoiceThatTakesAReasonGetsOne(t *testing.T) {
	n := Notice{Choices: []Choice{{Key: "once"}, {Key: "reject", Label: "No", TakesReason: true}}}
	if answer, err := n.Resolve(Answer{Choice: "no", Reason: " use \x1bstaging\n"}); err != nil || answer != (Answer{Choice: "reject", Reason: "use ␛staging"}) {
		t.Errorf("got %q, %v", answer, err)
	}
	for _, typed := range []Answer{{Choice: "once", Reason: "why"}, {Choice: "reject", Reason: strings.Repeat("x", MaxAnswer)}} {
		if _, err := n.Resolve(typed); err == nil {
			t.Errorf("%.20q was taken", typed)
		}
	}
}

func TestColoursGoAndOtherEscapesStay(t *testing.T) {
	const coloured = "\x1b[01;31m\x1b[KFAIL\x1b[m\x1b(B \x1b[38:5:9mx\x1b[0m \x1b]8;;file:///a\x1b\\a.go\x1b]8;;\a \x1b[2J"
	if got := StripColours(coloured); got != "FAIL x a.go \x1b[2J" {
		t.Errorf("got %q", got)
	}
}
