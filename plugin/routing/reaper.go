package routing

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
	"github.com/lacode-dev/lacode/pool"
)

const (
	// renewInterval keeps this process's claims well within the ledger's ten minutes.
	renewInterval = 2 * time.Minute
	// confirmTimeout is how long a claim is kept that the shim has not
	// confirmed. It is far longer than the shim waits for an answer.
	confirmTimeout = 10 * time.Second
	// suspension is how late the reaper's timer must fire to show that this
	// process was suspended.
	suspension = 10 * time.Second
)

// A tool is a running tool call.
type tool struct {
	Name string `json:"name"`
	// Timeout is the call's argument of that name, whatever it holds.
	Timeout any `json:"timeout"`
}

// timeout returns the call's own time limit, or 0. Only the shell's is used,
// which is in milliseconds, since the units of other tools are unknown.
func (t tool) timeout() time.Duration {
	const year = 365 * 24 * 3600 * 1000
	if ms, _ := t.Timeout.(float64); ms > 0 && (t.Name == "bash" || t.Name == "shell") {
		return time.Duration(min(ms, year)) * time.Millisecond
	}
	return 0
}

// watchPrompts keeps track of open prompts, because a subagent that waits for
// the user is not hung.
func (r *router) watchPrompts() {
	type prompt struct{ Session, ID string }
	bridge.On(r.Bridge, "asked", func(p prompt) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.prompts[p.ID] = p.Session
	})
	bridge.On(r.Bridge, "settled", func(p prompt) {
		for _, s := range r.Lineage(p.Session) {
			r.update(s.ID, func(run *run) { run.heard = time.Now() })
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.prompts, p.ID)
	})
}

// wakeReaper starts the reaper at the first claim, and makes it sweep at each.
func (r *router) wakeReaper(directory string) {
	r.reaperOnce.Do(func() {
		r.Go(func(ctx context.Context) {
			settings := r.Config(directory).Reaper
			r.Log.Info("reaper: armed", "interval", time.Duration(settings.Interval), "min_age", time.Duration(settings.MinAge), "silence", time.Duration(settings.Silence))
			r.reap(ctx)
		})
	})
	r.spawned.Poke()
}

// reap renews this process's claims and sweeps for hung subagents until ctx
// ends. It sets no timer while no subagent runs.
func (r *router) reap(ctx context.Context) {
	defer r.ledger.Close()
	var timer <-chan time.Time
	var due time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.spawned:
		case <-timer:
		}
		now := time.Now()
		if timer != nil && !now.Before(due) {
			timer = nil
			if now.Sub(due) > suspension {
				r.resetSilence(now)
			}
			if err := r.ledger.Renew(ctx); err != nil {
				r.sweepFailed(r.running(), err)
			}
		}
		interval := r.sweep(now)
		if interval > 0 && (timer == nil || now.Add(interval).Before(due)) {
			due = now.Add(interval)
			timer = time.After(interval)
		}
	}
}

// resetSilence counts every subagent as just heard from. It is called after
// this process was suspended, when it could hear nothing.
func (r *router) resetSilence(now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range r.runs {
		run.heard = now
	}
}

func (r *router) running() []run {
	r.mu.Lock()
	defer r.mu.Unlock()
	runs := make([]run, 0, len(r.runs))
	for _, run := range r.runs {
		runs = append(runs, *run)
	}
	return runs
}

// sweep stops the subagents that hang, and frees the claims that the shim never
// confirmed. It returns the time until the next sweep, or 0 if no subagent
// runs.
func (r *router) sweep(now time.Time) (interval time.Duration) {
	settings := map[string]config.Reaper{}
	for _, run := range r.running() {
		s, loaded := settings[run.Directory]
		if !loaded {
			s = r.Config(run.Directory).Reaper
			settings[run.Directory] = s
			interval = min(cmp.Or(interval, renewInterval), time.Duration(s.Interval))
		}
		patience := pool.Patience{Age: time.Duration(s.MinAge), Silence: time.Duration(s.Silence), Tool: time.Duration(s.ToolTimeout)}
		switch {
		case !run.confirmed && now.Sub(run.began) > confirmTimeout:
			r.end(bridge.Ref{Session: run.Session})
		case !r.isOpencode():
			// pi and omp cannot go on after an abort. Their own timeouts turn a silent model into a failure.
		case now.Sub(run.began) > patience.Age && patience.Hung(r.activity(run, now)):
			r.stop(run, now)
		}
	}
	return interval
}

// activity describes a run for the test of whether it hangs. The subagent's own
// subagents count as part of it.
func (r *router) activity(of run, now time.Time) pool.Activity {
	a := pool.Activity{Age: now.Sub(of.began), Silence: now.Sub(of.heard)}
	for _, t := range of.Tools {
		a.Tools = append(a.Tools, t.timeout())
	}
	belongs := func(session string) bool {
		return slices.ContainsFunc(r.Lineage(session), func(s bridge.Session) bool { return s.ID == of.Session })
	}
	for _, s := range r.BusySessions() {
		if belongs(s.ID) {
			a.Silence = min(a.Silence, now.Sub(s.LastActive))
		}
	}
	r.mu.Lock()
	asking := slices.Collect(maps.Values(r.prompts))
	r.mu.Unlock()
	a.Waiting = slices.ContainsFunc(asking, belongs)
	return a
}

// stop has the shim report the hang as a failure, unless the subagent has moved or ended meanwhile.
func (r *router) stop(hung run, now time.Time) {
	r.update(hung.Session, func(run *run) { run.heard = now })
	r.Go(func(ctx context.Context) {
		if err := r.Call(ctx, hung.Directory, "pool.hung", hung.subagent, nil); err != nil && ctx.Err() == nil {
			r.sweepFailed([]run{hung}, err)
		}
	})
}

func (r *router) sweepFailed(runs []run, err error) {
	if len(runs) > 0 {
		r.Warn(runs[0].Directory, "the reaper's sweep failed, and will be tried again: "+err.Error())
	}
}

func (r *router) announceHang(hung run, next *pool.Claim) {
	outcome := "No other model is left, so its task fails."
	if next != nil {
		outcome = fmt.Sprintf("It goes on with %s.", next.Model())
	}
	age := time.Since(hung.began).Round(time.Second)
	r.Log.Info("reaper: reaped a subagent that hung with no activity", "session", hung.Session, "agent", hung.Agent, "model", hung.Model, "age", age)
	if !r.Config(hung.Directory).Notify.Error {
		return
	}
	r.Notify(hung.Session, wire.Notice{
		Kind: wire.KindError, Icon: wire.IconWarning,
		Title: "Hung subagent reaped",
		Body:  fmt.Sprintf("%s fell silent on %s and was stopped after %v. %s", hung.Agent, hung.Model, age, outcome),
	})
}
