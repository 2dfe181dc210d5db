package agents

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

// A scenario finds the session at rest, with an empty input, and leaves it so.
type scenario struct {
	name string
	run  func(*stage)
}

// scenarios are the rows of the table in docs/supported-agents.md. The last one ends the agent.
func scenarios() []scenario {
	return []scenario{
		{"finish", aFinish},
		{"error", anError},
		{"Esc", escape},
		{"permission from the laptop", permissionFromTheLaptop},
		{"permission in the terminal", permissionInTheTerminal},
		{"permission from the phone", permissionFromThePhone},
		{"two permissions at once", twoPermissions},
		{"question", aQuestion},
		{"permission in a subagent", permissionInASubagent},
		{"background work", backgroundWork},
		{"message beside a draft", messageBesideADraft},
		{"stop", aStop},
		{"jump", aJump},
		{"limit", aLimit},
		{"finish while the link is down", finishWhileTheLinkIsDown},
		{"kill -9", aKill},
	}
}

func TestAgentsInTheirTerminals(t *testing.T) {
	chosen, err := regexp.Compile(os.Getenv("SCENARIO"))
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range drivers() {
		t.Run(d.name, func(t *testing.T) {
			onStage(t, d, rig.Options{}, func(s *stage) {
				kitSteps := s.turnKitsOn(chosen)
				s.begin()
				for _, sc := range append(kitSteps, s.programme()...) {
					if d.cannot[sc.name] == "" && chosen.MatchString(sc.name) {
						s.Step(sc.name, func() { s.perform(sc) })
					}
				}
			})
		})
	}
}

// programme is the table, with the agent's own steps around its last row.
func (s *stage) programme() []scenario {
	table := scenarios()
	own, hasSteps := s.agent.(withSteps)
	if !hasSteps {
		return table
	}
	alive, dead := own.steps()
	return append(slices.Insert(table, len(table)-1, alive...), dead...)
}

func (s *stage) perform(sc scenario) {
	defer s.explainFailure()
	s.Laptop.Run("dunstctl", "close-all")
	sc.run(s)
}

func aFinish(s *stage) {
	opening := s.name("opening")
	c := s.play(cue{act: finish, reply: opening + "\n\nThe second paragraph.", gate: s.name("gate")})
	working := s.awaitState("working")
	s.check(!working.Unseen, "a new turn to count as seeing the last", working)
	s.agent.release(c.gate)
	done, popup := s.awaitDone(opening)
	s.check(done.Host == "devbox" && done.Agent == s.driver.program && done.Project == "shop" && done.Branch == "fix" &&
		done.Pane == tmuxSession+":0" && done.Unseen && slices.Contains(done.Can, "jump"), "an unseen result with its place", done)
	for _, part := range []string{"devbox", "shop (fix)", "tmux " + done.Pane} {
		s.check(strings.Contains(strings.ToLower(popup.Title+popup.Body), part), "the popup to name "+part, popup)
	}
	shown := s.lacode("show", s.id)
	s.check(strings.Contains(shown, "The second paragraph."), "the whole reply", shown)
	s.await("the result to be seen", func(got rig.Session) bool { return got.State == "done" && !got.Unseen })
	s.check(len(s.Laptop.Sessions()) == 1, "one session", s.Laptop.Sessions())
}

func anError(s *stage) {
	cause := s.play(cue{act: fail}).reply
	s.awaitPopup("Failed", cause)
	s.quietly(func() {
		failed := s.awaitState("failed")
		s.check(failed.Unseen && strings.Contains(failed.Text, cause), "an unseen failure with its cause", failed)
	})
}

func escape(s *stage) {
	s.hang()
	s.quietly(func() {
		s.agent.interrupt()
		s.awaitState("idle")
	})
}

func permissionFromTheLaptop(s *stage) {
	file := s.name("allowed")
	c := s.play(cue{act: touch, files: []string{file}})
	popup := s.Laptop.AwaitPopup("touch " + file)
	shown := s.lacode("show", s.awaitPrompts(1)[0])
	s.check(strings.Contains(shown, "touch "+file) && !s.exists(file), "the command to be shown, and not yet run", shown)
	allow := slices.IndexFunc(popup.Buttons, func(label string) bool { return label == "Allow once" || label == "Yes" })
	s.check(allow >= 0, "a button that allows", popup)
	s.Laptop.Press(popup, popup.Buttons[allow])
	s.awaitDone(c.reply)
	s.check(s.exists(file), "the command to have run")

	file = s.name("refused")
	s.play(cue{act: touch, files: []string{file}})
	popup = s.Laptop.AwaitPopup("touch " + file)
	s.refuse(s.awaitPrompts(1)[0])
	s.Laptop.AwaitClosed(popup)
	// Some agents end the turn at a refusal, and others let the model go on.
	s.await("the turn's end", func(got rig.Session) bool { return got.State == "idle" || got.State == "done" })
	s.check(!s.exists(file), "the refused command not to run")
}

func permissionInTheTerminal(s *stage) {
	file := s.name("typed")
	c := s.play(cue{act: touch, files: []string{file}})
	popup := s.Laptop.AwaitPopup("touch " + file)
	s.awaitPrompts(1)
	s.agent.allow(file)
	s.Laptop.AwaitClosed(popup)
	s.awaitDone(c.reply)
	s.check(s.exists(file), "the command to have run")
}

// twoPermissions grants the later one first, which must leave the other open.
func twoPermissions(s *stage) {
	c := s.play(cue{act: touch, files: []string{s.name("one"), s.name("two")}})
	prompts := s.awaitPrompts(2)
	for _, file := range c.files {
		s.Laptop.AwaitPopup(file)
	}
	other := c.files[0]
	if strings.Contains(s.lacode("show", prompts[1]), other) {
		other = c.files[1]
	}
	s.grant(prompts[1])
	left := s.awaitPrompts(1)
	s.check(left[0] == prompts[0] && !s.exists(other), "the other request to go on waiting", left)
	s.grant(prompts[0])
	s.awaitDone(c.reply)
	s.check(s.exists(c.files[0]) && s.exists(c.files[1]), "both commands to have run")
}

func aQuestion(s *stage) {
	c := s.play(cue{act: ask})
	popup := s.Laptop.AwaitPopup(question)
	s.awaitPrompts(1)
	s.Laptop.Press(popup, "SQLite")
	s.awaitDone(c.reply)
	shown := s.lacode("show", s.id)
	s.check(strings.Contains(shown, "SQLite"), "the model to hear the choice", shown)
}

func permissionInASubagent(s *stage) {
	file, before := s.name("delegated"), len(s.Laptop.Sessions())
	c := s.play(cue{act: touchInSubagent, files: []string{file}})
	s.Laptop.AwaitPopup("touch " + file)
	prompt := s.awaitPrompts(1)[0]
	s.check(len(s.Laptop.Sessions()) == before, "the subagent to belong to its session", s.Laptop.Sessions())
	s.grant(prompt)
	s.awaitDone(c.reply)
	s.Await("the subagent's command to run", func() bool { return s.exists(file) })
}

func backgroundWork(s *stage) {
	var c cue
	s.quietly(func() {
		c = s.play(cue{act: background, gate: s.name("gate")})
		s.pane.await(interimReply)
		s.awaitState("working")
	})
	s.awaitState("working")
	s.agent.release(c.gate)
	s.awaitDone(c.reply)
	s.check(len(s.Laptop.Popups(interimReply)) == 0, "only the real finish to be announced", s.Laptop.Popups(interimReply))
}

func messageBesideADraft(s *stage) {
	draft, reply := s.name("draft"), s.name("reply")
	s.pane.write(draft)
	s.pane.await(draft)
	message := s.agent.prompt(cue{act: finish, reply: reply})
	s.lacode("send", s.id, message)
	s.awaitDone(reply)
	s.check(s.wasHeard(message) && !s.wasHeard(draft), "the model to get the message without the draft", s.agent.heard())
	s.pane.await(reply)
	s.pane.await(draft)
	s.pane.press(slices.Repeat([]string{"BSpace"}, len(draft))...)
	s.pane.awaitGone(draft[:len(draft)-1])
}

func aStop(s *stage) {
	s.hang()
	s.quietly(func() {
		said := s.lacode("stop", s.id)
		s.check(strings.Contains(said, "Stopped"), "the stop to be confirmed", said)
		s.awaitState("idle")
	})
	s.awaitDone(s.play(cue{act: finish}).reply)
}

func aLimit(s *stage) {
	s.play(cue{act: limit})
	s.awaitPopup("Rate limited", "")
	limited := s.awaitState("limited")
	s.check(limited.Text != "", "the limit's cause", limited)
	s.agent.interrupt()
	s.awaitDone(s.play(cue{act: finish}).reply)
}

func finishWhileTheLinkIsDown(s *stage) {
	c := s.play(cue{act: finish, gate: s.name("gate")})
	s.awaitState("working")
	mend := s.cutLink()
	s.agent.release(c.gate)
	s.Devbox.AwaitSession("the finish on the host", func(got rig.Session) bool { return got.ID == s.id && got.State == "done" })
	s.await("the laptop to keep what it last heard", func(got rig.Session) bool { return got.Stale && got.State == "working" })
	mend()
	done, _ := s.awaitDone(c.reply)
	s.check(done.Unseen && !done.Stale, "a fresh, unseen result", done)
}

func aKill(s *stage) {
	s.hang()
	s.agent.kill()
	s.awaitPopup("Cut off", "in the middle of a turn")
	failed := s.awaitState("failed")
	s.check(failed.Unseen && !slices.Contains(failed.Can, "send"), "an unseen failure that takes no message", failed)
}
