// Package notices tells the user when opencode finishes, fails or needs an
// answer, and carries the answer back. docs/opencode.md says what is announced.
package opencode

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
	"github.com/lacode-dev/lacode/plugin/internal/terminal"
	"github.com/lacode-dev/lacode/pool"
)

const (
	// longWait is how long a session may wait for its provider before the user is told.
	longWait = time.Minute
	// typingWindow is how long a pane counts as watched after a key press.
	typingWindow = time.Minute
)

// Attach adds the notifications to a bridge.
func Attach(b *bridge.Bridge) {
	w := &watcher{bridge: b, turns: map[string]*turn{}}
	bridge.On(b, "busy", w.began)
	bridge.On(b, "reply", func(e struct{ Session, Text string }) {
		w.turn(e.Session).reply = cmp.Or(gist(e.Text), w.turn(e.Session).reply)
	})
	bridge.On(b, "delegated", func(e bridge.Ref) { w.turn(e.Session).delegated = true })
	bridge.On(b, "step", func(e bridge.Ref) { w.turn(e.Session).retries = retries{} })
	bridge.On(b, "asked", func(q prompt) { w.turn(q.Session).asked = q })
	bridge.On(b, "interrupted", func(e bridge.Ref) { w.turn(e.Session).asked = prompt{} })
	bridge.On(b, "retry", w.retrying)
	bridge.On(b, "failed", w.failed)
	bridge.On(b, "deleted", func(e bridge.Ref) { delete(w.turns, e.Session) })
	b.OnTurnEnd(w.ended)
	b.OnDeath(w.died)
	attachPrompts(b)
}

// A watcher is used by event handlers alone, so it needs no lock.
type watcher struct {
	bridge *bridge.Bridge
	turns  map[string]*turn
}

type turn struct {
	reply   string
	retries retries
	// delegated means that the turn is ending with a subagent at work in the
	// background. Its report starts another turn, which is the real finish.
	delegated bool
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

func (w *watcher) turn(session string) *turn {
	if w.turns[session] == nil {
		w.turns[session] = &turn{}
	}
	return w.turns[session]
}

func (w *watcher) began(e bridge.Ref) {
	w.turn(e.Session).failed = false
	if s := w.bridge.Session(e.Session); isUsers(s) && w.bridge.Config(s.Directory).Enabled {
		w.bridge.Go(func(context.Context) { w.bridge.Sender.Expect() })
	}
}

func (w *watcher) ended(t bridge.Turn) {
	state := *w.turn(t.Session.ID)
	delete(w.turns, t.Session.ID)
	if !isUsers(t.Session) {
		return
	}
	began := cmp.Or(state.earlier, t.Session.Since)
	switch {
	case t.AbortReason != "" && t.Outcome != bridge.Done:
		w.announceError(t.Session, "Stopped by lacode", t.AbortReason)
	case t.Outcome == bridge.Failed:
		w.announceError(t.Session, "Failed", cause(t.Failure))
	case t.Outcome == bridge.Done && state.delegated:
		w.turn(t.Session.ID).earlier = began
	case t.Outcome == bridge.Done:
		w.announceFinish(t.Session, time.Since(began), state.reply, false)
	case state.asked.Permission != nil:
		// In opencode 1 a run ends at the first permission that it rejects, and nobody saw that.
		w.announceFinish(t.Session, time.Since(began), "Ended at a permission that `opencode run` rejected: "+state.asked.summary(w.bridge), true)
	}
}

// failed reports an error that kept a turn from starting. opencode 1 also repeats some errors after the turn.
func (w *watcher) failed(f bridge.Failure) {
	if s := w.bridge.Session(f.Session); isUsers(s) && !s.Busy && !w.turn(s.ID).failed {
		w.announceError(s, "Failed", cause(f))
	}
}

func (w *watcher) died() {
	for _, s := range w.bridge.BusySessions() {
		if isUsers(s) {
			w.announceError(s, "Cut off", "opencode ended in the middle of a turn, after "+span(time.Since(s.Since))+".")
		}
	}
}

func (w *watcher) retrying(f bridge.Failure) {
	s, now, wait := w.bridge.Session(f.Session), time.Now(), &w.turn(f.Session).retries
	wait.since = cmp.Or(wait.since, now)
	until := now.Add(max(time.UnixMilli(int64(f.At)).Sub(now), time.Duration(f.ResetMs)*time.Millisecond))
	if !isUsers(s) || wait.announced || until.Sub(wait.since) <= longWait {
		return
	}
	wait.announced = true
	state := "Waiting for the provider"
	if pool.Judge(pool.Failure{Status: f.Status, Message: f.Message + " " + f.Kind}, now).Cause == pool.Limited {
		state = "Rate limited"
	}
	layout := "15:04 MST"
	if until.YearDay() != now.YearDay() {
		layout = "Mon 2 Jan " + layout
	}
	if settings(w.bridge, s).Limit {
		w.bridge.Notify(s.ID, wire.Notice{
			Kind: wire.KindLimit, Icon: wire.IconWarning, Title: headline(state, s),
			Body: fmt.Sprintf("Until %s (%s from now)\n%s", until.Format(layout), span(until.Sub(now)), cause(f)),
		})
	}
}

func (w *watcher) announceError(s bridge.Session, state, cause string) {
	w.turn(s.ID).failed = true
	if settings(w.bridge, s).Error {
		w.bridge.Notify(s.ID, wire.Notice{Kind: wire.KindError, Icon: wire.IconError, Urgency: wire.Critical, Title: headline(state, s), Body: cause})
	}
}

func (w *watcher) announceFinish(s bridge.Session, took time.Duration, reply string, onlyUnattended bool) {
	wanted := settings(w.bridge, s)
	if !wanted.Done || took < time.Duration(wanted.MinDuration) {
		return
	}
	n := wire.Notice{Kind: wire.KindDone, Icon: wire.IconDone, Title: headline("Done", s), Body: strings.TrimSpace("Took " + span(took) + "\n" + reply)}
	w.bridge.NotifyUnless(s.ID, n, func(ctx context.Context, at terminal.Terminal) bool {
		return onlyUnattended && !at.Unattended || wanted.QuietWhenTyping && at.TypedIn(ctx, time.Now().Add(-typingWindow))
	})
}

// isUsers is false for a subagent, for a session of lacode's, and for one of which nothing is known.
func isUsers(s bridge.Session) bool { return s.Parent == "" && !s.Own && s.Directory != "" }

// settings has every kind off once the off switch is set, even in a running opencode.
func settings(b *bridge.Bridge, s bridge.Session) config.Notify {
	if c := b.Config(s.Directory); c.Enabled {
		return c.Notify
	}
	return config.Notify{}
}
