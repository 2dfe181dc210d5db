package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wire"
)

// typingWindow is how long a pane counts as watched after a key press.
const typingWindow = time.Minute

// LongWait is how long a turn may wait for its provider before an adapter calls Limit.
const LongWait = time.Minute

// Finish ends a turn with the model's last reply, in Markdown. began is when the
// turn began; an adapter that does not know passes zero.
func (h Handle) Finish(ctx context.Context, reply string, began time.Time) error {
	opening := Opening(reply)
	// Sync last, so that the notice travels while the disk catches up.
	defer h.tracker.Store.sync(h.ID())
	v := h.changeWith(ctx, disk.Cache, createIt, func(r *Record) {
		began = cmp.Or(began, r.Began)
		h.storeResult(r, Done, opening, reply)
	})
	wanted := v.wanted()
	n := wire.Notice{Kind: wire.KindDone, Icon: wire.IconDone, Title: v.headline("Done"), Body: opening}
	if !began.IsZero() {
		took := time.Since(began)
		wanted.Done = wanted.Done && took >= time.Duration(wanted.MinDuration)
		n.Took, n.Body = max(1, took.Milliseconds()), strings.TrimSpace("Took "+Span(took)+"\n"+opening)
	}
	if !wanted.Done {
		return nil
	}
	// The laptop has its own quiet_when_typing, so Watched is set even if this machine's is off.
	n.Watched = v.Pane.TypedIn(ctx, time.Now().Add(-typingWindow))
	if n.Watched && wanted.QuietWhenTyping {
		return nil
	}
	return h.send(ctx, v, n)
}

// Fail ends a turn with an error, or reports an error that kept a turn from starting. Use [Cause]
// to build cause.
func (h Handle) Fail(ctx context.Context, cause string) error { return h.fail(ctx, "Failed", cause) }

// Abort ends a turn that lacode stopped of its own accord.
func (h Handle) Abort(ctx context.Context, reason string) error {
	return h.fail(ctx, "Stopped by lacode", reason)
}

func (h Handle) fail(ctx context.Context, word, cause string) error {
	v := h.change(ctx, createIt, func(r *Record) { h.storeResult(r, Failed, cause, cause) })
	return h.announceFailure(ctx, v, word, cause)
}

func (h Handle) announceFailure(ctx context.Context, v view, word, cause string) error {
	if !v.wanted().Error {
		return nil
	}
	return h.send(ctx, v, wire.Notice{Kind: wire.KindError, Icon: wire.IconError, Urgency: wire.Critical, Title: v.headline(word), Body: cause})
}

// storeResult records how a turn ended. It writes the whole text first, so that it is there when
// the record announces it.
func (h Handle) storeResult(r *Record, outcome State, summary, whole string) {
	store := h.tracker.Store
	if !r.InTurn() {
		store.messageTaken(r)
	}
	r.setResult(outcome, summary)
	path := store.box(h.ID()).Path(replyFile)
	if disk.Cache(path, storedText{CleanReply(whole)}) != nil {
		_ = disk.Remove(path) // the reply of an earlier turn must not pass for this one's
	}
}

// A Limit is a long wait for a provider.
type Limit struct {
	// Until is when the agent will try again, if it says.
	Until time.Time
	Cause string
	// Outage means that the provider is in trouble, and not that the user has met a limit.
	Outage bool
}

// Limit marks the session as limited until Resume or the end of the turn. The user is told once for
// each wait. A limit set between turns lasts until the next turn, and the session still takes
// messages.
func (h Handle) Limit(ctx context.Context, limit Limit) error {
	word, body := "Rate limited", limit.Cause
	if limit.Outage {
		word = "Waiting for the provider"
	}
	summary := cmp.Or(limit.Cause, word)
	if now := time.Now(); !limit.Until.IsZero() {
		layout := "15:04 MST"
		if limit.Until.YearDay() != now.YearDay() {
			layout = "Mon 2 Jan " + layout
		}
		until := "Until " + limit.Until.Format(layout)
		summary, body = until+": "+summary, fmt.Sprintf("%s (%s from now)\n%s", until, Span(limit.Until.Sub(now)), limit.Cause)
	}
	told := false
	v := h.change(ctx, createIt, func(r *Record) { told, r.Limit = r.Limit != "", line(summary, maxText) })
	if told || !v.wanted().Limit {
		return nil
	}
	return h.send(ctx, v, wire.Notice{Kind: wire.KindLimit, Icon: wire.IconWarning, Title: v.headline(word), Body: body})
}

// Close ends a session that the user or its agent ended in good order. An unseen result stays for a day.
func (h Handle) Close(ctx context.Context) error {
	var lost []lostMessage
	v := h.change(ctx, leaveIt, func(r *Record) { lost = h.end(r) })
	return h.reportLost(ctx, v, lost)
}

// Die ends a session whose agent has gone without closing it. If it was at work, that is a failure.
// began is when its turn began, if the adapter knows of one; otherwise the stored record decides.
func (h Handle) Die(ctx context.Context, began time.Time) error {
	var lost []lostMessage
	var cause string
	v := h.change(ctx, leaveIt, func(r *Record) {
		if !r.Ended && (!r.atRest() || !began.IsZero()) {
			cause = fmt.Sprintf("%s ended in the middle of a turn, after %s.", r.Agent, Span(time.Since(cmp.Or(began, r.Began, r.Since))))
		}
		lost = h.end(r)
		if cause != "" {
			h.storeResult(r, Failed, cause, cause)
		}
	})
	var err error
	if cause != "" {
		err = h.announceFailure(ctx, v, "Cut off", cause)
	}
	return errors.Join(err, h.reportLost(ctx, v, lost))
}

// end marks the record as ended, and returns the messages that the agent never took.
func (h Handle) end(r *Record) []lostMessage {
	r.endTurn()
	r.Ended, r.Background, r.Waits = true, false, nil
	return h.tracker.Store.dropMessages(r, len(r.Messages), "The session ended before it took this message")
}
