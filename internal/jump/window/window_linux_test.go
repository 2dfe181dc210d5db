package window

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/wait"
)

// A stage is a Wayland session whose tools are scripts. It has a terminal, and a process inside that.
type stage struct {
	t                *testing.T
	dir              string
	terminal, inside int
}

func (s *stage) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// newStage runs a shell under the terminal's name. env is the whole of what says where that is.
func newStage(t *testing.T, terminal string, env ...string) *stage {
	s := &stage{t: t, dir: t.TempDir()}
	for name := range strings.FieldsSeq("DISPLAY WINDOWID XDG_CURRENT_DESKTOP SWAYSOCK NIRI_SOCKET HYPRLAND_INSTANCE_SIGNATURE KITTY_LISTEN_ON WEZTERM_PANE DBUS_SESSION_BUS_ADDRESS") {
		t.Setenv(name, "")
	}
	s.must(os.WriteFile(filepath.Join(s.dir, "socket"), nil, 0o600))
	for _, entry := range append([]string{"XDG_RUNTIME_DIR=DIR", "WAYLAND_DISPLAY=socket", "PATH=DIR:" + os.Getenv("PATH")}, env...) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, strings.Replace(value, "DIR", s.dir, 1))
	}

	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	s.must(err)
	s.must(unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	s.must(err)
	program := filepath.Join(t.TempDir(), terminal)
	s.must(os.Symlink("/bin/sh", program))
	cmd := exec.Command(program, "-c", `cat <"$0" & echo $!; wait`, fmt.Sprint("/dev/pts/", number))
	out, err := cmd.StdoutPipe()
	s.must(err)
	s.must(cmd.Start())
	t.Cleanup(func() {
		_ = master.Close()
		_ = cmd.Wait()
	})
	_, err = fmt.Fscan(out, &s.inside)
	s.must(err)
	s.terminal = cmd.Process.Pid
	s.must(wait.Until(s.context(), func() bool {
		info, _ := running.Look(s.inside)
		return info.Name == "cat"
	}))
	return s
}

func (s *stage) context() context.Context {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	s.t.Cleanup(cancel)
	return ctx
}

// tool installs a script that notes its call. In it, PID is the terminal's.
func (s *stage) tool(name, script string) {
	script = "#!/bin/sh\necho " + name + ` "$@" >>"$XDG_RUNTIME_DIR/calls"` + "\n" + strings.ReplaceAll(script, "PID", fmt.Sprint(s.terminal))
	s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(script), 0o755))
}

// expect raises the process, and compares how that ends, and the tools' calls.
func (s *stage) expect(outcome string, calls ...string) {
	s.t.Helper()
	sure, err := Raise(s.context(), s.inside, "devbox")
	got := map[bool]string{true: "sure", false: "unsure"}[sure]
	if err != nil {
		got = err.Error()
	}
	made, _ := os.ReadFile(filepath.Join(s.dir, "calls"))
	_ = os.Remove(filepath.Join(s.dir, "calls"))
	if got != outcome || strings.TrimSpace(string(made)) != strings.Join(calls, "\n") {
		s.t.Errorf("it ended with %q after the calls:\n%s", got, made)
	}
}

func TestHyprlandInBothOfItsLanguages(t *testing.T) {
	s := newStage(t, "foot", "HYPRLAND_INSTANCE_SIGNATURE=x", "SWAYSOCK=DIR/of-an-earlier-login")
	hyprctl := func(takes string) {
		s.tool("hyprctl", `case $2 in
			clients) echo '[{"address":"0xa","pid":1,"title":"devbox","focusHistoryID":0},
				{"address":"0xb","pid":PID,"title":"old","focusHistoryID":2},{"address":"0xc","pid":PID,"title":"new","focusHistoryID":1}]';;
			`+takes+`) echo ok;; *) echo refused;; esac`)
	}
	calls := []string{"hyprctl -j clients", "hyprctl dispatch focuswindow address:0xc", `hyprctl dispatch hl.dsp.focus({ window = "address:0xc" })`}
	hyprctl("focuswindow")
	s.expect("unsure", calls[:2]...)
	hyprctl("hl.dsp*")
	s.expect("unsure", calls...)
	hyprctl("nothing")
	s.expect(`hyprctl said "refused"`, calls...)
}

const niriList, niriFocus = "niri msg --json windows", "niri msg action focus-window --id 7"

func (s *stage) niri() {
	s.tool("niri", `echo '[{"id":5,"pid":null,"title":null},{"id":6,"pid":PID,"title":"ada@laptop"},{"id":7,"pid":PID,"title":"dev@devbox"}]'`)
}

func TestNiriAndATitleThatNamesTheHost(t *testing.T) {
	s := newStage(t, "foot", "NIRI_SOCKET=DIR/socket")
	s.niri()
	s.expect("sure", niriList, niriFocus)
	s.tool("niri", "echo '[]'")
	s.expect("no window of this desktop holds it", niriList)
	s.tool("niri", "exit 1")
	s.expect("niri failed (exit status 1)", niriList)
}

func TestKittyAndWezTermSelectTheirTab(t *testing.T) {
	const kitty, wezterm = "kitty @ --to unix:@k focus-window --match id:4", "wezterm cli --no-auto-start activate-pane --pane-id 9"
	for terminal, calls := range map[string][]string{
		"kitty":       {kitty, niriList, niriFocus},
		"wezterm-gui": {wezterm, niriList, niriFocus},
		// It has only inherited their variables.
		"foot": {niriList, niriFocus},
	} {
		t.Run(terminal, func(t *testing.T) {
			s := newStage(t, terminal, "NIRI_SOCKET=DIR/socket", "KITTY_LISTEN_ON=unix:@k", "KITTY_WINDOW_ID=4", "WEZTERM_PANE=9")
			s.niri()
			s.tool("kitty", "")
			s.tool("wezterm", "")
			s.expect("sure", calls...)
		})
	}
}

func TestADesktopThatCannotRaiseSaysSo(t *testing.T) {
	s := newStage(t, "foot", "XDG_CURRENT_DESKTOP=ubuntu:GNOME")
	s.expect("GNOME on Wayland lets no program raise a window")
	t.Setenv("XDG_CURRENT_DESKTOP", "COSMIC")
	s.expect("on Wayland, lacode can do that only under sway, Hyprland, niri and KWin")
	t.Setenv("WAYLAND_DISPLAY", "of-an-earlier-login")
	s.expect("it is not on a desktop")
}
