package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/kit/deploy"
	"github.com/lacode-dev/lacode/internal/kit/remote"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/tunnel"
)

// kitPatience is for the whole of a request, and lets the largest kit cross a slow link.
const kitPatience = 15 * time.Minute

// A kitCaller takes kit requests to hosts. It logs in as the user, like an install, and never uses the
// tunnel or its key: a kit is instructions and scripts for agents, which that key must not be able to write.
type kitCaller struct {
	app  *App
	warn func(string)
	// prompting is held by a login that may ask on the terminal, so that only one asks at a time.
	prompting sync.Mutex
}

func (c *kitCaller) call(ctx context.Context, host link.Host, q deploy.Request) (deploy.Report, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, kitPatience, fmt.Errorf("it has not finished within %s; check that `ssh %s` works, and run this again", kitPatience, host.Name))
	defer cancel()
	ctx = tunnel.OnLoginURL(ctx, func(waiting *tunnel.LoginError) { c.warn(waiting.Error()) })
	ssh := link.TerminalSSH(host.Name)
	ssh.Masters = host.Masters(c.app.Paths)
	// People have a tunnel key because their own needs a passphrase or a touch.
	if host.TunnelKey {
		c.prompting.Lock()
		shared, logout, err := ssh.Login(ctx)
		c.prompting.Unlock()
		if err != nil {
			return deploy.Report{}, err
		}
		defer logout()
		ssh = shared
	}
	line, err := greetKitEnd(ctx, ssh, q)
	if err != nil {
		return deploy.Report{}, err
	}
	defer func() { _ = line.Finish(2 * time.Second) }()
	defer context.AfterFunc(ctx, func() { _ = line.Close() })()
	report, err := remote.Complete(line, q)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return report, err
}

func greetKitEnd(ctx context.Context, ssh tunnel.SSH, q deploy.Request) (*tunnel.Line, error) {
	ctx, cancel := tunnel.Within(ctx, time.Minute, link.LoginPatience, &tunnel.LoginError{
		Cause: ssh.Host + " did not answer within a minute", Fix: "check that `ssh " + ssh.Host + "` works",
	})
	defer cancel()
	line, err := ssh.Call(ctx, link.RemoteCommand("exec ~/.local/bin/lacode kit-end"), remote.Greet(q), &struct{}{})
	exit := new(tunnel.ExitError)
	switch {
	case !errors.As(err, &exit):
		return line, err
	case strings.Contains(exit.Said, "unknown command"):
		return nil, fmt.Errorf("its lacode is too old for kits; run `lacode install --remote %s`", ssh.Host)
	}
	return nil, fmt.Errorf("lacode does not start there (%w); run `lacode install --remote %s`", err, ssh.Host)
}

// KitEnd serves one kit request from a laptop. Its errors go to the laptop.
func (a *App) KitEnd(ctx context.Context, stdin io.Reader, stdout io.WriteCloser) error {
	ctx, cancel := context.WithTimeout(ctx, kitPatience)
	defer cancel()
	line := tunnel.Stdio(stdin, stdout)
	var greeting remote.Greeting
	err := line.Receive(&greeting)
	if err == nil {
		err = greeting.Check()
	}
	if err != nil {
		return line.Send(nil, err)
	}
	if err := line.Send(struct{}{}, nil); err != nil {
		return err
	}
	return remote.Serve(ctx, line, greeting, a.kitMachine())
}
