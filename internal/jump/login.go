// Package jump brings an agent's pane to the front of the user's screen.
//
// The laptop describes its logins to a host. The host works out which of its own
// terminals they are, and has the tmux client on one of them show the pane. The laptop
// then raises that login's window. docs/jump.md describes what the user sees.
package jump

import (
	"cmp"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/session"
)

// maxLogins is the most that a request names.
const maxLogins = 64

// A Login is one end of an ssh or mosh that has a terminal.
type Login struct {
	session.Login
	PID int
	TTY string
}

func newLogin(p running.Info, port int) Login {
	l := Login{PID: p.PID, TTY: p.Input, Login: session.Login{Port: port, Age: p.Age.Seconds()}}
	if tty, err := os.OpenFile(p.Input, os.O_RDONLY|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0); err == nil {
		l.Columns, l.Rows, _ = term.GetSize(int(tty.Fd()))
		_ = tty.Close()
	}
	return l
}

// Outgoing lists this user's logins to one host, which must not learn of logins to others. A login
// counts if it names the alias, or has the same peer as an ssh that does, such as the link's own.
func Outgoing(alias string) (logins []Login) {
	type client struct {
		running.Info
		named, interactive bool
		connection         running.Connection
	}
	var clients []client
	peers := map[netip.AddrPort]bool{}
	for _, p := range running.Own() {
		if p.Name != "ssh" && p.Name != "mosh-client" {
			continue
		}
		to, hasTerminal := destination(p.Name, running.Args(p.PID))
		c := client{Info: p, named: hostOf(to) == hostOf(alias), interactive: hasTerminal && p.Input != ""}
		// A forwarded port adds connections, but the one to the server was opened first.
		if connections := running.Connections(p.PID); len(connections) > 0 {
			c.connection = connections[0]
			peers[c.connection.Remote] = peers[c.connection.Remote] || c.named
		}
		clients = append(clients, c)
	}
	for _, c := range clients {
		if c.interactive && (c.named || peers[c.connection.Remote]) && len(logins) < maxLogins {
			logins = append(logins, newLogin(c.Info, int(c.connection.Local.Port())))
		}
	}
	return logins
}

// Describe is what a host is told of the logins.
func Describe(logins []Login) (told []session.Login) {
	for _, l := range logins {
		told = append(told, l.Login)
	}
	return told
}

// incoming lists the terminals that ssh and mosh have given this user here, each with its oldest process.
func incoming() (logins []Login) {
	all, seen := running.Own(), map[string]bool{"": true}
	slices.SortFunc(all, func(a, b running.Info) int { return cmp.Compare(b.Age, a.Age) })
	for _, p := range all {
		if seen[p.Input] {
			continue
		}
		seen[p.Input] = true
		// SSH_CONNECTION is the client's address and port, and then the server's. tmux hands it on to its panes.
		env := running.Environ(p.PID)
		if connection := strings.Fields(env.Get("SSH_CONNECTION")); len(connection) == 4 && env.Get("TMUX") == "" {
			port, _ := strconv.Atoi(connection[1])
			logins = append(logins, newLogin(p, port))
		}
	}
	return logins
}
