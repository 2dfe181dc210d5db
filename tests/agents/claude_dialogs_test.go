package agents

import (
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/lacode-dev/lacode/tests/claude"
	"github.com/lacode-dev/lacode/tests/rig"
)

// call plays a turn that makes these calls at once, and whose reply holds the last result.
func (c *claudeAgent) call(tools ...claude.Tool) (reply string) {
	c.T.Helper()
	reply = c.name("reply")
	c.submit(c.model.Cue(claude.Call(tools...), claude.Step{Text: reply, Echo: true}))
	return reply
}

// slowCommand needs a permission, and runs until end is called.
func (c *claudeAgent) slowCommand() (_ claude.Tool, file string, end func()) {
	file = c.name("slow")
	c.Devbox.Run("mkfifo", c.project+"/"+file+".pipe")
	return claude.Bash("touch " + file + " && cat " + file + ".pipe"), file, func() {
		c.Await("the command to read its pipe", func() bool {
			pipe, err := os.OpenFile(c.project+"/"+file+".pipe", os.O_WRONLY|syscall.O_NONBLOCK, 0)
			return err == nil && pipe.Close() == nil
		})
	}
}

// yesWhileTheCommandRuns is the case in which no hook says that the dialog has closed.
func (c *claudeAgent) yesWhileTheCommandRuns() {
	command, file, end := c.slowCommand()
	reply := c.call(command)
	popup := c.Laptop.AwaitPopup(file)
	c.allow(file)
	c.Laptop.AwaitClosed(popup)
	c.awaitState("working")
	end()
	c.awaitDone(reply)
}

func (c *claudeAgent) escAtADialog() {
	file := c.name("escaped")
	c.call(claude.Bash("touch " + file))
	popup := c.Laptop.AwaitPopup(file)
	c.quietly(func() {
		c.answerDialog("Escape")
		c.Laptop.AwaitClosed(popup)
		c.awaitState("idle")
	})
	c.check(!c.exists(file), "the command not to run")
}

func (c *claudeAgent) rejectWithAReason() {
	file, reason := c.name("refused"), c.name("Use \"staging\" & ü")
	reply := c.call(claude.Bash("touch " + file))
	c.lacode("answer", c.awaitPrompts(1)[0], "reject", "--reason", reason)
	c.awaitDone(reply)
	shown := c.lacode("show", c.id)
	c.check(strings.Contains(shown, reason) && !c.exists(file), "the model to hear the reason, and the command not to run", shown)
}

func (c *claudeAgent) always() {
	command := claude.Bash("git tag -f always")
	reply := c.call(command)
	prompt := c.awaitPrompts(1)[0]
	shown := c.lacode("show", prompt)
	c.check(strings.Contains(shown, `Always would allow Bash for "git tag`) && strings.Contains(shown, "settings.local.json"), "the rule and its place", shown)
	c.lacode("answer", prompt, "always")
	c.awaitDone(reply)
	before := len(c.Laptop.Popups("git tag"))
	c.awaitDone(c.call(command))
	c.check(len(c.Laptop.Popups("git tag")) == before, "no second request", c.Laptop.Popups("git tag"))
}

// threeReads has the session file say "waiting" throughout, so only the mod or a later hook tells which one was answered.
func (c *claudeAgent) threeReads() {
	var reads []claude.Tool
	var files []string
	for range 3 {
		files = append(files, c.name("outside"))
		c.Devbox.Write(files[len(files)-1], "text")
		reads = append(reads, claude.Tool{Name: "Read", Input: map[string]any{"file_path": c.Devbox.Path(files[len(files)-1])}})
	}
	reply := c.call(reads...)
	c.awaitPrompts(3)
	c.pane.await(claudeAsks)
	dialog := func() int {
		screen := c.pane.screen()
		screen = screen[strings.LastIndex(screen, "Read file")+1:]
		return slices.IndexFunc(files, func(file string) bool { return strings.Contains(screen, file) })
	}
	first := dialog()
	c.pressUntil("Enter", func() bool { return dialog() != first })
	left := c.awaitPrompts(2)
	for _, prompt := range slices.Backward(left) {
		shown := c.lacode("show", prompt)
		c.check(!strings.Contains(shown, files[first]), "the prompt that was answered in the terminal to go, and no other", shown)
		c.grant(prompt)
	}
	c.awaitDone(reply)
}

func (c *claudeAgent) anEdit() {
	file := c.name("edited")
	reply := c.call(claude.Tool{Name: "Write", Input: map[string]any{"file_path": c.project + "/" + file, "content": "one\ntwo\n"}})
	c.Laptop.AwaitPopup("Write: " + file + " (+2 −0 lines)")
	prompt := c.awaitPrompts(1)[0]
	shown := c.lacode("show", prompt)
	c.check(strings.Contains(shown, "+two"), "the diff", shown)
	c.grant(prompt)
	c.awaitDone(reply)
	c.check(c.Devbox.Read(c.project+"/"+file) == "one\ntwo\n", "the file to be written")
}

func (c *claudeAgent) aFieldBesideTheCommand() {
	file := c.name("timed")
	command := claude.Bash("touch " + file)
	command.Input["timeout"] = 4321
	reply := c.call(command)
	c.Laptop.AwaitPopup("Bash (timeout 4321): touch " + file)
	c.grant(c.awaitPrompts(1)[0])
	c.awaitDone(reply)
}

func (c *claudeAgent) aQuestionInTheTerminal() {
	asked := c.name("Which port") + "?"
	reply := c.call(claude.Ask(asked, "Eighty", "Ninety"))
	popup := c.Laptop.AwaitPopup(asked)
	c.pane.await("About Ninety")
	c.pressUntil("Enter", func() bool { return !c.pane.shows("About Ninety") })
	c.Laptop.AwaitClosed(popup)
	c.awaitDone(reply)
}

func (c *claudeAgent) ownWords() {
	words := c.name("Neither of them")
	reply := c.call(claude.Ask(c.name("Which port")+"?", "Eighty", "Ninety"))
	c.lacode("answer", c.awaitPrompts(1)[0], words)
	c.awaitDone(reply)
	shown := c.lacode("show", c.id)
	c.check(strings.Contains(shown, words), "the model to hear the words", shown)
}

func (c *claudeAgent) aPlan() {
	c.awaitDone(c.call(claude.Tool{Name: "EnterPlanMode", Input: map[string]any{}}))
	c.pane.await("plan mode on")
	c.awaitDone(c.play(cue{act: finish}).reply)
	heading := c.name("Move the tax")
	plan := "# " + heading + "\n\n" + strings.Repeat("- Change one more of the callers.\n", 300) + "\nThe last step.\n"
	c.Devbox.Write(c.model.PlanFile(), plan)
	leave, reason := claude.Tool{Name: "ExitPlanMode", Input: map[string]any{}}, c.name("Add tests")

	reply := c.call(leave)
	popup := c.awaitPopup("Plan", heading)
	c.check(!slices.Contains(popup.Buttons, "Approve"), "no approval on a popup that lacks the plan", popup)
	c.lacode("answer", c.awaitPrompts(1)[0], "reject", "--reason", reason)
	c.awaitDone(reply)
	c.check(strings.Contains(c.lacode("show", c.id), reason), "the model to hear the reason")
	c.pane.await("plan mode on")

	reply = c.call(leave)
	prompt := c.awaitPrompts(1)[0]
	shown := c.lacode("show", prompt)
	c.check(strings.Count(shown, "Change one more") == 300 && strings.Contains(shown, "The last step."), "the whole plan", shown)
	c.grant(prompt)
	c.awaitDone(reply)
	c.pane.awaitGone("plan mode on")
}

// sitDown attaches a tmux client to the agent's window, from a terminal in another tmux session.
func (c *claudeAgent) sitDown() (leave func()) {
	c.tmux("new-session", "-d", "-s", "terminal", "-x", "160", "-y", "51", "env", "-u", "TMUX", "tmux", "-S", c.Devbox.Path("tmux"), "attach", "-t", tmuxSession+":0")
	viewers := func(count string) {
		c.Await(count+" clients at the pane", func() bool { return c.pane.format("#{window_active_clients}") == count })
	}
	viewers("1")
	return func() {
		c.tmux("kill-session", "-t", "terminal")
		viewers("0")
	}
}

// aSubagentsDialogIsNeverHidden has the user come to the pane during the first request, and stay for the second.
func (c *claudeAgent) aSubagentsDialogIsNeverHidden() {
	answerInTheTerminal := func(q cue, popups int) {
		notice := c.Laptop.AwaitPopups(q.files[0], popups)
		c.check(!slices.Contains(notice.Buttons, "Allow once"), "a plain notice, since only the terminal can answer", notice)
		c.awaitState("waiting")
		c.allow(q.files[0])
		c.Await("the subagent's command to run", func() bool { return c.exists(q.files[0]) })
		c.awaitDone(q.reply)
	}
	first := c.play(cue{act: touchInSubagent, files: []string{c.name("held")}})
	popup := c.Laptop.AwaitPopup(first.files[0])
	c.awaitPrompts(1)
	defer c.sitDown()()
	c.Laptop.AwaitClosed(popup)
	answerInTheTerminal(first, 2)
	answerInTheTerminal(c.play(cue{act: touchInSubagent, files: []string{c.name("shown")}}), 1)
}

func (c *claudeAgent) aCommandInTheBackground() {
	command, file, end := c.slowCommand()
	command.Input["run_in_background"] = true
	interim, reply := c.name("interim"), c.name("reply")
	c.submit(c.model.Cue(claude.Call(command), claude.Step{Text: interim}, claude.Step{Text: reply}))
	c.Laptop.AwaitPopup(file)
	c.grant(c.awaitPrompts(1)[0])
	c.pane.await(interim)
	c.pane.awaitGone(claudeAtWork)
	c.await("the session to work on", func(got rig.Session) bool { return got.State == "working" })
	end()
	c.awaitDone(reply)
	c.check(len(c.Laptop.Popups(interim)) == 0, "only the real finish to be announced", c.Laptop.Popups(interim))
}
