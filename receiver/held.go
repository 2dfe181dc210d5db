package receiver

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/mute"
)

// held counts the notices that mutes have kept off the desktop, until their summary is shown.
type held struct {
	Holds []hold `json:"holds"`
}

// A hold is what one mute has kept back. It outlasts that mute if a wider one covers its scope.
type hold struct {
	Scope  mute.Scope `json:"scope"`
	Digest digest     `json:"digest"`
}

func (h *held) add(scope mute.Scope, more digest) {
	i := slices.IndexFunc(h.Holds, func(other hold) bool { return other.Scope == scope })
	if i < 0 {
		i, h.Holds = len(h.Holds), append(h.Holds, hold{Scope: scope})
	}
	h.Holds[i].Digest.add(more)
}

// release removes the holds that no mute covers any more, and returns their combined digest.
func (h *held) release(mutes mute.List) (released digest) {
	var kept []hold
	for _, one := range h.Holds {
		if _, covered := mutes.Find(one.Scope); covered {
			kept = append(kept, one)
		} else {
			released.add(one.Digest)
		}
	}
	h.Holds = kept
	return released
}

// heldOf collects the muted arrivals. It puts the host in their titles, since one summary covers
// all hosts.
func heldOf(from origin, arrivals []arrival) (h held) {
	for _, a := range arrivals {
		if a.noPopup == muted {
			a.Title = titlePrefix(from, a.Notice) + a.Title
			h.add(a.mutedBy, digestOf([]arrival{a}))
		}
	}
	return h
}

func (r Receiver) heldFile() string { return filepath.Join(r.Dir, "held.json") }

// Holds reports whether muted notices wait for their summary, which only an Attendant shows.
func (r Receiver) Holds() bool { return !disk.Gone(r.heldFile()) }

func (r Receiver) hold(ctx context.Context, more held) error {
	if len(more.Holds) == 0 {
		return nil
	}
	return r.changeHeld(ctx, func(state *held) error {
		for _, one := range more.Holds {
			state.add(one.Scope, one.Digest)
		}
		return nil
	})
}

// summaryIsDue reports whether showHeld has work to do: a mute that held notices back has ended, or
// the file is damaged and must be removed. It takes no lock.
func (r Receiver) summaryIsDue() bool {
	var state held
	if !r.Holds() {
		return false
	}
	if err := disk.Reload(r.heldFile(), &state); err != nil {
		return false
	}
	released := state.release(r.Mutes.List())
	return released.Count > 0 || len(state.Holds) == 0
}

// showHeld shows one summary for the mutes that have ended. It keeps the lock meanwhile, so that no other process does the same.
func (r Receiver) showHeld(ctx context.Context) error {
	return r.changeHeld(ctx, func(state *held) error {
		released := state.release(r.Mutes.List())
		if released.Count == 0 {
			return nil
		}
		noun := "notices while muted"
		if released.Count == 1 {
			noun = "notice while muted"
		}
		popup := r.digestPopup(originOf(""), released, noun, false)
		_, err := r.show(ctx, popup, subject{})
		return err
	})
}

// changeHeld loads, changes and saves the held notices under their lock. It saves nothing if change
// fails.
func (r Receiver) changeHeld(ctx context.Context, change func(*held) error) error {
	unlock, err := disk.Lock(ctx, filepath.Join(r.Dir, "held.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	var state held
	if err := disk.Reload(r.heldFile(), &state); err != nil {
		return err
	}
	if err := change(&state); err != nil {
		return err
	}
	if len(state.Holds) == 0 {
		return disk.Remove(r.heldFile())
	}
	if disk.Save(r.heldFile(), state) == nil {
		return nil
	}
	// Save needs a second file, for which a full disk has no room. Overwrite in place, or the same
	// summary would be shown again and again.
	return disk.Overwrite(r.heldFile(), state)
}
