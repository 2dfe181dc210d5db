package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/sshkey"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/receiver"
	"github.com/lacode-dev/lacode/relay"
	"github.com/lacode-dev/lacode/tunnel"
)

// Demo sends notices through the real outbox, tunnel, relay and receiver. A
// temporary folder plays the remote's home, and pipes take the place of ssh.
// With someone at the terminal and a desktop with buttons, it also asks a question.
func (a *App) Demo(ctx context.Context, say func(string), attended bool) error {
	dir, err := os.MkdirTemp("", "lacode-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	remote := paths.Paths{Home: dir}

	session := a.sessionBus()
	defer session.Close()
	r := a.receiver(session)
	r.Dir = remote.State("inbox")
	if a.checkDesktop(ctx) != nil {
		say("There is no desktop here, so the popups are printed.")
		r.Desktop = printedDesktop(say)
	}
	marker, server, err := demoLink(remote, r.Serve)
	if err != nil {
		return err
	}

	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("the demo did not finish within a minute; see `lacode doctor`"))
	defer cancel()
	running.Go(func() {
		tunnel.Near{Serve: server.Serve, Report: func(tunnel.State) {}, Dial: func(ctx context.Context) (io.ReadWriteCloser, error) {
			self, err := os.Executable()
			if err != nil {
				return nil, err
			}
			far := exec.Command(self, "far-end", marker.Laptop)
			far.Env = append(os.Environ(), "HOME="+dir)
			return tunnel.Dial(ctx, far, func(exit error, _ string) error { return exit }, link.Request{Do: link.DoTunnel}, &struct{}{})
		}}.Run(ctx)
	})
	_, buttons := r.Desktop.(*receiver.DBus)
	return demoNotices(ctx, marker.Outbox(remote).Sender(), say, attended && buttons)
}

// demoLink does in one folder what an install does on two machines.
func demoLink(remote paths.Paths, receive relay.Receive) (link.Marker, *relay.Server, error) {
	hostKey, _, hostErr := sshkey.New()
	key, private, keyErr := sshkey.New()
	laptop, err := link.Identify(remote)
	if err = cmp.Or(err, hostErr, keyErr); err != nil {
		return link.Marker{}, nil, err
	}
	marker := link.Marker{Laptop: laptop.ID, User: "demo", HostKey: sshkey.Text(hostKey.PublicKey())}
	authorized, err := relay.AuthorizedLine("lacode", "demo", key.PublicKey())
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
	say("That was the real tunnel, relay and receiver. For a real host: lacode install --remote HOST")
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
