package receiver

import (
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/wire"
)

// On every server a prompt fits its popup, and has a button that grants only if all of its request shows.
func FuzzLayout(f *testing.F) {
	f.Add("Permission", "bash: make test", "shop", true)
	f.Add(strings.Repeat("A long title ", 20), "a\tb\n  c", "shop (cart) · tmux shop:1", false)
	f.Add("", strings.Repeat("行\n", 30), strings.Repeat("W", 100), true)
	servers := [][2]string{{"gnome-shell", "43.9"}, {"gnome-shell", "48.0"}, {"plasma", "5.27.5"}, {"dunst", ""}, {"mako", ""}, {"other", ""}}
	f.Fuzz(func(t *testing.T, title, body, place string, heading bool) {
		payload, err := wire.Encode(wire.Notice{
			ID: "p1", Title: title, Body: body, Place: place, Heading: heading, Agent: "pi",
			Choices: []wire.Choice{{Key: "once", Label: "Allow once"}, {Key: "reject", Label: "Reject", Refuses: true}},
		})
		if err != nil {
			return
		}
		n, _ := wire.Decode(payload)
		text := Receiver{}.promptText(originOf("devbox"), n)
		for _, server := range servers {
			p := profileOf(server[0], server[1], func(string) bool { return true })
			l := p.layOut(text)
			lines := p.body.Count(l.body)
			if p.sharedLines {
				lines += p.body.Count(l.title)
			}
			if !p.title.Holds(l.title) || lines > p.body.Lines {
				t.Errorf("%v cannot hold %+v", server, l)
			}
			shows := func(part string) bool { return strings.Contains(l.body, p.drawable(part)) }
			titleShows := heading || strings.HasPrefix(l.title, p.drawable(text.prefix+text.Title)) || shows(text.Title)
			grants := slices.ContainsFunc(p.buttons(text, l.whole, 0), func(b button) bool { return b.choice == "once" })
			if grants && !l.whole || l.whole && (!titleShows || !shows(text.Body)) {
				t.Errorf("%v shows %q and %q as %+v", server, text.Title, text.Body, l)
			}
		}
	})
}
