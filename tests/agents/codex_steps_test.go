package agents

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/lacode-dev/lacode/tests/codex"
	"github.com/lacode-dev/lacode/tests/rig"
)

func (c *codexAgent) steps() (alive, dead []scenario) {
	return []scenario{
			{"always", c.always},
			{"refusal with a reason", c.refusalWithAReason},
			{"edit", c.edit},
			{"wider sandbox", c.widerSandbox},
			{"MCP tool", c.mcpTool},
			{"question in the terminal", c.questionInTheTerminal},
			{"messages at an open dialog", c.messagesAtADialog},
			{"stop in the background", c.stopInTheBackground},
			{"second terminal in the same folder", c.secondTerminal},
			{"killed watcher", c.killedWatcher},
			{"frozen watcher", c.frozenWatcher},
			{"turned off", c.turnedOff},
			{"no trace", c.noTrace},
			{"hooks: offered and trusted", c.trustHooks},
			{"hooks: codex exec", c.headless},
			{"hooks: no daemon", c.noDaemon},
			{"hooks: full disk", c.fullDisk},
		}, []scenario{
			{"next daemon", c.nextDaemon},
			{"hooks: lacode deleted", c.deleted},
		}
}

// call types a prompt on which the model makes one call, and then replies with its result.
func (c *codexAgent) call(call codex.Call) (reply string) {
	reply = c.name("reply")
	c.submit(c.model.Cue(codex.Step{Calls: []codex.Call{call}}, codex.Step{Text: reply, Echo: true}))
	return reply
}

// shown waits for one prompt, and checks that `lacode show` prints these texts of it.
func (c *codexAgent) shown(texts ...string) (prompt string) {
	c.T.Helper()
	prompt = c.awaitPrompts(1)[0]
	c.holds(c.lacode("show", prompt), texts...)
	return prompt
}

func (c *codexAgent) holds(output string, texts ...string) {
	c.T.Helper()
	for _, text := range texts {
		c.check(strings.Contains(output, text), text, output)
	}
}

func (c *codexAgent) always(s *stage) {
	file := s.name("always")
	first := s.play(cue{act: touch, files: []string{file}})
	s.lacode("answer", c.shown("starts with `touch "+file+"`", "later sessions"), "always")
	s.awaitDone(first.reply)
	s.Must(os.Remove(s.project + "/" + file))
	s.awaitDone(s.play(cue{act: touch, files: []string{file}}).reply)
	s.check(s.exists(file), "the same command to run unasked")
}

func (c *codexAgent) refusalWithAReason(s *stage) {
	file, reason := s.name("refused"), s.name("reason")
	s.play(cue{act: touch, files: []string{file}})
	s.lacode("answer", c.shown("The task needs it."), "reject", "--reason", reason)
	s.awaitState("done")
	s.check(s.wasHeard(reason) && !s.exists(file), "the model to hear why, and the command not to run", c.heard())
}

func (c *codexAgent) edit(s *stage) {
	added, deleted := s.Devbox.Path(s.name("added")), s.Devbox.Path(s.name("deleted"))
	s.Devbox.Write(deleted, "old words\n")
	reply := c.call(codex.Patch("*** Add File: " + added + "\n+new words\n*** Delete File: " + deleted))
	s.grant(c.shown(added, deleted, "+new words", "-old words"))
	s.awaitDone(reply)
	s.check(s.Devbox.Read(added) == "new words\n" && s.Devbox.Read(deleted) == "", "the edit to be made", s.lacode("show", s.id))
}

func (c *codexAgent) widerSandbox(s *stage) {
	folder := s.Devbox.Path(s.name("folder"))
	reply := c.call(codex.Widen(folder))
	s.grant(c.shown(folder, "the rest of this turn"))
	s.awaitDone(reply)
	c.holds(s.lacode("show", s.id), folder)
}

func (c *codexAgent) mcpTool(s *stage) {
	note := s.name("note")
	reply := c.call(codex.Note(note))
	s.grant(c.shown("notes.add", note))
	s.awaitDone(reply)
	c.holds(s.lacode("show", s.id), "Noted: "+note)
}

func (c *codexAgent) questionInTheTerminal(s *stage) {
	before := len(s.Laptop.Popups(question))
	asked := s.play(cue{act: ask, gate: s.name("gate")})
	popup := s.Laptop.AwaitPopups(question, before+1)
	s.pane.await("Postgres")
	s.pane.press("Enter")
	s.Laptop.AwaitClosed(popup) // the gate keeps the turn's end from closing it
	c.release(asked.gate)
	s.awaitDone(asked.reply)
}

func (c *codexAgent) messagesAtADialog(s *stage) {
	file, first, second := s.name("pending"), s.name("reply"), s.name("reply")
	s.play(cue{act: touch, files: []string{file}})
	s.pane.await(codexDialog)
	s.awaitPrompts(1)
	odd := "y\n/quit !ls $(x) `y` 日本\n" + c.prompt(cue{act: finish, reply: first})
	s.lacode("send", s.id, odd)
	s.lacode("send", s.id, c.prompt(cue{act: finish, reply: second}))
	s.await("two queued messages", func(got rig.Session) bool { return got.Queued == 2 && got.State == "waiting" })
	s.refuse(s.awaitPrompts(1)[0])
	s.awaitDone(second)
	s.awaitPopup("Done", first)
	s.check(slices.Contains(c.heard(), odd) && !s.exists(file), "the message as it was sent, and nothing approved", c.heard())
}

func (c *codexAgent) stopInTheBackground(s *stage) {
	s.quietly(func() {
		s.pane.await(s.play(cue{act: background, gate: "never"}).reply)
		s.pane.awaitGone(codexBusy)
		s.awaitState("working")
		s.lacode("stop", s.id)
		s.awaitState("idle")
	})
}

// secondTerminal has a model whose tools are called from JavaScript, and whose questions do not stop the turn.
func (c *codexAgent) secondTerminal(s *stage) {
	p := c.awaitReady(c.open("--model", string(codex.Code)))
	defer func(p *pane, id string) { s.pane, s.id = p, id }(s.pane, s.id)
	first, file, reply := s.id, s.name("coded"), s.name("reply")
	c.submitAt(p, c.promptIn(codex.Code, cue{act: touch, files: []string{file}, reply: reply}))
	s.pane, s.id = p, s.Laptop.AwaitSession("the second session", func(got rig.Session) bool { return got.ID != first && got.State == "waiting" }).ID
	s.grant(c.shown("touch " + file))
	s.awaitDone(reply)
	s.await("its own pane", func(got rig.Session) bool { return got.Pane == p.format("#S:#I") && slices.Contains(got.Can, "jump") })
	s.Laptop.AwaitSession("the first to keep its pane", func(got rig.Session) bool { return got.ID == first && got.Pane == tmuxSession+":0" })

	before, asked := len(s.Laptop.Popups(question)), cue{act: ask, reply: s.name("reply"), gate: s.name("gate")}
	c.submit(c.promptIn(codex.Code, asked))
	s.awaitPrompts(1) // only after this does "working" mean that Codex has the answer
	s.Laptop.Press(s.Laptop.AwaitPopups(question, before+1), "SQLite")
	s.awaitState("working")
	c.release(asked.gate)
	s.awaitState("done")
	s.check(s.wasHeard(`"answer":"SQLite"`), "the model to hear the choice", c.heard())

	// A subscription that stayed would keep the session loaded.
	s.lacode("show", s.id)
	c.hangUp(p)
	s.Await("the session to leave the board", func() bool { return len(s.Laptop.Sessions()) == 1 })
}

func (c *codexAgent) killedWatcher(s *stage) {
	file := s.name("outlived")
	reply := s.play(cue{act: touch, files: []string{file}}).reply
	old, popup := s.awaitPrompts(1)[0], s.Laptop.AwaitPopup("touch "+file)
	s.Devbox.Signal(codexWatcher, syscall.SIGKILL)
	s.Laptop.AwaitClosed(popup)
	again := s.await("the prompt to come back", func(got rig.Session) bool { return len(got.Prompts) == 1 && got.Prompts[0] != old })
	s.check(s.pane.shows(codexDialog) && !s.exists(file), "the dialog to stay open")
	s.grant(again.Prompts[0])
	s.awaitDone(reply)
	s.check(s.exists(file), "the command to have run")
}

// frozenWatcher has the daemon send far more than a socket holds to a subscriber that reads nothing.
func (c *codexAgent) frozenWatcher(s *stage) {
	first, second, reply := s.name("frozen"), s.name("frozen"), s.name("reply")
	c.submit(c.model.Cue(
		codex.Step{Calls: []codex.Call{codex.Plain.Shell("touch " + first)}},
		codex.Step{Thoughts: 48, Calls: []codex.Call{codex.Plain.Shell("touch " + second)}},
		codex.Step{Text: reply},
	))
	s.awaitPrompts(1)
	s.Devbox.Signal(codexWatcher, syscall.SIGSTOP)
	c.allow(first)
	s.Await("the watcher's socket to be full", func() bool {
		return regexp.MustCompile(`ESTAB +\d{6,} .*"lacode"`).MatchString(s.Devbox.Run("ss", "--unix", "--processes"))
	})
	c.allow(second)
	s.pane.await(reply)
	s.pane.awaitGone(codexBusy)
	// The next watcher finds the turn ended.
	s.Devbox.Signal(codexWatcher, syscall.SIGKILL)
	s.awaitDone(reply)
	s.quietly(func() {})
	s.check(len(s.Laptop.Popups(reply)) == 1, "one popup for the finish", s.Laptop.Popups(reply))
}

func (c *codexAgent) turnedOff(s *stage) {
	const settings = ".config/lacode/config.json"
	saved := s.Devbox.Read(settings)
	s.Devbox.Write(settings, `{"enabled": false}`)
	s.Await("the watcher to end", func() bool { return len(s.Devbox.PIDs(codexWatcher)) == 0 })
	s.Await("an empty board", func() bool { return len(s.Laptop.Sessions()) == 0 })
	missed := c.worksAlone()
	s.Devbox.Write(settings, saved)
	s.awaitState("idle")
	s.awaitDone(s.play(cue{act: finish}).reply)
	s.check(len(s.Laptop.Popups(missed.reply))+len(s.Laptop.Popups(missed.files[0])) == 0, "no word of the turn in between", s.Laptop.Popups(""))
}

// worksAlone takes a turn with a permission, all in the terminal.
func (c *codexAgent) worksAlone() cue {
	c.T.Helper()
	turn := c.play(cue{act: touch, files: []string{c.name("alone")}})
	c.allow(turn.files[0])
	c.pane.await(turn.reply)
	c.pane.awaitGone(codexBusy)
	c.check(c.exists(turn.files[0]) && !strings.Contains(strings.ToLower(c.pane.screen()), "hook failed"), "the command to have run, and no complaint", c.pane.screen())
	return turn
}

// noTrace looks at Codex's files, and at what its provider has been told.
func (c *codexAgent) noTrace(s *stage) {
	settings := s.Devbox.Read(codexHome + "/config.toml")
	s.check(!strings.Contains(settings, "lacode") && !strings.Contains(settings, "hooks"), "nothing of lacode's in config.toml", settings)
	s.check(s.Devbox.Read(codexHome+"/hooks.json") == "", "no hooks in place")
	_, err := os.Stat(s.Devbox.Path(".codex"))
	s.check(os.IsNotExist(err), "nothing outside CODEX_HOME", err)
	c.checkHeaders(c.model.Requests())
	doctor := s.Devbox.Try("lacode", "doctor").Stdout
	s.check(strings.Contains(doctor, "set up in "+s.Devbox.Path(codexHome)) && !strings.Contains(doctor, "Codex's"), "doctor to find nothing amiss", doctor)
}

func (c *codexAgent) checkHeaders(requests []codex.Request) {
	c.T.Helper()
	for _, r := range requests {
		client := r.Header.Get("User-Agent")
		c.check(r.Header.Get("Originator") == "codex-tui" && !strings.Contains(client, "lacode") && !strings.Contains(client, "daemon"), "the terminal's own name in each request", r.Header)
	}
}

// nextDaemon follows the scenario that kills the daemon.
func (c *codexAgent) nextDaemon(s *stage) {
	c.hangUp(s.pane)
	for _, pid := range s.Devbox.PIDs(codexDaemon) {
		_ = syscall.Kill(pid, syscall.SIGKILL) // the terminal may have started another by now
	}
	s.Devbox.Signal(codexWatcher, syscall.SIGKILL)
	s.Devbox.Try("lacode", "doctor")
	s.Await("a new watcher", func() bool { return len(s.Devbox.PIDs(codexWatcher)) > 0 })
	s.quietly(func() {})
	s.check(len(s.Devbox.PIDs(codexDaemon)) == 0, "lacode to start no daemon")
	before := len(c.model.Requests())
	s.begin()
	c.checkHeaders(c.model.Requests()[before:])
}
