package link

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"reflect"
	"slices"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/tunnel"
)

const loginFile = "login.json"

// A login records what let ssh log in from the user's terminal, since the tunnel's service may lack
// it.
type login struct {
	SSH string `json:"ssh"`
	// Path finds the programs of a ProxyCommand.
	Path      string   `json:"path"`
	Agent     string   `json:"agent"`
	AgentKeys []string `json:"agent_keys"`
	// Variables are the others that ssh uses for this host.
	Variables []variable `json:"variables,omitempty"`
	// NeedsMaster means that the host lets nobody in without a password or a second factor.
	NeedsMaster bool `json:"needs_master,omitempty"`
}

// login returns the recorded login. It is empty if there is none, or if the file is damaged.
func (h Host) login(p paths.Paths) (l login) {
	_ = disk.Load(h.File(p, loginFile), &l)
	return l
}

// TerminalSSH reaches a host as `ssh name` would from this terminal.
func TerminalSSH(name string) tunnel.SSH {
	program, _ := exec.LookPath("ssh")
	return tunnel.SSH{Host: name, Program: cmp.Or(program, "ssh"), Env: os.Environ(), Masters: tunnel.NewMasters(false)}
}

// Masters returns the host's ControlMaster state, starting from what the last install or doctor
// learnt.
func (h Host) Masters(p paths.Paths) *tunnel.Masters {
	return tunnel.NewMasters(h.login(p).NeedsMaster)
}

// RecordLogin notes, for the host's tunnel, this terminal's ssh, PATH and agent,
// and the variables that ssh uses. They replace the ones of an earlier install.
func (h Host) RecordLogin(ctx context.Context, p paths.Paths, getenv func(string) string) error {
	return h.updateLogin(p, func(l *login) {
		l.noteTerminal(ctx, h.Name, getenv)
		l.Variables = terminalVariables(ctx, h.Name, getenv)
	})
}

// RefreshLogin is RecordLogin for a terminal in which ssh is not known to work.
// It drops no variable, and changes none while the tunnel is up.
func (h Host) RefreshLogin(ctx context.Context, p paths.Paths, getenv func(string) string) error {
	return h.updateLogin(p, func(l *login) {
		l.noteTerminal(ctx, h.Name, getenv)
		if h.Status(p).Up {
			return
		}
		variables := terminalVariables(ctx, h.Name, getenv)
		for _, old := range l.Variables {
			if !slices.ContainsFunc(variables, func(v variable) bool { return v.Name == old.Name }) {
				variables = append(variables, old)
			}
		}
		l.Variables = variables
	})
}

// RecordMasters notes whether the host needs the user's master, which saves the next run a refused login.
func (h Host) RecordMasters(p paths.Paths, masters *tunnel.Masters) error {
	return h.updateLogin(p, func(l *login) { l.NeedsMaster = masters.Needed() })
}

func (h Host) updateLogin(p paths.Paths, change func(*login)) error {
	var old login
	if err := disk.Reload(h.File(p, loginFile), &old); err != nil {
		return err
	}
	now := old
	change(&now)
	if reflect.DeepEqual(now, old) {
		return nil
	}
	return disk.Save(h.File(p, loginFile), now)
}

func (l *login) noteTerminal(ctx context.Context, host string, getenv func(string) string) {
	l.SSH, l.Path = TerminalSSH(host).Program, getenv("PATH")
	if keys := agentKeys(ctx, getenv("SSH_AUTH_SOCK")); len(keys) > 0 {
		l.Agent, l.AgentKeys = getenv("SSH_AUTH_SOCK"), keys
	}
}

// SSH returns an ssh that reaches the host as its tunnel does.
func (h Host) SSH(ctx context.Context, p paths.Paths, getenv func(string) string) tunnel.SSH {
	s, l := TerminalSSH(h.Name), h.login(p)
	s.Masters = tunnel.NewMasters(l.NeedsMaster)
	if _, err := os.Stat(l.SSH); err == nil {
		s.Program = l.SSH
	}
	if l.Path != "" {
		s.Env = append(s.Env, "PATH="+l.Path)
	}
	if socket, _ := findAgent(ctx, p.Home, getenv, l.Agent, l.AgentKeys); socket != "" {
		s.Env = append(s.Env, "SSH_AUTH_SOCK="+socket)
	}
	for _, v := range l.Variables {
		if value := v.current(ctx, p.Home, getenv); value != "" {
			s.Env = append(s.Env, v.Name+"="+value)
		}
	}
	if h.TunnelKey {
		s.Key = h.File(p, KeyFile)
	}
	return s
}

// AgentKeys lists the keys in the agents that the tunnel would use now.
func (h Host) AgentKeys(ctx context.Context, p paths.Paths, getenv func(string) string) []string {
	l := h.login(p)
	socket, keys := findAgent(ctx, p.Home, getenv, l.Agent, l.AgentKeys)
	if socket == "" {
		keys = agentKeys(ctx, getenv("SSH_AUTH_SOCK"))
	}
	for _, v := range l.Variables {
		keys = append(keys, agentKeys(ctx, v.current(ctx, p.Home, getenv))...)
	}
	return keys
}
