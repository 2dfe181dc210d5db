package relay

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	// mostSingly is the longest backlog whose notices each get their own popup. A longer one is
	// summarised.
	mostSingly = 5
	// summaryBytes is the size limit of a summary. It bounds memory, and what has to be sent again
	// after a cut.
	summaryBytes = 4 << 20
	// floodPause is the pause after a summary, so that a flood crosses in a few large summaries.
	floodPause = 250 * time.Millisecond
	maxStrikes = 3
	kindAside  = "aside"
)

// A noticeWorker delivers the plain notices. It runs one session at a time, because
// concurrent sessions do not keep their order.
type noticeWorker struct {
	Courier
	problems *problems
	// strikes counts the failures that an entry itself may be to blame for.
	strikes map[uint64]int
	// stall is set while the receiver takes a backlog and does not show it.
	stall *stall
}

func newNoticeWorker(c Courier, p *problems) *noticeWorker {
	return &noticeWorker{Courier: c, problems: p, strikes: map[uint64]int{}}
}

func (w *noticeWorker) run(ctx context.Context, turn wait.Signal) {
	backoff := wait.Backoff{Limit: longestRetry}
	retryTimer := time.AfterFunc(time.Hour, turn.Poke)
	defer retryTimer.Stop()
	var retry time.Time
	var failedAt uint64
	for turn.Wait(ctx, time.Hour) {
		// While delivery fails, only a new notice cuts the pause short.
		next := w.Outbox.nextSeq()
		if time.Now().Before(retry) && next == failedAt {
			continue
		}
		err := w.attempt(ctx)
		if ctx.Err() != nil {
			return
		}
		if w.problems.set(w, err) {
			w.Log.Warn("cannot deliver notices, and will try again", "waiting", w.Outbox.Len(), "cause", err)
		}
		if err == nil {
			retry = time.Time{}
			backoff.Reset()
			continue
		}
		pause := backoff.Next()
		retry, failedAt = time.Now().Add(pause), next
		retryTimer.Reset(pause)
		wait.Sleep(ctx, askPoll)
	}
}

// attempt makes one pass over the backlog. During a stall it first checks cheaply whether that is
// worthwhile.
func (w *noticeWorker) attempt(ctx context.Context) error {
	if w.stall != nil {
		if err := w.tryDuringStall(ctx); err != nil {
			return err
		}
		w.stall = nil
	}
	seqs, dropped, err := w.Outbox.backlog(ctx)
	if err != nil {
		return err
	}
	if len(seqs) > mostSingly {
		defer wait.Sleep(ctx, floodPause)
	}
	if err := w.deliver(ctx, seqs, len(seqs) > mostSingly); err != nil || dropped == 0 {
		return err
	}
	return w.reportOverflow(ctx)
}

// deliver sends entries in order. It returns nil if all of them were shown.
func (w *noticeWorker) deliver(ctx context.Context, seqs []uint64, summarise bool) error {
	var unshown []uint64
	var away error
	for len(seqs) > 0 {
		b, rest, err := w.next(ctx, seqs, summarise)
		if err != nil {
			return err
		}
		seqs = rest
		if len(b.seqs) == 0 {
			continue
		}
		reply, err := w.exchange(ctx, b.notice, b.input)
		switch {
		case errors.Is(err, errNoReply):
			// Only a receiver that works for others can have failed on this entry.
			if err := probe(ctx, w.Transport, wire.Probe); err != nil {
				return err
			}
			return errors.Join(err, w.strike(ctx, b.seqs[0]))
		case err != nil:
			return err
		case reply.State == wire.Shown:
			delete(w.strikes, b.seqs[0])
			// The desktop works, so it was not to blame for those it did not show.
			for _, seq := range unshown {
				err = errors.Join(err, w.strike(ctx, seq))
			}
			unshown, w.stall, err = nil, nil, errors.Join(err, w.Outbox.remove(ctx, b.seqs...))
		case reply.State == wire.Away:
			// It is logged, so later ones may pass it without upsetting the order.
			away = errors.New(reply.Error)
			if len(b.seqs) == 1 && reply.Until != wire.UntilDesktop {
				unshown = append(unshown, b.seqs[0])
			}
			w.noteStall(reply, b)
		case reply.State == wire.Refused:
			return errors.Join(errors.New(reply.Error), w.strike(ctx, b.seqs[0]))
		default:
			w.noteStall(reply, b)
			return errors.New(reply.Error)
		}
		if err != nil {
			return err
		}
	}
	return away
}

// A batch is what one session carries: a notice, or a summary and its members.
type batch struct {
	seqs   []uint64
	notice Notice
	input  []byte
}

// next reads one batch from the front of seqs. An entry that has strikes is sent alone.
func (w *noticeWorker) next(ctx context.Context, seqs []uint64, summarise bool) (b batch, rest []uint64, err error) {
	for len(seqs) > 0 && len(b.seqs) < wire.MaxMembers && len(b.input) < summaryBytes {
		seq := seqs[0]
		seqs = seqs[1:]
		n, payload, err := w.Outbox.read(seq)
		switch {
		case errors.Is(err, fs.ErrNotExist): // it overflowed meanwhile
			continue
		case errors.Is(err, errDamaged):
			if err := w.Outbox.setAside(ctx, seq); err != nil {
				return batch{}, nil, err
			}
			w.Log.Warn("set a damaged notice aside", "file", w.Outbox.path("aside", fileName(seq)))
			continue
		case err != nil:
			return batch{}, nil, err
		}
		if len(b.seqs) == 0 && (!summarise || w.strikes[seq] > 0) {
			return batch{seqs: []uint64{seq}, notice: n}, seqs, nil
		}
		b.seqs, b.input = append(b.seqs, seq), append(b.input, wire.EncodeMember(payload)...)
	}
	b.notice = Notice{ID: wire.NewID(noticeIDLength), Title: fmt.Sprintf("%d notices", len(b.seqs)), Members: len(b.seqs)}
	return b, seqs, nil
}

// strike counts a failure against an entry. At maxStrikes it sets the entry aside and queues a
// warning.
func (w *noticeWorker) strike(ctx context.Context, seq uint64) error {
	w.strikes[seq]++
	if w.strikes[seq] < maxStrikes {
		return nil
	}
	delete(w.strikes, seq)
	n, _, _ := w.Outbox.read(seq)
	w.Log.Warn("set a notice aside that keeps failing", "id", n.ID, "file", w.Outbox.path("aside", fileName(seq)))
	if err := w.Outbox.setAside(ctx, seq); err != nil || n.Kind == kindAside {
		return err
	}
	// The warning quotes none of the notice's text, which may be what fails.
	return w.Outbox.Sender().Send(ctx, Notice{
		Kind: kindAside, Icon: wire.IconWarning, Title: "A notice could not be shown", Body: "It is kept in " + w.Outbox.path("aside", fileName(seq)),
	})
}

// reportOverflow tells the desktop how many notices a full outbox dropped. It runs after the
// backlog is delivered, when that count is final.
func (w *noticeWorker) reportOverflow(ctx context.Context) error {
	t, err := w.Outbox.readTally()
	if err != nil || t.Dropped == 0 {
		return err
	}
	reply, err := w.exchange(ctx, Notice{
		ID:    fmt.Sprintf("dropped-%d-%d-%.8s", t.Dropped, t.LastDropped, t.Boot),
		Kind:  "dropped",
		Icon:  wire.IconWarning,
		Title: fmt.Sprintf("%d older notices were dropped", t.Dropped),
		Body:  "The outbox was full: it holds 10,000 notices or 64 MiB.",
	}, nil)
	if err != nil {
		return err
	}
	if reply.State != wire.Shown {
		return errors.New(reply.Error)
	}
	w.Log.Warn("dropped the oldest notices of a full outbox", "count", t.Dropped)
	return w.Outbox.change(ctx, func(now *tally) error {
		now.Dropped = max(0, now.Dropped-t.Dropped)
		return nil
	})
}
