package terminal

import (
	"slices"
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

// findClients reads the process table, since opencode tells a plugin nothing of its clients.
func findClients() (clients []client) {
	for _, command := range running.Commands("opencode") {
		process, err := running.Find(command.PID)
		if err != nil || slices.Contains(command.Args[1:min(2, len(command.Args))], "serve") {
			continue
		}
		clients = append(clients, client{
			process: process, argv: command.Args, directory: command.Directory,
			socket: tmux.Socket(command.Getenv("TMUX")), pane: command.Getenv("TMUX_PANE"),
		})
	}
	return clients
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
