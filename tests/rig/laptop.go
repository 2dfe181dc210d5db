package rig

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// A Laptop is a user with a desktop.
type Laptop struct {
	*User
	// Bus is the address of the session bus.
	Bus    string
	popups *monitor
}

// LaptopOf starts watching a user's desktop.
func (r *Rig) LaptopOf(name string) *Laptop {
	r.T.Helper()
	u := r.User(name)
	runtime := fmt.Sprintf("/run/user/%d", u.UID)
	l := &Laptop{Bus: "unix:path=" + runtime + "/bus"}
	l.User = u.With("DISPLAY=:61", "XDG_RUNTIME_DIR="+runtime, "DBUS_SESSION_BUS_ADDRESS="+l.Bus)
	var err error
	l.popups, err = startMonitor(l.Bus)
	r.Must(err)
	return l
}

// Popups lists every Notify call so far that holds text in its title or body.
func (l *Laptop) Popups(text string) []Popup {
	return slices.DeleteFunc(l.popups.list(), func(p Popup) bool { return !strings.Contains(p.Title+"\n"+p.Body, text) })
}

// AwaitPopups waits until dunst has taken count popups that hold text, and returns the last of them.
func (l *Laptop) AwaitPopups(text string, count int) (last Popup) {
	l.rig.T.Helper()
	l.rig.Await(fmt.Sprintf("popup %d with %q", count, text), func() bool {
		if popups := l.Popups(text); len(popups) >= count {
			last = popups[count-1]
		}
		return last.ID != 0
	})
	return last
}

// AwaitPopup waits for the first popup that holds text.
func (l *Laptop) AwaitPopup(text string) Popup {
	l.rig.T.Helper()
	return l.AwaitPopups(text, 1)
}

// AwaitClosed waits until a popup has left the screen.
func (l *Laptop) AwaitClosed(p Popup) {
	l.rig.T.Helper()
	l.rig.Await("the close of "+p.Title, func() bool { return l.popups.list()[p.index].Closed })
}

// Press presses a button through dunst's own menu.
func (l *Laptop) Press(p Popup, label string) {
	l.rig.T.Helper()
	button := slices.Index(p.Buttons, label)
	if button < 0 {
		l.rig.T.Fatalf("%q has no button %q, only %q", p.Title, label, p.Buttons)
	}
	l.rig.Must(os.WriteFile("/run/rig/press-"+l.Name, []byte(","+p.Keys[button]+"]\n"), 0o644))
	l.activate(p, "the press of "+label, "context")
}

// activate runs a command of dunstctl's until one of the popup's actions has crossed the bus. dunst ignores it
// while its last menu is still open. The pause keeps a second try from landing on the popup that follows.
func (l *Laptop) activate(p Popup, what, command string) {
	l.rig.T.Helper()
	var asked time.Time
	l.rig.Await(what, func() bool {
		pressed := !l.Now(p).Pressed.IsZero()
		if !pressed && time.Since(asked) > time.Second {
			l.Run("dunstctl", command)
			asked = time.Now()
		}
		return pressed
	})
}

// Click is dunst's default action on its top popup, which must be this one.
func (l *Laptop) Click(p Popup) {
	l.rig.T.Helper()
	if !p.Clickable {
		l.rig.T.Fatalf("%q takes no click on its text", p.Title)
	}
	l.activate(p, "the click", "action")
}

// Now is the popup as it stands, with when it was pressed and whether it has closed.
func (l *Laptop) Now(p Popup) Popup { return l.popups.list()[p.index] }

// Screenshot writes the desktop to a PNG file. It needs ImageMagick.
func (l *Laptop) Screenshot(path string) {
	l.rig.T.Helper()
	l.rig.Must(os.WriteFile(path, []byte(l.Run("import", "-window", "root", "png:-")), 0o644))
}

// Systemctl runs `systemctl --user`.
func (l *Laptop) Systemctl(args ...string) string {
	l.rig.T.Helper()
	return strings.TrimSpace(l.Run(append([]string{"systemctl", "--user"}, args...)...))
}

// An Entry is a line of `lacode log --json`.
type Entry struct {
	ID, Host, Kind, Title, Body string
	Time                        time.Time
}

// Log returns the entries whose titles start with prefix.
func (u *User) Log(prefix string) (entries []Entry) {
	u.rig.T.Helper()
	for line := range strings.Lines(u.Run(Binary, "log", "--json", "-n", "0")) {
		var e Entry
		if u.rig.Must(json.Unmarshal([]byte(line), &e)); strings.HasPrefix(e.Title, prefix) {
			entries = append(entries, e)
		}
	}
	return entries
}

// A Status is what `lacode status --json` prints.
type Status struct {
	Hosts []struct {
		Name, Error string
		Connected   bool
		Since       time.Time
		RTT         float64 `json:"rtt_ms"`
	}
	Waiting []struct {
		ID, Host, Title string
		Choices         []struct{ Key, Label string }
	}
	Linked []struct {
		ID, User string
		Heard    time.Time `json:"last_heard"`
	} `json:"linked_laptops"`
	Queued int
}

// Status runs `lacode status`.
func (u *User) Status() (status Status) {
	u.rig.T.Helper()
	u.rig.Must(json.Unmarshal([]byte(u.Run(Binary, "status", "--json")), &status))
	return status
}

// AwaitLink waits until status says of the first host that it is, or is not, connected.
func (l *Laptop) AwaitLink(connected bool) {
	l.rig.T.Helper()
	l.rig.Await(fmt.Sprintf("connected to be %v", connected), func() bool { return l.Status().Hosts[0].Connected == connected })
}

// AwaitDrained waits until the user has nothing queued.
func (u *User) AwaitDrained() {
	u.rig.T.Helper()
	u.rig.Await("an empty outbox", func() bool { return u.Status().Queued == 0 })
}
