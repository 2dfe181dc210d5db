//go:build desktops

package desktops

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/presence"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/tests/rig"
)

// hears waits until the laptop's tunnel has told devbox of a state.
func (d *desktop) hears(want presence.State) {
	d.T.Helper()
	word := presence.Word{Dir: d.Devbox.Find(".local/state/lacode/laptops/*")}
	d.Await("devbox to hear "+string(want), func() bool {
		if want == presence.Present {
			d.Laptop.Run("xdotool", "mousemove_relative", "1", "1")
		}
		return d.Devbox.Read(word.Dir+"/presence.json") != "" && word.State(time.Now()) == want
	})
}

// hint sets one of logind's hints, as a screen locker or swayidle does.
func (d *desktop) hint(method string, value bool) {
	d.T.Helper()
	d.Laptop.Run("systemd-run", "--user", "--wait", "--pipe", "busctl", "call",
		"org.freedesktop.login1", "/org/freedesktop/login1/session/auto", "org.freedesktop.login1.Session", method, "b", fmt.Sprint(value))
}

func TestDoctorKnowsDoNotDisturb(t *testing.T) {
	for name, turnOn := range map[string]string{
		"gnome":  "gsettings set org.gnome.desktop.notifications show-banners false",
		"plasma": "busctl --user call org.kde.kglobalaccel /component/plasmashell org.kde.kglobalaccel.Component invokeShortcut s 'toggle do not disturb'",
	} {
		t.Run(name, func(t *testing.T) {
			on(t, name, 1, func(d *desktop) {
				warns := func() bool {
					return strings.Contains(d.Laptop.Try("lacode", "doctor", "devbox").Stdout, "Do Not Disturb is on")
				}
				d.equal("doctor warns at first", warns(), false)
				d.Laptop.Sh(turnOn)
				d.Await("doctor's warning", warns)
			})
		})
	}
}

func TestTheHostHearsWhereTheUserIs(t *testing.T) {
	onALockScreen := func(d *desktop) {
		d.hears(presence.Present)
		d.lock(true)
		d.hears(presence.Locked)
		d.lock(false)
		d.hears(presence.Present)
		wait.Sleep(d.T.Context(), presence.IdleAfter-rig.Patience/2) // the rest is within Await's patience
		d.hears(presence.Idle)
		d.hears(presence.Present)
	}
	for name, test := range map[string]func(*desktop){
		"gnome":  onALockScreen,
		"plasma": onALockScreen,
		"dunst": func(d *desktop) {
			d.hears(presence.Present)
			d.hint("SetLockedHint", true)
			d.hears(presence.Locked)
		},
		"sway": func(d *desktop) {
			d.hears(presence.Unknown)
			d.hint("SetIdleHint", true)
			d.hears(presence.Idle)
			d.hint("SetLockedHint", true)
			d.hears(presence.Locked)
		},
	} {
		t.Run(name, func(t *testing.T) {
			on(t, name, 1, func(d *desktop) {
				d.Devbox.Write(".config/lacode/config.json", `{"phone": {"command": ["true"]}}`)
				d.Laptop.Systemctl("restart", "lacode-tunnel@devbox.service")
				test(d)
			})
		})
	}
}
