package codex

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// maxRemembered bounds the closed threads whose last turn is remembered.
const maxRemembered = 500

// A finish is a turn that ended well.
type finish struct {
	turn, reply string
	began       time.Time
}

// begin starts a turn of the session's own thread. One that follows a held finish goes on in its place.
func (c *client) begin(r *root, since time.Time) {
	if r.inTurn {
		return
	}
	if r.held != nil {
		c.markHandled(r, r.held.turn)
	}
	r.inTurn, r.prompted, r.plan, r.held = true, false, "", nil
	c.handle(r).Begin(c.ctx, since)
	c.attend(r)
	c.locate(r)
}

// turnChanged takes the start or the end of a turn, as it happens.
func (c *client) turnChanged(t *thread, now turn) {
	t.subscribed = true // only a subscriber hears of it
	if now.Status == inProgress {
		t.turn = now.ID
		if t.isRoot() {
			c.begin(t.root, time.Time{})
		}
		return
	}
	if t.turn != "" && t.turn != now.ID {
		return // a later turn has been found already
	}
	t.endTurn()
	if t.isRoot() {
		c.turnEnded(t.root, now)
	}
}

// turnFound takes the newest turn at the start of a subscription.
func (c *client) turnFound(t *thread, newest turn) {
	if newest.Status != inProgress {
		// While the thread is active, this is the turn before, and the next one is about to be reported.
		if t.isRoot() && !t.Status.active() && c.isNews(t, newest) {
			c.turnEnded(t.root, newest)
		}
		return
	}
	t.turn = newest.ID
	for i, it := range newest.Items {
		if slices.ContainsFunc(newest.Items[i:], func(later item) bool { return len(it.Questions) > 0 && later.answers(it.ID) }) {
			continue
		}
		c.itemChanged(t, newest.ID, it)
	}
}

// isNews reports whether a turn's end has not been dealt with, and came while lacode followed the thread.
func (c *client) isNews(t *thread, ended turn) bool {
	// Codex counts whole seconds, so the one in which lacode was turned on may hold an older turn.
	recent := ended.CompletedAt >= t.newsSince.Unix() && ended.CompletedAt > c.memory.Since.Unix()
	return ended.ID != "" && ended.Status != inProgress && ended.ID != c.memory.Turns[t.ID] && recent
}

// endTurn drops what cannot outlast the thread's turn.
func (t *thread) endTurn() {
	t.turn = ""
	clear(t.edits)
	for key, p := range t.prompts {
		if !p.outlastsTurn {
			t.withdraw(key)
		}
	}
}

// itemChanged takes the start or the end of one step of a turn.
func (c *client) itemChanged(t *thread, turnID string, it item) {
	switch {
	case it.Type == "fileChange" && it.Status == inProgress:
		t.edits[it.ID] = it.Changes
	case it.Type == "fileChange":
		delete(t.edits, it.ID)
	case it.Type == "agentMessage" && len(it.Questions) > 0:
		c.askAsync(t, turnID, it)
	case it.Type == "userMessage":
		t.withdrawAnswered(it)
	}
	switch {
	case t.isRoot() && it.Type == "userMessage":
		t.root.prompted = true
		c.preview(t, it.said())
	case t.isRoot() && it.Type == "plan":
		t.root.plan = it.Text
	}
}

// fetchEnd asks how the last turn ended, since nothing was heard of that.
func (c *client) fetchEnd(r *root) {
	if !r.fetching {
		r.fetching = true
		c.fetchNewest(r, r.thread.changes, "summary")
	}
}

// fetchNewest reads the thread's newest turn and reports its end. changes is
// the thread's count of status changes when the fetch began, and view says how
// much of the turn to read.
func (c *client) fetchNewest(r *root, changes int, view string) {
	t, turns := r.thread, page{}
	c.call(listTurns, params{"threadId": t.ID, "limit": 1, "itemsView": view}, &turns, func(err error) {
		if err != nil && view == "summary" {
			c.fetchNewest(r, changes, "notLoaded") // that may have been too long
			return
		}
		r.fetching = false
		c.noteChange(listTurns, err)
		newest := turns.newest()
		switch {
		case t.changes != changes && t.Status.loaded():
			// The newer status brings news of its own.
		case c.isNews(t, newest):
			t.endTurn()
			r.prompted = r.prompted || view != "summary"
			c.turnEnded(r, newest)
		case r.inTurn:
			t.endTurn()
			r.prompted = true
			c.turnEnded(r, turn{Status: guessEnd(t.Status, err == nil)})
		}
		c.review(t)
	})
}

// guessEnd infers how a turn ended from the thread's status alone. If the
// thread's turns could be read and none was new, there was no turn, and it
// counts as interrupted.
func guessEnd(s status, turnsWereRead bool) string {
	switch {
	case s.broken():
		return failed
	case turnsWereRead || !s.loaded():
		return interrupted
	}
	return completed
}

// turnEnded deals with the end of a turn of the session's own thread, once.
func (c *client) turnEnded(r *root, ended turn) {
	if ended.ID != "" && (ended.ID == c.memory.Turns[r.thread.ID] || r.held != nil && r.held.turn == ended.ID) {
		return
	}
	r.inTurn, r.held, r.retries = false, nil, nil
	reply, prompted := ended.reply(), r.prompted || slices.ContainsFunc(ended.Items, func(it item) bool { return it.Type == "userMessage" })
	reply = strings.TrimSpace(strings.TrimSpace(reply) + "\n\n" + r.plan)
	switch h := c.handle(r); {
	case ended.Status == failed:
		c.report(h.Fail(c.ctx, ended.Error.cause()))
	case ended.Status == interrupted || reply == "" && !prompted:
		h.Interrupt(c.ctx)
	default:
		r.held = &finish{ended.ID, reply, ended.began()}
		return // reviewSession announces it
	}
	c.markHandled(r, ended.ID)
}

// reply is the turn's last message.
func (t turn) reply() (text string) {
	for _, it := range t.Items {
		if it.Type == "agentMessage" {
			text = cmp.Or(it.Text, text)
		}
	}
	return text
}

// markHandled stores that the end of a turn needs no more announcing.
func (c *client) markHandled(r *root, turnID string) {
	if turnID == "" {
		return
	}
	c.memory.Turns[r.thread.ID] = turnID
	for id := range c.memory.Turns {
		if len(c.memory.Turns) > maxRemembered && c.threads[id] == nil {
			delete(c.memory.Turns, id)
		}
	}
	c.saveMemory()
}
