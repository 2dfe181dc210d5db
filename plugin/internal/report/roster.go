package report

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
)

// A roster is the sessions that this process has put on the board. Only event handlers use it, so it needs no lock.
type roster struct {
	bridge *bridge.Bridge
	listed map[string]*listing
	// stopping is called for the user's stop, before the agent is told of it.
	stopping func(id string)
	// resumed has a function for each session of an earlier child, which starts
	// taking its messages. They wait until the shim has reported the running
	// turns again, or a queued message would be handed over in the middle of
	// one.
	resumed  []func()
	replayed bool
}

// A listing is one continuous period for which a session is on the board.
type listing struct {
	// stop ends the goroutines that attend starts.
	stop context.CancelFunc
	// lapsed means that the store no longer has it as this process's: another has taken it over or ended it,
	// the off switch has removed it, or it could not be stored. Its next turn here lists it again.
	lapsed bool
}

// isUsers reports whether a session is one of the user's own. A subagent is
// not, nor a session that lacode started, nor one of which nothing is known.
func isUsers(s bridge.Session) bool { return s.Parent == "" && !s.Own && s.Directory != "" }

// A description is the event "session".
type description struct {
	Session string
	// Dormant marks a session that the agent may only have read from its history.
	// It goes on the board with its next turn.
	Dormant bool
}

func (r *roster) described(d description) {
	id := d.Session
	switch {
	case !isUsers(r.bridge.Session(id)):
		r.close(id)
	case r.listed[id] != nil && r.listed[id].lapsed:
	case r.listed[id] != nil:
		r.bridge.Locate(id)
	case !d.Dormant || r.bridge.IsStored(id):
		r.open(id)
		r.bridge.Locate(id)
	}
}

// began lists the session in which a turn of the user's, or of one of its subagents, has begun.
func (r *roster) began(e bridge.Ref) {
	root := r.bridge.Root(e.Session)
	if !isUsers(root) || r.bridge.IsOwn(e.Session) {
		return
	}
	// Opening ends the stored turn, which a subagent's start would not begin again.
	if listed := r.listed[root.ID]; listed == nil || listed.lapsed && (e.Session == root.ID || !root.Busy) {
		r.open(root.ID)
	}
}

func (r *roster) open(id string) {
	attending, stop := context.WithCancel(context.Background())
	listed := &listing{stop: stop}
	r.listed[id] = listed
	isResumed := !r.replayed && r.bridge.IsStored(id)
	r.bridge.Report(id, func(ctx context.Context, h session.Handle) error {
		h.Open(ctx)
		return nil
	})
	if isResumed {
		r.resumed = append(r.resumed, func() { r.attend(attending, id, listed) })
	} else {
		r.attend(attending, id, listed)
	}
}

func (r *roster) replayEnded(struct{}) {
	for _, attend := range r.resumed {
		attend()
	}
	r.resumed, r.replayed = nil, true
}

// attend takes a session's messages and stops, and closes it once the user has
// left it, until attending ends. It starts when all that has been reported so
// far is stored.
func (r *roster) attend(attending context.Context, id string, listed *listing) {
	controls := r.controls(id)
	r.bridge.Report(id, func(_ context.Context, h session.Handle) error {
		r.bridge.Go(func(context.Context) { r.closeOnceLeft(attending, id, h) })
		if controls.Send == nil && controls.Stop == nil {
			return nil
		}
		r.bridge.Go(func(context.Context) {
			switch err := h.Attend(attending, controls); {
			case attending.Err() != nil:
			case err != nil:
				r.bridge.Log.Warn("a session takes no messages", "error", err)
			default:
				listed.stop()
				r.bridge.Do(func() { listed.lapsed = true })
			}
		})
		return nil
	})
}

func (r *roster) controls(id string) (c session.Controls) {
	b := r.bridge
	c.Process, c.TakesKits = b.Process(), b.Can(session.TakeKits)
	if b.Can(session.Send) {
		c.Send = func(ctx context.Context, text string) error {
			return b.Call(ctx, b.Session(id).Directory, "send", map[string]string{"session": id, "text": text}, nil)
		}
	}
	if b.Can(session.Stop) {
		c.Stop = func(ctx context.Context) error { return r.stop(ctx, id) }
	}
	return c
}

// stop interrupts a session, and the subagents that work on in the background.
func (r *roster) stop(ctx context.Context, id string) error {
	b := r.bridge
	b.Do(func() { r.stopping(id) })
	err := b.Call(ctx, b.Session(id).Directory, "abort", bridge.Ref{Session: id}, nil)
	// Parents go first, since one that is still at work would carry on without its subagent.
	subagents := subagentsAtWork(b, id)
	slices.SortFunc(subagents, func(x, y bridge.Session) int { return len(b.Lineage(x.ID)) - len(b.Lineage(y.ID)) })
	for _, s := range subagents {
		err = errors.Join(err, b.Call(ctx, s.Directory, "abort", map[string]string{"session": s.ID, "parent": s.Parent}, nil))
	}
	return err
}

func (r *roster) close(id string) {
	r.end(id, func(ctx context.Context, h session.Handle) error { return h.Close(ctx) })
}

// end takes a session off the roster and stores its end. It stops attending
// only after that, or `lacode watch` could take the session for dead.
func (r *roster) end(id string, store func(context.Context, session.Handle) error) {
	listed := r.listed[id]
	if listed == nil {
		return
	}
	delete(r.listed, id)
	if listed.lapsed && !r.bridge.Session(id).Busy {
		return // it may be another's now
	}
	r.bridge.Report(id, func(ctx context.Context, h session.Handle) error {
		defer listed.stop()
		return store(ctx, h)
	})
}

func (r *roster) ended(died bool) {
	for id := range r.listed {
		if !died {
			r.close(id)
			continue
		}
		var began time.Time
		if s := r.bridge.Session(id); s.Busy {
			began = s.Since
		}
		r.end(id, func(ctx context.Context, h session.Handle) error { return h.Die(ctx, began) })
	}
}
