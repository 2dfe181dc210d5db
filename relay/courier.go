package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/bell"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	// idlePoll is how often an idle courier looks for what other machines queue in a shared home.
	idlePoll = 3 * time.Second
	// askPoll is how often a courier checks for the death of an asker, which rings no bell.
	askPoll      = 300 * time.Millisecond
	longestRetry = 10 * time.Second
)

// sessionLimit returns the timeout for a session, which allows its bytes to cross at 1 KiB/s. A
// dead link is noticed much sooner.
func sessionLimit(bytes int) time.Duration {
	return 2*time.Minute + time.Duration(bytes>>10)*time.Second
}

// errNoReply means that the session ran to its end and the receiver said nothing.
var errNoReply = errors.New("the receiver ended without a reply")

var errForeign = fmt.Errorf("the receiver's reply was %w", disk.ErrFormat)

// probe sends nothing of the user's, and fails unless a receiver says that it is ready.
func probe(ctx context.Context, transport Transport, payload string) error {
	ctx, cancel := context.WithTimeout(ctx, sessionLimit(0))
	defer cancel()
	var reply wire.Reply
	err := transport(ctx, payload, nil, &wire.ReplyWriter{Found: func(r wire.Reply) { reply = r }})
	switch {
	case reply.State == wire.Ready:
		return nil
	case reply.State == wire.Away:
		return errors.New(reply.Error)
	case reply.State == wire.Foreign:
		return errForeign
	case err != nil:
		return err
	}
	return ErrNoReceiver
}

// A Courier empties one outbox.
type Courier struct {
	Outbox    Outbox
	Transport Transport
	// Report, if set, is told why notices or prompts are stuck, and is called with nil once none
	// is. Its calls do not overlap.
	Report func(error)
	// Log, if set, records what is dropped or will be tried again.
	Log *slog.Logger
	// Linger, if set, ends Run when the outbox has been empty for that long.
	Linger time.Duration
}

// Run delivers until ctx ends. It takes the outbox's wake-ups over from any earlier Courier.
func (c Courier) Run(ctx context.Context) error {
	if err := c.Outbox.create(); err != nil {
		return err
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	problems := &problems{report: c.Report}
	changed, plainTurn := wait.NewSignal(), wait.NewSignal()
	defer bell.Listen(c.Outbox.path("bell"), changed)()
	workers.Go(func() { newNoticeWorker(c, problems).run(ctx, plainTurn) })

	prompts := map[ask]*promptWorker{}
	var newest *promptWorker
	for busy := time.Now(); ; {
		maps.DeleteFunc(prompts, func(_ ask, w *promptWorker) bool { return w.finished.Load() })
		fresh := slices.DeleteFunc(c.Outbox.asks(), func(a ask) bool { return prompts[a] != nil })
		for _, a := range oldestFirst(fresh) {
			w := newPromptWorker(ctx, c, a, newest, changed, problems)
			prompts[a], newest = w, w
			workers.Go(func() { w.run(ctx) })
		}
		poll, promptsFirst := wait.Aligned(idlePoll), false
		for a, w := range prompts {
			if !a.Attended() {
				w.withdraw()
			}
			poll, promptsFirst = askPoll, promptsFirst || w.hasRightOfWay()
		}
		if !promptsFirst {
			plainTurn.Poke()
		}
		if c.Linger > 0 {
			poll = min(poll, c.Linger)
			if c.Outbox.Len() > 0 {
				busy = time.Now()
			} else if time.Since(busy) >= c.Linger {
				return nil
			}
		}
		if !changed.Wait(ctx, poll) {
			return nil
		}
	}
}

// exchange runs one session that ends by itself, and returns the reply to n.
func (c Courier) exchange(ctx context.Context, n Notice, input []byte) (last wire.Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, sessionLimit(len(input)))
	defer cancel()
	err = c.session(ctx, n, input, func(r wire.Reply) { last = r })
	switch {
	case last.State == wire.Foreign:
		return last, errForeign
	case last.State != "":
		return last, nil
	case err == nil:
		return last, errNoReply
	}
	return last, err
}

func (c Courier) session(ctx context.Context, n Notice, input []byte, heard func(wire.Reply)) error {
	payload, err := wire.Encode(n)
	if err != nil {
		heard(wire.Reply{State: wire.Refused, Error: err.Error()})
		return nil
	}
	return c.Transport(ctx, payload, input, &wire.ReplyWriter{Found: func(r wire.Reply) {
		if r.ID == n.ID || r.State == wire.Foreign {
			heard(r)
		}
	}})
}
