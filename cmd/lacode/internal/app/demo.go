package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/macpopup"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/platform"
	"github.com/lacode-dev/lacode/internal/sshkey"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/receiver"
	"github.com/lacode-dev/lacode/relay"
	"github.com/lacode-dev/lacode/tunnel"
)

// Demo sends notices through the real outbox, tunnel, relay and receiver. Temporary
// folders play the host's home and the laptop's, and pipes take the place of ssh.
// With someone at the terminal and a desktop with buttons, it also asks a question.
// It ends by starting sessions on that host, and calls showBoard with the laptop that has heard of them.
func (a *App) Demo(ctx context.Context, say func(string), attended bool, showBoard func(*App) error) error {
	dir, err := os.MkdirTemp("", "lacode-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	laptop, host := a.scratch(filepath.Join(dir, "laptop")), a.scratch(filepath.Join(dir, "host"))

	session := a.screen(false)
	defer session.Close()
	r := a.receiver(session)
	r.Dir = laptop.Inbox().Dir
	if a.checkDesktop(ctx) != nil {
		say("There is no desktop here, so the popups are printed.")
		r.Desktop = printedDesktop(say)
	}
	// The board's prompt is gone again at once, so it gets no popup.
	var onBoard atomic.Bool
	receive := func(ctx context.Context, from, payload string, stdin io.Reader, stdout io.Writer) error {
		r := r
		if onBoard.Load() {
			r.Desktop = printedDesktop(func(string) {})
		}
		return r.Serve(ctx, from, payload, stdin, stdout)
	}

	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("the demo did not finish within a minute; see `lacode doctor`"))
	defer cancel()
	sender, disconnect, err := laptop.connectDemo(ctx, host, "demo", receive)
	if err != nil {
		return err
	}
	defer disconnect()
	_, buttons := r.Desktop.(receiver.Screen)
	buttons = buttons && (!platform.IsMac() || new(macpopup.Alerter).Check(ctx) == nil)
	if err := demoNotices(ctx, sender, say, attended && buttons); err != nil {
		return err
	}
	onBoard.Store(true)
	end, err := demoSessions(ctx, laptop, host, sender)
	defer end()
	if err != nil {
		return err
	}
	say("A popup is only a hint. `lacode board` keeps every session in view:")
	say("")
	if err := showBoard(laptop); err != nil {
		return err
	}
	say("")
	say("That was the real tunnel, relay, receiver and board. For a real host: lacode install --remote HOST")
	return nil
}

// scratch returns an App for a temporary home.
func (a *App) scratch(home string) *App {
	return &App{Paths: paths.Paths{Home: home, ConfigHome: filepath.Join(home, ".config")}, Getenv: a.Getenv, Log: slog.New(slog.DiscardHandler)}
}

// connectDemo links a scratch host to this scratch laptop, and runs the tunnel until disconnect. It returns the host's sender.
func (a *App) connectDemo(ctx context.Context, host *App, name string, receive relay.Receive) (_ *relay.Sender, disconnect func(), err error) {
	marker, server, err := demoLink(host.Paths, name, receive)
	if err != nil {
		return nil, nil, err
	}
	record := link.Host{ID: wire.NewID(link.IDLength), Name: name, Laptop: marker.Laptop}
	if err := disk.Save(record.File(a.Paths, link.RecordFile), record); err != nil {
		return nil, nil, err
	}
	unlockTunnel, err := disk.TryLock(record.File(a.Paths, link.LockFile))
	if err != nil {
		return nil, nil, err
	}
	// This keeps the far end from starting a `lacode watch` that would outlive the demo.
	unlockWatch, err := disk.TryLock(host.watchLock())
	if err != nil {
		unlockTunnel()
		return nil, nil, err
	}
	var features link.Features
	near := tunnel.Near{
		Serve: server.Serve, Report: a.reporter(record),
		Connected: func(ctx context.Context, open func() (net.Conn, error)) { a.followHost(ctx, record, features, open) },
		Dial: func(ctx context.Context) (io.ReadWriteCloser, error) {
			self, err := os.Executable()
			if err != nil {
				return nil, err
			}
			far := exec.Command(self, "far-end", marker.Laptop)
			far.Env = append(os.Environ(), "HOME="+host.Paths.Home)
			return tunnel.Dial(ctx, far, func(exit error, _ string) error { return exit }, link.Request{Do: link.DoTunnel, Features: link.OwnFeatures()}, &features)
		},
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { near.Run(ctx) })
	return marker.Outbox(host.Paths).Sender(), func() {
		cancel()
		running.Wait()
		unlockWatch()
		unlockTunnel()
	}, nil
}

// demoLink does in one folder what an install does on two machines.
func demoLink(remote paths.Paths, name string, receive relay.Receive) (link.Marker, *relay.Server, error) {
	hostKey, _, hostErr := sshkey.New()
	key, private, keyErr := sshkey.New()
	laptop, err := link.Identify(remote)
	err = cmp.Or(err, hostErr, keyErr)
	if err != nil {
		return link.Marker{}, nil, err
	}
	marker := link.Marker{Laptop: laptop.ID, User: name, HostKey: sshkey.Text(hostKey.PublicKey()), TakesMessages: true}
	authorized, err := relay.AuthorizedLine("lacode", name, key.PublicKey())
	return marker, relay.NewServer(hostKey, remote.State("authorized_keys"), receive), cmp.Or(err,
		disk.Write(remote.State("authorized_keys"), []byte(authorized), 0o600),
		disk.Write(marker.File(remote, link.KeyFile), private, 0o600),
		disk.Save(marker.File(remote, link.RecordFile), marker))
}

func demoNotices(ctx context.Context, sender *relay.Sender, say func(string), ask bool) error {
	for _, n := range []wire.Notice{
		{Kind: wire.KindDone, Icon: wire.IconDone, Title: "Finished: Add retries to the uploader", Place: "shop, tmux work:2", Body: "All 48 tests pass."},
		{Kind: wire.KindError, Icon: wire.IconError, Title: "Failed: Migrate the orders table", Place: "shop, tmux work:3", Body: "The provider refused the API key."},
	} {
		if err := sender.SendAndWait(ctx, n); err != nil {
			return err
		}
		say("Delivered: " + n.Title)
	}
	if ask {
		say("Now press a button on the popup (in dunst, use its context menu). You have 30 s.")
		asking, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		prompt := wire.Notice{Kind: wire.KindQuestion, Icon: wire.IconQuestion, Title: "Which database?", Place: "shop, tmux work:4",
			Choices: []wire.Choice{{Key: "SQLite", Label: "SQLite"}, {Key: "Postgres", Label: "Postgres"}}}
		err := sender.Ask(asking, prompt, func(answer string) error {
			say("The far end got your answer: " + answer)
			return nil
		})
		if err != nil {
			say("No answer came, so the prompt is withdrawn.")
		}
	}
	return nil
}

// A printedDesktop draws popups in the terminal.
type printedDesktop func(line string)

func (say printedDesktop) Show(_ context.Context, p receiver.Popup) (string, error) {
	say("  ┌ " + p.Title)
	for line := range strings.SplitSeq(p.Body, "\n") {
		say("  │ " + line)
	}
	return "", nil
}

func (say printedDesktop) Hold(ctx context.Context, p receiver.Popup, shown func(error), _ func(int)) {
	_, err := say.Show(ctx, p)
	shown(err)
	<-ctx.Done()
}
