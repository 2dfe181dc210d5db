package board

import (
	"errors"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wire"
)

func waitingFor(t *testing.T, prompts ...app.Prompt) *world {
	return open(t, listed("asks", session.Waiting, prompts...))
}

func TestAnAnswerTakesADigitAndEnter(t *testing.T) {
	w := waitingFor(t, permission("p", "rm -rf build"))
	w.shows("bash: rm -rf build", "1 Allow once")
	w.press("enter", "enter", "esc", "1")
	w.did()
	w.press("enter")
	w.did("answer p once")
	w.press("1", "enter")
	w.did()
}

func TestRejectHasTheSameDigitWithAndWithoutAlways(t *testing.T) {
	for _, always := range [][]string{nil, {"rm *"}} {
		w := waitingFor(t, permission("p", "rm x", always...))
		w.press("2", "enter")
		w.did("answer p reject")
	}
	w := waitingFor(t, permission("p", "rm x", "rm *"))
	w.shows(`Always would allow bash for: "rm *"`)
	w.press("4", "enter")
	w.did("answer p always")
}

func TestARefusalTakesAReason(t *testing.T) {
	w := waitingFor(t, permission("p", "rm x"))
	w.press("3")
	w.write("use 1 quick test")
	w.press("enter")
	w.did("answer p reject use 1 quick test")
}

func TestAPlanIsApprovedOnlyOnceItHasBeenRead(t *testing.T) {
	plan := asked("p", approval.Plan{Text: "# A cache\n" + strings.Join(numbered("step", 60), "\n")}.Notice("Plan"))
	w := waitingFor(t, plan)
	w.shows("# A cache", "step-1.", "lines to read", "1-3 answer  space scroll")
	w.press("1", "enter")
	w.shows(readFirst)
	for !strings.Contains(w.screen(), "step-60.") {
		w.press("enter")
		w.did()
		w.press(" ")
	}
	w.press("enter")
	w.did("answer p once")

	w = waitingFor(t, plan)
	w.press("2", "enter")
	w.did("answer p reject")
}

func TestAToolWhoseNameStartsWithPlanIsNotDrawnAsMarkdown(t *testing.T) {
	input := `{"sql":"select 2 **3** 4","note":"` + strings.Repeat("long ", 40) + `"}`
	request := approval.Request{Type: "planetscale_query", Calls: []approval.Call{{Tool: "planetscale_query", Input: []byte(input)}}}
	open(t, listed("asks", session.Waiting, asked("p", request.Notice("Permission", 1)))).shows("select 2 **3** 4")
}

func TestANewTextUnderTheSameIDMustBeReadAgain(t *testing.T) {
	plan := func(name string) app.Prompt {
		return asked("p", approval.Plan{Text: strings.Join(numbered(name, 25), "\n")}.Notice("Plan"))
	}
	w := waitingFor(t, plan("old"))
	w.press(" ", " ", "1")
	w.shows("old-25.")
	w.become(listed("asks", session.Waiting, plan("new")))
	w.shows("new-1.", "Nothing was done.")
	w.pass(time.Second)
	w.press("1", "enter")
	w.did()
}

func TestAFormIsAnsweredQuestionByQuestion(t *testing.T) {
	form := approval.Form{
		{Text: "Which database?", Options: []approval.Option{{Label: "SQLite", Description: "one file"}, {Label: "Postgres"}}},
		{Text: "What else?", Options: []approval.Option{{Label: "Docs"}, {Label: "Tests"}, {Label: "CI"}}, Multiple: true, Custom: true},
		{Text: "Its name?"},
	}
	w := waitingFor(t, asked("p", form.Notice("Question")))
	w.shows("SQLite: one file", "1 of 3: Which database?")
	w.hides("Give one argument")
	w.press("1", "enter", "backspace", "2", "enter", "1", "3")
	w.shows("[x] Docs", "[ ] Tests", "[x] CI")
	w.press("enter")
	w.write("shop")
	w.did()
	w.press("enter")
	w.did("answer p 2\n1,3\nshop")
}

func TestAnAnswerThatFailsSaysSoAndCanBeGivenAgain(t *testing.T) {
	w := waitingFor(t, permission("p", "ls"))
	w.failure = errors.New("the disk is full")
	w.press("1", "enter")
	w.pass(time.Minute)
	w.shows("was not answered: the disk is full")
	w.failure = nil
	w.press("1", "enter")
	w.did("answer p once")
}

func TestAReasonNeverGoesToTheNextPrompt(t *testing.T) {
	w := waitingFor(t, permission("first", "ls"), permission("second", "rm x"))
	w.shows("Prompt 1 of 2")
	w.press("3", "n", "o")
	w.become(listed("asks", session.Waiting, permission("second", "rm x")))
	w.pass(time.Second)
	w.press("1", "enter")
	w.shows("has been settled or changed", "no1")
	w.press("esc", "1", "enter")
	w.shows("rm x")
	w.did()
}

func TestAPromptOfNoSessionIsARowOfItsOwn(t *testing.T) {
	w := open(t)
	w.loose = []app.Prompt{asked("p", wire.Notice{Title: "Deploy now?", Choices: []wire.Choice{{Key: "go", Label: "Deploy"}, {Key: "no", Label: "Cancel"}}})}
	w.change()
	w.pass(time.Second)
	w.shows("1 waiting", "Deploy now?")
	w.press("x")
	w.shows("no session")
	w.press("2", "enter")
	w.did("answer p no")
}

func TestTextThatWasNotMeantForTheBoardDoesNothing(t *testing.T) {
	for name, input := range map[string]func(*world){
		"a paste":                func(w *world) { w.update(tea.PasteMsg{Content: "1\n"}) },
		"an unmarked paste":      func(w *world) { w.burst("1", "enter") },
		"a paste onto a choice":  func(w *world) { w.press("1"); w.burst("a", "enter"); w.pass(time.Second); w.press("enter") },
		"a line for a shell":     func(w *world) { w.write("cd quux 1"); w.press("enter") },
		"a screen with no room":  func(w *world) { w.resize(20, 4); w.press("1", "enter") },
		"words for no editor":    func(w *world) { w.sessions[0].Can = nil; w.change(); w.write("sok quit 1"); w.press("enter") },
		"words after a held key": func(w *world) { w.model.hold("Held."); w.write("sjkjkjkjkjk quo 1"); w.press("enter") },
	} {
		t.Run(name, func(t *testing.T) {
			w := waitingFor(t, permission("p", "rm x"))
			input(w)
			w.did()
			if w.quit {
				t.Error("the board has quit")
			}
		})
	}
}
