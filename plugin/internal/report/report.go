// Package report passes the shim's events of turns and dialogs on to package
// session, and the user's answers, messages and stops back to the shim.
// It serves every agent that loads a shim.
package report

import (
	"context"
	"encoding/json"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
)

// A Dialect is what differs between the agents.
type Dialect struct {
	// Permission says what a request, as the agent's shim sent it from a directory, would do.
	Permission func(directory string, data json.RawMessage) (approval.Request, error)
	// Dialog words a prompt of a kind that only this agent has. An answer goes to
	// the shim as the call "choose", with the key of the notice's choice.
	Dialog func(data json.RawMessage) wire.Notice
	// RejectsTogether means that one refusal rejects all the waiting permissions of its session.
	RejectsTogether bool
}

// Attach reports the sessions of one agent process.
func Attach(b *bridge.Bridge, dialect Dialect) {
	r := &roster{bridge: b, listed: map[string]context.CancelFunc{}}
	bridge.On(b, "session", r.described)
	bridge.On(b, "busy", func(e bridge.Ref) { r.described(b.Session(e.Session)) })
	bridge.On(b, "deleted", func(e bridge.Ref) { r.close(e.Session) })
	b.OnEnd(r.ended)
	attachTurns(b, dialect)
	attachPrompts(b, dialect)
}

// A roster is the sessions that this process has put on the board. Only event handlers use it, so it needs no lock.
type roster struct {
	bridge *bridge.Bridge
	// listed ends the attendance of each.
	listed map[string]context.CancelFunc
}

// isUsers is false for a subagent, for a session of lacode's, and for one of which nothing is known.
func isUsers(s bridge.Session) bool { return s.Parent == "" && !s.Own && s.Directory != "" }

func (r *roster) described(s bridge.Session) {
	switch {
	case !isUsers(r.bridge.Session(s.ID)):
		r.close(s.ID)
	case r.listed[s.ID] == nil:
		r.open(s.ID)
	default:
		r.bridge.Report(s.ID, func(ctx context.Context, h session.Handle) error {
			h.Describe(ctx)
			return nil
		})
	}
}

func (r *roster) open(id string) {
	attending, stop := context.WithCancel(context.Background())
	r.listed[id] = stop
	controls := r.controls(id)
	r.bridge.Report(id, func(ctx context.Context, h session.Handle) error {
		h.Open(ctx)
		if controls.Send == nil && controls.Stop == nil {
			return nil
		}
		r.bridge.Go(func(context.Context) {
			if err := h.Attend(attending, controls); err != nil && attending.Err() == nil {
				r.bridge.Log.Warn("a session takes no messages", "error", err)
			}
		})
		return nil
	})
	r.bridge.Locate(id)
}

func (r *roster) controls(id string) (c session.Controls) {
	b := r.bridge
	if b.Can(session.Send) {
		c.Send = func(ctx context.Context, text string) error {
			return b.Call(ctx, b.Session(id).Directory, "send", map[string]string{"session": id, "text": text}, nil)
		}
	}
	if b.Can(session.Stop) {
		c.Stop = func(ctx context.Context) error {
			return b.Call(ctx, b.Session(id).Directory, "abort", bridge.Ref{Session: id}, nil)
		}
	}
	return c
}

func (r *roster) close(id string) {
	r.end(id, func(ctx context.Context, h session.Handle) error { return h.Close(ctx) })
}

// end stops attending only once the end is stored, or `lacode watch` could take it for a death.
func (r *roster) end(id string, store func(context.Context, session.Handle) error) {
	stop := r.listed[id]
	if stop == nil {
		return
	}
	delete(r.listed, id)
	r.bridge.Report(id, func(ctx context.Context, h session.Handle) error {
		defer stop()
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
