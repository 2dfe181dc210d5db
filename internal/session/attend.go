package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/wait"
)

const (
	// attendPoll finds the requests of other machines that share the home.
	attendPoll      = 3 * time.Second
	controlPatience = 20 * time.Second
)

// Controls act on a session through its agent's own interface. One that is nil is left out of Can.
type Controls struct {
	// Send makes text the user's next turn. It is called only between turns, once for each message.
	Send func(ctx context.Context, text string) error
	// Stop interrupts the turn.
	Stop func(ctx context.Context) error
	// TakesKits means that the agent asks for [Store.KitText] at each turn.
	TakesKits bool
	// Process, if set, is the only one that they reach. Attend ends once another has taken the session over.
	Process running.Process
}

func (c Controls) reach(r Record) bool {
	return c.Process == running.Process{} || c.Process == r.Process
}

func (c Controls) verbs() (verbs []string) {
	if c.Send != nil {
		verbs = append(verbs, Send)
	}
	if c.Stop != nil {
		verbs = append(verbs, Stop)
	}
	if c.TakesKits {
		verbs = append(verbs, TakeKits)
	}
	return verbs
}

// Attend carries out the user's requests until ctx or the session ends. The session must
// be on the board. While it has an attendant, noticing the agent's death is left to that.
//
// The next message goes only after the last has begun a turn and that has ended, so the
// adapter must report the turns that its own Send starts.
func (h Handle) Attend(ctx context.Context, controls Controls) error {
	store, rung := h.tracker.Store, wait.NewSignal()
	leave, err := store.box(h.ID()).Attend(ctx, rung)
	if disk.Missing(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot attend the session: %w", err)
	}
	defer leave()
	// These facts grow old while newer ones are stored by other calls.
	h.facts = Facts{Agent: h.facts.Agent, Key: h.facts.Key}
	h.change(ctx, leaveIt, func(r *Record) { r.Verbs = controls.verbs() })
	for {
		r, err := store.Record(h.ID())
		if errors.Is(err, ErrGone) || r.Ended || err == nil && !controls.reach(r) {
			return nil
		}
		if err == nil {
			err = h.serve(ctx, r, controls)
		}
		if err != nil {
			h.log().Warn("cannot carry out a request", "session", h.ID(), "error", err)
		}
		if !rung.Wait(ctx, attendPoll) {
			return nil
		}
	}
}

// serve does the next thing that r asks for. Storing its outcome rings the bell for the one after it.
func (h Handle) serve(ctx context.Context, r Record, controls Controls) error {
	ctx, cancel := context.WithTimeout(ctx, controlPatience)
	defer cancel()
	stop := slices.IndexFunc(r.Receipts, func(c receipt) bool { return c.Stop != 0 && !c.Done })
	switch {
	case stop >= 0 && controls.Stop != nil:
		return h.stop(ctx, r.Receipts[stop], controls)
	case r.firstIsHanded() && r.overdue():
		return h.dropOverdue(ctx)
	case len(r.Messages) > 0 && !r.firstIsHanded() && r.atRest() && controls.Send != nil:
		return h.hand(ctx, r.Messages[0].ID, controls)
	}
	return nil
}

// stop interrupts the turn that the request was meant for, and never a later one.
func (h Handle) stop(ctx context.Context, request receipt, controls Controls) error {
	store, stillRuns := h.tracker.Store, false
	err := store.edit(ctx, h.ID(), leaveIt, func(r *Record) error {
		stillRuns = !r.atRest() && r.Result+1 == request.Stop
		if c := r.receipt(request.ID); c != nil {
			c.Stop, c.Done = 0, !stillRuns
		}
		return nil
	})
	if err != nil || !stillRuns {
		return err
	}
	problem := ""
	if err := controls.Stop(ctx); err != nil {
		problem = "the session was not stopped: " + err.Error()
	}
	return store.edit(ctx, h.ID(), leaveIt, func(r *Record) error {
		r.conclude(request.ID, problem)
		return nil
	})
}

var errNotNow = errors.New("the session has changed")

// hand gives the first message to the agent.
func (h Handle) hand(ctx context.Context, id string, controls Controls) error {
	store := h.tracker.Store
	var stored storedText
	var failure error
	err := store.editInPassing(ctx, h.ID(), func(r *Record) error {
		if r.position(id) != 1 || r.firstIsHanded() || !r.atRest() {
			return errNotNow
		}
		r.Messages[0].Handed, failure = time.Now(), disk.Load(store.messageFile(r.ID(), id), &stored)
		return nil
	})
	if errors.Is(err, errNotNow) {
		return nil
	} else if err != nil {
		return err
	}
	if failure == nil {
		failure = controls.Send(ctx, stored.Text)
	}
	if failure == nil {
		h.change(ctx, leaveIt, func(r *Record) { r.conclude(id, "") })
		return nil
	}
	lost := lostMessage{id, stored.Text, fmt.Sprintf("%s did not take the message (%s)", h.facts.Agent, line(failure.Error(), maxText/2))}
	v := h.change(ctx, leaveIt, func(r *Record) {
		if len(r.Messages) > 0 && r.Messages[0].ID == id {
			store.messageTaken(r)
		}
		r.conclude(id, lost.cause)
	})
	return h.reportLost(ctx, v, []lostMessage{lost})
}
