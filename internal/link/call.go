package link

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/phone/briefing"
	"github.com/lacode-dev/lacode/internal/session/feed"
	"github.com/lacode-dev/lacode/tunnel"
)

// What the laptop can ask of a far end. A tunnel key can ask nothing else.
const (
	DoTunnel = "tunnel"
	DoCheck  = "check"
	DoProve  = "prove"
	DoPool   = "pool"
	// DoSayIfInstalling asks whether an install is running there, which distinguishes a second
	// alias of a home from a copy of that home.
	DoSayIfInstalling = "installing"
)

// LoginPatience is how long a command waits for the user to log in at a URL that the server printed.
const LoginPatience = 2 * time.Minute

// A Request is the laptop's greeting to a far end.
type Request struct {
	Do string `json:"do"`
	Features
}

// Features are what one end of a link can do beyond carrying notices. They are
// also the far end's response to DoTunnel. 0.1.0 names none, and ignores the other's.
type Features struct {
	Names []string `json:"features,omitempty"`
}

// OwnFeatures are those of this release.
func OwnFeatures() Features { return Features{[]string{feed.Feature, briefing.Feature}} }

// Has reports whether a feature is named.
func (f Features) Has(name string) bool { return slices.Contains(f.Names, name) }

// RemoteCommand makes a command that has sh run a script, whatever the login shell is: bash, zsh,
// fish, tcsh and nushell agree on little else. For their sake the script must be one line of fixed
// text, with no single quote, backslash or !. The command first prints a newline, which ends
// whatever a start-up file printed and shows that the login is over.
func RemoteCommand(script string) string { return "exec sh -c 'echo; " + script + "'" }

// FarEndCommand returns the command that starts a far end, whatever the PATH and folder. It has no
// double quote, so it also serves as a forced command in authorized_keys.
func FarEndCommand(laptop string) string {
	return RemoteCommand("exec ~/.local/bin/lacode far-end " + laptop)
}

// Call starts the host's far end.
func (h Host) Call(ctx context.Context, ssh tunnel.SSH, do string, response any) (*tunnel.Line, error) {
	line, err := ssh.Call(ctx, FarEndCommand(h.Laptop), Request{do, OwnFeatures()}, response)
	if errors.As(err, new(*tunnel.ExitError)) {
		return nil, fmt.Errorf("lacode does not start on %s (%w); run `lacode install --remote %[1]s`", h.Name, err)
	}
	return line, err
}

// Ask is Call for a request that ends with its response.
func (h Host) Ask(ctx context.Context, ssh tunnel.SSH, do string, response any) error {
	ctx, cancel := tunnel.Within(ctx, time.Minute, LoginPatience, &tunnel.LoginError{
		Cause: h.Name + " did not answer within a minute", Fix: "check that `ssh " + h.Name + "` works",
	})
	defer cancel()
	line, err := h.Call(ctx, ssh, do, response)
	if err == nil {
		_ = line.Finish(2 * time.Second)
	}
	return err
}
