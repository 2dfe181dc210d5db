package codex

import (
	"cmp"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/pool"
)

// retries are those of one request to the provider.
type retries struct {
	since time.Time
	// count tells a timer whether there has been another since it was set.
	count     int
	announced bool
}

// retrying marks the session as limited once a wait for the provider is long.
// Codex does not say when it will try again, so unless the provider's message
// does, a timer decides.
func (c *client) retrying(t *thread, e event) {
	if !t.isRoot() || !e.WillRetry || !t.root.inTurn {
		return
	}
	r, now := t.root, time.Now()
	r.retries = cmp.Or(r.retries, &retries{since: now})
	r.retries.count++
	wait, count := r.retries, r.retries.count

	// The message only counts the tries.
	e.Error.Message = cmp.Or(e.Error.AdditionalDetails, e.Error.Message)
	verdict := pool.Judge(pool.Failure{Status: e.Error.httpStatus(), Message: e.Error.Message}, now)
	limit := session.Limit{Cause: e.Error.cause(), Outage: verdict.Cause != pool.Limited}
	patience := c.pace.outage - now.Sub(wait.since)
	switch {
	case verdict.Stated && verdict.Reset > patience:
		limit.Until, patience = now.Add(verdict.Reset), 0
	case !verdict.Stated && !limit.Outage:
		patience = min(patience, c.pace.limit)
	}
	c.after(patience, t, func() {
		if r.retries == wait && wait.count == count && !wait.announced {
			wait.announced = true
			c.report(c.handle(r).Limit(c.ctx, limit))
		}
	})
}

// providerAnswered ends a wait for the provider.
func (c *client) providerAnswered(r *root) {
	if r.retries != nil && r.retries.announced {
		c.handle(r).Resume(c.ctx)
	}
	r.retries = nil
}
