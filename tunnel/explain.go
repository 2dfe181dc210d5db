package tunnel

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// A LoginError means that ssh did not get as far as running the command.
type LoginError struct {
	Cause, Fix string
	// Lasting means that trying again soon will not help, and may get this machine banned.
	Lasting bool
}

func (e *LoginError) Error() string { return e.Cause + "; " + e.Fix }

// An ExitError means that the login worked and the command failed.
type ExitError struct {
	Status int
	// Said is the last line of its stderr.
	Said string
}

func (e *ExitError) Error() string {
	return cmp.Or(e.Said, fmt.Sprintf("the remote command ended with status %d", e.Status))
}

// explain boils what ssh printed down to one cause and the next step.
func (s SSH) explain(exit error, stderr string) error {
	const sshFailed = 255
	var status *exec.ExitError
	if !errors.As(exit, &status) {
		return &LoginError{Cause: fmt.Sprintf("cannot run ssh (%v)", exit), Fix: "install the OpenSSH client"}
	}
	if code := status.ExitCode(); code > 0 && code != sshFailed {
		return &ExitError{Status: code, Said: lastLine(stderr)}
	}
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(stderr, phrase) })
	}
	try := "`ssh " + s.Host + "`"
	switch {
	case says("IDENTIFICATION HAS CHANGED", "REVOKED HOST KEY"):
		return &LoginError{"the host key of " + s.Host + " has changed", "find out why, then mend known_hosts as " + try + " tells you", true}
	case says("Host key verification failed"):
		return &LoginError{"the host key of " + s.Host + " is not known", "run " + try + " once and check the key", true}
	case s.Key != "" && says("Permission denied ("):
		return &LoginError{"the login to " + s.Host + " with the tunnel's key was refused (" + lastLine(stderr) + ")",
			"a jump host still needs your own key in an agent, and otherwise `lacode install --remote " + s.Host + "` lists the key again", true}
	case says("Permission denied (", "Too many authentication failures"):
		return &LoginError{s.Host + " refused a login without a prompt",
			"load your key with ssh-add, or give the tunnel its own with `lacode install --remote " + s.Host + " --tunnel-key`", true}
	case says("Could not resolve hostname"):
		return &LoginError{Cause: "cannot find the host " + s.Host, Fix: "check the name, the network and ~/.ssh/config"}
	}
	cause := cmp.Or(strings.TrimPrefix(lastLine(stderr), "ssh: "), "the connection closed")
	return &LoginError{Cause: "cannot reach " + s.Host + " (" + cause + ")", Fix: "check that " + try + " works"}
}

// lastLine passes over what ssh says after the real cause when a proxy fails.
func lastLine(stderr string) string {
	lines := strings.FieldsFunc(stderr, func(r rune) bool { return r == '\r' || r == '\n' })
	for i, line := range slices.Backward(lines) {
		echo := strings.Contains(line, "UNKNOWN port") || strings.HasPrefix(line, "kex_exchange") || line == "stdio forwarding failed"
		if !echo || i == 0 {
			return strings.TrimSpace(line[:min(len(line), 300)])
		}
	}
	return ""
}
