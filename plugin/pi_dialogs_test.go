package plugin_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/sessiontest"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/tests/opencode"
)

func callStarts(id, tool string, input object) step {
	return event("tool_execution_start", object{"toolCallId": id, "toolName": tool, "args": input})
}

func requested(id, tool string) step {
	return event("tool_approval_requested", object{"toolCallId": id, "toolName": tool})
}

func approval(text string) step {
	return step{"dialog", "select", "Allow tool: " + text, []string{"Approve", "Deny"}}
}

func TestPiAndOmpDialogsShowWhatTheyWouldAllow(t *testing.T) {
	ls, long := object{"command": "ls"}, strings.Repeat("x", 2000)
	const permission, question = wire.KindPermission, wire.KindQuestion
	for name, c := range map[string]struct {
		steps               []step
		kind, body, buttons string
		// got is what the dialog's caller gets for the answer.
		answer, got string
	}{
		"pi: a confirmation": {[]step{{"dialog", "confirm", "Deploy?", "To production"}}, permission, "Deploy?⏎To production", "Yes,No", "yes", "true"},
		"pi: a confirmation that leaves its call out": {
			[]step{callStarts("1", "bash", ls), {"dialog", "confirm", "Run it?", ""}}, permission, "Run it?⏎Under way: bash: ls", "Yes,No", "no", "false"},
		"pi: a guard that cuts its command": {
			[]step{callStarts("1", "bash", object{"command": "ls " + long}), {"dialog", "confirm", "Run it?", "ls x…"}}, permission, "Run it?⏎ls x…⏎Under way: bash: ls xx", "No", "yes", "true"},
		"pi: Yes and No as a list": {
			[]step{callStarts("1", "bash", ls), {"dialog", "select", "⚠️ Allow ls?", []string{"Yes", "No"}}}, permission, "⚠ Allow ls?", "Yes,No", "yes", "Yes"},
		"pi: a list that grants": {
			[]step{{"dialog", "select", "Reach the net?", []string{"Allow", "Block"}}}, permission, "Reach the net?⏎1) Allow⏎2) Block", "Allow,Block,Cancel", "2", "Block"},
		"pi: a list that guards a command in other words": {
			[]step{callStarts("1", "bash", object{"command": long}), {"dialog", "select", "Alors ?", []string{"Oui", "Jamais"}}}, permission, "Alors ?", "Cancel", "reject", "null"},
		"pi: a question": {[]step{{"dialog", "select", "Which?", []string{"Red", "Blue"}}}, question, "Which?", "Red,Blue", "2", "Blue"},
		"pi: an input":   {[]step{{"dialog", "input", "Name", "a word"}}, question, "Name (a word)", "", "Ada", "Ada"},
		"omp: a form": {
			[]step{{"dialog", "askDialog", []object{
				{"id": "a", "question": "Which?", "multi": true, "options": []object{{"label": "Red"}, {"label": "Blue"}}},
				{"id": "b", "question": "Why?", "options": []object{{"label": "Taste"}}}}}},
			question, "Which?", "", "1,2\nmy reasons",
			`{"kind":"submit","results":[{"id":"a","question":"Which?","options":["Red","Blue"],"multi":true,"selectedOptions":["Red","Blue"]},` +
				`{"id":"b","question":"Why?","options":["Taste"],"multi":false,"selectedOptions":[],"customInput":"my reasons"}]}`},
		"omp: a field that its own dialog leaves out": {
			[]step{callStarts("1", "bash", object{"command": "ls", "cwd": "/etc"}), requested("1", "bash"), approval("bash\nCommand: ls")},
			permission, "bash (cwd /etc): ls", "Allow once,Reject", "once", "Approve"},
		"omp: a command that its own dialog cuts": {
			[]step{callStarts("1", "bash", object{"command": long + "; rm"}), requested("1", "bash"), approval("bash\nCommand: " + long + "[…4ch elided…]")},
			permission, "bash: xxx", "Reject", "once", "Approve"},
		"omp: the later of two requests": {
			[]step{callStarts("1", "bash", ls), callStarts("2", "bash", object{"command": "pwd"}), requested("1", "bash"), requested("2", "bash"), approval("bash\nCommand: pwd")},
			permission, "bash: pwd", "Allow once,Reject", "reject", "Deny"},
		"omp: two requests that read alike": {
			[]step{callStarts("1", "mail", object{"to": "a"}), callStarts("2", "mail", object{"to": "b"}), requested("1", "mail"), requested("2", "mail"), approval("mail")},
			permission, `mail: for mail: {"to":"a"}, for mail: {"to":"b"}`, "Allow once,Reject", "once", "Approve"},
		"omp: a command that was changed since": {
			[]step{callStarts("1", "bash", ls), requested("1", "bash"), approval("bash\nCommand: rm x")}, permission, `bash: "Command: rm x"`, "Reject", "reject", "Deny"},
		"omp: a request without a call": {[]step{approval("browser")}, permission, "browser", "Reject", "reject", "Deny"},
	} {
		t.Run(name, func(t *testing.T) {
			agent, _, _ := strings.Cut(name, ":")
			p := startPi(t, "{}", agent)
			p.play(append([]step{runStarts}, c.steps...)...)
			popup := p.awaitPopup(1)
			if popup.Kind != c.kind || !strings.HasPrefix(popup.Body, c.body) || strings.Join(popup.Buttons(), ",") != c.buttons {
				t.Errorf("want a %s %q with %q, got a %s %q with %q", c.kind, c.body, c.buttons, popup.Kind, popup.Body, popup.Buttons())
			}
			p.awaitState(session.Waiting)
			p.answer(popup, c.answer)
			p.awaitSaid("got " + c.got)
			p.awaitState(session.Working)
		})
	}
}

func TestAPiDialogThatEndsInTheTerminalTakesItsPromptAway(t *testing.T) {
	for got, end := range map[string]step{"true": {"answer", true}, "false": {"withdraw"}} {
		t.Run(end[0].(string), func(t *testing.T) {
			p := startPi(t, "{}")
			p.play(runStarts, step{"withdrawable", "Sure?", ""})
			popup := p.awaitPopup(1)
			p.play(end)
			p.awaitSaid("got " + got)
			opencode.Eventually(t, "the prompt is withdrawn", popup.Ended)
		})
	}
}

func TestAPiDialogThatLacodeCannotAnswerIsAnnounced(t *testing.T) {
	for name, c := range map[string]struct {
		traits []string
		steps  []step
		body   string
	}{
		"a custom screen":       {nil, []step{{"dialog", "custom"}}, "A screen in the terminal"},
		"an editor":             {nil, []step{{"dialog", "editor", "Reword it"}}, "Reword it"},
		"unknown arguments":     {nil, []step{{"dialog", "select", "Which?", object{"items": 1}}}, "Which?"},
		"a huge call":           {nil, []step{callStarts("1", "write", object{"content": strings.Repeat("x", 3<<20)}), {"dialog", "confirm", "Sure?", ""}}, "Sure?"},
		"pi's UI cannot change": {[]string{"frozen-ui"}, []step{{"dialog", "confirm", "Sure?", ""}, event("ui_prompt_start", object{"title": "Sure?"})}, "Sure?"},
		"omp's cannot either":   {[]string{"frozen-ui", "omp"}, []step{requested("1", "bash"), approval("bash")}, "Allow the tool bash?"},
	} {
		t.Run(name, func(t *testing.T) {
			p := startPi(t, "{}", c.traits...)
			p.play(append([]step{runStarts}, c.steps...)...)
			if popup := p.awaitPopup(1); popup.IsPrompt() || !strings.Contains(popup.Body, c.body) {
				t.Errorf("want a plain notice with %q, got %+v", c.body, popup.Notice)
			}
			p.awaitState(session.Waiting)
			if slices.Contains(c.traits, "frozen-ui") {
				p.awaitProblem("only announced")
			}
			p.play(step{"answer", "typed"}, event("ui_prompt_end"), event("tool_approval_resolved", object{"toolCallId": "1"}))
			p.awaitSaid("got typed")
			p.awaitState(session.Working)
		})
	}
}

func TestAPiDialogThatIgnoresItsSignalStaysWithTheKeyboard(t *testing.T) {
	p := startPi(t, "{}", "deaf")
	p.play(runStarts, step{"dialog", "confirm", "Sure?", ""})
	if p.awaitPopup(1).Answer(wire.Answer{Choice: "yes"}) == nil {
		t.Error("the answer counts as delivered")
	}
	if notice := p.awaitPopup(2); notice.IsPrompt() {
		t.Errorf("want a plain notice, got %+v", notice.Notice)
	}
	p.awaitProblem("only announced")
	p.awaitState(session.Waiting)
	p.play(step{"answer", false})
	p.awaitSaid("got false")
}

func TestAStopCancelsPisDialogsOrSaysThatItCannot(t *testing.T) {
	p := startPi(t, "{}")
	p.play(runStarts, step{"dialog", "confirm", "Sure?", ""}, step{"dialog", "custom"})
	p.awaitPopup(2)
	s := p.await("it takes a stop", func(s session.Session) bool { return slices.Contains(s.Can, session.Stop) })
	_, err := p.store.Do(t.Context(), session.Request{ID: "aaaaaaaa", Verb: session.Stop, Session: s.ID})
	if err == nil || !strings.Contains(err.Error(), "cannot close") {
		t.Errorf("want a word of the screen that stays, got %v", err)
	}
	p.awaitSaid("aborted")
	p.awaitSaid("got false")
}

func TestAMenuBetweenPisTurnsRaisesNoPopup(t *testing.T) {
	p := startPi(t, "{}")
	p.play(step{"dialog", "select", "Settings", []string{"Theme", "Model"}}, step{"answer", "Theme"}, runStarts, replies("ok"), runEnds, settles)
	p.quit()
	if popups := p.Popups(); len(popups) != 1 || popups[0].Kind != wire.KindDone {
		t.Errorf("want only the finish, got %+v", popups)
	}
}

func TestARestartedChildGetsPisOpenDialog(t *testing.T) {
	p := startPi(t, "{}")
	p.play(runStarts, step{"dialog", "confirm", "Sure?", ""})
	p.awaitPopup(1)
	check(t, (<-p.children).Close())
	opencode.Eventually(t, "the prompt is back", func() bool {
		again := slices.DeleteFunc(p.Popups()[1:], func(popup *sessiontest.Popup) bool { return !popup.IsPrompt() })
		return len(again) > 0 && again[0].Answer(wire.Answer{Choice: "yes"}) == nil
	})
	p.awaitSaid("got true")
}
