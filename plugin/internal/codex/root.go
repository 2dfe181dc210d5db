package codex

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/tmux"
)

// A root is a session: a thread of the user's, together with its subagents.
type root struct {
	thread *thread
	pane   tmux.Pane
	// ctx ends, and work is waited for, when the client lets go of the session.
	ctx    context.Context
	cancel context.CancelFunc
	work   sync.WaitGroup
	// dismiss ends the attendant. It is nil while there is none.
	dismiss context.CancelFunc

	// inTurn is true from the start of a turn until its end is known, and fetching while the daemon is being asked for that.
	inTurn, fetching bool
	// prompted means that the turn began with a message, which a compaction does not.
	prompted bool
	// plan is what the turn has proposed in Plan mode.
	plan string
	// held is a finish that waits for the subagents in the background.
	held       *finish
	background bool
	retries    *retries
	// locating is true while the pane is being looked for.
	locating bool
}

func (c *client) roots() (roots []*root) {
	for _, t := range c.threads {
		if t.isRoot() {
			roots = append(roots, t.root)
		}
	}
	return roots
}

func (c *client) factsOf(t threadInfo) session.Facts {
	return session.Facts{Agent: name, Key: t.ID, Title: cmp.Or(t.Name, t.Preview), Directory: t.Cwd, Process: c.conn.Process}
}

func (c *client) handle(r *root) session.Handle {
	facts := c.factsOf(r.thread.threadInfo)
	facts.Pane = r.pane
	return c.Tracker.Session(facts)
}

// open puts a thread on the board, or takes it over from an earlier watcher.
func (c *client) open(t *thread) *root {
	r := &root{thread: t}
	r.ctx, r.cancel = context.WithCancel(c.ctx)
	earlier := c.Tracker.Session(session.Facts{Agent: name, Key: t.ID})
	if stored, found := earlier.Record(); found && !stored.Ended && stored.Process == c.conn.Process {
		r.pane, r.inTurn, r.background = stored.Pane, stored.InTurn(), stored.Background
		if stored.Limit != "" {
			r.retries = &retries{announced: true}
		}
		earlier.Settle(c.ctx) // the daemon repeats those that are still open
	} else {
		if stored.Process.Ended() {
			c.report(earlier.Die(c.ctx, time.Time{}))
		}
		c.handle(r).Open(c.ctx)
	}
	return r
}

// release ends the session's prompts and its attendant, and leaves it on the board.
func (r *root) release() {
	r.cancel()
	r.work.Wait()
}

func (c *client) rename(t *thread, title string) {
	if title == "" || title == t.Name {
		return
	}
	t.Name = title
	if t.isRoot() {
		c.handle(t.root).Describe(c.ctx)
		c.after(c.pace.lag/2, t, func() { c.locate(t.root) }) // by then the terminal has it in its title
	}
}

// preview gives a session its first message as a title, until Codex has named it.
func (c *client) preview(t *thread, message string) {
	if t.Name == "" && t.Preview == "" && message != "" && t.isRoot() {
		t.Preview = titleOf(message)
		c.handle(t.root).Describe(c.ctx)
	}
}

// members lists the session's threads.
func (c *client) members(r *root) (members []*thread) {
	for _, t := range c.threads {
		if t.root == r {
			members = append(members, t)
		}
	}
	return members
}

// reviewSession does what had to wait for the session's subagents: it announces the finish, and closes the session.
func (c *client) reviewSession(r *root) {
	background := slices.ContainsFunc(c.members(r), func(t *thread) bool {
		return !t.isRoot() && !t.Ephemeral && (t.Status.active() || t.starting)
	})
	if background != r.background {
		r.background = background
		c.handle(r).SetBackground(c.ctx, background)
	}
	if background || r.inTurn || r.fetching || c.anyUnknown() {
		return
	}
	if held := r.held; held != nil {
		r.held = nil
		c.report(c.handle(r).Finish(c.ctx, held.reply, held.began))
		c.markHandled(r, held.turn)
	}
	if !r.thread.Status.loaded() {
		r.release()
		c.report(c.handle(r).Close(c.ctx))
		for _, t := range c.members(r) {
			delete(c.threads, t.ID)
		}
	}
}

// anyUnknown reports whether there is a thread that may turn out to be a subagent.
func (c *client) anyUnknown() bool {
	for _, t := range c.threads {
		if !t.known {
			return true
		}
	}
	return false
}
