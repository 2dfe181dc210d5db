package relay

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/lacode-dev/lacode/internal/bell"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	maxEntries = 10_000
	maxBytes   = 64 << 20
	maxAside   = 100
)

// An Outbox is a folder of notices on their way to one desktop. Any number of
// processes, on any machines that share the folder, may use it at once.
type Outbox struct {
	// Dir is created when it is first needed.
	Dir string
	// Unattended, if set, is called when a notice is queued and no Courier on
	// this machine heard of it.
	Unattended func()
	// PromptsChanged, if set, is called when a prompt is asked and when it ends.
	PromptsChanged func()
	// Linked means that Dir's parent folder belongs to a link. The outbox never recreates that
	// folder once it has been removed.
	Linked bool
	// Provisional marks the outbox of a machine that has no desktop and no link yet.
	// A prompt in it also goes to each outbox that appears later.
	Provisional bool
}

// An entry is a notice as the outbox stores it.
type entry struct {
	Queued  time.Time `json:"queued"`
	Payload string    `json:"payload"`
}

// notice decodes the entry and sets its age, using only the sender's clock.
func (e entry) notice() Notice {
	n, _ := wire.Decode(e.Payload)
	n.Age = int64(time.Since(e.Queued).Seconds())
	return n
}

func (o Outbox) path(elem ...string) string { return filepath.Join(o.Dir, filepath.Join(elem...)) }

// create makes the outbox's folder. Only a sender, and a courier that starts, may do that:
// one that outlives its link would otherwise leave folders behind after an uninstall.
func (o Outbox) create() error {
	if o.Linked {
		return makeFolder(o.Dir)
	}
	return os.MkdirAll(o.Dir, 0o700)
}

// makeFolder makes one folder, unless it is there, and none above it.
func makeFolder(path string) error {
	if err := os.Mkdir(path, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func fileName(seq uint64) string { return fmt.Sprintf("%016d", seq) }

func (o Outbox) queued(seq uint64) string { return o.path("queue", fileName(seq)) }

func (o Outbox) ring() {
	heard := bell.Ring(o.path("bell"))
	if !heard && o.Unattended != nil {
		o.Unattended()
	}
}

// add queues a plain notice durably, and returns its sequence number.
func (o Outbox) add(ctx context.Context, e entry) (seq uint64, err error) {
	seq, err = o.put(ctx, e)
	if err != nil {
		return 0, err
	}
	return seq, o.startSync(seq)()
}

// put queues a plain notice and wakes the courier. It does not sync, so that the notice travels
// while the disk catches up.
func (o Outbox) put(ctx context.Context, e entry) (seq uint64, err error) {
	data, err := disk.Marshal(e)
	if err == nil {
		err = o.create()
	}
	if err != nil {
		return 0, err
	}
	err = o.change(ctx, func(t *tally) error {
		// The lock makes one fixed temporary name enough, so killed senders leave no files piling
		// up.
		if err := os.WriteFile(o.path("incoming"), data, 0o600); err != nil {
			return err
		}
		seq = t.Next
		if err := os.Rename(o.path("incoming"), o.queued(seq)); err != nil {
			return err
		}
		t.Next, t.Count, t.Bytes = seq+1, t.Count+1, t.Bytes+int64(len(data))
		for ; (t.Count > maxEntries || t.Bytes > maxBytes) && t.First < seq; t.First++ {
			if o.takeOut(t, t.First, os.Remove) == nil {
				t.Dropped, t.LastDropped = t.Dropped+1, t.First
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	o.ring()
	return seq, nil
}

// startSync begins to flush an entry and its name, both at once, so that the disk can do it in one go.
// It returns a function that waits for the result.
func (o Outbox) startSync(seq uint64) (synced func() error) {
	content, name := make(chan error, 1), make(chan error, 1)
	go func() { content <- disk.Sync(o.queued(seq)) }()
	go func() { name <- disk.Sync(o.path("queue")) }()
	return func() error {
		// An entry that is gone has been delivered already.
		if err := <-content; err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return <-name
	}
}

var errDamaged = errors.New("damaged entry")

func (o Outbox) read(seq uint64) (n Notice, payload string, err error) {
	var e entry
	err = disk.Load(o.queued(seq), &e)
	if errors.Is(err, disk.ErrFormat) || isTransient(err) {
		return n, "", err
	}
	n = e.notice()
	if err == nil {
		payload, err = wire.Encode(n)
	}
	if err != nil || n.ID == "" || n.IsPrompt() || n.Members > 0 {
		return n, "", errDamaged
	}
	return n, payload, nil
}

// isTransient reports whether a read that failed may well work later, as when NFS is away.
func isTransient(err error) bool {
	lasting := errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EISDIR)
	return errors.As(err, new(*fs.PathError)) && !lasting
}

// takeOut takes an entry out of the queue by calling remove, and updates the tally.
func (o Outbox) takeOut(t *tally, seq uint64, remove func(path string) error) error {
	info, err := os.Lstat(o.queued(seq))
	if err == nil {
		err = remove(o.queued(seq))
	}
	if err == nil {
		t.Count, t.Bytes = t.Count-1, t.Bytes-info.Size()
	}
	return err
}

// remove takes delivered entries out.
func (o Outbox) remove(ctx context.Context, seqs ...uint64) error {
	return o.change(ctx, func(t *tally) error {
		for _, seq := range seqs {
			err := o.takeOut(t, seq, os.Remove)
			if errors.Is(err, fs.ErrNotExist) && seq <= t.LastDropped {
				t.Dropped = max(0, t.Dropped-1) // it was on its way already
			} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			if seq == t.First {
				t.First++
			}
		}
		return nil
	})
}

// setAside moves an entry that cannot be delivered out of the way of the rest.
func (o Outbox) setAside(ctx context.Context, seq uint64) error {
	return o.change(ctx, func(t *tally) error {
		if err := makeFolder(o.path("aside")); err != nil {
			return err
		}
		older, _ := os.ReadDir(o.path("aside"))
		for _, file := range older[:max(0, len(older)+1-maxAside)] {
			_ = os.RemoveAll(o.path("aside", file.Name()))
		}
		return o.takeOut(t, seq, func(path string) error { return os.Rename(path, o.path("aside", fileName(seq))) })
	})
}

// Adopt moves the plain notices of another outbox to the end of this one.
func (o Outbox) Adopt(ctx context.Context, other Outbox) error {
	if other.Len() == 0 {
		return nil
	}
	seqs, _, err := other.backlog(ctx)
	for _, seq := range seqs {
		if err != nil {
			break
		}
		var e entry
		if disk.Load(other.queued(seq), &e) != nil {
			continue
		}
		// A crash in between queues it twice, under one id.
		_, err = o.add(ctx, e)
		if err == nil {
			err = other.remove(ctx, seq)
		}
	}
	return err
}

// sequence lists the queue in order. Only under the lock is it sure to have no gaps.
func (o Outbox) sequence() ([]uint64, error) {
	files, err := os.ReadDir(o.path("queue"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	seqs := make([]uint64, 0, len(files))
	for _, file := range files {
		if seq, err := strconv.ParseUint(file.Name(), 10, 63); err == nil && file.Name() == fileName(seq) {
			seqs = append(seqs, seq)
		}
	}
	slices.Sort(seqs)
	return seqs, err
}

// awaitDelivery returns once an entry has left the queue.
func (o Outbox) awaitDelivery(ctx context.Context, seq uint64) error {
	if err := wait.Until(ctx, func() bool { return disk.Gone(o.queued(seq)) }); err != nil {
		return err
	}
	if aside := o.path("aside", fileName(seq)); !disk.Gone(aside) {
		return fmt.Errorf("the desktop kept refusing the notice; it is kept in %s", aside)
	}
	if disk.Gone(o.Dir) {
		return errors.New("the link to the desktop was uninstalled before the notice crossed")
	}
	if t, _ := o.readTally(); seq <= t.LastDropped {
		return errors.New("the outbox overflowed and dropped the notice; run `lacode doctor` on the laptop")
	}
	return nil
}

// Len returns the number of notices and prompts that have not been delivered or settled.
func (o Outbox) Len() int {
	t, err := o.readTally()
	if err != nil || !t.current() {
		seqs, _ := o.sequence()
		t.Count = len(seqs)
	}
	return t.Count + len(o.asks())
}

// Undelivered is like Len, but leaves out the open prompts that the desktop already has.
func (o Outbox) Undelivered() int {
	delivered := slices.DeleteFunc(o.asks(), func(a ask) bool { return !a.delivered() || !a.Attended() })
	return max(0, o.Len()-len(delivered))
}

// Aside is the number of entries that were set aside as undeliverable.
func (o Outbox) Aside() int {
	files, _ := os.ReadDir(o.path("aside"))
	return len(files)
}
