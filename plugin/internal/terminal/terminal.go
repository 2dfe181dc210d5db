// Package terminal finds out where the user of an opencode session sits: in
// which tmux pane, or nowhere, as with `opencode run`.
package terminal

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/tmux"
)

// A Query says what is known of a session.
type Query struct {
	Directory, Title string
	// Tmux and Pane are $TMUX and $TMUX_PANE as opencode has them.
	Tmux, Pane string
	// Service means that opencode serves many terminals, so Pane is only that of its first one.
	Service bool
}

// A Terminal is what could be found out. Its zero value is an unknown one.
type Terminal struct {
	Pane tmux.Pane
	// Unattended means that `opencode run` is at work in the directory.
	Unattended bool
}

// Find asks tmux and the process table.
func Find(ctx context.Context, q Query) Terminal {
	return Terminal{Pane: FindPane(ctx, q), Unattended: runIsAt(q.Directory)}
}

// FindPane asks only tmux. It serves an agent that says for itself whether anybody sits at it.
func FindPane(ctx context.Context, q Query) tmux.Pane {
	return q.choose(tmux.List(ctx, tmux.Socket(q.Tmux)))
}

// choose prefers no pane to a wrong one.
func (q Query) choose(panes []tmux.Listed) tmux.Pane {
	panes = slices.DeleteFunc(panes, func(p tmux.Listed) bool {
		if !q.Service {
			return p.ID != q.Pane
		}
		// Under npm's launcher the command is node, but opencode names the pane.
		return p.Path != q.Directory || !strings.Contains(p.Command, "opencode") && p.Title != "OpenCode" && !strings.HasPrefix(p.Title, "OC | ")
	})
	if len(panes) > 1 {
		panes = slices.DeleteFunc(panes, func(p tmux.Listed) bool { return p.Title != "OC | "+q.Title })
	}
	if len(panes) != 1 {
		return tmux.Pane{}
	}
	return panes[0].Pane
}

// runIsAt looks for an `opencode run` in a directory. Nothing else tells its
// sessions from others when it is the client of a server.
func runIsAt(directory string) bool {
	processes, _ := os.ReadDir("/proc")
	return slices.ContainsFunc(processes, func(process os.DirEntry) bool {
		// Unlike cmdline, comm never waits for a process that is stuck on a disk.
		if name, _ := os.ReadFile(filepath.Join("/proc", process.Name(), "comm")); !strings.Contains(string(name), "opencode") {
			return false
		}
		cmdline, _ := os.ReadFile(filepath.Join("/proc", process.Name(), "cmdline"))
		cwd, err := os.Readlink(filepath.Join("/proc", process.Name(), "cwd"))
		return err == nil && isRunAt(strings.Split(string(cmdline), "\x00"), cwd, directory)
	})
}

func isRunAt(argv []string, cwd, directory string) bool {
	mayWorkElsewhere := slices.ContainsFunc(argv, func(arg string) bool {
		flag, _, _ := strings.Cut(arg, "=")
		return slices.Contains([]string{"--dir", "--attach", "--server", "--session", "-s"}, flag)
	})
	return slices.Contains(argv, "run") && (cwd == directory || mayWorkElsewhere)
}
