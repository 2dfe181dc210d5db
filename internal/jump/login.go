// Package jump brings an agent's pane before the user's eyes.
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
	"time"

	"golang.org/x/term"

	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/session"
)

const (
	// maxLogins is the most that a request names.
	maxLogins = 64
	// slowestLogin is sshd's default LoginGraceTime, within which a password is typed.
	slowestLogin = 2 * time.Minute
	// slowestRequest is how much older a login may look on the host because the request took time to get there.
	slowestRequest = 3 * time.Second
)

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

// Outgoing lists this user's logins to a host. Those to other hosts are none of its business.
// A login counts if it names the alias, or has the same peer as an ssh that does, such as the link's own.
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

// pair works out which of this host's logins are the laptop's. It gives, by terminal, the number from 1 of the laptop's end.
//
// An equal port is proof, unless a ControlMaster shares it. NAT and jump hosts change the port, and mosh has none.
// But always a login begins here just after the laptop's ssh did, and its terminal has the same size at both ends.
// So each of the laptop's, from the oldest, takes the first that fits. That leaves out a client whose ssh died in a sleep.
func pair(laptop []session.Login, host []Login) map[string]int {
	laptop = laptop[:min(len(laptop), maxLogins)]
	var order []int
	for i := range laptop {
		order = append(order, i)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(laptop[b].Age, laptop[a].Age) })
	host = slices.SortedStableFunc(slices.Values(host), func(a, b Login) int { return cmp.Compare(b.Age, a.Age) })

	paired := map[string]int{}
	for _, fits := range []fit{samePort, sameStart(0), sameStart(slowestRequest)} {
		var left []int
		for _, i := range order {
			at := slices.IndexFunc(host, func(here Login) bool { return paired[here.TTY] == 0 && fits(laptop[i], here.Login) })
			if at >= 0 {
				paired[host[at].TTY] = i + 1
			} else {
				left = append(left, i)
			}
		}
		order = left
	}
	return paired
}

// A fit says whether a login of the laptop's, there, may be this one here.
type fit func(there, here session.Login) bool

// samePort allows for clocks that drift apart over a login of weeks, but not for a port that was used again.
func samePort(there, here session.Login) bool {
	return there.Port != 0 && there.Port == here.Port && here.Age-there.Age <= slowestRequest.Seconds()+drift(there)
}

// sameStart is for a request that took no longer than delay to get here.
func sameStart(delay time.Duration) fit {
	return func(there, here session.Login) bool {
		wait := there.Age - here.Age
		return there.Columns == here.Columns && there.Rows == here.Rows &&
			wait >= -delay.Seconds()-drift(there) && wait <= slowestLogin.Seconds()+drift(there)
	}
}

// drift is how many seconds two machines' clocks may disagree on a login's age.
func drift(l session.Login) float64 { return l.Age / 5000 }
