package agents

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/tests/codex"
)

const (
	codexPackage = "/run/rig/share/codex"
	// codexHome is the user's CODEX_HOME.
	codexHome = "codex home"
	// codexDaemon is in the daemon's command line.
	codexDaemon = "--managed-daemon"
	// codexState is the folder that fills up, and codexWatcher is in the command line of `lacode watch`.
	codexState, codexWatcher = ".local/state/lacode", "lacode watch"
	// What the terminal shows in an empty input, and at the foot of a dialog for a permission.
	codexReady, codexDialog = "Ask Codex to do anything", "Press enter to confirm"
	// What it shows during a turn, and at the foot of a subagent's dialog.
	codexBusy, codexSubagentDialog = "esc to interrupt", "to open thread"
)

func codexDriver() driver {
	return driver{
		name: "codex", column: "Codex", program: "codex", dialog: codexDialog,
		share:   func(t testing.TB) map[string]string { return map[string]string{"codex": codex.Package(t)} },
		prepare: prepareCodex,
	}
}

type codexAgent struct {
	*stage
	model *codex.Model
	env   []string
	// rigLife ends with the rig.
	rigLife context.Context
	timed   bool
	clock   *codex.Clock
	// delegates means that the next prompt leads to a subagent's dialog.
	delegates bool
}

func prepareCodex(s *stage) agent {
	c := &codexAgent{stage: s, model: codex.StartModel(s.T), rigLife: s.T.Context()}
	c.env = []string{"CODEX_HOME=" + s.Devbox.Path(codexHome), codex.KeyVariable + "=dummy", "SHELL=/bin/bash"}
	s.linkProgram("codex", codexPackage+"/bin/codex")
	s.Devbox.Write(codexHome+"/config.toml", codex.Config(c.model, s.project))
	s.Devbox.Sh(`echo "export CODEX_HOME=\"\$HOME/$1\"" | tee -a .profile >>.bashrc`, codexHome)
	// With its package in place, the daemon does not copy 350 MB into a home that is in memory.
	s.Devbox.Sh(`mkdir -p "$1"; ln -s "$2" "$1/current"`, codexHome+"/packages/app-server-daemon", codexPackage)
	// A small disk of its own, for the step that fills it.
	if _, isTest := s.T.(*testing.T); isTest {
		s.Devbox.MountDisk(codexState, "8m")
	}
	return c
}

func (c *codexAgent) open(args ...string) *pane {
	return c.openPane(c.project, c.env, append([]string{"codex"}, args...)...)
}

// hangUp ends a terminal as the closing of its window does.
func (c *codexAgent) hangUp(p *pane) { c.tmux("respawn-pane", "-k", "-t", p.id, "true") }

// awaitReady waits for the status line with the folder, which comes once the terminal has its thread.
func (c *codexAgent) awaitReady(p *pane) *pane {
	p.await(codexReady)
	p.await(" · ~/shop")
	return p
}

func (c *codexAgent) start() *pane {
	p := c.awaitReady(c.open())
	if c.timed {
		var err error
		c.Await("the daemon", func() bool {
			c.clock, err = codex.StartClock(c.rigLife, c.Devbox.Path(codexHome))
			return err == nil
		})
	}
	return p
}

func (c *codexAgent) prompt(cu cue) string {
	c.delegates = cu.act == touchInSubagent
	return c.promptIn(codex.Plain, cu)
}

func (c *codexAgent) promptIn(tools codex.Toolset, cu cue) string {
	reply := codex.Step{Text: cu.reply, Gate: cu.gate}
	var touches codex.Step
	for _, file := range cu.files {
		touches.Calls = append(touches.Calls, tools.Shell("touch "+file))
	}
	delegate := func(steps ...codex.Step) codex.Step {
		return codex.Step{Calls: []codex.Call{tools.Spawn(c.model.Cue(append(steps, codex.Step{Text: "The subagent is through."})...))}}
	}
	return c.model.Cue(map[act][]codex.Step{
		finish:          {reply},
		fail:            {{Status: 400, Text: cu.reply}},
		hang:            {{Gate: "never"}},
		limit:           {{Status: 429, RetryAfter: "7200", Text: "Rate limit exceeded"}},
		touch:           {touches, reply},
		touchInSubagent: {delegate(touches), reply},
		ask:             {{Calls: []codex.Call{tools.Ask(question, "Postgres", "SQLite")}}, {Text: cu.reply, Echo: true, Gate: cu.gate}},
		// A subagent's report starts no turn in Codex, so the turn's own reply is the last word.
		background: {delegate(codex.Step{Gate: cu.gate, Text: "The subagent is through."}), {Text: cu.reply + "\n\n" + interimReply}},
	}[cu.act]...)
}

func (c *codexAgent) release(gate string) { c.model.Open(gate) }

func (c *codexAgent) heard() (texts []string) {
	for _, request := range c.model.Requests() {
		if request.Said != "" {
			texts = append(texts, request.Said)
		}
	}
	return texts
}

func (c *codexAgent) submit(text string) {
	c.submitAt(c.pane, text)
	// The terminal shows a subagent's dialog even if it was answered long before, so it must not come in a later scenario.
	if c.delegates {
		c.delegates = false
		c.pane.await(codexSubagentDialog)
	}
}

func (c *codexAgent) submitAt(p *pane, text string) {
	// A subagent's dialog stays on the screen after another client has answered it.
	c.Await("the input", func() bool {
		if p.shows(codexSubagentDialog) {
			p.press("Escape")
			p.awaitGone(codexSubagentDialog)
		}
		return p.shows(codexReady) && !p.shows(codexBusy)
	})
	p.paste(text)
	p.await(text)
	p.press("Enter")
}

func (c *codexAgent) interrupt() {
	c.pane.await(codexBusy)
	c.pane.press("Escape")
	c.pane.awaitGone(codexBusy)
}

func (c *codexAgent) allow(file string) { c.allowAt(c.pane, file) }

func (c *codexAgent) allowAt(p *pane, file string) {
	p.await("$ touch " + file)
	p.await(codexDialog)
	p.press("y")
}

// kill ends the daemon, since a turn outlives its terminal.
func (c *codexAgent) kill() { c.Devbox.Signal(codexDaemon, syscall.SIGKILL) }

func (c *codexAgent) startClock() { c.timed = true }

func (c *codexAgent) eventAfter(since time.Time) (at time.Time) {
	c.Await("the daemon's event", func() (found bool) {
		at, found = c.clock.After(since)
		return found
	})
	return at
}
