package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrRefused means that every slot has refused for good. It is also an [ErrExhausted].
var ErrRefused = fmt.Errorf("%w, since each has refused for good", ErrExhausted)

// A Refusal is a model that turns one agent down for a cause that [Cause.Lasts].
// It is kept for each agent, because each has its own logins.
type Refusal struct {
	// Agent is the agent's program, as in [Ledger.Agent].
	Agent  string    `json:"agent"`
	Model  Model     `json:"model"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
}

// A refusal is a Refusal as it is stored, with what the user has been told of it.
type refusal struct {
	Refusal
	Told bool `json:"told,omitempty"`
	// ToldNoneLeft means that the user also knows that it left a subagent with no slot.
	ToldNoneLeft bool `json:"told_none_left,omitempty"`
}

// Refuse takes a model out of use for this ledger's agent. It is back after a
// later request has succeeded, or after [Ledger.Clear] or [Ledger.Forget].
func (l *Ledger) Refuse(ctx context.Context, m Model, v Verdict) error {
	if !v.Cause.Lasts() {
		return errors.New("a failure that passes by itself is no refusal")
	}
	return l.updateHealth(ctx, func(h *health) bool {
		// Requests that were under way together meet the same refusal, which is news only once.
		if i := h.refusalOf(l.Agent, m); i >= 0 {
			h.Refused[i].Reason = v.Reason
		} else {
			h.Refused = append(h.Refused, refusal{Refusal: Refusal{l.Agent, m, v.Reason, l.now()}})
		}
		return true
	})
}

// Forget ends every agent's refusal of a model, so that the next spawn may try it.
func (l *Ledger) Forget(ctx context.Context, m Model) error {
	return l.updateHealth(ctx, func(h *health) bool {
		return h.dropRefusals(func(r refusal) bool { return r.Model == m })
	})
}

// Unannounced returns the refusals of these slots that no process has told the user of, and marks them
// as told. With noneLeft it returns all of them, unless the user already knows that they leave no slot.
func (l *Ledger) Unannounced(ctx context.Context, slots []Slot, noneLeft bool) (news []Refusal, err error) {
	err = l.updateHealth(ctx, func(h *health) (changed bool) {
		for _, slot := range slots {
			i := h.refusalOf(l.Agent, slot.Model)
			if i < 0 {
				continue
			}
			r := &h.Refused[i]
			if noneLeft || !r.Told {
				news = append(news, r.Refusal)
			}
			changed = changed || !r.Told || noneLeft && !r.ToldNoneLeft
			r.Told, r.ToldNoneLeft = true, r.ToldNoneLeft || noneLeft
		}
		if !changed {
			news = nil
		}
		return changed
	})
	return news, err
}

// refusalOf is the index in Refused of an agent's refusal by a model, or -1.
func (h *health) refusalOf(agent string, m Model) int {
	return slices.IndexFunc(h.Refused, func(r refusal) bool { return r.Agent == agent && r.Model == m })
}

func (h *health) dropRefusals(matches func(refusal) bool) (changed bool) {
	before := len(h.Refused)
	h.Refused = slices.DeleteFunc(h.Refused, matches)
	return len(h.Refused) < before
}

// withoutRefusing returns the slots that have not refused an agent.
func (h *health) withoutRefusing(agent string, slots []Slot) []Slot {
	return slices.DeleteFunc(slices.Clone(slots), func(s Slot) bool { return h.refusalOf(agent, s.Model) >= 0 })
}
