package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/phone/briefing"
	"github.com/lacode-dev/lacode/internal/session/feed"
	"github.com/lacode-dev/lacode/internal/sshkey"
	"github.com/lacode-dev/lacode/internal/troublelog"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/relay"
	"github.com/lacode-dev/lacode/tunnel"
)

const reinstall = "run `lacode install` for this host again"

// olderLacode is how every release answers a request that it does not know.
const olderLacode = "the host has an older lacode"

// FarEnd serves one connection from a laptop. Its errors go to the laptop.
func (a *App) FarEnd(ctx context.Context, laptop string, stdin io.Reader, stdout io.WriteCloser) error {
	line := tunnel.Stdio(stdin, stdout)
	var request link.Request
	marker := link.Marker{Laptop: laptop}
	err := errors.Join(link.CheckID(laptop), line.Receive(&request))
	if err == nil {
		err = disk.Load(marker.File(a.Paths, link.RecordFile), &marker)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return line.Send(nil, errors.New("the host has no record of this laptop; "+reinstall))
	case errors.Is(err, disk.ErrFormat):
		return line.Send(nil, err)
	case err != nil:
		return line.Send(nil, fmt.Errorf("%w; %s", err, reinstall))
	case request.Do == link.DoCheck:
		return line.Send(a.Doctor().Checkup(ctx, marker), nil)
	case request.Do == link.DoProve:
		return line.Send(struct{}{}, prove(ctx, marker.Outbox(a.Paths)))
	case request.Do == link.DoSayIfInstalling:
		return line.Send(a.installing(), nil)
	case request.Do == link.DoPool:
		return line.Send(a.PoolReport(ctx))
	case request.Do == link.DoTunnel:
		return a.carry(ctx, marker, request.Features, line)
	}
	return line.Send(nil, errors.New(olderLacode+"; "+reinstall))
}

func (a *App) installing() bool { return disk.Held(link.InstallLock(a.Paths)) }

// prove sends a test notice through an outbox, and waits until the desktop has shown it.
func prove(ctx context.Context, outbox relay.Outbox) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 20*time.Second, errors.New("a test notice was not shown within 20 s; see `lacode doctor`"))
	defer cancel()
	return outbox.Sender().SendAndWait(ctx, testNotice())
}

func testNotice() wire.Notice {
	return wire.Notice{Kind: "test", Icon: wire.IconDone, Group: "test", Title: "lacode works", Body: "Notices from here reach this desktop."}
}

// carry empties the laptop's outbox through the tunnel until the link ends.
func (a *App) carry(ctx context.Context, marker link.Marker, near link.Features, line *tunnel.Line) error {
	key, keyErr := sshkey.Load(marker.File(a.Paths, link.KeyFile))
	hostKey, err := sshkey.Parse(marker.HostKey)
	err = errors.Join(keyErr, err)
	if err != nil {
		return line.Send(nil, fmt.Errorf("the host's relay key is unusable (%w); %s", err, reinstall))
	}
	if err := line.Send(link.OwnFeatures(), nil); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ctx, far, err := tunnel.NewFar(ctx, line)
	if err != nil {
		return err
	}
	outbox := marker.Outbox(a.Paths)
	log := troublelog.New(func() string { return outbox.Dir })
	far.Log = log
	go func() {
		a.awaitSuccessor(ctx, marker)
		cancel()
	}()
	if !near.Has(briefing.Feature) {
		if err := a.briefed(marker).Forget(); err != nil {
			log.Warn("cannot drop the phone's settings", "error", err)
		}
	}
	go far.Accept(func(stream net.Conn) {
		switch near.FeatureOf(stream) {
		case feed.Feature:
			a.publisher(marker).Serve(ctx, stream)
		case briefing.Feature:
			a.briefed(marker).Listen(ctx, stream)
		}
	})
	go a.KeepWatch(ctx)

	var mu sync.Mutex
	var unbound, stuck error
	warn := func(slot *error, err error) {
		mu.Lock()
		defer mu.Unlock()
		*slot = err
		far.Tell(func(h *tunnel.Health) { h.Warning = text(errors.Join(stuck, unbound)) })
	}
	if marker.Port != 0 {
		go far.Publish(ctx, marker.Port, func(err error) {
			if err != nil {
				err = fmt.Errorf("cannot publish port %d (%w); free it, or install with another --port", marker.Port, errors.Unwrap(err))
			}
			warn(&unbound, err)
		})
	}
	client := relay.NewClient(far.Open, marker.User, key, hostKey)
	go client.Keep(ctx, func(err error) {
		if err != nil {
			log.Warn("cannot reach the laptop's receiver, and will try again", "cause", err)
		}
		far.Tell(func(h *tunnel.Health) { h.Ready, h.Problem = err == nil, text(withFix(err)) })
	})
	if !a.installedHere() {
		// Take over the notices that were sent before any laptop was linked. This waits for the install's end, since that may be undone.
		go func() {
			if wait.Until(ctx, func() bool { return !a.installing() }) == nil {
				warn(&stuck, outbox.Adopt(ctx, a.localOutbox()))
			}
		}()
	}
	return relay.Courier{
		Outbox:    outbox,
		Transport: client.Run,
		Log:       log,
		Report:    func(err error) { warn(&stuck, err) },
	}.Run(ctx)
}

func withFix(err error) error {
	switch {
	case err == nil || errors.Is(err, disk.ErrFormat):
		return err
	case errors.Is(err, relay.ErrKeyRefused) || errors.Is(err, relay.ErrHostKey):
		return fmt.Errorf("%w; %s", err, reinstall)
	}
	return fmt.Errorf("%w; if you chose --sshd, mend the laptop's sshd or install with --sshd=false", err)
}

func text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// ownerFile names the newest far end. A far end ends when its laptop falls silent,
// and until then renews the file's time, which so says when the laptop was last heard.
const ownerFile = "owner.json"

// awaitSuccessor takes the link over from any earlier far end, also on another
// machine with the same home, and returns when a later one has done the same.
func (a *App) awaitSuccessor(ctx context.Context, marker link.Marker) {
	type owner struct {
		ID string `json:"id"`
	}
	me, path := owner{wire.NewID(16)}, marker.File(a.Paths, ownerFile)
	if disk.Overwrite(path, me) != nil {
		<-ctx.Done() // a full disk must not stop the delivery of what is queued
	}
	for wait.Sleep(ctx, wait.Aligned(3*time.Second)) {
		now := me
		if err := disk.Load(path, &now); now != me || errors.Is(err, os.ErrNotExist) {
			return
		}
		_ = os.Chtimes(path, time.Time{}, time.Now())
	}
}
