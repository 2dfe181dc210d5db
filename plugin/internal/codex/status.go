package codex

import "time"

// setStatus handles a change of a thread's status, which the daemon tells every
// client. It subscribes to a thread that has become active, to get the details.
func (c *client) setStatus(t *thread, now status) {
	was := t.Status
	t.Status, t.changes = now, t.changes+1
	if !now.waits() {
		t.withdraw(unreadKey)
	}
	t.starting = t.starting && !now.active()
	if now.active() && t.root != nil {
		if t.isRoot() && !was.active() {
			c.begin(t.root, time.Time{})
		}
		if !t.subscribed && (!t.Ephemeral || now.waits()) {
			c.subscribe(t, tries)
		}
	}
	c.expectDetails(t)
}

// expectDetails starts a timer for the notifications that should explain the
// thread's status. If the status is still the same when it fires,
// detailsOverdue acts on it.
func (c *client) expectDetails(t *thread) {
	changes := t.changes
	c.after(c.pace.lag, t, func() {
		if t.changes == changes {
			c.detailsOverdue(t)
			c.review(t)
		}
	})
}

// detailsOverdue acts on a status that nothing else has explained.
func (c *client) detailsOverdue(t *thread) {
	t.starting = false
	switch {
	case t.root == nil:
	case t.Status.waits():
		c.announceUnread(t)
	case t.Status.active():
	case t.isRoot() && t.root.inTurn:
		c.fetchEnd(t.root)
	default:
		t.endTurn()
	}
}

// subscribe asks for the thread's turns, items and requests, of which the daemon repeats those that are open.
// The running turn comes with it, for the edits and questions that began before.
func (c *client) subscribe(t *thread, triesLeft int) {
	p := params{"threadId": t.ID, "excludeTurns": true}
	switch triesLeft {
	case tries:
		p["initialTurnsPage"] = params{"limit": 1, "itemsView": "full"}
	case tries - 1: // that may have been too long
		p["initialTurnsPage"] = params{"limit": 1, "itemsView": "notLoaded"}
	}
	var result struct {
		Thread           threadInfo
		InitialTurnsPage page
	}
	t.subscribed = true
	c.call(subscribe, p, &result, func(err error) {
		switch {
		case c.threads[t.ID] != t:
		case err == nil:
			c.rename(t, result.Thread.Name)
			c.preview(t, result.Thread.Preview)
			c.turnFound(t, result.InitialTurnsPage.newest())
			c.review(t)
		case triesLeft > 1:
			c.after(c.pace.lag/10, t, func() {
				if t.Status.active() {
					c.subscribe(t, triesLeft-1)
				}
			})
		default:
			t.subscribed = false
			c.noteChange(subscribe, err)
		}
	})
}

// review brings the thread's session up to date. It unsubscribes from a thread
// that is idle, since a subscription would keep it loaded for ever.
func (c *client) review(t *thread) {
	busy := t.Status.active() || t.starting || t.turn != "" || len(t.prompts) > 0 || t.isRoot() && t.root.inTurn
	if t.subscribed && !busy {
		t.subscribed = false
		c.call(unsubscribe, params{"threadId": t.ID}, nil, func(err error) { c.noteChange(unsubscribe, err) })
	}
	if t.root != nil && c.threads[t.root.thread.ID] == t.root.thread {
		c.reviewSession(t.root)
	}
}

// closed forgets a thread that the daemon has unloaded, about a minute after its terminal has left it.
func (c *client) closed(t *thread) {
	t.withdrawAll()
	if t.isRoot() {
		// The session stays for as long as its subagents work.
		t.Status, t.changes = status{Type: "notLoaded"}, t.changes+1
		if t.root.inTurn {
			c.fetchEnd(t.root)
		}
	} else {
		delete(c.threads, t.ID)
	}
	t.subscribed, t.turn = false, ""
	c.review(t)
}
