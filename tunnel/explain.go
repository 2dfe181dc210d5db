package tunnel

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/pattern"
)

// A LoginError means that ssh did not get as far as running the command.
type LoginError struct {
	Cause, Fix string
	// Lasting means that trying again soon will not help, and may get this machine banned.
	Lasting bool

	kind loginKind
}

// A loginKind marks the LoginErrors that are retried or reported in a way of their own.
type loginKind int

const (
	// refused means that the server took none of the keys.
	refused loginKind = iota + 1
	// needsPerson means that it wants what only a person can give, such as a password or a code.
	needsPerson
	// waitsAtURL means that it waits for the user to log in with a browser.
	waitsAtURL
	// silentMaster means that the user's ControlMaster does not answer.
	silentMaster
)

func kindOf(err error) loginKind {
	if login := new(LoginError); errors.As(err, &login) {
		return login.kind
	}
	return 0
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

// explain turns ssh's exit status and stderr into one cause and the next step.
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
		return &LoginError{Cause: "the host key of " + s.Host + " has changed", Fix: "find out why, then mend known_hosts as " + try + " tells you", Lasting: true}
	case says("Host key verification failed"):
		return &LoginError{Cause: "the host key of " + s.Host + " is not known", Fix: "run " + try + " once and check the key", Lasting: true}
	case says("Session open refused by peer") && says("Permission denied ("):
		return &LoginError{Cause: s.Host + " allows no more sessions on your ControlMaster", Fix: "close some, or have its MaxSessions raised", Lasting: true}
	case says("Permission denied (", "Too many authentication failures"):
		return s.explainRefusal(stderr)
	case says("Could not resolve hostname"):
		return &LoginError{Cause: "cannot find the host " + s.Host, Fix: "check the name, the network and ~/.ssh/config"}
	}
	cause := cmp.Or(strings.TrimPrefix(lastLine(stderr), "ssh: "), "the connection closed")
	return &LoginError{Cause: "cannot reach " + s.Host + " (" + cause + ")", Fix: "check that " + try + " works"}
}

// stillWanted finds the ways to log in that the server offered last.
var stillWanted = pattern.Lazy(`Permission denied \(([^)]*)\)`)

// explainRefusal explains a refused login by the methods that the server still wanted. If those
// include no key, then either a key was only the first factor, or no key will ever do.
func (s SSH) explainRefusal(stderr string) *LoginError {
	wanted := "publickey"
	if match := stillWanted().FindStringSubmatch(stderr); match != nil {
		wanted = match[1]
	}
	install := "`lacode install --remote " + s.Host
	e := &LoginError{Lasting: true, kind: refused}
	switch takesKeys := strings.Contains(wanted, "publickey"); {
	case !takesKeys && strings.Contains(wanted, "gssapi"):
		e.Cause, e.Fix = s.Host+" refused a login without a Kerberos ticket", "run kinit"
	case !takesKeys && s.Key != "":
		e.kind = needsPerson
		e.Cause = s.Host + " wants a password or a second factor, which the tunnel's key cannot give"
		e.Fix = "keep a ControlMaster open with `ssh " + s.Host + "`, and run " + install + " --tunnel-key=false`"
	case !takesKeys:
		e.kind = needsPerson
		e.Cause = s.Host + " needs a new login from you, with a password or a second factor"
		e.Fix = "run `ssh " + s.Host + "`, and lacode will use its ControlMaster"
	case s.Key != "":
		e.Cause = "the login to " + s.Host + " with the tunnel's key was refused (" + lastLine(stderr) + ")"
		e.Fix = "a jump host still needs your own key in an agent, and otherwise " + install + "` lists the key again"
	default:
		e.Cause = s.Host + " refused a login without a prompt"
		e.Fix = "load your key with ssh-add, or give the tunnel its own with " + install + " --tunnel-key`"
	}
	return e
}

// routineLine matches what ssh says of any connection at LogLevel VERBOSE.
var routineLine = pattern.Lazy(`^(Authenticated (to|using|with) |Transferred: |Bytes per second: )`)

// lastLine returns the last line of stderr that may name a cause. It skips routine lines, and what
// ssh prints after the real cause when a proxy fails.
func lastLine(stderr string) string {
	lines := strings.FieldsFunc(stderr, func(r rune) bool { return r == '\r' || r == '\n' })
	lines = slices.DeleteFunc(lines, routineLine().MatchString)
	for i, line := range slices.Backward(lines) {
		echo := strings.Contains(line, "UNKNOWN port") || strings.HasPrefix(line, "kex_exchange") || line == "stdio forwarding failed"
		if !echo || i == 0 {
			return strings.TrimSpace(line[:min(len(line), 300)])
		}
	}
	return ""
}
