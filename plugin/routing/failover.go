package routing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/plugin/internal/bridge"
	"github.com/lacode-dev/lacode/pool"
)

// shortWait is the longest limit that a pool of one slot sits out.
const shortWait = time.Minute

// A failure is a failed request of a subagent, or a hang that the reaper found.
type failure struct {
	bridge.Failure
	// Attempt counts opencode's retries of the request. It is 0 if opencode will not retry.
	Attempt int  `json:"attempt"`
	Hung    bool `json:"hung"`
}

// A move is the answer to a failure. The zero value leaves it to opencode.
type move struct {
	// Model takes over, and is given Prompt if the turn has to start again.
	Model  pool.Model `json:"model,omitempty"`
	Prompt string     `json:"prompt,omitempty"`
	Tried  []attempt  `json:"tried,omitempty"`
	// Error ends the subagent, and is what its parent is told.
	Error string `json:"error,omitempty"`
}

func (r *router) failed(ctx context.Context, f failure) (move, error) {
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	var was run
	r.update(f.Session, func(run *run) { was = *run })
	// Even opencode's own retry would send the code again.
	if was.claim != nil && !r.switchedOn(was.Directory) {
		r.Log.Info("pool: stopped a subagent, since the pool is off", "session", was.Session)
		return move{Error: was.switchedOffWord()}, nil
	}
	verdict := f.verdict(r.Generation, time.Now())
	if was.claim == nil || verdict.Cause == pool.BadRequest {
		return move{}, nil
	}
	prompt := "Your last request was cut off. Carry on with the task from where you stopped, without repeating finished work, and end with your full result."
	stuckInTool := f.Hung && len(was.Tools) > 0
	if stuckInTool {
		// That is no fault of the model, so nothing cools.
		verdict.Reason = fmt.Sprintf("%s in the tool %s", pool.Hung, was.Tools[0].Name)
		prompt = "A tool call hung and was stopped; do not make it the same way again. " + prompt
	} else {
		until, err := r.ledger.Failed(ctx, was.Model, verdict, was.asked)
		r.report(was.Directory, err)
		if err == nil {
			verdict.Reason += fmt.Sprintf("; cooling for %s", time.Until(until).Round(time.Second))
		}
	}
	if f.Hung {
		r.report(was.Directory, r.ledger.Reaped(ctx))
	}

	s := was.subagent
	s.Tried, s.Tools = append(s.Tried[:len(s.Tried):len(s.Tried)], attempt{s.Model, verdict.Reason}), nil
	claim, err := r.claimAnother(ctx, s)
	if f.Hung {
		r.announceHang(was, claim)
	}
	switch {
	case err == nil:
		r.hold(ctx, s, claim)
		r.Log.Info("pool: moved a subagent", "session", s.Session, "from", s.Model, "to", claim.Model(), "reason", verdict.Reason)
		return move{Model: claim.Model(), Prompt: prompt, Tried: s.Tried}, nil
	case !errors.Is(err, pool.ErrExhausted):
		r.report(s.Directory, err)
		if !f.Hung {
			return move{}, nil
		}
	case f.Attempt > 0 && verdict.Reset <= shortWait && (verdict.Cause == pool.Unavailable || len(s.Tried) == 1):
		// With nowhere to go, opencode's own few retries are the best hope.
		r.update(f.Session, func(run *run) { run.asked, run.heard = time.Now(), time.Now() })
		return move{}, nil
	}
	r.Log.Info("pool: every slot failed", "session", s.Session, "tried", s.Tried)
	return move{Error: s.lastWord()}, nil
}

func (r *router) claimAnother(ctx context.Context, s subagent) (*pool.Claim, error) {
	p, _ := r.resolve(ctx, s.Directory)
	var tried []pool.Model
	for _, a := range s.Tried {
		tried = append(tried, a.Model)
	}
	return r.ledger.Claim(ctx, r.offered(s.Directory, p.For(s.Agent, s.Parent)), tried...)
}

// lastWord is read by the parent's model, so it says what to do next.
func (s subagent) lastWord() string {
	var failures []string
	for _, a := range s.Tried {
		failures = append(failures, fmt.Sprintf("%s (%s)", a.Model, a.Reason))
	}
	return fmt.Sprintf("Every model in the pool failed for the %s subagent %s: %s. "+
		"Do the task yourself or give it to an agent outside the pool, and tell the user; `lacode pool status` shows when each model is back.",
		s.Agent, s.Session, strings.Join(failures, ", "))
}

// verdict fills in what each opencode leaves out of a provider's answer.
func (f failure) verdict(generation int, now time.Time) pool.Verdict {
	if f.Hung {
		return pool.Verdict{Cause: pool.Hung, Reason: string(pool.Hung)}
	}
	// Other kinds are opencode's own errors, and may quote a model or a tool.
	fromProvider := f.Attempt > 0 || strings.HasPrefix(f.Kind, "provider.") ||
		f.Kind == "APIError" || f.Kind == "ProviderAuthError" || f.Kind == "UnknownError" && strings.Contains(f.Message, "Model not found")
	if !fromProvider {
		return pool.Verdict{Cause: pool.BadRequest}
	}
	answer := pool.Failure{Status: f.Status, Headers: f.Headers, Message: f.Message + " " + f.Body}
	if answer.Status < http.StatusBadRequest {
		answer.Status = map[string]int{
			"provider.rate-limit": http.StatusTooManyRequests, "provider.quota": http.StatusTooManyRequests,
			"free_tier_limit": http.StatusTooManyRequests, "account_rate_limit": http.StatusTooManyRequests,
			"provider.auth": http.StatusUnauthorized, "ProviderAuthError": http.StatusUnauthorized,
			"provider.no-route": http.StatusNotFound,
		}[f.Kind]
	}
	if wait := time.UnixMilli(int64(f.At)).Sub(now); generation == 1 && f.Attempt > 0 && !isBackoff(wait, f.Attempt) {
		answer.Status = cmp.Or(answer.Status, http.StatusTooManyRequests)
		answer.Headers = map[string]string{"retry-after-ms": fmt.Sprint(wait.Milliseconds())}
	}
	verdict := pool.Judge(answer, now)
	if verdict.Cause == pool.BadRequest && f.Attempt > 0 {
		// opencode retries only what is no fault of the request.
		answer.Status = http.StatusBadGateway
		verdict = pool.Judge(answer, now)
	}
	return verdict
}

// isBackoff tells opencode 1's own wait (2 s, doubling, plus up to a quarter,
// less the time that the news took) from one that the provider asked for.
func isBackoff(wait time.Duration, attempt int) bool {
	base := time.Second << min(attempt, 20)
	return wait <= 0 || wait > base*55/100 && wait <= base*125/100
}
