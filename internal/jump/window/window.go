// Package window raises the terminal window in which a process runs.
//
// It takes the desktop from this process's own environment, as its X11 library does.
// So it runs in a process of its own, which has the environment of that terminal.
package window

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/bus"
	"github.com/lacode-dev/lacode/internal/platform"
	"github.com/lacode-dev/lacode/internal/running"
)

// focusPatience is how long a desktop may take to give a window the keyboard.
const focusPatience = 3 * time.Second

// A window is one that a desktop manages. The desktop lists the most recently used first, if it knows.
type window struct {
	ID    string `json:"id"`
	PID   int    `json:"pid"`
	Title string `json:"title"`
}

type desktop interface {
	windows(context.Context) ([]window, error)
	focus(ctx context.Context, id string) error
}

// Raise gives the keyboard to the window of pid's nearest ancestor that has one. hint is a word that
// its title is likely to hold. sure is false if that process has several windows and nothing tells them apart.
func Raise(ctx context.Context, pid int, hint string) (sure bool, err error) {
	line := running.Lineage(pid)
	// On X11 kitty raises its window with the tab, and knows best which of several that is.
	if selectTab(ctx, line) {
		return true, nil
	}
	if platform.IsMac() {
		return true, raiseApp(ctx, line)
	}
	d, err := findDesktop()
	if err != nil {
		return false, err
	}
	all, err := d.windows(ctx)
	if err != nil {
		return false, err
	}
	for _, p := range line {
		owned := slices.DeleteFunc(slices.Clone(all), func(w window) bool { return w.PID != p.PID })
		if len(owned) == 0 {
			continue
		}
		owned = narrow(owned, func(w window) bool { return w.ID == os.Getenv("WINDOWID") })
		owned = narrow(owned, func(w window) bool { return hint != "" && strings.Contains(w.Title, hint) })
		return len(owned) == 1, d.focus(ctx, owned[0].ID)
	}
	return false, errors.New("no window of this desktop holds it")
}

// narrow keeps the windows that fit, if any does.
func narrow(windows []window, fits func(window) bool) []window {
	if !slices.ContainsFunc(windows, fits) {
		return windows
	}
	return slices.DeleteFunc(windows, func(w window) bool { return !fits(w) })
}

func findDesktop() (desktop, error) {
	name := os.Getenv("XDG_CURRENT_DESKTOP")
	wayland := onWayland()
	switch {
	case !wayland && os.Getenv("DISPLAY") != "":
		return &x11{}, nil
	case !wayland:
		return nil, errors.New("it is not on a desktop")
	// These come before the others' variables, which may be left over from an earlier login.
	case strings.Contains(name, "GNOME"):
		return nil, errors.New("GNOME on Wayland lets no program raise a window")
	case strings.Contains(name, "KDE"):
		return kwin{}, nil
	case exists(os.Getenv("SWAYSOCK")):
		return sway{}, nil
	case exists(os.Getenv("NIRI_SOCKET")):
		return niri{}, nil
	case os.Getenv("HYPRLAND_INSTANCE_SIGNATURE") != "":
		return hyprland{}, nil
	}
	return nil, errors.New("on Wayland, lacode can do that only under sway, Hyprland, niri and KWin")
}

// onWayland looks for the socket, since the variable may be left over from an earlier login.
func onWayland() bool {
	socket := os.Getenv("WAYLAND_DISPLAY")
	if socket != "" && !filepath.IsAbs(socket) {
		socket = filepath.Join(bus.RuntimeDir(os.Getenv), socket)
	}
	return exists(socket)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// call runs a desktop's or a terminal's own tool, and gives what it printed.
func call(ctx context.Context, program string, args ...string) ([]byte, error) {
	out, err := exec.CommandContext(ctx, program, args...).Output()
	if err != nil {
		return out, fmt.Errorf("%s failed (%w)", program, err)
	}
	return out, nil
}

// selectTab has kitty or WezTerm show the process's tab, and reports whether that also raised the
// window. It trusts their variables only if the process runs directly in that terminal, since
// another terminal started from it inherits them.
func selectTab(ctx context.Context, line []running.Info) (raised bool) {
	at := slices.IndexFunc(line, func(p running.Info) bool { return p.Input != line[0].Input })
	if at < 0 {
		return false
	}
	switch terminal := line[at].Name; {
	case strings.Contains(terminal, "kitty") && os.Getenv("KITTY_LISTEN_ON") != "":
		_, err := call(ctx, "kitty", "@", "--to", os.Getenv("KITTY_LISTEN_ON"), "focus-window", "--match", "id:"+os.Getenv("KITTY_WINDOW_ID"))
		return err == nil && !onWayland()
	case strings.Contains(terminal, "wezterm") && os.Getenv("WEZTERM_PANE") != "":
		_, _ = call(ctx, "wezterm", "cli", "--no-auto-start", "activate-pane", "--pane-id", os.Getenv("WEZTERM_PANE")) // the window is still worth raising
	}
	return false
}
