// Package notices tells the user when opencode finishes, fails or needs an
// answer, and carries the answer back. docs/opencode.md says what is announced.
package notices

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/host"
	"github.com/lacode-dev/lacode/plugin/internal/terminal"
	"github.com/lacode-dev/lacode/pool"
)

const (
	// longWait is how long a session may wait for its provider before the user is told.
	longWait = time.Minute
	// typingWindow is how long a pane counts as watched after a key press.
	typingWindow = time.Minute
)

// Attach adds the notifications to a host.
func Attach(h *host.Host) {
	w := &watcher{host: h, turns: map[string]*turn{}}
	host.On(h, "busy", w.began)
	host.On(h, "reply", func(e struct{ Session, Text string }) {
		w.turn(e.Session).reply = cmp.Or(gist(e.Text), w.turn(e.Session).reply)
	})
	host.On(h, "delegated", func(e host.Ref) { w.turn(e.Session).delegated = true })
	host.On(h, "step", func(e host.Ref) { w.turn(e.Session).retries = retries{} })
	host.On(h, "asked", func(q prompt) { w.turn(q.Session).asked = q })
	host.On(h, "interrupted", func(e host.Ref) { w.turn(e.Session).asked = prompt{} })
	host.On(h, "retry", w.retrying)
	host.On(h, "failed", w.failed)
	host.On(h, "deleted", func(e host.Ref) { delete(w.turns, e.Session) })
	h.OnTurnEnd(w.ended)
	h.OnDeath(w.died)
	attachPrompts(h)
}

// A watcher is used by event handlers alone, so it needs no lock.
type watcher struct {
	host  *host.Host
	turns map[string]*turn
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

func (w *watcher) began(e host.Ref) {
	w.turn(e.Session).failed = false
	if s := w.host.Session(e.Session); isUsers(s) && w.host.Config(s.Directory).Enabled {
		w.host.Go(func(context.Context) { w.host.Sender.Expect() })
	}
}

func (w *watcher) ended(t host.Turn) {
	state := *w.turn(t.Session.ID)
	delete(w.turns, t.Session.ID)
	if !isUsers(t.Session) {
		return
	}
	began := cmp.Or(state.earlier, t.Session.Since)
	switch {
	case t.AbortReason != "" && t.Outcome != host.Done:
		w.announceError(t.Session, "Stopped by lacode", t.AbortReason)
	case t.Outcome == host.Failed:
		w.announceError(t.Session, "Failed", cause(t.Failure))
	case t.Outcome == host.Done && state.delegated:
		w.turn(t.Session.ID).earlier = began
	case t.Outcome == host.Done:
		w.announceFinish(t.Session, time.Since(began), state.reply, false)
	case state.asked.Permission != nil:
		// In opencode 1 a run ends at the first permission that it rejects, and nobody saw that.
		w.announceFinish(t.Session, time.Since(began), "Ended at a permission that `opencode run` rejected: "+state.asked.summary(w.host), true)
	}
}

// failed reports an error that kept a turn from starting. opencode 1 also repeats some errors after the turn.
func (w *watcher) failed(f host.Failure) {
	if s := w.host.Session(f.Session); isUsers(s) && !s.Busy && !w.turn(s.ID).failed {
		w.announceError(s, "Failed", cause(f))
	}
}

func (w *watcher) died() {
	for _, s := range w.host.BusySessions() {
		if isUsers(s) {
			w.announceError(s, "Cut off", "opencode ended in the middle of a turn, after "+span(time.Since(s.Since))+".")
		}
	}
}

func (w *watcher) retrying(f host.Failure) {
	s, now, wait := w.host.Session(f.Session), time.Now(), &w.turn(f.Session).retries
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
	if settings(w.host, s).Limit {
		w.host.Notify(s.ID, wire.Notice{
			Kind: wire.KindLimit, Icon: wire.IconWarning, Title: headline(state, s),
			Body: fmt.Sprintf("Until %s (%s from now)\n%s", until.Format(layout), span(until.Sub(now)), cause(f)),
		})
	}
}

func (w *watcher) announceError(s host.Session, state, cause string) {
	w.turn(s.ID).failed = true
	if settings(w.host, s).Error {
		w.host.Notify(s.ID, wire.Notice{Kind: wire.KindError, Icon: wire.IconError, Urgency: wire.Critical, Title: headline(state, s), Body: cause})
	}
}

func (w *watcher) announceFinish(s host.Session, took time.Duration, reply string, onlyUnattended bool) {
	wanted := settings(w.host, s)
	if !wanted.Done || took < time.Duration(wanted.MinDuration) {
		return
	}
	n := wire.Notice{Kind: wire.KindDone, Icon: wire.IconDone, Title: headline("Done", s), Body: strings.TrimSpace("Took " + span(took) + "\n" + reply)}
	w.host.NotifyUnless(s.ID, n, func(ctx context.Context, at terminal.Terminal) bool {
		return onlyUnattended && !at.Unattended || wanted.QuietWhenTyping && at.TypedIn(ctx, time.Now().Add(-typingWindow))
	})
}

// isUsers is false for a subagent, for a session of lacode's, and for one of which nothing is known.
func isUsers(s host.Session) bool { return s.Parent == "" && !s.Own && s.Directory != "" }

// settings has every kind off once the off switch is set, even in a running opencode.
func settings(h *host.Host, s host.Session) config.Notify {
	if c := h.Config(s.Directory); c.Enabled {
		return c.Notify
	}
	return config.Notify{}
}
