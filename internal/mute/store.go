package mute

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
)

// maxMutes limits the number of mutes, since their file is read for every notice.
const maxMutes = 200

// A Store is the folder of one home's mutes. In the zero Store nothing is muted.
type Store struct{ Dir string }

// StoreOf is the user's store.
func StoreOf(p paths.Paths) Store { return Store{p.State("mutes")} }

type stored struct {
	Mutes List `json:"mutes"`
}

func (s Store) file() string { return filepath.Join(s.Dir, "mutes.json") }

// List returns the mutes that hold now. A file that cannot be read mutes nothing, so that no agent waits unnoticed.
func (s Store) List() List {
	var state stored
	if s.Dir == "" {
		return nil
	}
	if err := disk.Load(s.file(), &state); err != nil {
		return nil
	}
	return state.Mutes.at(time.Now())
}

// Add mutes a scope for a duration, or until Remove if that is zero. It replaces an earlier mute of the same scope.
func (s Store) Add(ctx context.Context, scope Scope, duration time.Duration) error {
	if duration < 0 || scope.Session != "" && scope.Host == "" {
		return errors.New("a mute needs a duration that is not negative, and the host of its session")
	}
	added := Mute{Scope: scope}
	if duration > 0 {
		added.Until = time.Now().Add(duration)
	}
	return s.change(ctx, func(l List) (List, error) {
		l = slices.DeleteFunc(l, func(m Mute) bool { return m.Scope == scope })
		if len(l) >= maxMutes {
			return nil, fmt.Errorf("there are %d mutes already; end some with `lacode unmute`", maxMutes)
		}
		return append(l, added), nil
	})
}

// Remove ends every mute that lies in scope.
func (s Store) Remove(ctx context.Context, scope Scope) error {
	if disk.Gone(s.file()) {
		return nil
	}
	return s.change(ctx, func(l List) (List, error) {
		return slices.DeleteFunc(l, func(m Mute) bool { return scope.Contains(m.Scope) }), nil
	})
}

// Replace stores another machine's list, for a store that has no other writer. It never creates the folder.
func (s Store) Replace(mutes List) error {
	if len(mutes) == 0 {
		return disk.Remove(s.file())
	}
	return disk.Replace(s.file(), stored{mutes[:min(len(mutes), maxMutes)]})
}

func (s Store) change(ctx context.Context, change func(List) (List, error)) error {
	unlock, err := disk.Lock(ctx, filepath.Join(s.Dir, "lock"))
	if err != nil {
		return fmt.Errorf("cannot change the mutes: %w", err)
	}
	defer unlock()
	if err := disk.Reload(s.file(), &stored{}); err != nil {
		return err
	}
	next, err := change(s.List())
	switch {
	case err != nil:
		return err
	case len(next) == 0:
		return disk.Remove(s.file()) // this works on a full disk too
	}
	return disk.Save(s.file(), stored{next})
}
