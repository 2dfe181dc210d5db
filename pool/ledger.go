package pool

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
)

// ErrExhausted means that every slot has been tried.
var ErrExhausted = errors.New("no slot is left to try")

// A Ledger is one process's view of the claims and cooldowns that all
// processes share through a folder. It is safe for concurrent use.
type Ledger struct {
	// Guard, if set before the first use, is asked before each use of the
	// folder. An error from it is returned, and leaves the folder untouched.
	Guard func() error
	// Agent, if set before the first use, names the program whose subagents this
	// ledger places. Only refusals depend on it; see [Ledger.Refuse].
	Agent string

	dir string
	now func() time.Time

	// mu guards held and file. It is taken after the folder's lock.
	mu sync.Mutex
	// held is the truth about this process's claims; its file is a copy for the others.
	held map[*Claim]struct{}
	file *claimFile
}

// A Claim is one subagent's hold on a slot.
type Claim struct {
	model Model
}

// Model is the claimed slot's model.
func (c *Claim) Model() Model { return c.model }

// Open returns the ledger kept in dir, which must belong to this machine
// alone. It touches no file until it is used.
func Open(dir string, now func() time.Time) *Ledger {
	return &Ledger{dir: dir, now: now, held: map[*Claim]struct{}{}}
}

// Close frees all of this ledger's claims, as the end of its process would.
func (l *Ledger) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.held)
	l.dropFile()
}

// Claim picks a slot and claims it, in one step for the whole machine. It
// passes over the models in tried, and prefers a provider that is not among them.
// With no slot left it returns [ErrRefused] if all have refused for good, and else [ErrExhausted].
func (l *Ledger) Claim(ctx context.Context, slots []Slot, tried ...Model) (*Claim, error) {
	claim := &Claim{}
	err := l.locked(ctx, func() error {
		s, err := l.snapshot()
		if err != nil {
			return err
		}
		usable := s.withoutRefusing(l.Agent, slots)
		if len(usable) == 0 && len(slots) > 0 {
			return ErrRefused
		}
		claim.model = s.next(usable, tried)
		if claim.model == "" {
			return ErrExhausted
		}
		if err := l.saveTurn(s.turns, claim.model); err != nil {
			return err
		}
		l.held[claim] = struct{}{}
		err = l.publish()
		if err != nil {
			delete(l.held, claim)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return claim, nil
}

// Adopt claims a model that a subagent is already running on, as after a
// restart. Other processes see the claim from the next [Ledger.Renew].
func (l *Ledger) Adopt(m Model) *Claim {
	l.mu.Lock()
	defer l.mu.Unlock()
	claim := &Claim{model: m}
	l.held[claim] = struct{}{}
	return claim
}

// Release frees a claim; a second call, or a nil claim, does nothing. After an
// error the claim is still gone, and other processes learn so from the next write.
func (l *Ledger) Release(ctx context.Context, c *Claim) error {
	l.mu.Lock()
	_, held := l.held[c]
	delete(l.held, c)
	l.mu.Unlock()
	if !held {
		return nil
	}
	return l.locked(ctx, l.publish)
}

// Renew writes this process's claims again, to show that it is still at work.
// The claims of a process that has written nothing for ten minutes, a suspended
// one for instance, are not counted.
func (l *Ledger) Renew(ctx context.Context) error {
	l.mu.Lock()
	idle := len(l.held) == 0 && (l.file == nil || l.file.empty)
	l.mu.Unlock()
	if idle {
		return nil
	}
	return l.locked(ctx, l.publish)
}

// Failed cools a model, or its whole provider, after a request that was made
// at asked has failed. It returns when the model is back in use.
func (l *Ledger) Failed(ctx context.Context, m Model, v Verdict, asked time.Time) (until time.Time, err error) {
	err = l.updateHealth(ctx, func(h *health) bool {
		now := l.now()
		h.Cooldowns.strike(m, v, asked, now)
		until = h.Cooldowns.on(m, now).Until
		return true
	})
	return until, err
}

// Succeeded ends a model's cooldown, its provider's and its refusal, unless they began after asked.
func (l *Ledger) Succeeded(ctx context.Context, m Model, asked time.Time) error {
	return l.updateHealth(ctx, func(h *health) bool {
		cooled := h.Cooldowns.forgive(m, asked)
		refused := h.dropRefusals(func(r refusal) bool { return r.Agent == l.Agent && r.Model == m && !asked.Before(r.Since) })
		return cooled || refused
	})
}

// Reaped counts a subagent that was stopped as hung.
func (l *Ledger) Reaped(ctx context.Context) error {
	return l.updateHealth(ctx, func(h *health) bool {
		h.Reaped++
		return true
	})
}

// Clear ends all cooldowns and refusals, forgets the strikes, and says how many were in force.
func (l *Ledger) Clear(ctx context.Context) (ended int, err error) {
	err = l.updateHealth(ctx, func(h *health) bool {
		for _, c := range h.Cooldowns {
			if c.Until.After(l.now()) {
				ended++
			}
		}
		ended += len(h.Refused)
		clear(h.Cooldowns)
		h.Refused = nil
		return true
	})
	return ended, err
}

// Offered records which models the agent has and which it lacks, so that a
// [Status] read elsewhere marks the slot that would really be next.
func (l *Ledger) Offered(ctx context.Context, has map[Model]bool) error {
	return l.updateHealth(ctx, func(h *health) bool {
		lacking := slices.DeleteFunc(slices.Clone(h.Lacking), func(m Model) bool { return has[m] })
		for m, offered := range has {
			if !offered && !slices.Contains(lacking, m) {
				lacking = append(lacking, m)
			}
		}
		changed := !slices.Equal(lacking, h.Lacking)
		h.Lacking = lacking
		return changed
	})
}

func (l *Ledger) snapshot() (s snapshot, err error) {
	s.now = l.now()
	s.health, err = l.loadHealth()
	if err != nil {
		return s, err
	}
	s.turns, err = l.loadTurns()
	if err != nil {
		return s, err
	}
	s.holders, err = l.holders(s.now)
	return s, err
}

// locked runs work while holding both the folder's lock and mu. The folder's
// lock comes first, because only the wait for it can be long, and that wait
// ends with ctx.
func (l *Ledger) locked(ctx context.Context, work func() error) error {
	if l.Guard != nil {
		if err := l.Guard(); err != nil {
			return err
		}
	}
	unlock, err := disk.Lock(ctx, filepath.Join(l.dir, "lock"))
	if err != nil {
		return err
	}
	defer unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	return work()
}
