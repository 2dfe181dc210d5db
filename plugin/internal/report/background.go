package report

import (
	"context"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
)

// reportTimeout is how long after its last subagent has ended a session may
// take to begin the turn that reads the report.
const reportTimeout = 5 * time.Second

// A delegation is a session whose turn has ended while its subagents work on.
type delegation struct {
	// finished means that the turn ended with reply. That is held back, since a subagent's
	// report starts another turn, which is the real finish. began is the first turn's start.
	finished bool
	reply    string
	began    time.Time
	// changes counts the starts and ends of subagents, so that a timer can tell that it is out of date.
	changes int
}

// subagentsAtWork lists the busy sessions below a root, but for those that lacode started.
func subagentsAtWork(b *bridge.Bridge, root string) []bridge.Session {
	return slices.DeleteFunc(b.BusySessions(), func(s bridge.Session) bool {
		return s.ID == root || b.Root(s.ID).ID != root || b.IsOwn(s.ID)
	})
}

// delegate marks a session as working in the background, and returns its
// delegation.
func (w *turnWatcher) delegate(id string) *delegation {
	if w.delegations[id] == nil {
		w.delegations[id] = &delegation{}
		w.tell(id, func(h session.Handle, ctx context.Context) { h.SetBackground(ctx, true) })
	}
	return w.delegations[id]
}

// endDelegation undoes delegate. It returns the start of the turn whose finish
// was held back, if there was one.
func (w *turnWatcher) endDelegation(id string) time.Time {
	d := w.delegations[id]
	if d == nil {
		return time.Time{}
	}
	delete(w.delegations, id)
	w.tell(id, func(h session.Handle, ctx context.Context) { h.SetBackground(ctx, false) })
	return d.began
}

// subagentBegan marks a session as working if a subagent starts outside its
// turns, as when a command of the user's runs in a subagent.
func (w *turnWatcher) subagentBegan(id string) {
	if root := w.bridge.Root(id); isUsers(root) && !root.Busy && !w.bridge.IsOwn(id) {
		w.delegate(root.ID).changes++
		w.bridge.Locate(root.ID)
	}
}

func (w *turnWatcher) subagentEnded(t bridge.Turn) {
	root := w.bridge.Root(t.Session.ID).ID
	d := w.delegations[root]
	if d == nil || t.Session.Own {
		return
	}
	if t.Outcome == bridge.Stopped && t.AbortReason == "" && len(subagentsAtWork(w.bridge, root)) == 0 {
		d.finished = false // the user's own interrupt is silent
	}
	w.awaitReport(root, d)
}

// awaitReport ends a delegation whose subagents have all ended, unless a turn begins first.
func (w *turnWatcher) awaitReport(id string, d *delegation) {
	d.changes++
	switch changes := d.changes; {
	case len(subagentsAtWork(w.bridge, id)) > 0:
	case !d.finished:
		w.endDelegation(id)
	default:
		w.bridge.After(reportTimeout, func() {
			if w.delegations[id] != d || d.changes != changes {
				return
			}
			if reply, began := d.reply, d.began; d.finished {
				w.bridge.Report(id, func(ctx context.Context, h session.Handle) error { return h.Finish(ctx, reply, began) })
			}
			w.endDelegation(id)
		})
	}
}

// stopping is called when the user asks for a stop. It drops the finish that is
// held back, or is about to be, since a stop is not announced.
func (w *turnWatcher) stopping(id string) {
	if w.bridge.Session(id).Busy {
		w.turn(id).stopped = true
	}
	if d := w.delegations[id]; d != nil {
		d.finished = false
		w.awaitReport(id, d)
	}
}
