package routing

// This file holds the notices that the pool sends to the desktop. A warning in
// the agent's log alone would go unseen, while the subagents run on their
// parent's model at its price.

import (
	"context"
	"fmt"
	"strings"

	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/pool"
)

const noModelTitle = "The model pool has no usable model"

// announceUnusableSource says, once for each cause, that a pool which is on has no slots because its source is unusable.
func (r *router) announceUnusableSource(s subagent, p pool.Pool, warnings []string) {
	cause := ""
	if len(p.Slots) == 0 {
		cause = strings.Join(warnings, "\n")
	}
	isNew := r.recordTrouble(p.Source, cause)
	if isNew {
		r.notify(s, "The model pool is not in use", wire.Cut(cause, 1000)+"\nSubagents run on your own model meanwhile.")
	}
}

// announceMissingModels says, once for each list, that the agent has none of a spawn's models.
func (r *router) announceMissingModels(s subagent, source string, slots []pool.Slot) {
	lister := map[string]string{"opencode": "opencode models", "pi": "pi --list-models", "omp": "omp models"}[r.Name]
	cause := fmt.Sprintf("%s has none of the pool's models (from %s), so subagents run on their parent's model; `%s` lists those that it has", r.Name, source, lister)
	r.Warn(s.Directory, cause)
	isNew := r.recordTrouble(fmt.Sprint(slots), cause)
	if isNew {
		r.notify(s, noModelTitle, cause+".")
	}
}

// announceNoneLeft says that all of a spawn's slots refuse. The ledger sees to it that only one process says so, once.
func (r *router) announceNoneLeft(ctx context.Context, s subagent, slots []pool.Slot) {
	refusals, err := r.ledger.Unannounced(ctx, slots, true)
	r.report(s.Directory, err)
	if len(refusals) > 0 {
		r.Log.Info("pool: every slot refuses, so subagents run on their parent's model", "refusals", refusals)
		r.notify(s, noModelTitle, describeRefusals(refusals)+"Subagents run on their parent's model until `lacode pool check` finds one that works.")
	}
}

// announceRefusals tells the user of the slots that have refused a subagent. It
// is called only once the subagent has had a reply or ended, so that several
// refusals in a row make one notice.
func (r *router) announceRefusals(ctx context.Context, s subagent) {
	var slots []pool.Slot
	for _, a := range s.Tried {
		if a.Refused {
			slots = append(slots, pool.Slot{Model: a.Model})
		}
	}
	if len(slots) == 0 {
		return
	}
	refusals, err := r.ledger.Unannounced(ctx, slots, false)
	r.report(s.Directory, err)
	if len(refusals) > 0 {
		r.notify(s, "A pool model refuses "+r.Name, describeRefusals(refusals)+"The pool does without it until `lacode pool check` finds that it works.")
	}
}

// describeRefusals gives a line to each reason, with the models that gave it.
func describeRefusals(refusals []pool.Refusal) string {
	var reasons []string
	models := map[string][]string{}
	for _, r := range refusals {
		if models[r.Reason] == nil {
			reasons = append(reasons, r.Reason)
		}
		models[r.Reason] = append(models[r.Reason], string(r.Model))
	}
	var lines []string
	for _, reason := range reasons {
		lines = append(lines, fmt.Sprintf("%s (%s)", reason, strings.Join(models[reason], ", ")))
	}
	return wire.Cut(strings.Join(lines, "\n"), 1000) + "\n"
}

// recordTrouble records the present trouble with a subject, which is "" if there is
// none. It reports whether the trouble is new, and so worth a notice.
func (r *router) recordTrouble(subject, trouble string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed := r.announced[subject] != trouble
	r.announced[subject] = trouble
	return changed && trouble != ""
}

func (r *router) notify(s subagent, title, body string) {
	if r.Config(s.Directory).Notify.Error {
		r.Notify(s.Session, wire.Notice{Kind: wire.KindError, Icon: wire.IconWarning, Group: "pool", Title: title, Body: body})
	}
}
