// Package terminal finds out where the user of a session sits: in which tmux
// pane, at which client of opencode's service, or nowhere, as with `opencode run`.
package terminal

import (
	"context"
	"slices"

	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/tmux"
)

// A Query says what is known of a session.
type Query struct {
	Directory, Title string
	// Tmux and Pane are $TMUX and $TMUX_PANE as the agent has them.
	Tmux, Pane string
	// Service means that opencode serves many terminals, so Pane is only that of its first one.
	Service bool
	// Before is where a session of the service was last found. It stands unless a pane shows the session's title.
	Before Terminal
	// InUse means that a turn has just begun. If Before has gone, another client may have begun it.
	InUse bool
}

// A Terminal is what could be found out. Its zero value is an unknown one.
type Terminal struct {
	Pane tmux.Pane
	// Unattended means that `opencode run` is at work in the directory.
	Unattended bool
	// Clients are the processes that may show a session of the service.
	Clients []running.Process
	// Ambiguous means that several panes may show it.
	Ambiguous bool
}

// Gone reports whether the session had clients, and all of them have ended.
func (t Terminal) Gone() bool {
	return len(t.Clients) > 0 && !slices.ContainsFunc(t.Clients, func(p running.Process) bool { return !p.Ended() })
}

// Find asks tmux and the process table.
func Find(ctx context.Context, q Query) Terminal {
	clients := findClients()
	unattended := slices.ContainsFunc(clients, func(c client) bool { return c.isRunAt(q.Directory) })
	if !q.Service {
		return Terminal{Pane: FindPane(ctx, q), Unattended: unattended}
	}
	sockets := []string{tmux.Socket(q.Tmux)}
	for _, c := range clients {
		sockets = append(sockets, c.socket)
	}
	var panes []tmux.Listed
	for _, socket := range slices.Compact(slices.Sorted(slices.Values(sockets))) {
		panes = append(panes, tmux.List(ctx, socket)...)
	}
	found := q.choose(panes, clients)
	found.Unattended = unattended
	return found
}

// FindPane asks only tmux. It serves an agent that runs in its own terminal.
func FindPane(ctx context.Context, q Query) tmux.Pane {
	for _, p := range tmux.List(ctx, tmux.Socket(q.Tmux)) {
		if p.ID == q.Pane {
			return p.Pane
		}
	}
	return tmux.Pane{}
}
