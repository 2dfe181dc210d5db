package agents

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/lacode-dev/lacode/tests/rig"
)

// These steps of Codex's need the optional hooks, which the first of them turns on.

// exec runs `codex exec` to its end.
func (c *codexAgent) exec(cu cue) rig.Result {
	c.T.Helper()
	return c.Devbox.With(c.env...).Try(c.Devbox.Path(".local/bin/codex"), "exec", "--cd", c.project, c.prompt(cu))
}

// execFinishes checks that `codex exec` prints its reply and nothing else, and finds no fault with a hook.
func (c *codexAgent) execFinishes(cu cue) (reply string) {
	c.T.Helper()
	cu.reply = c.name("reply")
	got := c.exec(cu)
	c.check(got.Status == 0 && got.Stdout == cu.reply+"\n", "an ordinary run", got)
	c.check(strings.Contains(got.Stderr, "hook: Stop Completed") && !regexp.MustCompile(`hook: \w+ Failed`).MatchString(got.Stderr), "each hook to succeed", got)
	return cu.reply
}

// trustHooks does what the install says.
func (c *codexAgent) trustHooks(s *stage) {
	// An install gives its advice when it has written the file.
	s.Must(os.Remove(s.Devbox.Path(codexHome + "/lacode/hooks.json")))
	settings, said := s.Devbox.Read(codexHome+"/config.toml"), s.Install()
	command := regexp.MustCompile("run `(cp .*?)`, then start `codex` and trust the hooks").FindStringSubmatch(said)
	s.check(command != nil, "the install to say how to turn the hooks on", said)
	s.Devbox.Sh(command[1])
	c.holds(s.Devbox.Try("lacode", "doctor").Stdout, "hooks are not trusted yet")
	s.check(s.Devbox.Read(codexHome+"/config.toml") == settings, "lacode to grant no trust", s.Devbox.Read(codexHome+"/config.toml"))

	first, p := s.id, c.open()
	p.await("Trust all and continue")
	p.press("Down")
	s.Await("the choice", func() bool { return regexp.MustCompile(`› .*Trust all`).MatchString(p.screen()) })
	p.press("Enter")
	c.awaitReady(p)
	doctor := s.Devbox.Try("lacode", "doctor").Stdout
	s.check(!strings.Contains(doctor, "hooks"), "doctor to be content", doctor)

	// In the daemon's sessions the hooks run too, and have nothing to add.
	c.hangUp(s.pane)
	s.pane = p
	turn := s.play(cue{act: touch, files: []string{s.name("hooked")}})
	s.id = s.Laptop.AwaitSession("the new session", func(got rig.Session) bool { return got.ID != first && got.State == "waiting" }).ID
	c.allow(turn.files[0])
	s.awaitDone(turn.reply)
	s.quietly(func() {})
	s.check(len(s.Laptop.Popups(turn.reply)) == 1 && len(s.Laptop.Popups(turn.files[0])) == 1, "each popup once", s.Laptop.Popups(""))
}

func (c *codexAgent) headless(s *stage) {
	// It refuses a permission by itself.
	file := s.name("headless")
	reply := c.execFinishes(cue{act: touch, files: []string{file}})
	s.awaitPopup("Done", reply)
	s.check(!s.exists(file) && len(s.Laptop.Popups(file)) == 0, "the permission to be refused in silence", s.Laptop.Popups(file))
	done := s.Laptop.AwaitSession("its result", func(got rig.Session) bool { return got.State == "done" && got.Text == reply })
	s.check(done.Unseen && len(done.Can) == 0, "an unseen result with no verb", done)

	cause := s.name("cause")
	got := c.exec(cue{act: fail, reply: cause})
	s.check(got.Status == 1, "its own status", got)
	s.awaitPopup("Failed", cause)
}

func (c *codexAgent) noDaemon(s *stage) {
	p, file, reply, gate := c.awaitReady(c.open("--no-daemon")), s.name("plain"), s.name("reply"), s.name("gate")
	c.submitAt(p, c.prompt(cue{act: touch, files: []string{file}, reply: reply, gate: gate}))
	popup := s.awaitPopup("Permission", "touch "+file)
	waiting := s.Laptop.AwaitSession("the wait", func(got rig.Session) bool { return got.State == "waiting" && strings.Contains(got.Text, file) })
	s.check(!slices.Contains(popup.Buttons, "Allow once") && slices.Equal(waiting.Can, []string{"jump"}) && waiting.Pane == p.format("#S:#I"), "a plain notice, and the pane", popup, waiting)
	c.allowAt(p, file)
	s.Laptop.AwaitSession("the wait's end", func(got rig.Session) bool { return got.ID == waiting.ID && got.State == "working" })
	c.release(gate)
	s.awaitPopup("Done", reply)
	c.hangUp(p)
}

func (c *codexAgent) fullDisk(s *stage) {
	filled := s.Devbox.Try("cp", "/dev/zero", codexState+"/ballast")
	s.check(strings.Contains(filled.Stderr, "No space left"), "a full disk", filled)
	c.worksAlone()
	c.execFinishes(cue{act: finish})
	s.Must(os.Remove(s.Devbox.Path(codexState + "/ballast")))

	reply := s.name("reply")
	s.awaitDone(s.play(cue{act: finish}).reply)
	s.lacode("send", s.id, c.prompt(cue{act: finish, reply: reply}))
	s.awaitDone(reply)
}

// deleted first freezes all of lacode on the host, and then removes it. The hooks stay on and trusted.
func (c *codexAgent) deleted(s *stage) {
	installed := ".local/bin/lacode"
	s.Devbox.Signal("lacode", syscall.SIGSTOP)
	c.execFinishes(cue{act: finish})
	s.Must(os.Remove(s.Devbox.Path(installed)))
	s.Devbox.Signal("lacode", syscall.SIGKILL)
	c.worksAlone()
	c.execFinishes(cue{act: finish})
}
