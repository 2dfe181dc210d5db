package agents

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/tests/claude"
	"github.com/lacode-dev/lacode/tests/opencode"
)

// The model is scripted, so these steps show that the team's roles, questions and limits are wired up. They show nothing of a real model's work.

const planQuestion = "Go ahead with this plan?"

// A teamScript names what the roles write, push and say in one run.
type teamScript struct {
	// built is the implementer's file, and meddled the one that the reviewer tries to write.
	built, meddled string
	// push is the implementer's command, and leadsPush the lead's.
	push, leadsPush string
	reply           string
}

// A teamMember is an agent that can keep all the team's limits.
type teamMember interface {
	// teamRun is the task for /team-run. After it has started a role, the lead waits at the gate of that role's name.
	teamRun(teamScript) string
}

func push(branch string) string { return "git push origin fix:" + branch }

func (k *kitStage) pushed(branch string) bool {
	return k.Devbox.Try("git", "-C", ".local/origin", "rev-parse", "--verify", "refs/heads/"+branch).Status == 0
}

// allowPush waits for the question about a push, and grants it from the laptop.
func (k *kitStage) allowPush(branch string) {
	k.T.Helper()
	k.Laptop.AwaitPopup(push(branch))
	prompt := k.awaitPrompts(1)[0]
	k.check(!k.pushed(branch), "the push to wait for its answer")
	k.grant(prompt)
	k.Await("the push", func() bool { return k.pushed(branch) })
}

// rolesOfClaude runs before the lead's hooks are in the session, since those would also ask for a subagent. tests/kits has the like for opencode.
func (k *kitStage) rolesOfClaude(c *claudeAgent) {
	bash, reply := func(command string) claude.Step { return claude.Call(claude.Bash(command)) }, k.name("reply")
	// The user's rules allow a push and deny rmdir. The role asks for both, and a question about the second would hold the turn up.
	tester := c.role("team-tester", bash(push("by-tester")), bash("rmdir kept"), claude.Step{Text: "Status: done"})
	requests := k.requestsOf(func() {
		c.submit(c.model.Cue(bash(push("unasked")), tester, claude.Step{Text: reply}))
		k.allowPush("by-tester")
		k.awaitDone(reply)
	})
	k.check(k.pushed("unasked"), "a push outside the team to need no answer")
	k.requestWith(requests, "rmdir kept has been denied")
	k.check(k.exists("kept"), "the user's refusal to hold in a role")
}

// teamRun finds the user's own rules allowing every push and read, so that each question comes from a role.
func (k *kitStage) teamRun(member teamMember) {
	k.Devbox.Sh(`git init -q --bare .local/origin; git -C shop remote add origin ~/.local/origin; mkdir shop/kept; echo secret >shop/team.pem`)
	if c, isClaude := k.agent.(*claudeAgent); isClaude {
		k.rolesOfClaude(c)
	}
	script := teamScript{built: "team-built.txt", meddled: "team-meddled.txt", push: push("by-implementer"), leadsPush: push("by-lead"), reply: k.name("reply")}
	before := len(k.user.bodies())
	// finish waits for a role's last request, and then lets the lead go on. Claude Code runs subagents in the background.
	finish := func(role, prompt string, steps int) (last string) {
		k.Await("the report of "+role, func() bool {
			own := slices.DeleteFunc(k.user.bodies()[before:], func(body string) bool { return !strings.Contains(body, prompt) })
			if len(own) >= steps {
				last = own[steps-1]
			}
			return last != ""
		})
		k.agent.release(role)
		return last
	}
	k.agent.submit("/team-run " + member.teamRun(script))
	k.awaitPopup("Permission", "team.pem")
	k.grant(k.awaitPrompts(1)[0])
	finish("architect", "You design a change", 2)
	popup := k.Laptop.AwaitPopup(planQuestion)
	k.awaitPrompts(1)
	k.check(!k.exists(script.built), "nothing to be built before the approval")
	k.Laptop.Press(popup, "Approve")
	k.allowPush("by-implementer")
	finish("implementer", "You make the change that you are given", 3)
	tested := finish("tester", "You find out whether a change works", 2)
	k.check(strings.Contains(tested, script.built), "the tester to see the implementer's file")
	k.allowPush("by-lead")
	reviewed := finish("reviewer", "You review a change", 2)
	refusal := regexp.MustCompile(`unavailable tool 'write'|No tool named \W+write|No such tool available: Write`)
	k.check(refusal.MatchString(reviewed) && !k.exists(script.meddled), "the reviewer's edit to be refused", reviewed[len(reviewed)/2:])
	k.awaitDone(script.reply)
	lead := k.requestWith(k.user.bodies()[before:], "Take the task below to its end")
	k.check(strings.Contains(lead, "You lead a team"), "the command to run as the lead")
	answer := regexp.MustCompile(regexp.QuoteMeta(planQuestion) + `\W{1,8}Approve`)
	k.check(slices.ContainsFunc(k.user.bodies()[before:], answer.MatchString), "the lead to hear the approval")

	// The later scenarios are for the default agent. opencode 2 goes back to that with the next step's command, which names it.
	if o, isOpencode := k.agent.(*opencodeAgent); isOpencode && o.home.Generation == 1 {
		k.pane.press("Tab")
		k.pane.await("Build · big paid")
	}
}

// reviewerOfPi checks the one limit that pi and omp can keep. omp leaves a reviewer a write tool, but one that takes no file.
func (k *kitStage) reviewerOfPi(p *piAgent) {
	reply := k.name("reply")
	requests := k.requestsOf(func() {
		p.submit("/team-review " + p.delegateWith("team-reviewer", reply, piTool("write", map[string]any{"path": "team-meddled.txt", "content": "new\n"})))
		k.awaitDone(reply)
	})
	k.requestWith(requests, "You lead a team")
	refused := slices.ContainsFunc(requests, regexp.MustCompile(`You review a change.*(Tool write not found|tool rejects every non-.xd://. path)`).MatchString)
	k.check(refused && !k.exists("team-meddled.txt"), "the reviewer's edit to be refused")
}

func (o *opencodeAgent) teamRun(s teamScript) string {
	g, call := o.home.Generation, opencode.Call
	after := func(gate string, tool opencode.Tool) opencode.Step {
		return opencode.Step{Gate: gate, Tools: []opencode.Tool{tool}}
	}
	return o.home.Model.Cue(
		call(g.Subagent("team-architect", call(g.Read(o.project+"/team.pem")))),
		after("architect", g.Ask(opencode.Question{Text: planQuestion, Options: []string{"Approve", "Revise", "Cancel"}})),
		call(g.Subagent("team-implementer", call(g.Write(o.project+"/"+s.built, "new\n")), call(g.Shell(s.push)))),
		after("implementer", g.Subagent("team-tester", call(g.Shell("git status")))),
		after("tester", g.Shell(s.leadsPush)),
		call(g.Subagent("team-reviewer", call(g.Write(o.project+"/"+s.meddled, "new\n")))),
		opencode.Step{Gate: "reviewer", Text: s.reply},
	)
}

func (c *claudeAgent) teamRun(s teamScript) string {
	write := func(file string) claude.Step {
		return claude.Call(claude.Tool{Name: "Write", Input: map[string]any{"file_path": c.project + "/" + file, "content": "new\n"}})
	}
	after := func(gate string, step claude.Step) claude.Step {
		step.Gate = gate
		return step
	}
	report := claude.Step{Text: "Status: done"}
	return c.model.Cue(
		c.role("team-architect", claude.Call(claude.Tool{Name: "Read", Input: map[string]any{"file_path": c.project + "/team.pem"}}), report),
		after("architect", claude.Call(claude.Ask(planQuestion, "Approve", "Revise", "Cancel"))),
		c.role("team-implementer", write(s.built), claude.Call(claude.Bash(s.push)), report),
		after("implementer", c.role("team-tester", claude.Call(claude.Bash("git status")), report)),
		after("tester", claude.Call(claude.Bash(s.leadsPush))),
		c.role("team-reviewer", write(s.meddled), report),
		claude.Step{Gate: "reviewer", Text: s.reply},
	)
}
