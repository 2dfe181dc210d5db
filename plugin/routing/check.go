package routing

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/internal/slotcheck"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
	"github.com/lacode-dev/lacode/pool"
)

// A checker serves an agent that `lacode pool check` has started. The shim asks it for
// a slot, runs the task there, and tells it the outcome, until no slot is left.
type checker struct {
	*router
	folder slotcheck.Folder
}

// A trial is one slot for the shim to try. One with no Model means that the check is over.
type trial struct {
	Model pool.Model `json:"model,omitempty"`
	Task  string     `json:"task,omitempty"`
}

// A finishedTrial is the shim's report. Failure is nil if the model finished the task.
type finishedTrial struct {
	Model   pool.Model
	Seconds float64
	Failure *failure
}

func (r *router) serveCheck(folder slotcheck.Folder) {
	c := checker{r, folder}
	bridge.Handle(r.Bridge, "check.next", c.next)
	bridge.Handle(r.Bridge, "check.tried", c.tried)
	bridge.Handle(r.Bridge, "check.done", c.done)
}

// next returns the first slot that has no result yet. Slots whose models the
// agent lacks are recorded as absent and skipped.
func (c checker) next(ctx context.Context, in struct{ Directory string }) (trial, error) {
	plan, planErr := c.folder.Plan()
	progress, err := c.folder.Progress()
	err = errors.Join(planErr, err)
	if err != nil || !c.switchedOn(in.Directory) {
		return trial{}, err
	}
	whole, _ := consent.Pool(c.Paths, c.Config(in.Directory), plan.Directory) // the command has given the warnings
	c.recordOffer(ctx, in.Directory, whole)
	for _, model := range c.share(whole).Models() {
		hasResult := slices.ContainsFunc(progress.Results, func(r slotcheck.Result) bool { return r.Model == string(model) })
		if hasResult || len(plan.Only) > 0 && !slices.Contains(plan.Only, string(model)) {
			continue
		}
		if c.has(in.Directory, model) {
			return trial{model, slotcheck.Task}, c.folder.Save(progress)
		}
		reason := c.Name + " does not have this model, or has no login for its provider"
		if !c.isOpencode() && model.OnlyInOpencode() {
			reason = "this free model is for opencode only"
		}
		progress.Results = append(progress.Results, slotcheck.Result{Model: string(model), Outcome: slotcheck.Absent, Reason: reason})
	}
	return trial{}, c.folder.Save(progress)
}

// tried records the result of a trial, and updates the slot's cooldown or
// refusal as a subagent's request would.
func (c checker) tried(ctx context.Context, t finishedTrial) (bool, error) {
	progress, err := c.folder.Progress()
	if err != nil {
		return false, err
	}
	result := slotcheck.Result{Model: string(t.Model), Outcome: slotcheck.Works, Seconds: t.Seconds}
	asked := time.Now().Add(-time.Duration(t.Seconds * float64(time.Second)))
	if t.Failure == nil {
		err = c.ledger.Succeeded(ctx, t.Model, asked)
	} else {
		verdict := t.Failure.verdict(c.Bridge, time.Now())
		result.Outcome, result.Reason = slotcheck.Fails, c.penalise(ctx, "", t.Model, verdict, asked)
	}
	progress.Results = append(progress.Results, result)
	return true, errors.Join(err, c.folder.Save(progress))
}

// done marks the check as finished, so that the command can end the agent. The
// shim has removed its sessions by now.
func (c checker) done(context.Context, struct{}) (bool, error) {
	progress, err := c.folder.Progress()
	if err != nil {
		return false, err
	}
	progress.Done = true
	return true, c.folder.Save(progress)
}
