package codex

import (
	"time"

	"github.com/lacode-dev/lacode/plugin/internal/codex/daemon"
)

// receive deals with one message of the daemon's.
func (c *client) receive(m daemon.Message) {
	if m.Method == "" {
		c.conn.Complete(m)
		return
	}
	var e event
	if decode(m.Params, &e) != nil {
		return // without its thread it is of no use, and the thread's status tells of what matters
	}
	handle := c.handler(m)
	switch {
	case m.Method == "thread/started" && e.Thread.ID != "" && c.threads[e.Thread.ID] == nil:
		c.identify(c.add(e.Thread.ID, time.Now()), e.Thread)
	case handle == nil || e.ThreadID == "":
	// Other notifications also come for threads that are not loaded, or no longer.
	case c.threads[e.ThreadID] != nil || m.ID != nil || m.Method == "thread/status/changed" && e.Status.loaded():
		t := c.find(e.ThreadID, time.Now())
		t.whenKnown(func() {
			if c.threads[t.ID] == t {
				handle(t, e)
			}
		})
	}
}

// handler returns the function that handles a message, or nil if lacode has no
// use for it.
func (c *client) handler(m daemon.Message) func(*thread, event) {
	ofSessions := func(handle func(*thread, event)) func(*thread, event) {
		return func(t *thread, e event) {
			if t.root != nil {
				handle(t, e)
				c.review(t)
			}
		}
	}
	if m.ID != nil {
		return ofSessions(func(t *thread, _ event) { c.requested(t, m) })
	}
	switch m.Method {
	case "thread/status/changed":
		return func(t *thread, e event) {
			if !e.Status.loaded() {
				c.closed(t)
				return
			}
			c.setStatus(t, e.Status)
			c.review(t)
		}
	case "thread/closed", "thread/archived", "thread/deleted":
		return func(t *thread, _ event) { c.closed(t) }
	case "thread/name/updated":
		return ofSessions(func(t *thread, e event) { c.rename(t, e.ThreadName) })
	case "turn/started", "turn/completed":
		return ofSessions(func(t *thread, e event) { c.turnChanged(t, e.Turn) })
	case "item/started", "item/completed":
		return ofSessions(func(t *thread, e event) {
			c.itemChanged(t, e.TurnID, e.Item)
			if t.isRoot() && e.Item.Type != "userMessage" {
				c.providerAnswered(t.root)
			}
		})
	case "error":
		return ofSessions(c.retrying)
	case "serverRequest/resolved":
		return ofSessions(func(t *thread, e event) {
			t.withdraw(requestKey(e.RequestID))
			// If the thread goes on waiting, that may be for a request that could not be read.
			c.expectDetails(t)
		})
	}
	return nil
}
