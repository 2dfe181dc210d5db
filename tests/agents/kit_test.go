package agents

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/tests/claude"
	"github.com/lacode-dev/lacode/tests/codex"
	"github.com/lacode-dev/lacode/tests/opencode"
	"github.com/lacode-dev/lacode/tests/rig"
)

// A text from each item of the kits in testdata/kits.
const (
	houseSkill, houseCommand = "Writes release notes in the house style", "Greet the visitor warmly, and then do this: cue"
	houseSubagent, houseRule = "You are the caretaker of this house.", "Wipe your feet before each commit."
	focusSkill, focusRule    = "Halve the range of commits at each step.", "Touch only the checkout code today."
)

// The user's own instructions, as they are before the kit comes and as the user changes them while it is on.
const ownInstructions, addedInstructions = "# Mine\r\nAnswer in short sentences.\r\n", "Never guess.\r\n"

// A kitUser is an agent as the steps for kits need it.
type kitUser interface {
	// prepareForKits runs before the agent starts, and returns the path of the user's instruction file.
	prepareForKits() (instructions string)
	// bodies are the whole requests that the model has had, oldest first.
	bodies() []string
	// delegate is a prompt on which the model starts the named subagent, and replies once that has reported.
	delegate(subagent, reply string) string
}

// kitStage is a stage whose host has the kits "house" and "team".
type kitStage struct {
	*stage
	user         kitUser
	instructions string
	// before and during describe the host's files without and with the kits, before the agent has run.
	before, during map[string]string
}

// turnKitsOn runs before the agent starts, since not every agent reads its folders again. It returns
// the steps that look at the kits, of which the last turns them off. If none is chosen, it does nothing.
func (s *stage) turnKitsOn(chosen *regexp.Regexp) []scenario {
	k := &kitStage{stage: s, user: s.agent.(kitUser)}
	step := func(name string, run func()) scenario { return scenario{"kit: " + name, func(*stage) { run() }} }
	var steps []scenario
	if member, hasTeam := s.agent.(teamMember); hasTeam {
		steps = append(steps, step("the team", func() { k.teamRun(member) }))
	} else if p, isPi := s.agent.(*piAgent); isPi {
		steps = append(steps, step("the team's reviewer", func() { k.reviewerOfPi(p) }))
	}
	steps = append(steps, step("each kind of item reaches the model", k.itemsReachTheModel), step("one session", k.oneSession), step("off", k.off))
	if !slices.ContainsFunc(steps, func(sc scenario) bool { return chosen.MatchString(sc.name) }) {
		return nil
	}
	k.instructions = k.user.prepareForKits()
	s.Devbox.Write(k.instructions, ownInstructions)
	s.Laptop.Run("cp", "-r", rig.Checkout+"/tests/agents/testdata/kits", ".config/lacode/kits")
	k.before = k.files()
	s.lacode("kit", "on", "house", "team", "--remote", "devbox")
	k.during = k.files()
	return steps
}

// files describes the host's home, but for the agents' and lacode's state.
func (k *kitStage) files() map[string]string { return k.Devbox.Snapshot(".local", ".cache", ".bun") }

// requestsOf does something, and returns the requests that the model had meanwhile.
func (k *kitStage) requestsOf(do func()) []string {
	before := len(k.user.bodies())
	do()
	return k.user.bodies()[before:]
}

// requestWith is the first request that holds a text.
func (k *kitStage) requestWith(requests []string, text string) string {
	k.T.Helper()
	at := slices.IndexFunc(requests, func(body string) bool { return strings.Contains(body, text) })
	k.check(at >= 0, "a request with "+text, len(requests))
	return requests[at]
}

func (k *kitStage) itemsReachTheModel() {
	reply := k.name("reply")
	task := k.user.delegate("house-keeper", reply)
	prompt, first, skill := "/house-greet "+task, houseCommand, houseSkill
	// Codex has no commands, and lists its skills to this model without their descriptions.
	if k.driver.program == "codex" {
		prompt, first, skill = task, houseRule, "release-notes/SKILL.md"
	}
	requests := k.requestsOf(func() {
		k.agent.submit(prompt)
		k.awaitDone(reply)
	})
	request := k.requestWith(requests, first)
	for _, text := range []string{skill, houseRule, "Answer in short sentences."} {
		k.check(strings.Count(request, text) == 1, "the request to hold once: "+text, strings.Count(request, text))
	}
	k.requestWith(requests, houseSubagent)
	status := k.lacode("kit", "status", "--remote", "devbox")
	k.check(!regexp.MustCompile(`outdated|changed|missing|conflict`).MatchString(status), "the agent to leave the kits' files alone", status)
}

// oneSession gives the running session a third kit, or checks the refusal where the agent cannot take one.
func (k *kitStage) oneSession() {
	if k.driver.program == "claude" || k.driver.program == "codex" {
		refused := k.Laptop.Try("lacode", "kit", "on", "focus", "--session", k.id)
		k.check(refused.Status == 1 && strings.Contains(refused.Stderr, "only opencode, pi and omp"), "a refusal", refused)
		return
	}
	nextTurn := func() string {
		return strings.Join(k.requestsOf(func() { k.awaitDone(k.play(cue{act: finish}).reply) }), "\n")
	}
	before := k.files()
	k.lacode("kit", "on", "focus", "--session", k.id[:4])
	for path := range k.files() {
		k.check(before[path] != "" || !strings.Contains(path, "bisect") && !strings.Contains(path, "scope"), "no file of the kit's", path)
	}
	k.check(k.files()[k.instructions] == before[k.instructions], "the instruction file to stay as it is")
	requests := nextTurn()
	k.check(strings.Contains(requests, focusRule) && strings.Contains(requests, focusSkill) && strings.Contains(requests, houseRule), "the rule and the skill, beside the others")
	k.check(k.driver.program != "opencode" || !strings.Contains(requests, "You lead a team"), "opencode to be back at its default agent")
	status := k.lacode("kit", "status", "focus")
	k.check(strings.Contains(status, "focus on devbox in the session "+k.id) && strings.Contains(status, "2 current"), "the status to show the session", status)
	// tests/kits has the neighbour in opencode, where two sessions share a process.
	if p, isPi := k.agent.(*piAgent); isPi && !p.isOmp {
		neighbours := strings.Join(k.requestsOf(p.runNeighbour), "\n")
		k.check(strings.Contains(neighbours, houseRule) && !strings.Contains(neighbours, focusRule) && !strings.Contains(neighbours, focusSkill), "the neighbour to go without")
	}
	k.lacode("kit", "off", "focus", "--session", k.id)
	requests = nextTurn()
	k.check(strings.Contains(requests, houseRule) && !strings.Contains(requests, focusRule), "the rule to go again")
}

// off compares each file that the kits had made or changed. The agent has written others since.
func (k *kitStage) off() {
	k.Devbox.Sh(`{ printf %s "$2"; cat "$1"; } >edited; cat edited >"$1"; rm edited`, k.instructions, addedInstructions)
	k.lacode("kit", "off", "house", "team", "--remote", "devbox")
	after, compared := k.files(), 0
	for path, during := range k.during {
		if during == k.before[path] || path == k.instructions {
			continue
		}
		compared++
		holdsOthers := slices.ContainsFunc(slices.Collect(maps.Keys(after)), func(other string) bool { return strings.HasPrefix(other, path+"/") })
		k.check(after[path] == k.before[path] || holdsOthers, path+" to be as it was", k.before[path], after[path])
	}
	k.check(compared >= 3, "the kits to have had files", compared)
	own := k.Devbox.Read(k.instructions)
	k.check(own == addedInstructions+ownInstructions, "the user's instructions with their change", own)
	k.check(k.Devbox.Try("test", "-e", ".local/state/lacode/kits").Status != 0, "no record to be left")
	k.Devbox.Sh(`rm "$1"; rm -rf .claude`, k.instructions)
}

// prepareForKits gives the host Claude Code's folder too, and lets opencode read the skills in there as it does by default.
func (o *opencodeAgent) prepareForKits() string {
	o.home.Env = slices.DeleteFunc(o.home.Env, func(variable string) bool {
		return variable == "OPENCODE_DISABLE_CLAUDE_CODE=1" || variable == "OPENCODE_DISABLE_EXTERNAL_SKILLS=1"
	})
	o.Devbox.Run("mkdir", ".claude")
	return ".config/opencode/AGENTS.md"
}

func (o *opencodeAgent) bodies() []string { return bodiesOf(o.home.Model) }

func bodiesOf(model *opencode.Model) (bodies []string) {
	for _, request := range model.Requests() {
		if len(request.Tools) > 0 {
			bodies = append(bodies, string(request.Body))
		}
	}
	return bodies
}

func (o *opencodeAgent) delegate(subagent, reply string) string {
	return o.home.Model.Cue(opencode.Call(o.home.Subagent(subagent, opencode.Step{Text: "It is tidy."})), opencode.Step{Text: reply})
}

// prepareForKits lets the model push and write with no question, so that only a role's own rules can ask or refuse.
func (c *claudeAgent) prepareForKits() string {
	c.Devbox.Write("shop/.claude/settings.local.json", `{"permissions": {"allow": ["Bash(git push *)", "Bash(git status)", "Edit(team-*)"], "deny": ["Bash(rmdir *)"]}}`)
	return claudeDir + "/CLAUDE.md"
}

func (c *claudeAgent) bodies() (bodies []string) {
	for _, request := range c.model.Requests() {
		bodies = append(bodies, request.Body)
	}
	return bodies
}

// role is a call that starts the named subagent.
func (c *claudeAgent) role(name string, steps ...claude.Step) claude.Step {
	call := claude.Subagent(c.model.Cue(steps...))
	call.Input["subagent_type"] = name
	return claude.Call(call)
}

func (c *claudeAgent) delegate(subagent, reply string) string {
	return c.model.Cue(c.role(subagent, claude.Step{Text: "It is tidy."}), claude.Step{Text: reply})
}

func (c *codexAgent) prepareForKits() string { return codexHome + "/AGENTS.md" }

func (c *codexAgent) bodies() (bodies []string) {
	for _, request := range c.model.Requests() {
		bodies = append(bodies, request.Body)
	}
	return bodies
}

func (c *codexAgent) delegate(subagent, reply string) string {
	call := codex.Plain.Spawn(c.model.Cue(codex.Step{Text: "It is tidy."}))
	call.Args["agent_type"] = subagent
	return c.model.Cue(codex.Step{Calls: []codex.Call{call}}, codex.Step{Text: reply})
}

func (p *piAgent) prepareForKits() string {
	p.afterInstall = p.files()
	return "." + p.driver.program + "/agent/AGENTS.md"
}

func (p *piAgent) bodies() []string { return bodiesOf(p.model) }

func (p *piAgent) delegate(subagent, reply string) string { return p.delegateWith(subagent, reply) }

// delegateWith is delegate for a subagent that takes these steps before it reports.
func (p *piAgent) delegateWith(subagent, reply string, steps ...opencode.Step) string {
	last := opencode.Step{Text: reply}
	if p.isOmp {
		cue := p.model.Cue(append(steps, piTool("yield", map[string]any{"data": map[string]string{"it": "is tidy"}}))...)
		// The report may come after the first reply, and then starts another turn.
		return p.model.Cue(piTool("task", map[string]any{"context": "none", "tasks": []any{map[string]any{"agent": subagent, "task": cue}}}), last, last)
	}
	cue := p.model.Cue(append(steps, opencode.Step{Text: "It is tidy."})...)
	return p.model.Cue(piTool("Agent", map[string]any{"subagent_type": subagent, "description": "Look around", "run_in_background": false, "prompt": cue}), last)
}

// runNeighbour takes one turn in a second session in the same project, and ends that session.
func (p *piAgent) runNeighbour() {
	reply := p.name("reply")
	neighbour := p.openPane(p.project, p.env, p.driver.program, p.model.Cue(opencode.Step{Text: reply}))
	done := p.Laptop.AwaitSession("the neighbour's finish", func(got rig.Session) bool { return got.State == "done" && got.Text == reply })
	p.lacode("show", done.ID)
	neighbour.press("C-d")
	p.Await("the neighbour to go", func() bool { return len(p.Laptop.Sessions()) == 1 })
}
