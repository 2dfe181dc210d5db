package routing

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/plugin/internal/bridge"
	"github.com/lacode-dev/lacode/pool"
)

// A failure is a failed request of a subagent, or a hang that the reaper found.
type failure struct {
	bridge.Failure
	// Attempt counts the agent's retries of the request. It is 0 if the agent will not retry.
	Attempt int  `json:"attempt"`
	Hung    bool `json:"hung"`
	// Final means that the subagent has ended, so that it cannot be moved.
	Final bool `json:"final"`
}

// verdict judges a failure, after filling in what the agent leaves out of a provider's answer.
func (f failure) verdict(agent *bridge.Bridge, now time.Time) pool.Verdict {
	if f.Hung {
		return pool.Verdict{Cause: pool.Hung, Reason: string(pool.Hung)}
	}
	if !f.fromProvider() {
		return pool.Verdict{Cause: pool.BadRequest, Reason: string(pool.BadRequest) + ": " + cmp.Or(f.Message, f.Kind)}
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
	// opencode 1 hides a retry's status and headers. Only its wait shows that the provider asked for one.
	wait := time.UnixMilli(int64(f.At)).Sub(now)
	if agent.Generation == 1 && f.At > 0 && f.Attempt > 0 && !isBackoff(wait, f.Attempt) {
		answer.Status = cmp.Or(answer.Status, http.StatusTooManyRequests)
		answer.Headers = map[string]string{"retry-after-ms": fmt.Sprint(wait.Milliseconds())}
	}
	return pool.Judge(answer, now)
}

// fromProvider reports whether the failure is the provider's, and not one of
// the agent's own, which may quote a model or a tool. pi and omp report only
// failures of providers, and name no kind.
func (f failure) fromProvider() bool {
	// An error that opencode has no name for is most often an answer that it could not read.
	kinds := []string{"", "APIError", "ProviderAuthError", "UnknownError", "unknown"}
	return f.Attempt > 0 || strings.HasPrefix(f.Kind, "provider.") || slices.Contains(kinds, f.Kind)
}

// isBackoff reports whether a wait is opencode 1's own backoff, and not one
// that the provider asked for. The backoff starts at 2 s and doubles, with up
// to a quarter added. It may seem shorter by the time that the event took to
// arrive.
func isBackoff(wait time.Duration, attempt int) bool {
	base := time.Second << min(attempt, 20)
	return wait <= 0 || wait > base*55/100 && wait <= base*125/100
}
