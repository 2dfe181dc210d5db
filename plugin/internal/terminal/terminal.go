// Package terminal finds out where the user of an opencode session sits: in
// which tmux pane, or nowhere, as with `opencode run`.
package terminal

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// tmuxPatience keeps a stuck tmux from holding a notice back.
const tmuxPatience = time.Second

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
	// Window is tmux's "session:window".
	Window string
	// Unattended means that `opencode run` is at work in the directory.
	Unattended bool

	socket, pane string
}

// Find asks tmux and the process table.
func Find(ctx context.Context, q Query) Terminal {
	t := Terminal{Unattended: runIsAt(q.Directory)}
	t.socket, _, _ = strings.Cut(q.Tmux, ",")
	var panes []pane
	for _, f := range t.list(ctx, []string{"list-panes", "-a"},
		"pane_id", "session_name", "window_index", "pane_current_command", "pane_current_path", "pane_title") {
		panes = append(panes, pane{id: f[0], window: f[1] + ":" + f[2], command: f[3], path: f[4], title: f[5]})
	}
	found := q.choose(panes)
	t.pane, t.Window = found.id, found.window
	return t
}

type pane struct{ id, window, command, path, title string }

// choose prefers no pane to a wrong one.
func (q Query) choose(panes []pane) pane {
	panes = slices.DeleteFunc(panes, func(p pane) bool {
		if !q.Service {
			return p.id != q.Pane
		}
		// Under npm's launcher the command is node, but opencode names the pane.
		return p.path != q.Directory || !strings.Contains(p.command, "opencode") && p.title != "OpenCode" && !strings.HasPrefix(p.title, "OC | ")
	})
	// A window that several tmux sessions share is listed once for each.
	slices.SortStableFunc(panes, func(a, b pane) int { return strings.Compare(a.id, b.id) })
	panes = slices.CompactFunc(panes, func(a, b pane) bool { return a.id == b.id })
	if len(panes) > 1 {
		panes = slices.DeleteFunc(panes, func(p pane) bool { return p.title != "OC | "+q.Title })
	}
	if len(panes) != 1 {
		return pane{}
	}
	return panes[0]
}

// TypedIn reports whether a tmux client that shows the pane had input since then.
func (t Terminal) TypedIn(ctx context.Context, since time.Time) bool {
	return slices.ContainsFunc(t.list(ctx, []string{"list-clients"}, "pane_id", "client_activity"), func(f []string) bool {
		activity, _ := strconv.ParseInt(f[1], 10, 64)
		return f[0] == t.pane && activity >= since.Unix()
	})
}

// list gives the fields of each line of a tmux listing, or nothing if tmux fails.
func (t Terminal) list(ctx context.Context, command []string, fields ...string) (rows [][]string) {
	if t.socket == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, tmuxPatience)
	defer cancel()
	format := "#{" + strings.Join(fields, "}\t#{") + "}"
	tmux := exec.CommandContext(ctx, "tmux", slices.Concat([]string{"-u", "-S", t.socket}, command, []string{"-F", format})...)
	tmux.WaitDelay = tmuxPatience // a stuck server keeps the client's output open
	out, _ := tmux.Output()
	for line := range strings.Lines(string(out)) {
		if row := strings.SplitN(strings.TrimSuffix(line, "\n"), "\t", len(fields)); len(row) == len(fields) {
			rows = append(rows, row)
		}
	}
	return rows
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
