package link

import (
	"cmp"
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/tunnel"
)

const loginFile = "login.json"

// A login is what let ssh in from the user's terminal, and a unit may lack.
type login struct {
	SSH string `json:"ssh"`
	// Path finds the programs of a ProxyCommand.
	Path      string   `json:"path"`
	Agent     string   `json:"agent"`
	AgentKeys []string `json:"agent_keys"`
}

// TerminalSSH reaches a host as `ssh name` would from this terminal.
func TerminalSSH(name string) tunnel.SSH {
	program, _ := exec.LookPath("ssh")
	return tunnel.SSH{Host: name, Program: cmp.Or(program, "ssh"), Env: os.Environ()}
}

// RecordLogin notes this terminal's ssh, PATH and agent for the host's tunnel.
func (h Host) RecordLogin(ctx context.Context, p paths.Paths, getenv func(string) string) error {
	var old login
	if err := disk.Reload(h.File(p, loginFile), &old); err != nil {
		return err
	}
	now := login{SSH: TerminalSSH(h.Name).Program, Path: getenv("PATH"), Agent: old.Agent, AgentKeys: old.AgentKeys}
	if keys := agentKeys(ctx, getenv("SSH_AUTH_SOCK")); len(keys) > 0 {
		now.Agent, now.AgentKeys = getenv("SSH_AUTH_SOCK"), keys
	}
	if reflect.DeepEqual(now, old) {
		return nil
	}
	return disk.Save(h.File(p, loginFile), now)
}

// SSH reaches the host as its tunnel does.
func (h Host) SSH(ctx context.Context, p paths.Paths, getenv func(string) string) tunnel.SSH {
	s := TerminalSSH(h.Name)
	var l login
	if disk.Load(h.File(p, loginFile), &l) == nil {
		if _, err := os.Stat(l.SSH); err == nil {
			s.Program = l.SSH
		}
		s.Env = append(s.Env, "PATH="+cmp.Or(l.Path, getenv("PATH")))
	}
	if socket, _ := h.Agent(ctx, p, getenv); socket != "" {
		s.Env = append(s.Env, "SSH_AUTH_SOCK="+socket)
	}
	if h.TunnelKey {
		s.Key = h.File(p, KeyFile)
	}
	return s
}

// Agent finds the agent that holds the most of the keys that the install's
// agent held, and lists its keys. Its socket is a new one after each login.
func (h Host) Agent(ctx context.Context, p paths.Paths, getenv func(string) string) (socket string, keys []string) {
	var l login
	_ = disk.Load(h.File(p, loginFile), &l)
	candidates := []string{getenv("SSH_AUTH_SOCK"), l.Agent}
	for _, pattern := range []string{"keyring/ssh", "gcr/ssh", "gnupg/S.gpg-agent.ssh", "openssh_agent", "ssh-agent*", "ssh-*/agent.*"} {
		if runtime := getenv("XDG_RUNTIME_DIR"); runtime != "" {
			candidates = appendMatches(candidates, runtime, pattern)
		}
	}
	candidates = appendMatches(candidates, p.Home, ".ssh/agent/*")
	candidates = appendMatches(candidates, "/tmp", "ssh-*/agent.*")
	if l.Agent != "" {
		candidates = appendMatches(candidates, filepath.Dir(l.Agent), "*agent*")
	}
	best := 0
	for _, candidate := range candidates {
		if best == len(l.AgentKeys) {
			break
		}
		held := agentKeys(ctx, candidate)
		known := slices.DeleteFunc(slices.Clone(held), func(key string) bool { return !slices.Contains(l.AgentKeys, key) })
		if len(known) > best {
			socket, keys, best = candidate, held, len(known)
		}
	}
	if socket == "" {
		return "", agentKeys(ctx, getenv("SSH_AUTH_SOCK"))
	}
	return socket, keys
}

func appendMatches(list []string, dir, pattern string) []string {
	matches, _ := filepath.Glob(filepath.Join(dir, pattern))
	return append(list, matches...)
}

// agentKeys lists the fingerprints in an agent of this user's.
func agentKeys(ctx context.Context, socket string) (fingerprints []string) {
	info, err := os.Stat(socket)
	if err != nil || info.Mode().Type() != os.ModeSocket || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	keys, _ := agent.NewClient(conn).List()
	for _, key := range keys {
		fingerprints = append(fingerprints, ssh.FingerprintSHA256(key))
	}
	return fingerprints
}
