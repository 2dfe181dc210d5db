package notices

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/host"
	"github.com/lacode-dev/lacode/plugin/internal/hosttest"
)

func TestUS25_APromptAtAnyDepthShowsUnderItsRootAndOnlyTheUserGrants(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.askCommand("grandchild", "p", "rm -r build")
		w.askCommand("grandchild", "p", "rm -r build")
		w.pass(1000 * time.Hour)
		w.expect("Permission: Fix the build|bash: rm -r build")
		w.expectCalls()
		w.answer(0, "once")
		w.expectCalls(`permit {"id":"p","session":"grandchild","decision":"once"}`)
	})
}

func TestUS12_AQuestionIsAnsweredAndTheFinishStillComes(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.emit("busy", "root")
		w.askQuestion("q")
		same(t, w.Popups()[0].Buttons(), []string{"Postgres", "SQLite"})
		w.answer(0, "2")
		w.expectCalls(`answer {"answers":[["SQLite"]],"id":"q"}`)
		w.emit("settled", "root", object{"id": "q"})
		w.finishTurn("root", time.Second, "ok")
		w.expect("Question: Fix the build|Which database?\n  Postgres / SQLite", "Done: Fix the build|Took 1s\nok")
	})
}

func TestOnlyTheSettledPromptIsWithdrawn(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.askCommand("root", "a", "ls")
		w.askCommand("child", "b", "pwd")
		w.askQuestion("c")
		w.emit("settled", "root", object{"id": "a"})
		w.emit("deleted", "child")
		p := w.Popups()
		same(t, []bool{p[0].Ended(), p[1].Ended(), p[2].Ended()}, []bool{true, true, false})
		w.expectCalls()
	})
}

func TestARefusalOfSeveralSaysHowMany(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.askCommand("root", "a", "ls")
		w.askCommand("child", "b", "pwd")
		w.askCommand("root", "c", "id")
		same(t, w.Popups()[1].Buttons(), []string{"Allow once", "Reject"})
		same(t, w.Popups()[2].Buttons(), []string{"Allow once", "Reject all 2"})
		w.answer(0, "reject")
		same(t, w.Popups()[3].Title, "Rejected 2 requests: Fix the build")
	})
}

func TestAskTimeoutRejectsOnlyAnUnansweredPermission(t *testing.T) {
	inWorld(t, `{"ask_timeout": "5m"}`, func(t *testing.T, w *world) {
		w.askQuestion("question")
		w.askCommand("child", "answered", "ls")
		w.askCommand("root", "ignored", "rm -r build")
		w.pass(5*time.Minute - time.Second)
		w.emit("settled", "child", object{"id": "answered"})
		w.expectCalls()
		w.pass(time.Hour)
		w.expectCalls(`permit {"id":"ignored","session":"root","decision":"reject","message":"Nobody answered within 5m, so this was rejected."}`)
		same(t, w.Popups()[3].Body, "Nobody answered within 5m, so this was rejected.\nrm -r build")
	})
}

func TestAFormThatCannotBeAnsweredIsAPlainNotice(t *testing.T) {
	inWorld(t, "", func(t *testing.T, w *world) {
		w.emit("asked", "root", object{"id": "f", "questions": []object{{"text": "Which region?"}}})
		w.expect("Question: Fix the build|Which region?")
		same(t, w.Popups()[0].IsPrompt(), false)
	})
}

func TestUS25_NobodyApprovesWhatTheyDidNotSee(t *testing.T) {
	const button, terminal, nowhere = "button", "lacode answer", "nowhere"
	bash := func(command string) permission {
		return permission{Type: "bash", Command: command, Always: []string{"x *"}}
	}
	const diff = "--- a\n+++ a\n@@ -1,2 +1,3 @@\n--- comment\n same\n+++x\n+y\n--- b\n+++ b\n@@ -0,0 +1 @@\n+z\n"
	for name, c := range map[string]struct {
		permission
		firstLine, allowedBy string
	}{
		"160 characters":     {bash(strings.Repeat("é", 160)), "bash: " + strings.Repeat("é", 160), button},
		"161 characters":     {bash(strings.Repeat("é", 161)), "bash: " + strings.Repeat("é", 160) + "…", terminal},
		"two lines":          {bash("ls\nrm x"), "bash: ls⏎rm x", button},
		"an escape":          {bash("ls \x1b[8m"), "bash: ls ␛[8m", terminal},
		"a carriage return":  {bash("ls\r\nrm x"), "bash: ls⏎rm x", terminal},
		"an override":        {bash("ls \u202ex"), "bash: ls \ufffdx", terminal},
		"a zero-width space": {bash("ls \u200bx"), "bash: ls \u200bx", terminal},
		"too long to send":   {bash(strings.Repeat(`"`, 100_000)), "bash: " + strings.Repeat(`"`, 160) + "…", nowhere},
		"another directory":  {permission{Type: "shell", Command: "rm *", Workdir: "src"}, "shell: (in src) rm *", button},
		"only the parts":     {permission{Type: "shell", Patterns: []string{"ls", "wc"}}, "shell: ls, wc", terminal},
		"an edit":            {permission{Type: "edit", Patterns: []string{"a", "b"}, Diff: diff}, "edit: a, b (+3 −1 lines)", button},
		"a diff that is cut": {permission{Type: "edit", Patterns: []string{"a"}, Diff: strings.Repeat("\n", maxDiff)}, "edit: a (+0 −0 lines)", terminal},
		"directories":        {permission{Type: "external_directory", Patterns: []string{"/etc/*", "/*"}}, "external_directory: /etc, /", button},
		"a URL":              {permission{Type: "webfetch", Patterns: []string{"https://example.test"}}, "webfetch: https://example.test", button},
		"a tool's arguments": {permission{Type: "db_drop", Patterns: []string{"*"}, Input: `{"table":"t"}`}, `db_drop: {"table":"t"}`, button},
		"unknown arguments":  {permission{Type: "db_drop", Patterns: []string{"*"}}, "db_drop: *", terminal},
	} {
		t.Run(name, func(t *testing.T) {
			p := hosttest.Popup{Notice: c.notice(host.Session{}, 1)}
			firstLine, _, _ := strings.Cut(p.Body, "\n")
			same(t, firstLine, c.firstLine)
			same(t, p.Buttons(), map[bool][]string{true: {"Allow once", "Reject"}, false: {"Reject"}}[c.allowedBy == button])
			same(t, p.Accepts(once), c.allowedBy != nowhere)
			same(t, p.Accepts(always), c.allowedBy != nowhere && c.Always != nil)
			if request, _ := c.request(); c.allowedBy == terminal && !strings.Contains(p.Detail, wire.Clean(request)) {
				t.Errorf("the detail lacks the request: %q", p.Detail)
			}
		})
	}
}

func TestTheDetailHasTheDiffAndTheScopeOfAlways(t *testing.T) {
	n := permission{Type: "edit", Patterns: []string{"a"}, Always: []string{"*"}, Diff: "@@ -0,0 +1 @@\n+z"}.notice(host.Session{}, 1)
	same(t, n.Detail, "@@ -0,0 +1 @@\n+z\n\nAlways would allow edit for: *")
}

func options(labels ...string) (all []option) {
	for _, label := range labels {
		all = append(all, option{Label: label})
	}
	return all
}

func TestUS12_ButtonsAndTypedAnswers(t *testing.T) {
	one := question{Text: "Which?", Options: options("Red", "Green, pale", "Blue"), Custom: true}
	four := question{Text: "Which?", Options: options("a", "b", "c", "d")}
	numbers := question{Text: "How many?", Options: options("2", "1"), Custom: true}
	several := one
	several.Multiple = true
	for name, c := range map[string]struct {
		questions
		buttons int
		typed   string
		want    [][]string
	}{
		"a key":               {questions{one}, 3, "3", [][]string{{"Blue"}}},
		"a label":             {questions{one}, 3, " red ", [][]string{{"Red"}}},
		"own words":           {questions{one}, 3, "teal, or 2", [][]string{{"teal, or 2"}}},
		"four options":        {questions{four}, 0, "4", [][]string{{"d"}}},
		"a number as a label": {questions{numbers}, 2, "1", [][]string{{"1"}}},
		"its key":             {questions{numbers}, 2, "o1", [][]string{{"2"}}},
		"several":             {questions{several}, 0, "1, blue\nteal,1", [][]string{{"Red", "Blue", "teal"}}},
		"a comma in a label":  {questions{several}, 0, "Green, pale", [][]string{{"Green, pale"}}},
		"two questions":       {questions{one, several}, 0, "2\n1,3", [][]string{{"Green, pale"}, {"Red", "Blue"}}},
		"one left out":        {questions{one, four}, 0, "1", [][]string{{"Red"}, {}}},
		"no options":          {questions{{Text: "Name?"}}, 0, "shop", [][]string{{"shop"}}},
	} {
		t.Run(name, func(t *testing.T) {
			p := hosttest.Popup{Notice: c.notice(host.Session{})}
			same(t, len(p.Buttons()), c.buttons)
			same(t, p.Accepts(c.typed), true)
			same(t, c.parse(c.typed), c.want)
		})
	}
}

// FuzzPrompt holds that any prompt can be sent, and that no button grants more than the popup shows.
func FuzzPrompt(f *testing.F) {
	f.Add(`{"permission":{"type":"edit","patterns":["a"],"always":["*"],"diff":"@@ -1 +1 @@\n-a\n+\"b"}}`, "1", uint16(9000))
	f.Add(`{"permission":{"type":"bash","command":"\"\\"}}`, "", uint16(12000))
	f.Add(`{"questions":[{"text":"\"?","options":[{"label":"\"","description":"\u0001"}],"multiple":true}]}`, "1,x\ny", uint16(60000))
	f.Fuzz(func(t *testing.T, event, answer string, repeat uint16) {
		var q prompt
		if json.Unmarshal([]byte(event), &q) != nil {
			return
		}
		grow := func(text *string) { *text = strings.Repeat(wire.Cut(*text, 50), 1+int(repeat)) }
		var n wire.Notice
		switch {
		case q.Permission != nil:
			grow(&q.Permission.Command)
			grow(&q.Permission.Diff)
			n = q.Permission.notice(host.Session{}, 1)
			request, _ := q.Permission.request()
			if first := n.Choices[0]; first.Key == once && !first.Hidden && !strings.HasSuffix(n.Body, strings.ReplaceAll(request, "\n", "⏎")) {
				t.Errorf("a button allows %q, but the popup shows %q", request, n.Body)
			}
		case len(q.Questions) > 0:
			grow(&q.Questions[0].Text)
			for i := range min(3, len(q.Questions[0].Options)) {
				grow(&q.Questions[0].Options[i].Label)
			}
			n = q.Questions.notice(host.Session{})
			same(t, len(q.Questions.parse(answer)), len(q.Questions))
		}
		if err := new(hosttest.Desktop).Send(t.Context(), n); err != nil {
			t.Error(err)
		}
	})
}
