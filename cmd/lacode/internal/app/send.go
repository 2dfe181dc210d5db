package app

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/troublelog"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/receiver"
	"github.com/lacode-dev/lacode/relay"
)

// linger is how long `lacode deliver` waits for another notice, so that a burst needs only one process.
const linger = 10 * time.Second

// Sender returns the sender that reaches every linked laptop, this machine's own desktop, and their users' phones.
func (a *App) Sender() *relay.Sender { return a.pusher().Sender(a.outboxes) }

// outboxes lists the outboxes that get this machine's notices. It goes by files and not by
// variables, since tmux and opencode's service keep stale environments.
func (a *App) outboxes() (outboxes []relay.Outbox, err error) {
	markers, err := a.laptops()
	for _, m := range markers {
		outboxes = append(outboxes, m.Outbox(a.Paths))
	}
	if a.installedHere() || len(markers) == 0 && err == nil {
		outboxes = append(outboxes, a.localOutbox())
	}
	if len(outboxes) == 0 {
		return nil, err
	}
	for i := range outboxes {
		outboxes[i].PromptsChanged = a.store().Tower().Ring
	}
	return outboxes, nil
}

func (a *App) installedHere() bool {
	_, err := os.Stat(link.DesktopFile(a.Paths))
	return err == nil
}

// installed is true on a laptop and on a linked host, until the uninstall.
func (a *App) installed() bool {
	markers, err := a.laptops()
	return len(markers) > 0 || err != nil || a.installedHere()
}

// HasDesktop reports whether a notice sent here can be seen: on a linked laptop, or on this machine's desktop.
func (a *App) HasDesktop(ctx context.Context) bool {
	if markers, _ := a.laptops(); len(markers) > 0 || a.installedHere() {
		return true
	}
	// Most servers have a session bus too. A desktop that is slow is still a desktop.
	ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	return a.checkDesktop(ctx) == nil || ctx.Err() != nil
}

func (a *App) localOutbox() relay.Outbox {
	return relay.Outbox{Dir: a.Paths.State("outbox"), Unattended: a.startDeliverer, Provisional: !a.installedHere()}
}

func (a *App) delivererLock() string { return a.Paths.State("outbox", "deliverer.lock") }

// expectingLock is held by a plugin, to keep the deliverer running while opencode is in use.
func (a *App) expectingLock() string { return a.Paths.State("outbox", "expecting.lock") }

// startDeliverer starts `lacode deliver` in the background, so that the sender need not wait for the desktop.
// If it cannot start, the notice waits for the next one.
func (a *App) startDeliverer() {
	if a.installedHere() || a.canShow() {
		startDetached("deliver")
	}
}

// startDetached runs one of lacode's own commands in the background, where it outlives this process.
func startDetached(args ...string) {
	if self, err := os.Executable(); err == nil {
		detach(self, args...)
	}
}

func detach(program string, args ...string) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	if cmd.Start() == nil {
		go func() { _ = cmd.Wait() }()
	}
}

// Deliver empties this machine's own outbox, for as long as that takes.
// It stays on while a popup of its own can be clicked, and until a mute's summary is shown.
func (a *App) Deliver(ctx context.Context) error {
	if !a.installedHere() {
		// There may never be a desktop here. The next notice tries again.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Hour)
		defer cancel()
	}
	outbox := relay.Outbox{Dir: a.localOutbox().Dir}
	a.Log = troublelog.New(func() string { return outbox.Dir })
	session, end := a.lastingDesktop(ctx, nil)
	defer end()
	binary, ran := ownBinary(), false
	// After an uninstall or an upgrade, it no longer waits for clicks or a mute's end.
	stays := func() bool {
		outdated := ran && (disk.Gone(a.delivererLock()) || !os.SameFile(binary, ownBinary()))
		return !outdated && (session.Following() || a.Inbox().Holds())
	}
	courier := relay.Courier{Outbox: outbox, Linger: linger, Log: a.Log, Transport: inProcess(func() receiver.Receiver { return a.receiver(session) })}
	// Look at the outbox again after each run, since a sender may have rung just as the courier was leaving.
	for ; (outbox.Len() > 0 || disk.Held(a.expectingLock()) || stays()) && ctx.Err() == nil; ran = true {
		unlock, err := disk.TryLock(a.delivererLock())
		if errors.Is(err, disk.ErrLocked) {
			return nil
		} else if err != nil {
			return err
		}
		err = courier.Run(ctx)
		unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

// inProcess is the Transport of a sender on the laptop itself.
func inProcess(current func() receiver.Receiver) relay.Transport {
	return func(ctx context.Context, payload string, input []byte, output io.Writer) error {
		held, release := io.Pipe()
		defer func() { _ = release.Close() }()
		_ = current().Serve(ctx, "", payload, io.MultiReader(bytes.NewReader(input), held), output)
		return ctx.Err()
	}
}

// resumeDelivery picks up what a restart left in this machine's own outbox.
func (a *App) resumeDelivery(ctx context.Context) {
	if a.localOutbox().Len() > 0 && wait.Sleep(ctx, time.Second) {
		a.startDeliverer()
	}
}
