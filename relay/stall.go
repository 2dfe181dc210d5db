package relay

import (
	"context"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A stall is a period in which the receiver replies but shows nothing, as when the laptop has no
// notification server or its disk is full. Sending the whole backlog at each retry would make
// traffic grow quadratically. So each notice crosses once, to be logged, and each retry is one
// small session that tests whether the stall is over.
type stall struct {
	// reply is the receiver's last reply during the stall.
	reply wire.Reply
	// logged is the newest entry that the receiver has in its log. All before it are there too.
	logged uint64
	// tried is the last entry that was sent alone, to see whether it would show.
	tried uint64
}

// noteStall starts or updates the stall after a reply that says that b was not shown.
func (w *noticeWorker) noteStall(reply wire.Reply, b batch) {
	if w.stall == nil {
		w.stall = &stall{}
	}
	w.stall.reply = reply
	if reply.State == wire.Away {
		w.stall.logged = max(w.stall.logged, b.seqs[len(b.seqs)-1])
	}
}

// tryDuringStall tests cheaply whether the stall is over, and sends new notices so that they are
// logged. It returns nil when the whole backlog is worth sending again.
func (w *noticeWorker) tryDuringStall(ctx context.Context) error {
	s := w.stall
	var t tally
	err := w.Outbox.change(ctx, func(now *tally) error {
		t = *now
		return nil
	})
	if err != nil {
		return nil // a full pass needs no room on the disk to start
	}
	switch {
	case s.reply.Until == wire.UntilDesktop:
		err = probe(ctx, w.Transport, wire.DesktopProbe)
	case t.Count <= mostSingly:
		return nil // sending so few costs no more than a test
	case s.reply.State == wire.Away:
		// The entries take turns, in case the desktop rejects one of them.
		err = w.tryAlone(ctx, w.following(t, s.tried))
	default:
		// Nothing may pass an entry that is not logged.
		err = w.tryAlone(ctx, w.following(t, s.logged))
	}
	if err == nil || w.stall == nil || s.reply.State != wire.Away {
		return err
	}
	var fresh []uint64
	for seq := max(s.logged+1, t.First); seq < t.Next; seq++ {
		fresh = append(fresh, seq)
	}
	if len(fresh) == 0 {
		return err
	}
	return w.deliver(ctx, fresh, len(fresh) > mostSingly)
}

// following returns the queued entry after seq, or else the first. It returns zero if there is
// none.
func (w *noticeWorker) following(t tally, seq uint64) uint64 {
	for _, from := range []uint64{max(seq+1, t.First), t.First} {
		for next := from; next < t.Next; next++ {
			if !disk.Gone(w.Outbox.queued(next)) {
				return next
			}
		}
	}
	return 0
}

func (w *noticeWorker) tryAlone(ctx context.Context, seq uint64) error {
	w.stall.tried = seq
	return w.deliver(ctx, []uint64{seq}, false)
}
