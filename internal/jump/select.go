package jump

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/tmux"
)

// ErrNoTmux is for a session whose terminal cannot be reached in any way.
var ErrNoTmux = errors.New("it does not run in tmux, and no terminal here shows it; start the agent in tmux, so that lacode can take you to it")

// ForLaptop has the tmux client of one of a laptop's logins show a session's pane, and returns
// that login's number from 1, or 0 if none is attached. Outside tmux, it finds the agent's own login.
func ForLaptop(ctx context.Context, agent session.Facts, logins []session.Login) (login int, err error) {
	paired := pair(logins, incoming())
	if agent.Pane.ID == "" {
		login = paired[agentTerminal(agent).Input]
		if login == 0 {
			return 0, ErrNoTmux
		}
		return login, nil
	}
	pane, err := agent.Pane.Find(ctx)
	if err != nil {
		return 0, err
	}
	clients, err := clientsOf(ctx, pane)
	if err != nil {
		return 0, err
	}
	client, attached := pane.Best(slices.DeleteFunc(clients, func(c tmux.Client) bool { return paired[c.TTY] == 0 }))
	if !attached {
		return 0, nil
	}
	return paired[client.TTY], pane.Show(ctx, client)
}

// A Shown says which terminal of this machine now shows a session.
type Shown struct {
	// PID is a process on that terminal, or 0 if no client is attached.
	PID int
	// Callers means that it is the caller's own terminal.
	Callers bool
}

// ForCaller has a tmux client of the user at this machine show a session's pane. getenv is the caller's environment.
func ForCaller(ctx context.Context, agent session.Facts, getenv func(string) string) (Shown, error) {
	if agent.Pane.ID == "" {
		if terminal := agentTerminal(agent); terminal.PID != 0 && !bySSH(terminal.PID) && getenv("SSH_TTY") == "" {
			return Shown{PID: terminal.PID}, nil
		}
		return Shown{}, ErrNoTmux
	}
	pane, err := agent.Pane.Find(ctx)
	if err != nil {
		return Shown{}, err
	}
	return showHere(ctx, pane, getenv)
}

// showHere picks a tmux client for a user at this machine, and has it show the pane. A user who
// came by ssh can see only their own terminal. For a user at the desktop, the client that they type
// in is left alone if another is nearer to the pane.
func showHere(ctx context.Context, pane tmux.Found, getenv func(string) string) (Shown, error) {
	clients, err := clientsOf(ctx, pane)
	if err != nil {
		return Shown{}, err
	}
	own, inside := callersClient(clients, pane.Socket, getenv)
	clients = slices.DeleteFunc(clients, func(c tmux.Client) bool { return bySSH(c.PID) })
	switch {
	case inside && (bySSH(own.PID) || pane.Near(own) || !slices.ContainsFunc(clients, pane.Near)):
		return Shown{PID: own.PID, Callers: true}, pane.Show(ctx, own)
	case !inside && getenv("SSH_TTY") != "":
		return Shown{}, nil
	}
	client, attached := pane.Best(clients)
	if !attached {
		return Shown{}, nil
	}
	return Shown{PID: client.PID}, pane.Show(ctx, client)
}

// clientsOf lists the clients of the pane's server, without the programs that control it with no
// terminal.
func clientsOf(ctx context.Context, pane tmux.Found) ([]tmux.Client, error) {
	clients, err := tmux.Clients(ctx, pane.Socket)
	return slices.DeleteFunc(clients, func(c tmux.Client) bool { return c.TTY == "" }), err
}

// callersClient finds the client in which the calling command was typed, if that is in this server.
// A tmux popup or key binding has no pane, but its $TMUX ends with the number of its session.
func callersClient(clients []tmux.Client, socket string, getenv func(string) string) (_ tmux.Client, found bool) {
	variable := getenv("TMUX")
	if tmux.Socket(variable) != socket {
		return tmux.Client{}, false
	}
	at := slices.IndexFunc(clients, func(c tmux.Client) bool { return c.Pane == getenv("TMUX_PANE") })
	if at < 0 {
		at = slices.IndexFunc(clients, func(c tmux.Client) bool { return c.Session == "$"+variable[strings.LastIndex(variable, ",")+1:] })
	}
	if at < 0 {
		return tmux.Client{}, false
	}
	return clients[at], true
}

func bySSH(pid int) bool { return running.Environ(pid).Get("SSH_CONNECTION") != "" }

// agentTerminal is the agent's process if that runs and reads a terminal, and else zero.
func agentTerminal(agent session.Facts) running.Info {
	if info, err := running.Look(agent.Process.PID); err == nil && info.Input != "" && agent.Process.Alive() {
		return info
	}
	return running.Info{}
}
