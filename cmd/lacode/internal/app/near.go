package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lacode-dev/lacode/internal/bell"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/service"
	"github.com/lacode-dev/lacode/internal/sshkey"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/relay"
	"github.com/lacode-dev/lacode/tunnel"
)

// Tunnel runs the near end for one host until ctx ends.
func (a *App) Tunnel(ctx context.Context, name string) error {
	own := *a // the caller's other goroutines read theirs
	own.Paths.ConfigHome = cmp.Or(a.recordedDesktop().ConfigHome, a.Paths.ConfigHome)
	a = &own
	host, err := link.Named(a.Paths, name)
	if err != nil {
		return err
	}
	// A short wait lets `lacode status` finish its look at the lock.
	locking, cancel := context.WithTimeout(ctx, time.Second)
	unlock, err := disk.Lock(locking, host.File(a.Paths, link.LockFile))
	cancel()
	if errors.Is(err, disk.ErrLocked) {
		return fmt.Errorf("a tunnel to %s is running already; see `lacode status`", name)
	} else if err != nil {
		return err
	}
	defer unlock()

	session, end := a.lastingDesktop(ctx, &host)
	defer end()
	serve, err := a.streamServer(ctx, host, func(ctx context.Context, from, payload string, stdin io.Reader, stdout io.Writer) error {
		return a.receiver(session).Serve(ctx, from, payload, stdin, stdout)
	})
	if err != nil {
		return err
	}
	retry, rebrief := wait.NewSignal(), wait.NewSignal()
	defer bell.Listen(host.File(a.Paths, briefingBell), rebrief)()
	defer bell.Listen(host.File(a.Paths, link.BellFile), retry)()
	report := a.reporter(host)
	report(tunnel.State{Since: time.Now()})
	go a.resumeDelivery(ctx)
	go a.KeepWatch(ctx)

	var triedKeys atomic.Pointer[[]string]
	var features link.Features // those of the last far end that was dialled
	masters := host.Masters(a.Paths)
	// A refused login waits for minutes, unless the user has loaded a key or logged in themselves.
	mayWorkNow := func() bool {
		keys := host.AgentKeys(ctx, a.Paths, a.sessionEnv(ctx))
		return masters.Opened() || slices.ContainsFunc(keys, func(key string) bool { return !slices.Contains(*triedKeys.Load(), key) })
	}
	tunnel.Near{
		Serve: serve,
		Retry: retry,
		Log:   a.Log.With("host", host.Name),
		Dial: func(ctx context.Context) (io.ReadWriteCloser, error) {
			getenv := a.sessionEnv(ctx)
			keys := host.AgentKeys(ctx, a.Paths, getenv)
			triedKeys.Store(&keys)
			ssh := host.SSH(ctx, a.Paths, getenv)
			ssh.Masters = masters
			features = link.Features{}
			line, err := host.Call(ctx, ssh, link.DoTunnel, &features)
			return line, host.NameMissingVariables(a.Paths, getenv, err)
		},
		Connected: func(ctx context.Context, open func() (net.Conn, error)) {
			var streams sync.WaitGroup
			streams.Go(func() { a.briefHost(ctx, host, features, open, rebrief) })
			a.followHost(ctx, host, features, open)
			streams.Wait()
		},
		Report: func(state tunnel.State) {
			report(state)
			if refused := new(tunnel.LoginError); errors.As(state.Err, &refused) && refused.Lasting && mayWorkNow() {
				retry.Poke()
			}
		},
		Alert: func(trouble error) { a.alert(ctx, host, trouble) },
	}.Run(ctx)
	return nil
}

// sessionEnv returns a getenv that also sees the variables that a desktop login gives systemd after the unit has started.
func (a *App) sessionEnv(ctx context.Context) func(string) string {
	if !service.Supervised(a.Getenv) {
		return a.Getenv
	}
	manager, err := service.Connect(ctx, a.Getenv, a.Paths.Home)
	if err != nil {
		return a.Getenv
	}
	defer manager.Close()
	return func(name string) string { return cmp.Or(manager.Getenv(name), a.Getenv(name)) }
}

// streamServer returns what serves the far end's streams: the built-in SSH server, or the laptop's sshd.
func (a *App) streamServer(ctx context.Context, host link.Host, receive relay.Receive) (func(net.Conn), error) {
	if host.SSHDPort != 0 {
		return func(stream net.Conn) {
			dialer := net.Dialer{Timeout: 5 * time.Second}
			sshd, err := dialer.DialContext(ctx, "tcp", host.SSHDAddress())
			if err != nil {
				a.Log.Warn("dropped a stream, since sshd does not answer", "host", host.Name, "error", err)
				return
			}
			tunnel.Join(stream, sshd)
		}, nil
	}
	hostKey, err := sshkey.Load(link.HostKeyFile(a.Paths))
	if err != nil {
		return nil, fmt.Errorf("the relay has no host key (%w); run `lacode install --remote %s`", err, host.Name)
	}
	return relay.NewServer(hostKey, host.AuthorizedKeys(a.Paths), receive).Serve, nil
}

// reporter publishes the tunnel's state for `lacode status`, the service manager and the log.
func (a *App) reporter(host link.Host) func(tunnel.State) {
	var said string
	return func(state tunnel.State) {
		status := link.StatusOf(state)
		_ = disk.Overwrite(host.File(a.Paths, link.StatusFile), status) // a stale one reads as down
		now := cmp.Or(status.Error, "connecting")
		if status.Connected {
			now = cmp.Or(status.Warning, "connected")
		}
		service.Alive(now)
		if now != said && state.Tried.IsZero() { // the tunnel itself logs each connection that failed
			a.Log.Info(now, "host", host.Name)
		}
		said = now
	}
}

func (a *App) alert(ctx context.Context, host link.Host, trouble error) {
	err := a.localOutbox().Sender().Send(ctx, wire.Notice{
		Kind: "link", Icon: wire.IconWarning, Group: "link " + host.ID,
		Title: "Notices from " + host.Name + " are not getting through",
		Body:  wire.Cut(trouble.Error(), 500) + "\nThey are kept there meanwhile.",
	})
	if err != nil {
		a.Log.Error("cannot tell the desktop", "error", err)
	}
}
