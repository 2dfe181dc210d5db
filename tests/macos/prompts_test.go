package macos_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/wire"
)

func permission(command string, more ...wire.Choice) wire.Notice {
	choices := []wire.Choice{{Key: "once", Label: "Allow once"}, {Key: "reject", Label: "Reject", Refuses: true}}
	return wire.Notice{Kind: wire.KindPermission, Title: "Run a command?", Heading: true, Body: command, Session: "abcdefgh", Choices: append(choices, more...)}
}

func TestUS25_AMacOffersToAllowOnlyWhatItSurelyShows(t *testing.T) {
	w := newWorld(t)
	refusal := []string{"Keep open", "Reject"}
	for _, c := range []struct {
		name    string
		prompt  wire.Notice
		buttons []string
		key     string
	}{
		{"a short request", permission("make test"), []string{"Keep open", "Reject", "Allow once"}, "once"},
		{"a comma", permission("make a", wire.Choice{Key: "all", Label: "Yes,Reject"}), []string{"Keep open", "Reject", "Allow once", "Yes，Reject"}, "all"},
		{"a long request", permission("make b " + strings.Repeat("x", 60)), refusal, "reject"},
		{"many lines", permission("make c" + strings.Repeat("\nx", 20)), refusal, "reject"},
		{"a grant with a refusal's label", permission("make d", wire.Choice{Key: "all", Label: "reject "}), refusal, "reject"},
		{"two grants with one label", permission("make e", wire.Choice{Key: "all", Label: "Allow once"}), refusal, "reject"},
		{"a grant with lacode's own label", permission("make f", wire.Choice{Key: "all", Label: "Keep open"}), refusal, "reject"},
	} {
		a := w.ask(c.prompt)
		p := w.popup(c.prompt.Body, 1)
		if !slices.Equal(p.Buttons, c.buttons) {
			t.Fatalf("%s has the buttons %q", c.name, p.Buttons)
		}
		if id := a.reply(wire.Shown).ID; c.key == "reject" && p.Subtitle != "lacode answer "+id {
			t.Errorf("%s does not say how to answer: %+v", c.name, p)
		}
		w.must(w.Press(p, p.Buttons[len(p.Buttons)-1]))
		a.chose(c.key)
	}
}

func TestUS25_OnAMacOnlyAButtonsOwnPressAnswers(t *testing.T) {
	w := newWorld(t)
	w.receiver.Remind = time.Millisecond
	a := w.ask(permission("make test"))
	// Each of these brings the prompt back, which an answer would not.
	endings := [][3]string{
		{"closed", "Allow once", "2"}, {"contentsClicked", "Allow once", "2"}, {"actionClicked", "Keep open", "0"},
		{"timeout", "", ""}, {"actionClicked", "Allow once", "1"},
	}
	for i, e := range endings {
		p := w.popup("make test", i+1)
		if p.Sound && i > 1 {
			t.Errorf("showing %d has a sound again", i+1)
		}
		w.must(w.End(p, e[0], e[1], e[2]))
	}
	w.awaitJump("devbox/abcdefgh")
	w.must(w.Press(w.popup("make test", len(endings)+1), "Reject"))
	a.chose("reject")
}

func TestPromptsOnAMacTakeTurnsAndAreWithdrawn(t *testing.T) {
	w := newWorld(t)
	first := w.ask(permission("make one"))
	one := w.popup("make one", 1)
	second := w.ask(permission("make two"))
	if reply := second.reply(wire.Away); reply.Until != wire.UntilTurn || len(w.Popups("make two")) > 0 {
		t.Fatalf("the second prompt did not wait its turn: %+v", reply)
	}
	first.withdraw()
	if !w.Gone(one) {
		t.Error("the first popup outlives its asker")
	}
	two := w.popup("make two", 1)
	w.must(w.receiver.Answer(t.Context(), w.receiver.Waiting()[0], "once"))
	second.chose("once")
	if !w.Gone(two) {
		t.Error("the second popup outlives an answer from the terminal")
	}
}

func TestWithoutAlerterAPromptSaysHowToAnswer(t *testing.T) {
	for _, alerter := range []string{"missing", "denied"} {
		t.Run(alerter, func(t *testing.T) {
			w := newWorld(t)
			w.must(w.Set("alerter", alerter))
			if alerter == "missing" {
				w.must(os.Remove(w.program("alerter")))
			}
			// Neither waits for the other, since they have no buttons.
			for _, command := range []string{"make one", "make two"} {
				a := w.ask(permission(command))
				if p := w.popup(command, 1); p.Program != "osascript" || p.Subtitle != "lacode answer "+a.reply(wire.Shown).ID {
					t.Errorf("got %+v", p)
				}
			}
		})
	}
}
