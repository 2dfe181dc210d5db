package report

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
	"github.com/lacode-dev/lacode/pool"
)

func attachTurns(b *bridge.Bridge, dialect Dialect) *turnWatcher {
	w := &turnWatcher{bridge: b, dialect: dialect, turns: map[string]*turn{}, delegations: map[string]*delegation{}}
	bridge.On(b, "busy", w.began)
	bridge.On(b, "reply", func(e struct{ Session, Text string }) {
		if strings.TrimSpace(e.Text) != "" {
			w.turn(e.Session).reply = e.Text
		}
	})
	bridge.On(b, "delegated", func(e bridge.Ref) { w.turn(e.Session).delegated = true })
	bridge.On(b, "step", w.stepped)
	bridge.On(b, "asked", func(q prompt) { w.turn(q.Session).asked = q })
	bridge.On(b, "interrupted", func(e bridge.Ref) { w.turn(e.Session).asked = prompt{} })
	bridge.On(b, "retry", w.retrying)
	bridge.On(b, "failed", w.failed)
	bridge.On(b, "deleted", func(e bridge.Ref) {
		delete(w.turns, e.Session)
		delete(w.delegations, e.Session)
	})
	b.OnTurnEnd(w.ended)
	return w
}

// A turnWatcher is used by event handlers alone, so it needs no lock.
type turnWatcher struct {
	bridge  *bridge.Bridge
	dialect Dialect
	turns   map[string]*turn
	// delegations are by the id of the root session.
	delegations map[string]*delegation
}

type turn struct {
	reply   string
	retries retries
	// delegated means that the agent expects a subagent's report after this turn, even if that subagent has ended already.
	delegated bool
	// stopped means that the user has asked for a stop, which may come too late for the turn itself.
	stopped bool
	// earlier is the start of the turn that this one continues.
	earlier time.Time
	// asked is the turn's last prompt.
	asked prompt
	// failed means that an error has been announced since the last turn began.
	failed bool
}

// retries are those of one request.
type retries struct {
	since     time.Time
	announced bool
}

func (w *turnWatcher) turn(id string) *turn {
	if w.turns[id] == nil {
		w.turns[id] = &turn{}
	}
	return w.turns[id]
}

// tell queues a call on a session's handle that sends no notice, and so returns
// no error.
func (w *turnWatcher) tell(id string, call func(session.Handle, context.Context)) {
	w.bridge.Report(id, func(ctx context.Context, h session.Handle) error {
		call(h, ctx)
		return nil
	})
}

func (w *turnWatcher) began(e bridge.Ref) {
	w.turn(e.Session).failed = false
	s := w.bridge.Session(e.Session)
	if !isUsers(s) {
		w.subagentBegan(s.ID)
		return
	}
	w.tell(s.ID, func(h session.Handle, ctx context.Context) { h.Begin(ctx, s.Since) })
	w.turn(s.ID).earlier = cmp.Or(w.endDelegation(s.ID), w.turn(s.ID).earlier)
	w.bridge.Locate(s.ID)
	if w.bridge.Config(s.Directory).Enabled {
		w.bridge.Go(func(context.Context) { w.bridge.Sender.Expect() })
	}
}

func (w *turnWatcher) stepped(e bridge.Ref) {
	if w.turn(e.Session).retries.announced {
		w.tell(e.Session, session.Handle.Resume)
	}
	w.turn(e.Session).retries = retries{}
}

func (w *turnWatcher) ended(t bridge.Turn) {
	id := t.Session.ID
	state := *w.turn(id)
	delete(w.turns, id)
	if t.Session.Parent != "" {
		w.subagentEnded(t)
		return
	}
	if !isUsers(t.Session) {
		// A session of lacode's own is on the board only once it has asked something.
		w.bridge.Report(id, func(ctx context.Context, h session.Handle) error { return h.Close(ctx) })
		return
	}
	began := cmp.Or(state.earlier, t.Session.Since)
	if len(subagentsAtWork(w.bridge, id)) > 0 {
		state.delegated = true
		w.delegate(id)
	}
	switch {
	case t.AbortReason != "" && t.Outcome != bridge.Done:
		w.turn(id).failed = true
		w.bridge.Report(id, func(ctx context.Context, h session.Handle) error { return h.Abort(ctx, t.AbortReason) })
	case t.Outcome == bridge.Failed:
		w.fail(id, t.Failure)
	case t.Outcome == bridge.Done && state.delegated:
		d := w.delegate(id)
		d.finished, d.reply, d.began = !state.stopped, state.reply, began
		w.tell(id, session.Handle.Interrupt)
		w.awaitReport(id, d)
	case t.Outcome == bridge.Done:
		w.bridge.Report(id, func(ctx context.Context, h session.Handle) error { return h.Finish(ctx, state.reply, began) })
	default:
		w.stopped(id, began, state.asked)
	}
}

// stopped handles a turn that ended with neither a reply nor an error. It sends
// no notice, unless `opencode run` of opencode 1 ended at a permission that it
// rejected, which nobody saw.
func (w *turnWatcher) stopped(id string, began time.Time, last prompt) {
	findTerminal := w.bridge.Terminal(id)
	w.bridge.Report(id, func(ctx context.Context, h session.Handle) error {
		if !last.isPermission() || !findTerminal().Unattended {
			h.Interrupt(ctx)
			return nil
		}
		request, _ := w.dialect.Permission(last.Directory, last.Permission) // what could be read still says something
		return h.Finish(ctx, "Ended at a permission that `opencode run` rejected: "+request.Notice("", 1).Body, began)
	})
}

// failed reports an error that kept a turn from starting. opencode 1 also repeats some errors after the turn.
func (w *turnWatcher) failed(f bridge.Failure) {
	if s := w.bridge.Session(f.Session); isUsers(s) && !s.Busy && !w.turn(s.ID).failed {
		w.fail(s.ID, f)
	}
}

func (w *turnWatcher) fail(id string, f bridge.Failure) {
	w.turn(id).failed = true
	w.bridge.Report(id, func(ctx context.Context, h session.Handle) error { return h.Fail(ctx, cause(f)) })
}

func (w *turnWatcher) retrying(f bridge.Failure) {
	s, now, wait := w.bridge.Session(f.Session), time.Now(), &w.turn(f.Session).retries
	wait.since = cmp.Or(wait.since, now)
	until := now.Add(max(time.UnixMilli(int64(f.At)).Sub(now), time.Duration(f.ResetMs)*time.Millisecond))
	if !isUsers(s) || wait.announced || until.Sub(wait.since) <= session.LongWait {
		return
	}
	wait.announced = true
	verdict := pool.Judge(pool.Failure{Status: f.Status, Message: f.Message + " " + f.Kind}, now)
	w.bridge.Report(s.ID, func(ctx context.Context, h session.Handle) error {
		return h.Limit(ctx, session.Limit{Until: until, Cause: cause(f), Outage: verdict.Cause != pool.Limited})
	})
}

func cause(f bridge.Failure) string {
	return session.Cause(cmp.Or(strings.TrimSpace(f.Message), f.Kind), f.Status)
}
