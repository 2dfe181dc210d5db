package routing

// This file decides which of the pool's slots the agent can use.

import (
	"context"
	"maps"
	"slices"

	"github.com/lacode-dev/lacode/pool"
)

func (r *router) isOpencode() bool { return r.Name == "opencode" }

// resolve reads the pool afresh, so that an edit needs no restart, and gives its warnings in the agent.
func (r *router) resolve(ctx context.Context, directory string) (pool.Pool, []string) {
	p, warnings := r.Pool(directory)
	for _, warning := range warnings {
		r.Warn(directory, warning)
	}
	r.recordOffer(ctx, directory, p)
	return p, warnings
}

// share returns the part of a pool that applies to this agent. Only opencode
// has subagents that are pooled without a profile.
func (r *router) share(p pool.Pool) pool.Pool {
	if r.isOpencode() {
		return p
	}
	return p.Named()
}

// slotsFor lists the slots of a subagent whose models the agent has.
func (r *router) slotsFor(ctx context.Context, s subagent) []pool.Slot {
	p, _ := r.resolve(ctx, s.Directory)
	return r.offered(s.Directory, r.share(p).For(s.Agent, s.Parent))
}

// recordOffer tells the ledger which of a pool's models opencode lacks, for `lacode pool status`.
func (r *router) recordOffer(ctx context.Context, directory string, p pool.Pool) {
	if !r.isOpencode() {
		return
	}
	has := map[pool.Model]bool{}
	for _, model := range p.Models() {
		has[model] = r.has(directory, model)
	}
	r.mu.Lock()
	changed := !maps.Equal(has, r.recorded)
	r.recorded = has
	r.mu.Unlock()
	if changed {
		r.report(directory, r.ledger.Offered(ctx, has))
	}
}

func (r *router) noteModels(e struct {
	Directory string
	Models    []pool.Model
}) {
	offer := map[pool.Model]bool{}
	for _, model := range e.Models {
		offer[model] = r.isOpencode() || !model.OnlyInOpencode()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.offers[e.Directory] = offer
}

// has reports whether the agent can use a model. If opencode has not listed its models, any may be among them.
func (r *router) has(directory string, model pool.Model) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	offer, listed := r.offers[directory]
	return offer[model] || !listed && r.isOpencode()
}

// offered returns the slots whose models the agent has.
func (r *router) offered(directory string, slots []pool.Slot) []pool.Slot {
	return slices.DeleteFunc(slices.Clone(slots), func(s pool.Slot) bool { return !r.has(directory, s.Model) })
}
