// Package routing puts the subagents of opencode, pi and omp on the pool's slots, moves one
// whose model fails, and reaps one that hangs.
//
// The shim owns the list of running subagents and sends each change of it, so
// a restarted process rebuilds its claims from the same events.
package routing

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/slotcheck"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
	"github.com/lacode-dev/lacode/pool"
)

// lockTimeout limits a wait for the ledger, so that the shim is still listening
// when the answer comes.
const lockTimeout = 700 * time.Millisecond

// A subagent is one turn of a pooled child session, as the shim keeps it.
type subagent struct {
	Session   string `json:"session"`
	Directory string `json:"directory"`
	Agent     string `json:"agent"`
	// Parent is the parent's model, and Model the subagent's own.
	Parent pool.Model `json:"parent"`
	Model  pool.Model `json:"model"`
	Tried  []attempt  `json:"tried"`
	Tools  []tool     `json:"tools"`
}

// An attempt is a slot that failed a subagent.
type attempt struct {
	Model  pool.Model `json:"model"`
	Reason string     `json:"reason"`
	// Refused means that the slot refused for good.
	Refused bool `json:"refused,omitempty"`
}

// A run is a subagent and its claim.
type run struct {
	subagent
	claim *pool.Claim
	// confirmed means that the shim has heard of the claim.
	confirmed bool
	// began is when it got its slot, asked when its latest request began, and
	// heard its latest sign of life that opencode's sessions do not show.
	began, asked, heard time.Time
}

// A router assigns the subagents of one agent process to slots.
type router struct {
	*bridge.Bridge
	ledger *pool.Ledger
	// spawned wakes the reaper, and runsChanged wakes stopWhenSwitchedOff.
	spawned, runsChanged wait.Signal
	reaperOnce           sync.Once

	// mu guards the fields below it, and every run in runs.
	mu   sync.Mutex
	runs map[string]*run
	// placed holds the sessions that have ever been on a slot.
	placed map[string]bool
	// announced holds what the desktop was last told is wrong with a source of a pool, or with a list of slots.
	announced map[string]string
	// prompts holds the session of each open question and permission request.
	prompts map[string]string
	// offers holds the models that the agent has in each directory, and
	// recorded what the ledger was last told of them.
	offers   map[string]map[pool.Model]bool
	recorded map[pool.Model]bool
}

// Attach adds the pool to a plugin process.
//
// Deprecated: Attach is for lacode's own use, since it takes an internal type.
// Use plugin.Serve, which attaches this feature itself.
func Attach(b *bridge.Bridge) {
	r := &router{
		Bridge: b, ledger: pool.Open(b.Paths.Ledger(), time.Now), spawned: wait.NewSignal(), runsChanged: wait.NewSignal(),
		runs: map[string]*run{}, prompts: map[string]string{}, offers: map[string]map[pool.Model]bool{},
		placed: map[string]bool{}, announced: map[string]string{},
	}
	r.ledger.Guard, r.ledger.Agent = b.CheckInstalled, b.Name
	bridge.On(b, "pool.models", r.noteModels)
	if folder := b.Getenv(slotcheck.Variable); folder != "" {
		r.serveCheck(slotcheck.Folder(folder))
		return
	}
	bridge.Handle(b, "pool.route", r.route)
	bridge.Handle(b, "pool.failed", r.failed)
	bridge.Handle(b, "pool.status", r.status)
	bridge.Handle(b, "pool.lists", r.lists)
	bridge.Handle(b, "pool.covers", r.covers)
	bridge.On(b, "pool.run", r.noteRun)
	bridge.On(b, "pool.end", r.end)
	bridge.On(b, "deleted", r.forget)
	bridge.On(b, "step", r.noteSuccess)
	r.watchPrompts()
	b.OnClose(r.stopBeforeRemoval)
	b.Go(r.stopWhenSwitchedOff)
}

// A routing is the answer for a spawn. The zero value leaves it to the agent.
type routing struct {
	Model pool.Model `json:"model,omitempty"`
	// Pooled means that the model is a claimed slot, which the shim must give back.
	Pooled bool `json:"pooled,omitempty"`
	// Spares are for omp; see [router.spares].
	Spares []pool.Model `json:"spares,omitempty"`
}

// route chooses the model for a spawn, and claims it if it is a slot.
func (r *router) route(ctx context.Context, s subagent) (routing, error) {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	source, listed := r.listedSlots(ctx, s)
	if len(listed) == 0 {
		return r.unpooled(s), nil
	}
	slots := r.offered(s.Directory, listed)
	if len(slots) == 0 {
		r.announceMissingModels(s, source, listed)
		return routing{Model: s.Parent}, nil
	}
	claim, err := r.ledger.Claim(ctx, slots)
	switch {
	case errors.Is(err, pool.ErrRefused):
		r.announceNoneLeft(ctx, s, slots)
		return routing{Model: s.Parent}, nil
	case err != nil:
		r.Warn(s.Directory, "cannot claim a pool slot, so a subagent runs on its parent's model: "+err.Error())
		return routing{Model: s.Parent}, nil
	}
	r.hold(ctx, s, claim)
	return routing{Model: claim.Model(), Pooled: true, Spares: r.spares(s, slots, claim.Model())}, nil
}

// covers reports whether route would find a slot for a spawn, and claims none. A
// parent asks this for a subagent that runs in another process, and will route itself there.
func (r *router) covers(ctx context.Context, s subagent) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	source, listed := r.listedSlots(ctx, s)
	if len(listed) == 0 {
		return false, nil
	}
	if len(r.offered(s.Directory, listed)) == 0 {
		r.announceMissingModels(s, source, listed)
		return false, nil
	}
	return true, nil
}

// listedSlots returns the slots that the pool has for a spawn, and the pool's source. There are none while the pool is off.
func (r *router) listedSlots(ctx context.Context, s subagent) (source string, slots []pool.Slot) {
	if !r.switchedOn(s.Directory) {
		return "", nil
	}
	p, warnings := r.resolve(ctx, s.Directory)
	r.announceUnusableSource(s, p, warnings)
	return p.Source, r.share(p).For(s.Agent, s.Parent)
}

// hold gives a subagent a claim in place of any that it had.
func (r *router) hold(ctx context.Context, s subagent, claim *pool.Claim) {
	if old := r.swap(s, claim, false); old != nil {
		r.report(s.Directory, r.ledger.Release(ctx, old))
	}
}

// swap starts a new run for a subagent on a claim. It returns the claim of the
// run that it replaces, if any, for the caller to release.
func (r *router) swap(s subagent, claim *pool.Claim, confirmed bool) (old *pool.Claim) {
	r.mu.Lock()
	if before := r.runs[s.Session]; before != nil {
		old = before.claim
	}
	now := time.Now()
	s.Model = claim.Model()
	r.runs[s.Session] = &run{subagent: s, claim: claim, confirmed: confirmed, began: now, asked: now, heard: now}
	r.placed[s.Session] = true
	r.mu.Unlock()
	r.wakeReaper(s.Directory)
	r.runsChanged.Poke()
	return old
}

// noteRun updates a run from the shim's report. If the shim names another
// model, as after a restart or an answer that came too late, the shim is right
// and that model is claimed.
func (r *router) noteRun(s subagent) {
	known := false
	r.update(s.Session, func(run *run) {
		known = run.Model == s.Model
		if known {
			run.subagent, run.confirmed, run.heard = s, true, time.Now()
		}
	})
	if known {
		r.runsChanged.Poke()
		return
	}
	old := r.swap(s, r.ledger.Adopt(s.Model), true)
	r.Go(func(ctx context.Context) {
		r.report(s.Directory, r.ledger.Release(ctx, old))
		r.report(s.Directory, r.ledger.Renew(ctx))
	})
}

// end drops a subagent's run and releases its slot.
func (r *router) end(e bridge.Ref) {
	r.update(e.Session, func(run *run) {
		delete(r.runs, e.Session)
		r.Go(func(ctx context.Context) {
			r.report(run.Directory, r.ledger.Release(ctx, run.claim))
			r.announceRefusals(ctx, run.subagent)
		})
	})
}

// forget drops all that is known of a deleted session.
func (r *router) forget(e bridge.Ref) {
	r.end(e)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.placed, e.Session)
}

// noteSuccess records that a subagent's model has answered, which ends its
// cooldown or refusal.
func (r *router) noteSuccess(e bridge.Ref) {
	r.update(e.Session, func(run *run) {
		was := *run
		run.asked = time.Now()
		r.Go(func(ctx context.Context) {
			r.report(was.Directory, r.ledger.Succeeded(ctx, was.Model, was.asked))
			r.announceRefusals(ctx, was.subagent)
		})
	})
}

// update changes a session's run, if it has one.
func (r *router) update(session string, change func(*run)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if run := r.runs[session]; run != nil {
		change(run)
	}
}

func (r *router) status(ctx context.Context, in struct{ Directory string }) (string, error) {
	if !r.switchedOn(in.Directory) {
		return "The pool is switched off: " + cmp.Or(consent.Status(r.Paths).PoolOff, "lacode's settings or plugin options say so") + ".", nil
	}
	p, warnings := r.resolve(ctx, in.Directory)
	if len(p.Models()) == 0 {
		return "The pool is not in use: " + strings.Join(warnings, "; ") + ".", nil
	}
	status, err := r.ledger.Status(ctx, p)
	if err != nil {
		return "The pool's state cannot be read: " + err.Error(), nil
	}
	return status.String(), nil
}

// report warns of an error from the ledger, if there is one. Such an error
// never stops a subagent.
func (r *router) report(directory string, err error) {
	if err != nil && !errors.Is(err, session.ErrUninstalled) {
		r.Warn(directory, "the pool cannot keep its state: "+err.Error())
	}
}
