package terminal

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/tmux"
)

// A client is an opencode process that a user started: a terminal interface, or `opencode run`.
type client struct {
	process   running.Process
	argv      []string
	directory string
	// socket and pane are tmux's, if it runs there.
	socket, pane string
}

// findClients reads the process table, since opencode tells a plugin nothing of its clients. Without /proc it finds none.
func findClients() (clients []client) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		// Unlike cmdline, comm never waits for a process that is stuck on a disk.
		if err != nil || !strings.Contains(procFile(pid, "comm"), "opencode") {
			continue
		}
		if c, err := readClient(pid); err == nil && !slices.Contains(c.argv[1:min(2, len(c.argv))], "serve") {
			clients = append(clients, c)
		}
	}
	return clients
}

// readClient fails for a process that has ended, or is another user's.
func readClient(pid int) (c client, err error) {
	if c.directory, err = os.Readlink(filepath.Join("/proc", strconv.Itoa(pid), "cwd")); err != nil {
		return c, err
	}
	c.argv = strings.Split(procFile(pid, "cmdline"), "\x00")
	for variable := range strings.SplitSeq(procFile(pid, "environ"), "\x00") {
		switch name, value, _ := strings.Cut(variable, "="); name {
		case "TMUX":
			c.socket = tmux.Socket(value)
		case "TMUX_PANE":
			c.pane = value
		}
	}
	c.process, err = running.Find(pid)
	return c, err
}

func procFile(pid int, name string) string {
	content, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), name))
	return string(content)
}

func (c client) isIn(p tmux.Pane) bool { return c.socket == p.Socket && c.pane == p.ID }

// isRunAt reports whether the client is an `opencode run` that may work in a directory.
func (c client) isRunAt(directory string) bool {
	mayWorkElsewhere := slices.ContainsFunc(c.argv, func(arg string) bool {
		flag, _, _ := strings.Cut(arg, "=")
		return slices.Contains([]string{"--dir", "--attach", "--server", "--session", "-s"}, flag)
	})
	return slices.Contains(c.argv, "run") && (c.directory == directory || mayWorkElsewhere)
}
