package receiver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/bell"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// prompt holds a prompt's popup for as long as its session lasts, and replies with the answer.
func (r Receiver) prompt(ctx context.Context, from origin, a arrival, stdin io.Reader, stdout io.Writer) error {
	open, err := r.record(ctx, from, []arrival{a}, markSettled)
	if err == nil && len(open) == 0 {
		return wire.Reply{ID: a.ID, State: wire.Settled}.Write(stdout)
	}
	if err != nil {
		return err
	}
	w, unlock, err := r.attach(ctx, from, a.Notice)
	if err != nil {
		return err
	}
	defer unlock()
	changed := wait.NewSignal()
	defer bell.Listen(w.path("bell"), changed)()

	var holding sync.WaitGroup
	defer holding.Wait()
	session, withdraw := context.WithCancel(ctx)
	defer withdraw()
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		withdraw()
	}()

	attempts := make(chan error)
	if _, answered := w.answer(); !answered {
		holding.Go(func() { r.hold(session, from, a.Notice, w, attempts) })
	}
	// Each pass handles one event; all replies come from here, so none overlap.
	for poll := time.Tick(time.Second); w.exists(); {
		if choice, answered := w.answer(); answered {
			_ = wire.Reply{ID: a.ID, State: wire.Answered, Choice: choice}.Write(stdout)
			return nil
		}
		select {
		case away := <-attempts:
			if err := r.commit(ctx, from, nil, markShown); err != nil {
				return err
			}
			reply := wire.Reply{ID: a.ID, State: wire.Shown}
			if away != nil {
				reply.State, reply.Error = wire.Away, away.Error()
			}
			_ = reply.Write(stdout)
		case <-changed:
		case <-poll:
		case <-session.Done():
			if !a.Settles {
				return os.RemoveAll(string(w))
			}
			return nil
		}
	}
	return wire.Reply{ID: a.ID, State: wire.Settled}.Write(stdout)
}

func (r Receiver) hold(ctx context.Context, from origin, n wire.Notice, w waiting, attempts chan<- error) {
	report := func(err error) {
		select {
		case attempts <- err:
		case <-ctx.Done():
		}
	}
	p, keys := r.promptPopup(from, n)
	var leave func()
	for first := true; ; first = false {
		if leave, p.Replaces = r.admit(ctx, from, n); leave != nil {
			break
		}
		if first {
			report(errors.New("the host has too many prompts on the desktop; this one waits its turn"))
		}
		if !wait.Sleep(ctx, time.Second) {
			return
		}
	}
	defer leave()
	r.Desktop.Hold(ctx, p, report, func(button int) {
		if button < len(keys) {
			_ = w.give(ctx, keys[button]) // it fails if another answer came first
		}
	})
}

// settle ends a prompt for good, and owns up to an answer that was not used.
func (r Receiver) settle(ctx context.Context, from origin, a arrival) error {
	open, err := r.record(ctx, from, []arrival{a}, markSettled)
	if err == nil {
		err = r.commit(ctx, from, open, markSettled)
	}
	if err != nil {
		return err
	}
	w := r.waiting(from.name, a.ID)
	choice, answered, err := w.close(ctx)
	if err != nil || !answered || a.Settled == wire.Taken {
		return err
	}
	// Where there is no desktop to say it on, the log says it.
	_ = r.announce(ctx, from, []arrival{{Notice: wire.Notice{
		ID: "late-" + a.ID, Kind: "late", Urgency: wire.Normal, Icon: wire.IconWarning, Place: a.Place,
		Title: "Your answer came too late",
		Body:  fmt.Sprintf("“%s” was not used. This was already answered or withdrawn: %s", wire.CleanLine(choice), a.Title),
	}}})
	return nil
}
