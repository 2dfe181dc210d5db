//go:build desktops

package desktops

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/tests/rig"
)

// For each sort of text, this finds the longest that gets an Allow, and checks that the
// end of it is on the screen: a full stop and a comma differ only at the foot of the line.
func TestWhatCanBeAllowedIsOnTheScreenToItsEnd(t *testing.T) {
	texts := map[string]string{
		"a command":   "git push --force-with-lease origin feature/retry-uploads && make deploy ENV=staging; ",
		"assignments": "AWS_PROFILE=PROD MAX_WORKERS=64 DOWNLOAD_MODE=WHOLE ",
		"wide":        "WMWM@%WMm",
		"paths":       "/srv/www/shop-frontend/node_modules/.cache/webpack_development_client/index ",
		"long words":  "mmmmmmmmmmmmmmmmmmm ./wwwwwww ",
		"lines":       "step\n",
		"spaces":      "a" + strings.Repeat(" ", 17) + "b\t",
		"Cyrillic":    "ЖЮЩШ удалить ⏎ ",
		"other fonts": "你好 مرحبا தமிழ் 🎉\n",
	}
	for _, name := range []string{"gnome", "plasma", "sway", "dunst"} {
		t.Run(name, func(t *testing.T) {
			on(t, name, 1, func(d *desktop) {
				d.clearProof()
				empty, hosts := d.still(""), 0
				for kind, unit := range texts {
					d.Step(kind, func() {
						text := func(length int) string {
							return strings.TrimSpace(string([]rune(strings.Repeat(unit, 400))[:length]))
						}
						longest := sort.Search(800, func(length int) bool {
							hosts++ // one host would run into its cap
							popup, end := d.receive(fmt.Sprintf("h%03d", hosts), text(length+1)+".")
							end()
							return !slices.Contains(popup.Buttons, "Allow once")
						})
						d.T.Logf("%s, %s: %d characters", name, kind, longest+1)
						stop, again, comma := d.look(empty, text(longest)+".", kind), d.look(empty, text(longest)+".", ""), d.look(empty, text(longest)+",", "")
						d.equal("the same text looks the same", again, stop)
						if longest < 4 || stop == comma {
							d.T.Fatalf("the end of %d characters is not on the screen", longest)
						}
					})
				}
			})
		})
	}
}

// receive hands a permission straight to the forced command.
func (d *desktop) receive(host, body string) (popup rig.Popup, end func()) {
	d.T.Helper()
	payload, err := wire.Encode(wire.Notice{
		ID: "k3xq7w2m", Kind: wire.KindPermission, Icon: wire.IconWarning, Title: "Permission: Fix the build", Heading: true, Body: body,
		Agent: "opencode", Session: "wg7rk2bj", Place: "shop (fix-the-login-form) · tmux work:2",
		Choices: []wire.Choice{{Key: "once", Label: "Allow once"}, {Key: "reject", Label: "Reject", Refuses: true, TakesReason: true}},
	})
	d.Must(err)
	cmd := d.Laptop.With("SSH_ORIGINAL_COMMAND="+payload).Command("lacode", "receive", "--host", host)
	stdin, err := cmd.StdinPipe()
	d.Must(err)
	before := len(d.Laptop.Popups("Permission"))
	session := d.Laptop.StartCommand(cmd)
	return d.Laptop.AwaitPopups("Permission", before+1), func() {
		d.Must(stdin.Close())
		session.Result()
	}
}

// look shows a permission, and returns the hash of its pixels.
func (d *desktop) look(empty, body, name string) string {
	d.T.Helper()
	d.Await("an empty screen", func() bool { return d.pixels() == empty })
	popup, end := d.receive("devbox", body)
	defer end()
	d.equal("there is an Allow", slices.Contains(popup.Buttons, "Allow once"), true)
	shown := d.still(empty)
	if name != "" {
		d.keep("whole-" + strings.ReplaceAll(name, " ", "-"))
	}
	return shown
}

// clearProof takes the last install's test notice off the screen.
func (d *desktop) clearProof() {
	d.T.Helper()
	proof := d.Laptop.AwaitPopups("lacode works", max(1, len(d.Laptop.Popups("lacode works"))))
	if d.name == "gnome" { // it lets no other program close a popup
		d.Await("the banner to go", func() bool {
			d.rest()
			d.still("")
			// A banner that slides in or out has no words to read, but the empty background has one colour.
			return d.root("convert", "/run/shot.ppm", "-crop", d.crop(), "-format", "%k", "info:") == "1"
		})
		return
	}
	d.Laptop.Run("busctl", "--user", "call", "org.freedesktop.Notifications", "/org/freedesktop/Notifications",
		"org.freedesktop.Notifications", "CloseNotification", "u", fmt.Sprint(proof.ID))
	d.seeNo("works")
}
