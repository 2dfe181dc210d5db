package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/tests/opencode"
	"github.com/lacode-dev/lacode/tests/rig"
	"github.com/lacode-dev/lacode/tests/scripted"
)

// Where the rig has what tests/pi/install installs, and this folder's extensions.
const (
	piPackages = "/run/rig/share/pi/node_modules"
	piBun      = piPackages + "/@oven/bun-linux-x64/bin/bun"
	piExamples = piPackages + "/@earendil-works/pi-coding-agent/examples/extensions"
	piTestdata = rig.Checkout + "/tests/agents/testdata"
)

// piGuardAsks is the dialog of the guard in pi-dialogs.js.
const piGuardAsks = "Run this command?"

func piDriver() driver {
	return driver{
		name: "pi", column: "pi", program: "pi", dialog: piGuardAsks,
		cannot: map[string]string{
			"two permissions at once":  "pi lets its guards ask about one tool call at a time",
			"permission in a subagent": "A subagent has no dialogs, so a guard gets a no at once",
		},
		share: piShares,
		prepare: func(s *stage) agent {
			runtime := "/run/rig/share/node/bin/node"
			if _, err := os.Stat(runtime); err != nil {
				runtime = piBun
			}
			s.linkProgram("node", runtime)
			s.linkProgram("pi", piPackages+"/@earendil-works/pi-coding-agent/dist/bundle/cli.js")
			p := newPiAgent(s, "models.json")
			// By default pi gives up after 14 s, so that a limit is a failure.
			s.Devbox.Write(p.folder+"/settings.json", fmt.Sprintf(`{"defaultProvider": "paid", "defaultModel": "big",
				"retry": {"baseDelayMs": 200000, "maxAgentDelayMs": 200000}, "extensions": [%q]}`, piTestdata+"/pi-dialogs.js"))
			// These take long to load, so only the first terminal has them.
			p.extras = []string{
				"-e", piExamples + "/permission-gate.ts", "-e", piExamples + "/question.ts", "-e", piExamples + "/subagent/index.ts",
				"-e", piPackages + "/@tintinweb/pi-subagents/src/index.ts",
			}
			p.beforeInstall = p.files()
			return p
		},
	}
}

func ompDriver() driver {
	return driver{
		name: "omp", column: "omp", program: "omp", dialog: "Approve",
		cannot: map[string]string{"permission in a subagent": "omp refuses a subagent's request at once"},
		share:  piShares,
		prepare: func(s *stage) agent {
			s.linkProgram("bun", piBun)
			s.linkProgram("omp", piPackages+"/@oh-my-pi/pi-coding-agent/dist/cli.js")
			p := newPiAgent(s, "models.yml")
			s.Devbox.Write(p.folder+"/config.yml", fmt.Sprintf(`modelRoles: {default: paid/big}
startup: {setupWizard: false, checkUpdate: false}
tools: {approval: {write: prompt, edit: prompt}}
bash: {patterns: [{match: "touch *", approval: prompt}]}
extensions: [%q]
`, piTestdata+"/pi-dialogs.js"))
			p.beforeInstall = p.files()
			return p
		},
	}
}

// piShares finds what tests/pi/install has installed. Node.js is there only on a machine that has micromamba.
func piShares(t testing.TB) map[string]string {
	t.Helper()
	modules, err := filepath.EvalSymlinks(filepath.Join(rig.Repository(), "tests/pi/packages/node_modules"))
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("pi and omp are missing; run `make deps`")
	}
	shares := map[string]string{"pi": filepath.Dir(modules)}
	if node, err := filepath.EvalSymlinks(filepath.Join(rig.Repository(), ".cache/node")); err == nil {
		shares["node"] = node
	}
	return shares
}

// A piAgent is pi or omp.
type piAgent struct {
	*stage
	isOmp bool
	// folder is its settings folder.
	folder string
	env    []string
	// extras are the arguments of its first terminal.
	extras []string
	model  *opencode.Model
	// These are the files in folder, before the agent has first run.
	beforeInstall, afterInstall map[string]string
}

func newPiAgent(s *stage, modelsFile string) *piAgent {
	folder := s.Devbox.Path("." + s.driver.program + "/agent")
	p := &piAgent{stage: s, isOmp: s.driver.program == "omp", folder: folder, env: []string{"PI_OFFLINE=1"}, model: &opencode.Model{}}
	s.Devbox.Write(filepath.Join(folder, modelsFile), fmt.Sprintf(
		`{"providers": {"paid": {"baseUrl": "%s/paid/v1", "api": "openai-completions", "apiKey": "mock", "models": [{"id": "big"}]}}}`, scripted.Serve(s.T, p.model)))
	// Both read an agent's definition from here.
	s.Devbox.Write(filepath.Join(folder, "agents/helper.md"), "---\nname: helper\ndescription: Helps\n---\nHelp.\n")
	return p
}

// files describes those in the agent's settings folder.
func (p *piAgent) files() map[string]string {
	folder := *p.Devbox
	folder.Home = p.folder
	files := folder.Snapshot()
	delete(files, p.folder)
	return files
}

func (p *piAgent) start() *pane {
	if p.afterInstall == nil {
		p.afterInstall = p.files()
	}
	return p.startWith(p.extras...)
}

// startWith waits for the board, where both are before their first turn.
func (p *piAgent) startWith(args ...string) *pane {
	opened := p.openPane(p.project, p.env, append([]string{p.driver.program}, args...)...)
	name := opened.format("#{session_name}:#{window_index}")
	p.Await("the new session", func() bool {
		p.check(opened.format("#{pane_dead}") == "0", "the agent to start")
		return slices.ContainsFunc(p.Devbox.Sessions(), func(got rig.Session) bool { return got.Pane == name && got.State == "idle" })
	})
	opened.await("big")
	return opened
}

func piTool(name string, args map[string]any) opencode.Step {
	return opencode.Call(opencode.Tool{Name: name, Args: args})
}

// delegating starts a subagent in the background, which reports once the gate is open.
func (p *piAgent) delegating(gate string) opencode.Step {
	if !p.isOmp {
		task := p.model.Cue(opencode.Step{Gate: gate, Text: "The subagent is through."})
		return piTool("Agent", map[string]any{"subagent_type": "helper", "description": "Look around", "run_in_background": true, "prompt": task})
	}
	yield := piTool("yield", map[string]any{"data": map[string]string{"found": "it"}})
	yield.Gate = gate
	return piTool("task", map[string]any{"context": "none", "tasks": []any{map[string]any{"agent": "helper", "task": p.model.Cue(yield)}}})
}

func (p *piAgent) prompt(c cue) string {
	reply := opencode.Step{Text: c.reply}
	var touches []opencode.Tool
	for _, file := range c.files {
		touches = append(touches, opencode.Tool{Name: "bash", Args: map[string]any{"command": "touch " + file}})
	}
	asking := piTool("choose", map[string]any{"text": question})
	if p.isOmp {
		options := []map[string]string{{"label": "Postgres"}, {"label": "SQLite"}}
		asking = piTool("ask", map[string]any{"questions": []any{map[string]any{"id": "db", "question": question, "options": options}}})
	}
	return p.model.Cue(map[act][]opencode.Step{
		finish:     {{Text: c.reply, Gate: c.gate}},
		fail:       {{Status: 401, Message: c.reply}},
		hang:       {{Stall: true}},
		limit:      {{Status: 429, Headers: map[string]string{"retry-after": "200"}}},
		touch:      {opencode.Call(touches...), reply},
		ask:        {asking, {Text: c.reply, Echo: true}},
		background: {p.delegating(c.gate), {Text: interimReply}, reply},
	}[c.act]...)
}

func (p *piAgent) release(gate string) { p.model.Open(gate) }

func (p *piAgent) heard() (texts []string) {
	for _, request := range p.model.Requests() {
		if len(request.Tools) > 0 {
			texts = append(texts, request.Newest("user"))
		}
	}
	return texts
}

func (p *piAgent) submit(text string) {
	p.pane.write(text)
	p.pane.await(text)
	p.pane.press("Enter")
}

func (p *piAgent) interrupt() {
	p.pane.press("Escape")
	p.awaitState("idle")
}

func (p *piAgent) allow(file string) {
	p.pane.await(file)
	if p.isOmp {
		p.pane.await("Approve")
	} else {
		p.pane.await(piGuardAsks)
	}
	p.pane.press("Enter")
}

func (p *piAgent) pid() int {
	pid, err := strconv.Atoi(p.pane.format("#{pane_pid}"))
	p.Must(err)
	return pid
}

func (p *piAgent) kill() { p.Must(syscall.Kill(p.pid(), syscall.SIGKILL)) }

func (p *piAgent) startClock() {
	p.Devbox.Run("cp", piTestdata+"/pi-clock.js", p.folder+"/extensions/a-clock.js")
}

func (p *piAgent) eventAfter(since time.Time) time.Time { return p.notedAfter("events", since) }
