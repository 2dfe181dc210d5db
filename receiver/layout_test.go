package receiver

import (
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/wire"
)

func TestNamingTheAgentNeverCostsAPromptItsAllow(t *testing.T) {
	from := originOf("devbox")
	for name, p := range map[string]profile{
		"GNOME": gnomeProfile("43.9"), "GNOME 48": gnomeProfile("48"), "Plasma": plasmaProfile("5.27.5"),
		"dunst": dunstProfile(), "mako": makoProfile(), "unknown": strictProfile(),
	} {
		unnamed := 0
		for words := range 130 {
			bare := wire.Notice{ID: "k3xq7w2m", Title: "Permission: Fix", Heading: true, Body: strings.Repeat("make ", words), Choices: []wire.Choice{{Key: "once"}}}
			named := bare
			named.Agent, named.Place = "claude", "shop (fix-the-login-form) · tmux work:1.2"
			without, with := p.layOut(Receiver{}.promptText(from, bare)), p.layOut(Receiver{}.promptText(from, named))
			if with.whole != without.whole {
				t.Errorf("%s: the agent and the place change whether %d words are whole", name, words)
			}
			if !strings.Contains(with.title+with.body, "claude") {
				unnamed++
			}
		}
		// dunst's title takes its lines from the request, and that of an unknown server has no room.
		if unnamed > 0 && name != "dunst" && name != "unknown" {
			t.Errorf("%s: %d popups do not name the agent", name, unnamed)
		}
	}
}
