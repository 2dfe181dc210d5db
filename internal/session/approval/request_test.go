package approval

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/session/sessiontest"
	"github.com/lacode-dev/lacode/internal/wire"
)

func command(text string) Request {
	input, _ := json.Marshal(map[string]string{"command": text})
	return Request{Type: "bash", Always: []string{"x *"}, Calls: []Call{{Tool: "bash", Input: input, Subject: "command"}}}
}

func TestUS25_AButtonAllowsOnlyWhatThePopupShowsAsItIs(t *testing.T) {
	const button, terminal, nowhere = "button", "lacode answer", "nowhere"
	for name, c := range map[string]struct {
		request                 Request
		body, allowedBy, detail string
	}{
		"160 characters":     {command(strings.Repeat("é", 160)), "bash: " + strings.Repeat("é", 160), button, "Always would allow bash for: \"x *\""},
		"161 characters":     {command(strings.Repeat("é", 161)), "bash: " + strings.Repeat("é", 160) + "…", terminal, strings.Repeat("é", 161)},
		"two lines":          {command("ls\nrm x"), "bash: ls⏎rm x", button, ""},
		"a drawn line break": {command("ls⏎rm x"), "bash: ls⏎rm x", terminal, "ls<U+23CE>rm x"},
		"an escape":          {command("ls \x1b[8m"), "bash: ls ␛[8m", terminal, "ls <U+001B>[8m"},
		"a carriage return":  {command("ls\r\nrm x"), "bash: ls⏎rm x", terminal, "ls<U+000D>\nrm x"},
		"an override":        {command("ls \u202ex"), "bash: ls \ufffdx", terminal, "ls <U+202E>x"},
		"a zero-width space": {command("ls \u200bx"), "bash: ls \u200bx", terminal, "ls <U+200B>x"},
		"a false comment":    {command("ls\u00a0#; rm x"), "bash: ls\u00a0#; rm x", terminal, "ls<U+00A0>#; rm x"},
		"a blank letter":     {command("ls\u3164#; rm x"), "bash: ls\u3164#; rm x", terminal, "ls<U+3164>#; rm x"},
		"too long to send":   {command(strings.Repeat(`"`, 100_000)), "bash: " + strings.Repeat(`"`, 160) + "…", nowhere, "too long to send"},
		"no call":            {Request{Type: "bash", Patterns: []string{"ls", "wc"}, Always: []string{"*"}}, "bash: ls, wc", nowhere, "only in the agent"},
	} {
		t.Run(name, func(t *testing.T) {
			p := sessiontest.Popup{Notice: c.request.Notice("Permission", 1)}
			same(t, p.Body, c.body)
			same(t, p.Buttons(), map[bool][]string{true: {"Allow once", "Reject"}, false: {"Reject"}}[c.allowedBy == button])
			same(t, p.Accepts(Once), c.allowedBy != nowhere)
			same(t, p.Accepts(Always), c.allowedBy != nowhere)
			same(t, p.Heading, true)
			for _, choice := range p.Choices {
				same(t, []bool{choice.Refuses, choice.TakesReason}, []bool{choice.Key == Reject, choice.Key == Reject})
			}
			if !strings.Contains(p.Detail, c.detail) {
				t.Errorf("the detail lacks %q: %.300q", c.detail, p.Detail)
			}
			expectSendable(t, p.Notice)
		})
	}
}

func TestAnEditCountsItsLinesAndKeepsItsContentForTheTerminal(t *testing.T) {
	const diff = "--- a\n+++ a\n@@ -1,2 +1,3 @@\n--- comment\n same\n+++x\n+y\n--- b\n+++ b\n@@ -0,0 +1 @@\n+z\n"
	changes := []Change{{File: File{Path: "a"}}, {File: File{Path: "delete b"}}}
	r := Request{Type: "edit", Diff: diff, Calls: []Call{{Tool: "edit", Input: []byte(`{"text":"z"}`), Changes: changes, Edit: []string{"text"}}}}
	pick := func(n wire.Notice) []string { return []string{n.Body, n.Detail} }
	same(t, pick(r.Notice("", 1)), []string{`edit: a, "delete b" (+3 −1 lines)`, diff})
	r.Diff = ""
	same(t, pick(r.Notice("", 1)), []string{`edit: a, "delete b"`, `{"text":"z"}`})
}
