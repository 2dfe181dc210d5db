package link

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// findAgent finds the ssh agent that holds the most of the wanted keys, and lists all its keys.
// last is where its socket was before; it may have a new one after each login.
func findAgent(ctx context.Context, home string, getenv func(string) string, last string, wanted []string) (socket string, keys []string) {
	candidates := []string{getenv("SSH_AUTH_SOCK"), last}
	for _, pattern := range []string{"keyring/ssh", "gcr/ssh", "gnupg/S.gpg-agent.ssh", "openssh_agent", "ssh-agent*", "ssh-*/agent.*"} {
		if runtime := getenv("XDG_RUNTIME_DIR"); runtime != "" {
			candidates = appendMatches(candidates, runtime, pattern)
		}
	}
	candidates = appendMatches(candidates, home, ".ssh/agent/*")
	candidates = appendMatches(candidates, "/tmp", "ssh-*/agent.*")
	if last != "" {
		candidates = appendMatches(candidates, filepath.Dir(last), "*agent*")
	}
	best := 0
	for _, candidate := range candidates {
		if best == len(wanted) {
			break
		}
		held := agentKeys(ctx, candidate)
		known := slices.DeleteFunc(slices.Clone(held), func(key string) bool { return !slices.Contains(wanted, key) })
		if len(known) > best {
			socket, keys, best = candidate, held, len(known)
		}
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
