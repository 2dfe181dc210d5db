package session

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"
)

const (
	// unseenLife is how long an unseen result outlives its agent.
	unseenLife = 24 * time.Hour
	// hiddenLife is how long a silent session is kept if its process cannot be inspected, as in a
	// container.
	hiddenLife = 7 * 24 * time.Hour
	// leftoverLife is how long a folder without a usable record is kept.
	leftoverLife = time.Hour
)

// Sweep ends the sessions whose agents have died unnoticed, reports the messages that nobody is
// left to deliver, and removes what has expired. It never creates the store, and any process may
// call it.
func (t Tracker) Sweep(ctx context.Context) (err error) {
	for _, id := range t.Store.ids() {
		r, unread := t.Store.Record(id)
		h := t.Session(Facts{Agent: r.Agent, Key: r.Key})
		switch {
		case unread != nil:
			if isLost(unread) {
				removeLeftover(string(t.Store.box(id)))
			}
		case r.Ended:
			if time.Since(r.Since) > unseenLife {
				err = errors.Join(err, t.Store.see(ctx, Request{Session: id, Result: r.Result}))
			}
		case t.Store.box(id).Attended():
			// Leave it to its attendant, which knows more about how it ends.
		case r.Process.Ended():
			err = errors.Join(err, h.Die(ctx, time.Time{}))
		case r.Process.Alive() && r.overdue():
			err = errors.Join(err, h.dropOverdue(ctx))
		case !r.Process.Alive() && time.Since(r.Since) > hiddenLife:
			err = errors.Join(err, h.Close(ctx))
		}
	}
	removed, _ := filepath.Glob(filepath.Join(t.Store.Dir, removedPrefix+"*"))
	for _, folder := range removed {
		removeLeftover(folder)
	}
	return err
}

func removeLeftover(folder string) {
	if info, err := os.Stat(folder); err == nil && time.Since(info.ModTime()) > leftoverLife {
		_ = os.RemoveAll(folder) // the next sweep tries again
	}
}
