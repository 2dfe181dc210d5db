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
	// mostSingly is the longest backlog whose notices each get a popup.
	mostSingly = 5
	// summaryBytes bounds memory, and what a cut link has to carry again.
	summaryBytes = 4 << 20
	// floodPause follows a summary, so that a flood crosses in few large ones.
	floodPause = 250 * time.Millisecond
	maxStrikes = 3
	kindAside  = "aside"
)

// A drainer delivers the plain notices. It runs one session at a time, because
// concurrent sessions do not keep their order.
type drainer struct {
	Courier
	// strikes counts the failures that an entry itself may be to blame for.
	strikes map[uint64]int
}

func (d *drainer) run(ctx context.Context, turn wait.Signal) {
	backoff := wait.Backoff{Limit: longestRetry}
	var retry time.Time
	var failedWith int
	for turn.Wait(ctx, time.Hour) {
		// While delivery fails, only a new notice cuts the pause short.
		if time.Now().Before(retry) && d.Outbox.Len() == failedWith {
			continue
		}
		failedWith = d.Outbox.Len()
		err := d.drain(ctx)
		if ctx.Err() != nil {
			return
		}
		if d.Report != nil {
			d.Report(err)
		}
		if retry = (time.Time{}); err == nil {
			backoff.Reset()
			continue
		}
		pause := backoff.Next()
		retry = time.Now().Add(pause)
		time.AfterFunc(pause, turn.Poke)
		wait.Sleep(ctx, askPoll)
	}
}

// drain makes one pass over the backlog.
func (d *drainer) drain(ctx context.Context) error {
	seqs, dropped, err := d.Outbox.backlog(ctx)
	if err != nil {
		return err
	}
	var unshown []uint64
	var away error
	summarise := len(seqs) > mostSingly
	if summarise {
		defer wait.Sleep(ctx, floodPause)
	}
	for len(seqs) > 0 {
		var b batch
		if b, seqs, err = d.next(ctx, seqs, summarise); err != nil {
			return err
		}
		if len(b.seqs) == 0 {
			continue
		}
		reply, err := d.exchange(ctx, b.notice, b.input)
		switch {
		case errors.Is(err, errNoReply):
			// Only a receiver that works for others can have failed on this entry.
			if err := probe(ctx, d.Transport); err != nil {
				return err
			}
			return errors.Join(err, d.strike(ctx, b.seqs[0]))
		case err != nil:
			return err
		case reply.State == wire.Shown:
			delete(d.strikes, b.seqs[0])
			// The desktop works, so it was not to blame for those it did not show.
			for _, seq := range unshown {
				err = errors.Join(err, d.strike(ctx, seq))
			}
			unshown, err = nil, errors.Join(err, d.Outbox.remove(ctx, b.seqs...))
		case reply.State == wire.Away:
			// It is logged, so later ones may pass it without upsetting the order.
			if away = errors.New(reply.Error); len(b.seqs) == 1 {
				unshown = append(unshown, b.seqs[0])
			}
		case reply.State == wire.Refused:
			return errors.Join(errors.New(reply.Error), d.strike(ctx, b.seqs[0]))
		default:
			return fmt.Errorf("the receiver failed: %s", reply.Error)
		}
		if err != nil {
			return err
		}
	}
	if away == nil && dropped > 0 {
		return d.reportOverflow(ctx)
	}
	return away
}

// A batch is what one session carries: a notice, or a summary and its members.
type batch struct {
	seqs   []uint64
	notice Notice
	input  []byte
}

// next reads one batch from the front of seqs. An entry under suspicion goes alone.
func (d *drainer) next(ctx context.Context, seqs []uint64, summarise bool) (b batch, rest []uint64, err error) {
	for len(seqs) > 0 && len(b.seqs) < wire.MaxMembers && len(b.input) < summaryBytes {
		seq := seqs[0]
		seqs = seqs[1:]
		n, payload, err := d.Outbox.read(seq)
		switch {
		case errors.Is(err, fs.ErrNotExist): // it overflowed meanwhile
			continue
		case errors.Is(err, errDamaged):
			if err := d.Outbox.setAside(ctx, seq); err != nil {
				return batch{}, nil, err
			}
			continue
		case err != nil:
			return batch{}, nil, err
		}
		if len(b.seqs) == 0 && (!summarise || d.strikes[seq] > 0) {
			return batch{seqs: []uint64{seq}, notice: n}, seqs, nil
		}
		b.seqs, b.input = append(b.seqs, seq), append(b.input, wire.EncodeMember(payload)...)
	}
	b.notice = Notice{ID: wire.NewID(noticeIDLength), Title: fmt.Sprintf("%d notices", len(b.seqs)), Members: len(b.seqs)}
	return b, seqs, nil
}

func (d *drainer) strike(ctx context.Context, seq uint64) error {
	if d.strikes[seq]++; d.strikes[seq] < maxStrikes {
		return nil
	}
	delete(d.strikes, seq)
	n, _, _ := d.Outbox.read(seq)
	if err := d.Outbox.setAside(ctx, seq); err != nil || n.Kind == kindAside {
		return err
	}
	// The word of it quotes none of its text, which may be what fails.
	return d.Outbox.Sender().Send(ctx, Notice{
		Kind: kindAside, Icon: wire.IconWarning, Title: "A notice could not be shown", Body: "It is kept in " + d.Outbox.path("aside", fileName(seq)),
	})
}

// reportOverflow follows the backlog, when the count of what was lost is final.
func (d *drainer) reportOverflow(ctx context.Context) error {
	t, err := d.Outbox.readTally()
	if err != nil || t.Dropped == 0 {
		return err
	}
	reply, err := d.exchange(ctx, Notice{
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
	return d.Outbox.change(ctx, func(now *tally) error {
		now.Dropped = max(0, now.Dropped-t.Dropped)
		return nil
	})
}
