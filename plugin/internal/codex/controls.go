package codex

import (
	"context"
	"errors"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wait"
)

// attend starts the session's attendant, the goroutine that carries out `send`
// and `stop`, unless one is running.
func (c *client) attend(r *root) {
	if r.dismiss != nil {
		return
	}
	var controls session.Controls
	if id := r.thread.ID; !c.lacks(startTurn) {
		// Codex's own queue stands still after Esc. A turn that sets nothing else keeps the model and the mode.
		controls.Send = func(ctx context.Context, text string) error {
			return c.await(ctx, startTurn, params{"threadId": id, "input": textInput(text)})
		}
	}
	// Only a subscription tells a turn's id.
	if !c.lacks(stopTurn) && !c.lacks(subscribe) {
		controls.Stop = func(ctx context.Context) error { return c.stop(ctx, r) }
	}
	ctx, dismiss := context.WithCancel(r.ctx)
	r.dismiss = dismiss
	h := c.handle(r)
	r.work.Go(func() {
		if err := h.Attend(ctx, controls); err != nil && ctx.Err() == nil {
			c.Log.Warn("cannot take messages for a session", "agent", name, "error", err)
		}
		// The session may be missing from a full disk, and its next turn brings another try.
		c.within(ctx, func() {
			if ctx.Err() == nil {
				dismiss()
				r.dismiss = nil
			}
		})
	})
}

// restartAttendant replaces the attendant with one that offers only the verbs
// that work now.
func (c *client) restartAttendant(r *root) {
	if r.dismiss != nil {
		r.dismiss()
		r.dismiss = nil
	}
	c.attend(r)
}

// within is post that also waits for the work to finish. It returns false if
// ctx ended before the work could begin.
func (c *client) within(ctx context.Context, work func()) bool {
	done := make(chan struct{})
	whole := func() {
		defer close(done)
		work()
	}
	select {
	case c.posted <- whole:
		<-done
		return true
	case <-ctx.Done():
		return false
	}
}

// stop interrupts the turns of the session and of its subagents.
func (c *client) stop(ctx context.Context, r *root) (err error) {
	turns, unnamed := map[string]string{}, false
	list := func() {
		unnamed = false
		for _, t := range c.members(r) {
			if t.Status.active() && !t.Ephemeral {
				turns[t.ID], unnamed = t.turn, unnamed || t.turn == ""
			}
		}
		if r.held != nil {
			c.turnStopped(r)
		}
	}
	// A turn that has only just begun gets its id in a moment.
	naming, cancel := context.WithTimeout(ctx, c.pace.lag)
	defer cancel()
	allNamed := func() bool {
		listed := c.within(naming, list)
		return listed && !unnamed
	}
	if err := wait.Until(naming, allNamed); err != nil {
		return errors.New("the daemon has not said which turn is running")
	}
	for id, turnID := range turns {
		err = errors.Join(err, c.await(ctx, stopTurn, params{"threadId": id, "turnId": turnID}))
	}
	return err
}

// turnStopped drops a finish that waited for subagents which the user is stopping.
func (c *client) turnStopped(r *root) {
	c.markHandled(r, r.held.turn)
	r.held = nil
	c.handle(r).Interrupt(c.ctx)
}
