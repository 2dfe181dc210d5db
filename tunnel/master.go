package tunnel

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"sync"
	"time"
)

// Masters remembers, from one connection to the next, whether a host has to be
// reached through a ControlMaster of the user's, its own or a jump host's.
//
// A master is the second choice, because one that has gone stale hangs whoever
// uses it. Once a login has been refused it is the first, so that the server
// does not see one refusal after another. It is only ever used, never started or ended.
type Masters struct {
	mu sync.Mutex // guards all other fields
	// refusal is the kind of the last direct login's error, if that was refused.
	refusal loginKind
	// sockets are where the user's config has masters listen, and tried the masters that were open at the last look.
	sockets []socket
	tried   []master
}

// A socket is the ControlPath of the host of that name.
type socket struct{ host, path string }

// A master is one run of a ControlMaster. It is identified by when it made its socket, since the
// next one has the same path.
type master struct {
	socket
	since int64
}

// NewMasters returns a Masters. needed is what Needed returned on an earlier run, or false.
func NewMasters(needed bool) *Masters {
	if needed {
		return &Masters{refusal: needsPerson}
	}
	return &Masters{}
}

// Needed reports whether the host wants a password or a second factor at each login.
func (m *Masters) Needed() bool { return m != nil && m.lastRefusal() == needsPerson }

// Opened reports whether the user has opened a master since the last
// attempt, for a host that has refused a login. It starts no process.
func (m *Masters) Opened() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(openMasters(m.sockets), func(open master) bool { return !slices.Contains(m.tried, open) })
}

func (m *Masters) lastRefusal() loginKind {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.refusal
}

func (m *Masters) setRefusal(kind loginKind) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refusal = kind
}

// look notes which masters are open, and reports whether any is.
func (m *Masters) look(sockets []socket) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sockets, m.tried = sockets, openMasters(sockets)
	return len(m.tried) > 0
}

// acknowledge makes Opened false until the next master, however this attempt ends.
func (m *Masters) acknowledge() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tried = openMasters(m.sockets)
}

// nearestOpen names the host whose master ssh will use, among those that look found open.
func (m *Masters) nearestOpen() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.tried) == 0 {
		return "HOST"
	}
	return m.tried[0].host
}

// connect calls try with the login mode that is likeliest to work. If a direct login is refused and
// a master is open, it tries again through the master.
func (m *Masters) connect(s SSH, findSockets func() []socket, try func(loginMode) error) error {
	m.acknowledge()
	sockets := sync.OnceValue(findSockets)
	masterFirst := false
	if m.lastRefusal() != 0 {
		masterFirst = m.look(sockets())
	}
	if !masterFirst {
		err := try(direct)
		kind := kindOf(err)
		if kind != refused && kind != needsPerson {
			if err == nil {
				m.setRefusal(0)
			}
			return err
		}
		m.setRefusal(kind)
		if !m.look(sockets()) {
			if login := new(LoginError); len(sockets()) == 0 && kind == needsPerson && s.Key == "" && errors.As(err, &login) {
				login.Fix = "give it `ControlMaster auto`, `ControlPath ~/.ssh/master-%C` and `ControlPersist yes` in ~/.ssh/config, " +
					"run `ssh " + s.Host + "`, and try again"
			}
			return err
		}
	}
	err := try(throughMaster)
	if login := new(LoginError); errors.As(err, &login) && login.kind == silentMaster {
		host := m.nearestOpen()
		login.Cause = s.Host + " does not answer through your ControlMaster"
		login.Fix = "unless the host or the network is down, end that with `ssh -O exit " + host + "` and log in again"
	}
	if err != nil && !m.Needed() {
		m.setRefusal(0) // a key may have been loaded meanwhile, and then no master is needed
	}
	return err
}

// masterSockets lists the ControlPath of the host and of its jump hosts.
func (s SSH) masterSockets(ctx context.Context, config usersConfig) (sockets []socket) {
	route := s.route(ctx, config)
	if s.Key != "" {
		route = route[1:] // the host itself must see the key
	}
	for _, hop := range route {
		if path := hop.options["controlpath"]; path != "" && path != "none" {
			sockets = append(sockets, socket{hop.name, path})
		}
	}
	return sockets
}

// openMasters returns the masters that listen on sockets. It skips a socket that a killed master
// has left behind.
func openMasters(sockets []socket) (open []master) {
	for _, socket := range sockets {
		info, err := os.Stat(socket.path)
		if err != nil {
			continue
		}
		if conn, err := net.DialTimeout("unix", socket.path, time.Second); err == nil {
			_ = conn.Close()
			open = append(open, master{socket, info.ModTime().UnixNano()})
		}
	}
	return open
}
