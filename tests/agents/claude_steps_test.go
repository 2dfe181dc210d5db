package agents

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/tests/claude"
	"github.com/lacode-dev/lacode/tests/rig"
)

func (c *claudeAgent) steps() (alive, dead []scenario) {
	step := func(name string, run func()) scenario { return scenario{name, func(*stage) { run() }} }
	return []scenario{
			step("the install is one folder, and doctor is content", c.theInstall),
			step("a Yes in the terminal while the command runs", c.yesWhileTheCommandRuns),
			step("Esc at a dialog", c.escAtADialog),
			step("a message after Esc", c.messageAfterEsc),
			step("reject with a reason", c.rejectWithAReason),
			step("always", c.always),
			step("three reads at once", c.threeReads),
			step("an edit", c.anEdit),
			step("a field beside the command", c.aFieldBesideTheCommand),
			step("a question in the terminal", c.aQuestionInTheTerminal),
			step("a question in the user's own words", c.ownWords),
			step("a plan", c.aPlan),
			step("a plan is read and approved on the board", c.aPlanOnTheBoard),
			step("a subagent's dialog is never hidden", c.aSubagentsDialogIsNeverHidden),
			step("a subagent's error is not the session's", c.aSubagentsError),
			step("a command in the background", c.aCommandInTheBackground),
			step("messages queue behind a dialog", c.messagesBehindADialog),
			step("a stop at a dialog", c.stopAtADialog),
			step("a message at a limit", c.messageAtALimit),
			step("rename and clear", c.renameAndClear),
			step("headless runs", c.headlessRuns),
			step("lacode is turned off", c.turnedOff),
			step("lacode is deleted", c.deleted),
			step("lacode hangs", c.hanging),
			step("lacode is frozen at a dialog", c.frozen),
			step("the disk is full", c.fullDisk),
			step("an upgrade while it runs", c.anUpgrade),
		}, []scenario{
			step("without the private interfaces", c.withoutPrivateInterfaces),
			step("uninstall", c.uninstall),
		}
}

// doctor is the host's report. Its exit status says whether something is broken, which the text says too.
func (c *claudeAgent) doctor() string { return c.Devbox.Try("lacode", "doctor").Stdout }

func (c *claudeAgent) theInstall() {
	skills := c.Devbox.Run("ls", "-A", claudeDir+"/skills")
	c.check(skills == "lacode\n", "one plugin folder", skills)
	c.check(c.Devbox.Read(claudeDir+"/settings.json") == claudeSettings, "the user's settings as they were")
	c.check(c.Devbox.Try("test", "-e", ".claude/skills").Status != 0, "nothing in the folder that CLAUDE_CONFIG_DIR replaces")
	c.check(c.Laptop.Try("test", "-e", ".claude").Status != 0, "nothing on a machine without Claude Code")
	report := c.doctor()
	c.check(strings.Contains(report, "Claude Code 2.1.") && !strings.Contains(report, "the session "+c.id) && !strings.Contains(report, "not on the board"), "a healthy report", report)
}

func (c *claudeAgent) messageAfterEsc() {
	c.hang()
	c.interrupt()
	c.awaitState("idle")
	reply := c.name("reply")
	c.lacode("send", c.id, c.prompt(cue{act: finish, reply: reply}))
	c.awaitDone(reply)
}

func (c *claudeAgent) messagesBehindADialog() {
	q := c.play(cue{act: touch, files: []string{c.name("first")}})
	prompt := c.awaitPrompts(1)[0]
	var messages, replies []string
	for _, text := range []string{"1", "!touch shell-mode\n\t$(touch odd) `x` \"ü\" 日本\n\n\\n", "yes"} {
		replies = append(replies, c.name("reply"))
		messages = append(messages, text+" "+c.prompt(cue{act: finish, reply: replies[len(replies)-1]}))
		c.lacode("send", c.id, messages[len(messages)-1])
	}
	c.await("three queued messages", func(got rig.Session) bool { return got.State == "waiting" && got.Queued == 3 })
	c.check(!c.exists(q.files[0]), "no message to approve the command")
	before := len(c.heard())
	c.grant(prompt)
	c.awaitDone(replies[2])
	heard := c.heard()[before+1:]
	c.check(slices.EqualFunc(heard, messages, strings.Contains), "each message once, in order", heard)
	c.check(!c.exists("shell-mode") && !c.exists("odd"), "the text to stay text")

	refused := c.Laptop.Try("lacode", "send", c.id, "/exit")
	c.check(refused.Status == 1 && strings.Contains(refused.Stderr, "would be a command"), "a command to be refused", refused)
}

func (c *claudeAgent) stopAtADialog() {
	q := c.play(cue{act: touch, files: []string{c.name("stopped")}})
	popup := c.Laptop.AwaitPopup(q.files[0])
	c.pane.await(claudeAsks)
	c.lacode("stop", c.id)
	c.Laptop.AwaitClosed(popup)
	c.awaitState("idle")
	c.pane.awaitGone(claudeAsks)
	c.check(!c.exists(q.files[0]), "the command not to run")
}

func (c *claudeAgent) messageAtALimit() {
	c.play(cue{act: limit})
	c.awaitState("limited")
	reply := c.name("reply")
	c.lacode("send", c.id, c.prompt(cue{act: finish, reply: reply}))
	c.awaitDone(reply)
}

// aSubagentsError is a StopFailure as well, with the session's own id.
func (c *claudeAgent) aSubagentsError() {
	gate, cause, interim, reply := c.name("gate"), c.name("cause"), c.name("interim"), c.name("reply")
	failing := claude.Subagent(c.model.Cue(claude.Step{Gate: gate, Status: 400, Text: cause}))
	c.submit(c.model.Cue(claude.Call(failing), claude.Step{Text: interim}, claude.Step{Text: reply}))
	c.pane.await(interim)
	c.model.Open(gate)
	c.awaitDone(reply)
	c.check(len(c.Laptop.Popups(cause)) == 0, "no popup for the subagent's error", c.Laptop.Popups(cause))
}

func (c *claudeAgent) renameAndClear() {
	title, old := c.name("Fix the tax"), c.id
	c.submit("/rename " + title)
	c.await("the new title", func(got rig.Session) bool { return got.Title == title })
	c.lacode("show", old)
	c.submit("/clear")
	c.id = c.Laptop.AwaitSession("the next conversation", func(got rig.Session) bool { return got.ID != old && slices.Contains(got.Can, "send") }).ID
	c.Await("the last one to go", func() bool { return len(c.Laptop.Sessions()) == 1 })
	reply := c.name("reply")
	c.lacode("send", c.id, c.prompt(cue{act: finish, reply: reply}))
	c.awaitDone(reply)
}

// headless runs `claude -p` in the project.
func (c *claudeAgent) headless(steps ...claude.Step) rig.Result {
	c.T.Helper()
	cmd := c.Devbox.With(c.env...).Command(c.Devbox.Path(".local/bin/claude"), "--permission-mode", "default", "--output-format", "json", "-p", c.model.Cue(steps...))
	cmd.Dir = c.project
	return c.Devbox.StartCommand(cmd).Result()
}

func (c *claudeAgent) headlessRuns() {
	file, reply, cause := c.name("unasked"), c.name("reply"), c.name("cause")
	run := c.headless(claude.Call(claude.Bash("touch "+file)), claude.Step{Text: reply})
	var printed struct{ Result string }
	c.Must(json.Unmarshal([]byte(run.Stdout), &printed))
	c.check(run.Status == 0 && run.Stderr == "" && printed.Result == reply, "the run to end by itself", run)
	c.awaitPopup("Done", reply)
	c.check(len(c.Laptop.Popups(file)) == 0 && !c.exists(file), "no prompt, and no permission", c.Laptop.Popups(file))

	run = c.headless(claude.Step{Status: 400, Text: cause})
	c.check(run.Status == 1, "the run to fail", run)
	c.awaitPopup("Failed", cause)
	for _, text := range []string{reply, cause} {
		ended := c.Laptop.AwaitSession("the run's result", func(got rig.Session) bool { return strings.Contains(got.Text, text) })
		c.check(ended.Unseen && len(ended.Can) == 0 && len(c.Laptop.Popups(text)) == 1, "one notice, and an unseen result", ended)
		c.lacode("show", ended.ID)
	}
	c.Await("the runs to leave the board", func() bool { return len(c.Laptop.Sessions()) == 1 })
}

func (c *claudeAgent) uninstall() {
	c.Laptop.Run("lacode", "uninstall", "--remote", "devbox")
	left := c.Devbox.Sh(`cd "$1"; find . -path './skills/*'`, claudeDir)
	c.check(left == "" && c.Devbox.Read(claudeDir+"/settings.json") == claudeSettings, "the plugin to go, and the settings to stay", left)
	c.reloadPlugins()
	c.worksAlone(cue{act: touch, files: []string{c.name("alone")}})
	c.check(c.Devbox.Try("test", "-e", ".local/state/lacode/sessions").Status != 0, "the running Claude Code to bring no state back")
}
