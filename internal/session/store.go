package session

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/lacode-dev/lacode/internal/bell"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/mailbox"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	recordFile, replyFile, editLock = "state.json", "reply.json", "edit.lock"
	// editPatience is how long an edit waits for the lock, and so how long a frozen lacode can hold
	// up an agent's hook.
	editPatience = 2 * time.Second
)

// ErrGone means that the store has no such session.
var ErrGone = errors.New("that session has ended; `lacode ls` lists those that have not")

// A Store is the folder of one home's sessions. Each is a mailbox, whose attendant carries out messages and stops.
type Store struct{ Dir string }

// StoreOf is the user's store.
func StoreOf(p paths.Paths) Store { return Store{p.State("sessions")} }

func (s Store) box(id string) mailbox.Box { return mailbox.Box(filepath.Join(s.Dir, id)) }

// Tower returns the tower that is rung after each change. A laptop also rings it for the sessions
// of its hosts.
func (s Store) Tower() bell.Tower { return bell.Tower(filepath.Join(s.Dir, "bells")) }

// Listen pokes changed after each change on this machine. Poll as well, for other machines that share the home.
func (s Store) Listen(changed wait.Signal) (stop func()) { return s.Tower().Listen(changed) }

// Records lists every session that can be read, in no order.
func (s Store) Records() (records []Record) {
	for _, id := range s.ids() {
		if r, err := s.Record(id); err == nil {
			records = append(records, r)
		}
	}
	return records
}

// Empty reports whether the store holds no session.
func (s Store) Empty() bool { return len(s.ids()) == 0 }

func (s Store) ids() (ids []string) {
	folders, _ := os.ReadDir(s.Dir)
	for _, folder := range folders {
		if IsID(folder.Name()) {
			ids = append(ids, folder.Name())
		}
	}
	return ids
}

// Record reads one session, or returns ErrGone.
func (s Store) Record(id string) (r Record, err error) {
	if !IsID(id) {
		return r, ErrGone
	}
	err = disk.Load(s.box(id).Path(recordFile), &r)
	if disk.Missing(err) {
		return r, ErrGone
	}
	return r, err
}

type storedText struct {
	Text string `json:"text"`
}

// Reply is the whole text of a session's last result: the agent's reply, or the cause of its failure.
func (s Store) Reply(id string) string {
	var stored storedText
	if IsID(id) {
		_ = disk.Reload(s.box(id).Path(replyFile), &stored)
	}
	return stored.Text
}

// edit changes a session under its lock and tells the listeners. It removes a session that has
// ended, unless its result is unseen. change is not called if the lock cannot be taken, or if the
// session is missing and create is false.
func (s Store) edit(ctx context.Context, id string, create bool, change func(*Record) error) error {
	return s.editWith(ctx, disk.Replace, id, create, change)
}

// editInPassing is like edit, but does not wait for the disk. It is for one step of a request, whose
// next step does wait.
func (s Store) editInPassing(ctx context.Context, id string, change func(*Record) error) error {
	return s.editWith(ctx, disk.Cache, id, leaveIt, change)
}

// sync makes a record that was saved with disk.Cache outlast a power cut. A session that has gone needs none.
func (s Store) sync(id string) { _ = disk.Sync(s.box(id).Path(recordFile)) }

// A saver is disk.Replace or disk.Cache.
type saver func(path string, state any) error

func (s Store) editWith(ctx context.Context, save saver, id string, create bool, change func(*Record) error) error {
	if !IsID(id) {
		return ErrGone
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), editPatience)
	defer cancel()
	box, lock := s.box(id), disk.LockExisting
	if create {
		lock = disk.Lock
	}
	unlock, err := lock(ctx, box.Path(editLock))
	if disk.Missing(err) {
		return ErrGone
	} else if err != nil {
		return err
	}
	changed := false
	defer func() {
		// Unlock before ringing, since those who are woken may want the lock at once.
		unlock()
		if changed {
			box.Ring()
			s.Tower().Ring()
		}
	}()
	r, err := s.Record(id)
	if err != nil && (!create || !isLost(err)) {
		return err
	}
	if err != nil {
		r = Record{Since: time.Now()}
	}
	state, result := r.State(), r.Result
	if err := change(&r); err != nil {
		return err
	}
	if r.State() != state || r.Result != result {
		r.Since = time.Now()
	}
	changed = true
	if r.Ended && !r.Unseen {
		return s.remove(id)
	}
	return save(box.Path(recordFile), r)
}

// isLost reports whether a record is missing or damaged, as after a power cut, and not merely unreadable for now.
func isLost(err error) bool {
	return !errors.Is(err, disk.ErrFormat) && !errors.As(err, new(*os.PathError))
}

// remove takes the folder away in one step, so that a session that starts again under its id keeps all its files.
func (s Store) remove(id string) error {
	aside := filepath.Join(s.Dir, removedPrefix+wire.NewID(idLength))
	if err := os.Rename(string(s.box(id)), aside); err != nil {
		return os.RemoveAll(string(s.box(id))) // a full disk may refuse the new name
	}
	return os.RemoveAll(aside)
}

const removedPrefix = ".removed-"
