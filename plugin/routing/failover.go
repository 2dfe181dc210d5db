package routing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/plugin/internal/bridge"
	"github.com/lacode-dev/lacode/pool"
)

// shortWait is the longest limit that a subagent waits out when the pool has
// only one slot.
const shortWait = time.Minute

// resumePrompt is for a subagent whose turn has to start again on another model.
const resumePrompt = "Your last request was cut off. Carry on with the task from where you stopped, without repeating finished work, and end with your full result."

// A move is the answer to a failure. The zero value leaves the failure to the agent.
type move struct {
	// Model takes over, and is given Prompt if the turn has to start again.
	Model  pool.Model `json:"model,omitempty"`
	Prompt string     `json:"prompt,omitempty"`
	Tried  []attempt  `json:"tried,omitempty"`
	// Unpooled means that Model is the parent's, and that the subagent has left the pool.
	Unpooled bool `json:"unpooled,omitempty"`
	// Error ends the subagent, and is what its parent is told.
	Error string `json:"error,omitempty"`
	// Off means that the Error is due to the user's turning the pool off.
	Off bool `json:"off,omitempty"`
	// Spares are for omp; see [router.spares].
	Spares []pool.Model `json:"spares,omitempty"`
}

// failed records a subagent's failure, and decides where the subagent goes next.
func (r *router) failed(ctx context.Context, f failure) (move, error) {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	var was run
	r.update(f.Session, func(run *run) { was = *run })
	if was.claim == nil {
		return move{}, nil
	}
	// Even the agent's own retry would send the code again.
	if !r.switchedOn(was.Directory) {
		r.Log.Info("pool: stopped a subagent, since the pool is off", "session", was.Session)
		return move{Error: was.switchedOffMessage(), Off: true}, nil
	}
	verdict := f.verdict(r.Bridge, time.Now())
	if verdict.Cause == pool.BadRequest {
		return move{}, nil
	}

	var reason, prompt string
	if f.Hung && len(was.Tools) > 0 {
		// That is no fault of the model, so nothing cools.
		reason = fmt.Sprintf("%s in the tool %s", pool.Hung, was.Tools[0].Name)
		prompt = "A tool call hung and was stopped; do not make it the same way again. " + resumePrompt
	} else {
		reason, prompt = r.penalise(ctx, was.Directory, was.Model, verdict, was.asked), resumePrompt
	}
	s := was.subagent
	s.Tried, s.Tools = append(slices.Clone(s.Tried), attempt{s.Model, reason, verdict.Cause.Lasts()}), nil
	if f.Final {
		r.announceRefusals(ctx, s)
		return move{}, nil
	}

	slots := r.slotsFor(ctx, s)
	claim, err := r.ledger.Claim(ctx, slots, s.triedModels()...)
	if f.Hung {
		r.report(was.Directory, r.ledger.Reaped(ctx))
		r.announceHang(was, claim)
	}
	switch {
	case err == nil:
		r.hold(ctx, s, claim)
		r.Log.Info("pool: moved a subagent", "session", s.Session, "from", s.Model, "to", claim.Model(), "reason", reason)
		return move{Model: claim.Model(), Prompt: prompt, Tried: s.Tried, Spares: r.spares(s, slots, claim.Model())}, nil
	case errors.Is(err, pool.ErrRefused) && s.Parent != "":
		r.announceNoneLeft(ctx, s, slots)
		r.end(bridge.Ref{Session: s.Session})
		return move{Model: s.Parent, Prompt: prompt, Unpooled: true}, nil
	case !errors.Is(err, pool.ErrExhausted):
		r.report(s.Directory, err)
		if !f.Hung {
			return move{}, nil
		}
	case f.Attempt > 0 && verdict.Reset <= shortWait && !verdict.Cause.Lasts() && (verdict.Cause == pool.Unavailable || len(s.Tried) == 1):
		// With nowhere to go, the agent's own few retries are the best hope.
		r.update(f.Session, func(run *run) { run.asked, run.heard = time.Now(), time.Now() })
		return move{}, nil
	}
	r.announceRefusals(ctx, s)
	r.Log.Info("pool: every slot failed", "session", s.Session, "tried", s.Tried)
	return move{Error: s.allFailedMessage()}, nil
}

// spares lists the models that could take over from a subagent's present one. omp reports
// a failure in time only if it has such a list. Which model does take over is still decided in failed.
func (r *router) spares(s subagent, slots []pool.Slot, present pool.Model) []pool.Model {
	if r.Name != "omp" {
		return nil
	}
	models := append(pool.Pool{Slots: slots}.Models(), s.Parent)
	return slices.DeleteFunc(models, func(m pool.Model) bool { return m == present || slices.Contains(s.triedModels(), m) })
}

// penalise cools a model that has failed, or takes it out of use if it refuses for good. It returns the reason for the user.
func (r *router) penalise(ctx context.Context, directory string, model pool.Model, verdict pool.Verdict, asked time.Time) (reason string) {
	if verdict.Cause == pool.BadRequest {
		return verdict.Reason
	}
	if verdict.Cause.Lasts() {
		r.report(directory, r.ledger.Refuse(ctx, model, verdict))
		return verdict.Reason
	}
	until, err := r.ledger.Failed(ctx, model, verdict, asked)
	if err != nil {
		r.report(directory, err)
		return verdict.Reason
	}
	return fmt.Sprintf("%s; cooling for %s", verdict.Reason, time.Until(until).Round(time.Second))
}

func (s subagent) triedModels() (models []pool.Model) {
	for _, a := range s.Tried {
		models = append(models, a.Model)
	}
	return models
}

// allFailedMessage is the error for a subagent that every slot has failed. The parent's model reads it, so it says what to do next.
func (s subagent) allFailedMessage() string {
	var failures []string
	for _, a := range s.Tried {
		failures = append(failures, fmt.Sprintf("%s (%s)", a.Model, a.Reason))
	}
	return fmt.Sprintf("Every model in the pool failed for the %s subagent %s: %s. "+
		"Do the task yourself or give it to an agent outside the pool, and tell the user; `lacode pool status` shows when each model is back.",
		s.Agent, s.Session, strings.Join(failures, ", "))
}
