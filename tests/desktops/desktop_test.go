//go:build desktops

// Package desktops tests lacode on real GNOME Shell, Plasma, mako and dunst, by
// pointer, keyboard and pixels. Run it with `make test-desktops`.
package desktops

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lacode-dev/lacode/tests/opencode"
	"github.com/lacode-dev/lacode/tests/rig"
)

// A desktop is one login, with lacode installed and devbox linked.
type desktop struct {
	*rig.Rig
	name string
	// readWords are the words last recognised, and readPixels the hash of where they were read.
	readPixels string
	readWords  []word
}

// on runs the test binary again inside a fresh login, and there calls test.
// Screenshots go to .cache/screenshots.
func on(t *testing.T, name string, g opencode.Generation, test func(*desktop)) {
	t.Helper()
	if os.Getenv("RIG_DESKTOP") != "" {
		r := &rig.Rig{T: t}
		r.Laptop, r.Devbox = r.LaptopOf("ada"), r.User("dev")
		if name == "sway" {
			r.Laptop.User = r.Laptop.With("WAYLAND_DISPLAY=wayland-1")
		}
		d := &desktop{Rig: r, name: name}
		defer func() {
			if t.Failed() {
				d.T = t
				d.keep("failed")
			}
		}()
		r.Install("--notify-only", "--agent", "opencode") // the tests that need it add it later
		test(d)
		return
	}
	self, err := os.Executable()
	shots := filepath.Join(rig.Repository(), ".cache/screenshots")
	if err = cmp.Or(err, rig.Build("lacode", nil, ""), os.MkdirAll(shots, 0o755)); err != nil {
		t.Fatal(err)
	}
	var pattern []string
	for part := range strings.SplitSeq(t.Name(), "/") {
		pattern = append(pattern, "^"+regexp.QuoteMeta(part)+"$")
	}
	// DESKTOP_STEP picks some of a test's steps.
	pattern = append(pattern, os.Getenv("DESKTOP_STEP"))
	cmd := exec.CommandContext(t.Context(), filepath.Join(rig.Repository(), "tests/desktops/desktop-rig"), name,
		"/run/rig/share/test/"+filepath.Base(self), "-test.v", "-test.timeout=20m", "-test.run="+strings.Join(pattern, "/"))
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	shares := []string{"build=" + rig.BuildDir(), "test=" + filepath.Dir(self), "opencode=" + filepath.Dir(g.Binary(t))}
	cmd.Dir, cmd.Env = shots, append(os.Environ(), "RIG_SHARE="+strings.Join(shares, "\n"))
	output, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("on %s: %v\n%s", name, err, output)
	}
	t.Log(string(output))
}

// ask starts a script's question on the host, and waits for its first popup.
func (d *desktop) ask(title string, more ...string) (asker *rig.Process, popup rig.Popup) {
	d.T.Helper()
	asker = d.start(title, more...)
	return asker, d.Laptop.AwaitPopup(title)
}

func (d *desktop) start(title string, more ...string) *rig.Process {
	return d.Devbox.Start(append([]string{"lacode", "notify", "-A", "go=Deploy", "-A", "stop=Cancel", title}, more...)...)
}

func (d *desktop) chose(asker *rig.Process, key string) {
	d.T.Helper()
	d.Await("the asker to end", asker.Ended)
	d.equal("the asker", asker.Result(), rig.Result{Stdout: key + "\n"})
}

func (d *desktop) notify(args ...string) {
	d.T.Helper()
	d.Devbox.Run(append([]string{"lacode", "notify", "--wait"}, args...)...)
}

func (d *desktop) equal(what string, got, want any) {
	d.T.Helper()
	if fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want) {
		d.T.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// open lists the popups with text that the server has not closed.
func (d *desktop) open(text string) []rig.Popup {
	return slices.DeleteFunc(d.Laptop.Popups(text), func(p rig.Popup) bool { return p.Closed || p.ID == 0 })
}

// lock locks the screen, and waits until the desktop says so.
func (d *desktop) lock(locked bool) {
	d.T.Helper()
	saver := map[string]string{"gnome": "org.gnome.ScreenSaver", "plasma": "org.freedesktop.ScreenSaver"}[d.name]
	d.root("loginctl", map[bool]string{true: "lock-sessions", false: "unlock-sessions"}[locked])
	d.Await(fmt.Sprint("locked to be ", locked), func() bool {
		said := d.Laptop.Run("busctl", "--user", "call", saver, "/"+strings.ReplaceAll(saver, ".", "/"), saver, "GetActive")
		return strings.Contains(said, fmt.Sprint(locked))
	})
}

func (d *desktop) root(args ...string) string {
	d.T.Helper()
	cmd := exec.CommandContext(d.T.Context(), args[0], args[1:]...)
	cmd.Env = append(os.Environ(), "OMP_THREAD_LIMIT=1")
	out, err := cmd.Output()
	if err != nil {
		d.T.Fatalf("%q: %v", args, err)
	}
	return string(out)
}
