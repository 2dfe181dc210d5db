package pool

// This file reads and writes the ledger's files, always under the ledger's
// lock.
//
// Every spawn on the machine waits for that lock, so the files are overwritten
// in place and never synced. A claim file can be torn only by its owner's death,
// which voids it anyway; torn turns or cooldowns start over, at the cost of one
// request to a limited model.

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	staleAfter = 10 * time.Minute
	// turnsKept is enough for two full slot lists.
	turnsKept = 2 * maxSlots
)

// A claimFile publishes one process's claims. The process keeps it locked, so
// the lock shows whether the process is alive even if its pid has been reused.
type claimFile struct {
	path   string
	unlock func()
	empty  bool
}

// claims is the content of a claimFile.
type claims struct {
	Holder
	Renewed time.Time `json:"renewed"`
}

// health is the state of the slots that is kept after the processes end.
type health struct {
	Cooldowns cooldowns `json:"cooldowns"`
	Reaped    int       `json:"reaped"`
	// Lacking are the slots' models that opencode did not have when it was last asked.
	Lacking []Model `json:"lacking,omitempty"`
	// Refused are the models that are out of use until they are checked again.
	Refused []refusal `json:"refused,omitempty"`
}

// turns lists the models last picked, the latest at the end.
type turns struct {
	Models []Model `json:"models"`
}

// own counts this process's claims on each model. The caller holds mu.
func (l *Ledger) own() Holder {
	own := Holder{PID: os.Getpid(), Claims: map[Model]int{}}
	for claim := range l.held {
		own.Claims[claim.model]++
	}
	return own
}

// publish writes this process's claims for the others to count.
func (l *Ledger) publish() error {
	if l.file != nil && !disk.Held(l.file.path) {
		l.dropFile() // somebody deleted it
	}
	if l.file == nil {
		path := filepath.Join(l.dir, "claims", wire.NewID(12)+".json")
		unlock, err := disk.TryLock(path)
		if err != nil {
			return err
		}
		l.file = &claimFile{path: path, unlock: unlock}
	}
	err := disk.Overwrite(l.file.path, claims{l.own(), l.now()})
	l.file.empty = err == nil && len(l.held) == 0
	return err
}

func (l *Ledger) dropFile() {
	if l.file != nil {
		_ = os.Remove(l.file.path) // else the next reader removes it
		l.file.unlock()
		l.file = nil
	}
}

// holders reads every process's claims, and removes each file that no process holds.
func (l *Ledger) holders(now time.Time) ([]Holder, error) {
	dir := filepath.Join(l.dir, "claims")
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	holders := []Holder{l.own()}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if l.file != nil && path == l.file.path {
			continue
		}
		var c claims
		if !disk.Held(path) {
			_ = os.Remove(path) // it counts for nothing either way
		} else if disk.Load(path, &c) == nil && now.Sub(c.Renewed) < staleAfter {
			holders = append(holders, c.Holder)
		}
	}
	holders = slices.DeleteFunc(holders, func(h Holder) bool { return len(h.Claims) == 0 })
	slices.SortFunc(holders, func(a, b Holder) int { return cmp.Compare(a.PID, b.PID) })
	return holders, nil
}

func (l *Ledger) loadTurns() ([]Model, error) {
	var t turns
	err := disk.Reload(filepath.Join(l.dir, "turns.json"), &t)
	return t.Models, err
}

func (l *Ledger) saveTurn(before []Model, picked Model) error {
	models := append(slices.DeleteFunc(before, func(m Model) bool { return m == picked }), picked)
	return disk.Overwrite(filepath.Join(l.dir, "turns.json"), turns{models[max(0, len(models)-turnsKept):]})
}

func (l *Ledger) loadHealth() (health, error) {
	var h health
	err := disk.Reload(filepath.Join(l.dir, "health.json"), &h)
	if h.Cooldowns == nil {
		h.Cooldowns = cooldowns{}
	}
	return h, err
}

// updateHealth calls change on the stored health under the lock, and saves the
// result if change returns true.
func (l *Ledger) updateHealth(ctx context.Context, change func(*health) bool) error {
	return l.locked(ctx, func() error {
		h, err := l.loadHealth()
		if err != nil {
			return err
		}
		changed := change(&h)
		if !changed {
			return nil
		}
		return disk.Overwrite(filepath.Join(l.dir, "health.json"), h)
	})
}
