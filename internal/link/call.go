package link

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lacode-dev/lacode/tunnel"
)

// What the laptop can ask of a far end. A tunnel key can ask nothing else.
const (
	DoTunnel = "tunnel"
	DoCheck  = "check"
	DoProve  = "prove"
	// DoSayIfInstalling tells a second alias of a home from a copy of it.
	DoSayIfInstalling = "installing"
)

// A Request is the laptop's greeting to a far end.
type Request struct {
	Do string `json:"do"`
}

// FarEndCommand works in bash, fish and tcsh, whatever their PATH and folder.
func FarEndCommand(laptop string) string { return "exec ~/.local/bin/lacode far-end " + laptop }

// Call starts the host's far end.
func (h Host) Call(ctx context.Context, ssh tunnel.SSH, do string, response any) (*tunnel.Line, error) {
	line, err := ssh.Call(ctx, FarEndCommand(h.Laptop), Request{do}, response)
	if errors.As(err, new(*tunnel.ExitError)) {
		return nil, fmt.Errorf("lacode does not start on %s (%w); run `lacode install --remote %[1]s`", h.Name, err)
	}
	return line, err
}

// Ask is Call for a request that ends with its response.
func (h Host) Ask(ctx context.Context, ssh tunnel.SSH, do string, response any) error {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, &tunnel.LoginError{
		Cause: h.Name + " did not answer within a minute", Fix: "check that `ssh " + h.Name + "` works",
	})
	defer cancel()
	line, err := h.Call(ctx, ssh, do, response)
	if err == nil {
		_ = line.Finish(2 * time.Second)
	}
	return err
}
