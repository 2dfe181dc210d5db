// Package routing puts opencode's subagents on the pool's slots, moves one
// whose model fails, and reaps one that hangs.
//
// The shim owns the list of running subagents and sends each change of it, so
// a restarted process rebuilds its claims from the same events.
package routing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
	"github.com/lacode-dev/lacode/pool"
)

// lockPatience ends a wait for the ledger while the shim still listens for the answer.
const lockPatience = 700 * time.Millisecond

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

type router struct {
	*bridge.Bridge
	ledger *pool.Ledger
	// spawned wakes the reaper, and stirred the watch on consent.
	spawned, stirred wait.Signal
	arm              sync.Once

	// mu guards the fields below it.
	mu   sync.Mutex
	runs map[string]*run
	// placed holds the sessions that have ever been on a slot.
	placed map[string]bool
	// announced holds what the desktop was last told is wrong with each source of a pool.
	announced map[string]string
	// prompts holds the session of each open question and permission request.
	prompts map[string]string
	// offers holds the models that opencode has in each directory, and
	// recorded what the ledger was last told of them.
	offers   map[string]map[pool.Model]bool
	recorded map[pool.Model]bool
}

// Attach adds the pool to a plugin process.
func Attach(b *bridge.Bridge) {
	r := &router{
		Bridge: b, ledger: pool.Open(b.Paths.Ledger(), time.Now), spawned: wait.NewSignal(), stirred: wait.NewSignal(),
		runs: map[string]*run{}, prompts: map[string]string{}, offers: map[string]map[pool.Model]bool{},
		placed: map[string]bool{}, announced: map[string]string{},
	}
	r.ledger.Guard = b.CheckInstalled
	bridge.Handle(b, "pool.route", r.route)
	bridge.Handle(b, "pool.failed", r.failed)
	bridge.Handle(b, "pool.status", r.status)
	bridge.Handle(b, "pool.lists", r.lists)
	bridge.On(b, "pool.models", r.noteModels)
	bridge.On(b, "pool.run", r.noteRun)
	bridge.On(b, "pool.end", r.end)
	bridge.On(b, "deleted", r.forget)
	bridge.On(b, "step", r.noteSuccess)
	r.watchPrompts()
	b.OnClose(r.stopBeforeRemoval)
	b.Go(r.stopWhenSwitchedOff)
}

// A routing is the answer for a spawn. The zero value leaves it to opencode.
type routing struct {
	Model pool.Model `json:"model,omitempty"`
	// Pooled means that the model is a claimed slot, which the shim must give back.
	Pooled bool `json:"pooled,omitempty"`
}

func (r *router) route(ctx context.Context, s subagent) (routing, error) {
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	if !r.switchedOn(s.Directory) {
		return r.unpooled(s), nil
	}
	p, warnings := r.resolve(ctx, s.Directory)
	r.announceLoss(s, p, warnings)
	slots := p.For(s.Agent, s.Parent)
	if len(slots) == 0 {
		return r.unpooled(s), nil
	}
	if slots = r.offered(s.Directory, slots); len(slots) == 0 {
		r.Warn(s.Directory, fmt.Sprintf("opencode has none of the pool's models (from %s), so subagents run on their parent's model; "+
			"`opencode models` lists those for `lacode pool set`", p.Source))
		return routing{Model: s.Parent}, nil
	}
	claim, err := r.ledger.Claim(ctx, slots)
	if err != nil {
		r.Warn(s.Directory, "cannot claim a pool slot, so a subagent runs on its parent's model: "+err.Error())
		return routing{Model: s.Parent}, nil
	}
	r.hold(ctx, s, claim)
	return routing{Model: claim.Model(), Pooled: true}, nil
}

// resolve reads the pool afresh, so that an edit needs no restart, and gives its warnings in opencode.
func (r *router) resolve(ctx context.Context, directory string) (pool.Pool, []string) {
	p, warnings := r.Pool(directory)
	for _, warning := range warnings {
		r.Warn(directory, warning)
	}
	has := map[pool.Model]bool{}
	r.mu.Lock()
	for _, model := range p.Models() {
		has[model] = r.has(directory, model)
	}
	news := !maps.Equal(has, r.recorded)
	r.recorded = has
	r.mu.Unlock()
	if news {
		r.report(directory, r.ledger.Offered(ctx, has))
	}
	return p, warnings
}

func (r *router) noteModels(e struct {
	Directory string
	Models    []pool.Model
}) {
	offer := map[pool.Model]bool{}
	for _, model := range e.Models {
		offer[model] = true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.offers[e.Directory] = offer
}

// has gives a model the benefit of the doubt if opencode has not listed its own.
func (r *router) has(directory string, model pool.Model) bool {
	offer, listed := r.offers[directory]
	return !listed || offer[model]
}

func (r *router) offered(directory string, slots []pool.Slot) []pool.Slot {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(slots), func(s pool.Slot) bool { return !r.has(directory, s.Model) })
}

// hold gives a subagent a claim in place of any that it had.
func (r *router) hold(ctx context.Context, s subagent, claim *pool.Claim) {
	if old := r.swap(s, claim, false); old != nil {
		r.report(s.Directory, r.ledger.Release(ctx, old))
	}
}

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
	r.stirred.Poke()
	return old
}

// noteRun takes the shim's word. It differs from ours after a restart, or an answer that came too late.
func (r *router) noteRun(s subagent) {
	known := false
	r.update(s.Session, func(run *run) {
		if known = run.Model == s.Model; known {
			run.subagent, run.confirmed, run.heard = s, true, time.Now()
		}
	})
	if known {
		r.stirred.Poke()
		return
	}
	old := r.swap(s, r.ledger.Adopt(s.Model), true)
	r.Go(func(ctx context.Context) {
		r.report(s.Directory, r.ledger.Release(ctx, old))
		r.report(s.Directory, r.ledger.Renew(ctx))
	})
}

func (r *router) end(e bridge.Ref) {
	r.update(e.Session, func(run *run) {
		delete(r.runs, e.Session)
		r.Go(func(ctx context.Context) { r.report(run.Directory, r.ledger.Release(ctx, run.claim)) })
	})
}

// forget drops all that is known of a deleted session.
func (r *router) forget(e bridge.Ref) {
	r.end(e)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.placed, e.Session)
}

func (r *router) noteSuccess(e bridge.Ref) {
	r.update(e.Session, func(run *run) {
		was := *run
		run.asked = time.Now()
		r.Go(func(ctx context.Context) { r.report(was.Directory, r.ledger.Succeeded(ctx, was.Model, was.asked)) })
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

// report tells of a fault in the bookkeeping, which never stops a subagent.
func (r *router) report(directory string, err error) {
	if err != nil && !errors.Is(err, session.ErrUninstalled) {
		r.Warn(directory, "the pool cannot keep its state: "+err.Error())
	}
}
