package relay

import (
	"context"
	"os"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/machine"
)

// A tally sums up the queue, so that sending need not list it. It is never
// synced: when it may be stale, it is made again from the files.
type tally struct {
	// Boot identifies the boot in which it was written. A tally from another boot may not have
	// reached the disk.
	Boot string `json:"boot"`
	// Changing stays set if its writer is killed halfway.
	Changing bool   `json:"changing"`
	First    uint64 `json:"first"`
	Next     uint64 `json:"next"`
	Count    int    `json:"count"`
	Bytes    int64  `json:"bytes"`
	// Dropped counts the overflow that the desktop has not been told of.
	Dropped     int    `json:"dropped"`
	LastDropped uint64 `json:"last_dropped"`
}

func (t tally) current() bool { return t.Next > 0 && !t.Changing && t.Boot == machine.Boot() }

func (o Outbox) readTally() (t tally, err error) {
	err = disk.Reload(o.path("tally.json"), &t)
	return t, err
}

// nextSeq returns the number that the next notice will get. It reads only the tally.
func (o Outbox) nextSeq() uint64 {
	t, _ := o.readTally()
	return t.Next
}

// change alters the queue and its tally together, under the outbox's lock.
func (o Outbox) change(ctx context.Context, alter func(*tally) error) error {
	unlock, err := disk.LockExisting(ctx, o.path("lock"))
	if err != nil {
		return err
	}
	defer unlock()
	t, err := o.readTally()
	if err == nil && !t.current() {
		err = o.recount(&t)
	}
	if err != nil {
		return err
	}
	save := func(changing bool) error {
		t.Changing = changing
		return disk.Overwrite(o.path("tally.json"), t)
	}
	if err := save(true); err != nil {
		return err
	}
	if err := alter(&t); err != nil {
		return err
	}
	return save(false)
}

func (o Outbox) recount(t *tally) error {
	if err := makeFolder(o.path("queue")); err != nil {
		return err
	}
	seqs, err := o.sequence()
	if err != nil {
		return err
	}
	t.Boot, t.Next, t.Count, t.Bytes = machine.Boot(), max(t.Next, 1), len(seqs), 0
	t.First = t.Next
	for _, seq := range seqs {
		if info, err := os.Lstat(o.queued(seq)); err == nil {
			t.Bytes += info.Size()
		}
		t.First, t.Next = min(t.First, seq), max(t.Next, seq+1)
	}
	return nil
}

// backlog lists the queue in order, and says how many notices overflowed it.
func (o Outbox) backlog(ctx context.Context) (seqs []uint64, dropped int, err error) {
	unlock, err := disk.LockExisting(ctx, o.path("lock"))
	if disk.Missing(err) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	t, err := o.readTally()
	if err == nil {
		seqs, err = o.sequence()
	}
	unlock()
	// An idle courier polls, so this writes only after a crash or a change by hand.
	if err == nil && len(seqs) != t.Count {
		err = o.change(ctx, o.recount)
	}
	return seqs, t.Dropped, err
}
