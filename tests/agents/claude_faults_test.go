package agents

import (
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/lacode-dev/lacode/tests/claude"
	"github.com/lacode-dev/lacode/tests/rig"
)

// stateDisk holds lacode's state on the host.
const stateDisk = ".local/state"

// worksAlone plays a cue that needs a permission, using only the terminal. The model must be asked no more than the cue needs.
func (c *claudeAgent) worksAlone(q cue) {
	c.T.Helper()
	before := len(c.heard())
	q = c.play(q)
	c.allow(q.files[0])
	c.Await("the command to run", func() bool { return c.exists(q.files[0]) })
	c.pane.await(q.reply)
	c.pane.awaitGone(claudeAtWork)
	c.check(!regexp.MustCompile(`hook (failed|error|problem)`).MatchString(c.pane.screen()), "no complaint about a hook in the terminal")
	c.check(q.act != touch || len(c.heard()) == before+2, "two requests to the model", c.heard()[before:])
}

// recovers checks that the next turn is on the board again, and that the one after it can be sent.
func (c *claudeAgent) recovers() {
	c.T.Helper()
	c.awaitDone(c.play(cue{act: finish}).reply)
	c.await("messages to be taken", func(got rig.Session) bool { return slices.Contains(got.Can, "send") })
	reply := c.name("reply")
	c.lacode("send", c.id, c.prompt(cue{act: finish, reply: reply}))
	c.awaitDone(reply)
}

func (c *claudeAgent) turnedOff() {
	const settings = ".config/lacode/config.json"
	before := c.Devbox.Read(settings)
	c.Devbox.Write(settings, `{"enabled": false}`)
	c.quietly(func() {
		c.worksAlone(cue{act: touchInSubagent, files: []string{c.name("off")}})
		c.Await("an empty board", func() bool { return len(c.Laptop.Sessions()) == 0 })
	})
	c.Devbox.Write(settings, before)
	c.recovers()
}

// replaceLacode moves the host's lacode away, and puts the script in its place unless that is empty.
func (c *claudeAgent) replaceLacode(script string) (restore func()) {
	c.Devbox.Sh(`cd .local/bin; mv lacode lacode.aside; [ -z "$1" ] || { printf '#!/bin/sh\n%s\n' "$1" >lacode; chmod +x lacode; }`, script)
	return func() { c.Devbox.Sh(`cd .local/bin; mv lacode.aside lacode`) }
}

func (c *claudeAgent) deleted() {
	restore := c.replaceLacode("")
	c.worksAlone(cue{act: touch, files: []string{c.name("deleted")}})
	restore()
	c.recovers()
}

func (c *claudeAgent) hanging() {
	restore := c.replaceLacode("exec sleep 86399")
	c.worksAlone(cue{act: touch, files: []string{c.name("hanging")}})
	restore()
	c.Devbox.Signal("sleep 86399", syscall.SIGKILL)
	c.recovers()
}

// frozen stops the mod's child and the hook that holds a subagent's dialog, which has to appear all the same.
func (c *claudeAgent) frozen() {
	q := c.play(cue{act: touchInSubagent, files: []string{c.name("frozen")}})
	popup := c.Laptop.AwaitPopup(q.files[0])
	c.awaitPrompts(1)
	c.Devbox.Signal("lacode hook claude", syscall.SIGSTOP)
	c.allow(q.files[0])
	c.Await("the subagent's command to run", func() bool { return c.exists(q.files[0]) })
	c.Devbox.Signal("lacode hook claude", syscall.SIGCONT)
	c.Laptop.AwaitClosed(popup)
	c.awaitDone(q.reply)
	c.recovers()
}

// fullDisk fills the file system of lacode's state. Claude Code has another.
func (c *claudeAgent) fullDisk() {
	c.Devbox.Sh(`! cat /dev/zero >"$1/filler"`, stateDisk)
	c.worksAlone(cue{act: touch, files: []string{c.name("full")}})
	c.worksAlone(cue{act: touchInSubagent, files: []string{c.name("full")}})
	c.Devbox.Run("rm", stateDisk+"/filler")
	c.recovers()
}

// anUpgrade changes the mod's file, which Claude Code then loads anew.
func (c *claudeAgent) anUpgrade() {
	installed := c.Devbox.Read(claudeMod)
	c.replaceMod(installed + "// A later release.\n")
	c.recovers()
	c.replaceMod(installed)
}

// replaceMod writes the file during a turn, at whose end Claude Code looks for changes.
// It can miss one that is made in the moment after that look, which is when a test sees the finish.
func (c *claudeAgent) replaceMod(source string) {
	c.T.Helper()
	const child = "lacode hook claude attend"
	before, asked := c.Devbox.PIDs(child), len(c.heard())
	turn := c.play(cue{act: finish, gate: c.name("gate")})
	c.Await("the request to the model", func() bool { return len(c.heard()) > asked })
	c.Devbox.Write(claudeMod, source)
	c.release(turn.gate)
	c.awaitDone(turn.reply)
	c.Await("the mod's next child", func() bool {
		now := c.Devbox.PIDs(child)
		return len(now) == 1 && !slices.Equal(now, before)
	})
}

func (c *claudeAgent) reloadPlugins() {
	c.T.Helper()
	before := strings.Count(c.pane.screen(), "Reloaded")
	c.submit("/reload-plugins")
	c.Await("the reload", func() bool { return strings.Count(c.pane.screen(), "Reloaded") > before })
}

// withoutPrivateInterfaces starts a Claude Code whose interface for mods has changed, and which later cannot write its session file.
func (c *claudeAgent) withoutPrivateInterfaces() {
	installed, dead := c.Devbox.Read(claudeMod), c.id
	c.Devbox.Write(claudeMod, strings.ReplaceAll(installed, "$.process.open", "$.process.renamed"))
	// It keeps that mod when the file is put back, without which doctor would only report the file.
	c.env = append(c.env, "CLAUDE_CODE_PLUGIN_DIR_WATCH=0")
	c.pane = c.start()
	c.id = c.Laptop.AwaitSession("the new session", func(got rig.Session) bool { return got.ID != dead && got.State == "idle" }).ID
	c.yesWhileTheCommandRuns()
	c.Devbox.Write(claudeMod, installed)
	done := c.awaitState("done")
	c.check(slices.Equal(done.Can, []string{"jump"}), "neither send nor stop", done)
	refused := c.Laptop.Try("lacode", "send", c.id, "hello")
	c.check(refused.Status == 1 && strings.Contains(refused.Stderr, "lacode doctor"), "a message to be refused", refused)
	c.check(strings.Contains(c.doctor(), c.id+" takes no send or stop"), "doctor to name the mod", c.doctor())
	c.reloadPlugins()
	c.recovers()

	c.Devbox.Sh(`rm -r "$1/sessions"; : >"$1/sessions"`, claudeDir)
	file := c.name("plain")
	reply := c.call(claude.Bash("touch " + file))
	notice := c.awaitPopup("Permission", file)
	c.check(!slices.Contains(notice.Buttons, "Allow once"), "a plain notice", notice)
	c.awaitState("waiting")
	c.allow(file)
	c.awaitDone(reply)
	c.check(strings.Contains(c.doctor(), "answered only in its terminal"), "doctor to name the session file", c.doctor())
}
