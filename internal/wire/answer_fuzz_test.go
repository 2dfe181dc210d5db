package wire

import (
	"strings"
	"testing"
)

// An answer that was resolved is one that its prompt accepts, and has a reason only where its choice takes one.
func FuzzTypedAnswer(f *testing.F) {
	f.Add("Allow once", "")
	f.Add("2", " Not now. ")
	f.Add("SQLite, 2\nmy own words", "")
	choices := []Choice{{Key: "once", Label: "Allow once"}, {Key: "reject", Label: "Reject", Refuses: true, TakesReason: true}}
	form := Notice{FreeText: true, Questions: []Question{
		{Choices: []Choice{{Key: "1", Label: "SQLite"}, {Key: "2", Label: "Postgres"}}, Multiple: true}, {FreeText: true},
	}}
	f.Fuzz(func(t *testing.T, choice, reason string) {
		for _, n := range []Notice{{Choices: choices}, {Choices: choices, FreeText: true}, form} {
			got, err := n.Resolve(Answer{Choice: choice, Reason: reason})
			if err != nil {
				continue
			}
			if !n.Accepts(got.Choice) || got.Reason != "" && got.Choice != "reject" || n.IsForm() && strings.Count(got.Choice, "\n") != 1 {
				t.Errorf("%+v is answered with %+v", n, got)
			}
		}
	})
}
