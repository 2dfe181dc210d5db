package agents

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

// A stage is a rig on whose host one agent runs.
type stage struct {
	*rig.Rig
	driver driver
	agent  agent
	// project is the path of the git repository "shop", on the branch "fix".
	project string
	// pane is the one that agent.start gave, and id the session's in it.
	pane *pane
	id   string

	panes []*pane
	names int
}

// onStage prepares the agent, links the laptop to the host, and calls test before the agent has started.
func onStage(t testing.TB, d driver, o rig.Options, test func(*stage)) {
	if !rig.Inside() {
		o.Share = d.share(t)
	}
	rig.Run(t, o, func(r *rig.Rig) {
		s := &stage{Rig: r, driver: d, project: r.Devbox.Path("shop")}
		r.Devbox.Sh(`git init -q -b fix shop; git -C shop -c user.name=dev -c user.email=dev@example.test commit -q --allow-empty -m init`)
		s.agent = d.prepare(s)
		r.Laptop.Write(".config/lacode/config.json", `{"pool": false, "context_map": false, "desktop": {"burst": 10000}}`)
		r.Install()
		test(s)
	})
}

// begin starts the agent and takes a first turn, before which some agents have no session.
func (s *stage) begin() {
	s.T.Helper()
	defer s.explainFailure()
	s.pane = s.agent.start()
	reply := s.play(cue{act: finish}).reply
	s.id = s.Laptop.AwaitSession("the first turn's end", func(got rig.Session) bool { return got.State == "done" && got.Text == reply }).ID
	s.Laptop.AwaitPopup(reply)
}

// explainFailure shows what the user would have seen.
func (s *stage) explainFailure() {
	if !s.T.Failed() {
		return
	}
	for _, p := range s.panes {
		lines := regexp.MustCompile(`\s*\n\s*`).ReplaceAllString(p.screen(), "\n")
		s.T.Logf("the pane %s:\n%s", p.id, regexp.MustCompile(` {3,}`).ReplaceAllString(lines, "  "))
	}
	popups := s.Laptop.Popups("")
	for _, p := range popups[max(0, len(popups)-5):] {
		s.T.Logf("a popup: %q %q %q, closed: %v", p.Title, p.Body, p.Buttons, p.Closed)
	}
}

// linkProgram puts a program on the PATH of the host's user.
func (s *stage) linkProgram(name, target string) {
	s.T.Helper()
	s.Devbox.Sh(`mkdir -p .local/bin; ln -s "$2" ".local/bin/$1"`, name, target)
}

// name is a word that nothing else on the stage holds.
func (s *stage) name(prefix string) string {
	s.names++
	return fmt.Sprintf("%s-%03d", prefix, s.names)
}

// play types the prompt for a cue. It returns the cue with a reply of its own, if it had none.
func (s *stage) play(c cue) cue {
	s.T.Helper()
	if c.reply == "" {
		c.reply = s.name("reply")
	}
	s.agent.submit(s.agent.prompt(c))
	return c
}

// hang starts a turn that does not end, and waits until the model has been asked.
func (s *stage) hang() {
	s.T.Helper()
	before := len(s.agent.heard())
	s.play(cue{act: hang})
	s.Await("the request to the model", func() bool { return len(s.agent.heard()) > before })
	s.awaitState("working")
}

// lacode runs a command on the laptop, which must succeed.
func (s *stage) lacode(args ...string) string {
	s.T.Helper()
	return s.Laptop.Run(append([]string{"lacode"}, args...)...)
}

// await waits until the session on the laptop's board matches.
func (s *stage) await(what string, matches func(rig.Session) bool) rig.Session {
	s.T.Helper()
	return s.Laptop.AwaitSession(what, func(got rig.Session) bool { return got.ID == s.id && matches(got) })
}

func (s *stage) awaitState(state string) rig.Session {
	s.T.Helper()
	return s.await("the state "+state, func(got rig.Session) bool { return got.State == state && !got.Stale })
}

// awaitPrompts waits until the session waits with that many prompts on the laptop, and returns their ids.
func (s *stage) awaitPrompts(count int) []string {
	s.T.Helper()
	return s.await(fmt.Sprint(count, " open prompts"), func(got rig.Session) bool { return got.State == "waiting" && len(got.Prompts) == count }).Prompts
}

// awaitDone waits for the finish with this reply, on the board and on the desktop.
func (s *stage) awaitDone(reply string) (rig.Session, rig.Popup) {
	s.T.Helper()
	done := s.await("the finish with "+reply, func(got rig.Session) bool {
		return got.State == "done" && strings.Contains(got.Text, reply) && len(got.Prompts) == 0
	})
	return done, s.awaitPopup("Done", reply)
}

// awaitPopup waits for the first popup with a word in its title, and a text in its title or body.
func (s *stage) awaitPopup(word, text string) rig.Popup {
	s.T.Helper()
	var popups []rig.Popup
	s.Await(fmt.Sprintf("a %s popup with %q", word, text), func() bool {
		popups = slices.DeleteFunc(s.Laptop.Popups(text), func(p rig.Popup) bool { return p.ID == 0 || !strings.Contains(p.Title, word) })
		return len(popups) > 0
	})
	return popups[0]
}

// quietly fails the test if do raises a popup.
func (s *stage) quietly(do func()) {
	s.T.Helper()
	before := len(s.Laptop.Popups(""))
	do()
	// The outbox keeps its order, so all that the agent has sent comes before this.
	marker := s.name("marker")
	s.Devbox.Run("lacode", "notify", marker)
	s.Laptop.AwaitPopup(marker)
	if raised := s.Laptop.Popups("")[before:]; len(raised) != 1 {
		s.T.Errorf("want no popup before the marker, got %+v", raised)
	}
}

// choice is the first of these keys that a prompt offers.
func (s *stage) choice(prompt string, keys ...string) string {
	s.T.Helper()
	waiting := s.Laptop.Status().Waiting
	for _, p := range waiting {
		for _, choice := range p.Choices {
			if p.ID == prompt && slices.Contains(keys, choice.Key) {
				return choice.Key
			}
		}
	}
	s.T.Fatalf("the prompt %s offers none of %q: %+v", prompt, keys, waiting)
	return ""
}

// grant and refuse answer a permission or a confirmation with `lacode answer`.
func (s *stage) grant(prompt string) {
	s.T.Helper()
	s.lacode("answer", prompt, s.choice(prompt, "once", "yes"))
}

func (s *stage) refuse(prompt string) {
	s.T.Helper()
	s.lacode("answer", prompt, s.choice(prompt, "reject", "no"))
}

// cutLink takes the link down so that both ends know at once, and keeps it down until mend is called.
func (s *stage) cutLink() (mend func()) {
	s.T.Helper()
	s.Wire.Refuse(1 << 30)
	s.Wire.Reset()
	s.await("the session to be stale", func(got rig.Session) bool { return got.Stale })
	return func() { s.Wire.Refuse(0) }
}

func (s *stage) exists(file string) bool {
	_, err := os.Stat(s.project + "/" + file)
	return err == nil
}

// check fails the test with what was expected, and what was seen instead.
func (s *stage) check(holds bool, want string, got ...any) {
	s.T.Helper()
	if !holds {
		s.T.Fatalf("want %s; got %+v", want, got)
	}
}

// wasHeard reports whether the model has had a user message that holds the text.
func (s *stage) wasHeard(text string) bool {
	return slices.ContainsFunc(s.agent.heard(), func(message string) bool { return strings.Contains(message, text) })
}
