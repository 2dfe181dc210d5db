package codex

import (
	"cmp"
	"errors"
	"time"

	"github.com/lacode-dev/lacode/plugin/internal/codex/daemon"
)

// A thread is one conversation in the daemon: a session, a subagent, or one of Codex's own.
type thread struct {
	threadInfo
	// known is false until the daemon has said what the thread and its parents are. Its messages wait in backlog until then.
	known   bool
	backlog []func()
	// root is the session that it belongs to. It is nil for a thread of Codex's own.
	root *root
	// newsSince is the time after which a turn that has ended is news.
	newsSince time.Time

	// subscribed is true from the request for a subscription until its refusal or its end.
	subscribed bool
	// starting marks a subagent that was spawned just now, and has not begun its turn.
	starting bool
	// changes counts the changes of status, so that a timer can tell whether it is out of date.
	changes int

	// turn is the id of the running turn, if that is known.
	turn string
	// edits has the changes of each edit that is under way, by its item.
	edits map[string][]byte
	// prompts has those that are open, by the id of the request or the item.
	prompts map[string]*prompt
}

func (t *thread) whenKnown(work func()) {
	if t.known {
		work()
		return
	}
	t.backlog = append(t.backlog, work)
}

// catchUp finds the threads that the daemon has loaded, and the sessions on the board whose threads it has closed.
func (c *client) catchUp() {
	var loaded struct{ Data []string }
	c.call(listLoaded, params{}, &loaded, func(err error) {
		if err != nil {
			c.giveUp(listLoaded, err)
			return
		}
		for _, r := range c.Tracker.Store.Records() {
			if r.Agent == name && !r.Ended && r.Process == c.conn.Process {
				loaded.Data = append(loaded.Data, r.Key)
			}
		}
		for _, id := range loaded.Data {
			c.find(id, c.newsSince).newsSince = c.newsSince
		}
	})
}

func (c *client) add(id string, newsSince time.Time) *thread {
	t := &thread{threadInfo: threadInfo{ID: id}, newsSince: newsSince, edits: map[string][]byte{}, prompts: map[string]*prompt{}}
	c.threads[id] = t
	return t
}

// find gives a thread, and asks the daemon about one that is new.
func (c *client) find(id string, newsSince time.Time) *thread {
	if t := c.threads[id]; t != nil {
		return t
	}
	t := c.add(id, newsSince)
	c.fetchThread(t, tries)
	return t
}

// tries is how often a call is made that may fail only because a thread's file is still being written.
const tries = 4

// fetchThread asks the daemon to describe a thread.
func (c *client) fetchThread(t *thread, triesLeft int) {
	var result struct{ Thread threadInfo }
	c.call(readThread, params{"threadId": t.ID}, &result, func(err error) {
		refusal, refused := errors.AsType[*daemon.Error](err)
		switch {
		case err == nil && result.Thread.ID == t.ID:
			c.identify(t, result.Thread)
		case err == nil || refused && refusal.NotUnderstood():
			c.giveUp(readThread, cmp.Or(err, errors.New("the reply names no thread")))
		case triesLeft > 1:
			c.after(c.pace.lag/10, t, func() { c.fetchThread(t, triesLeft-1) })
		default:
			// It has gone, or else its next message brings another try.
			c.report(c.Tracker.Session(c.factsOf(t.threadInfo)).Close(c.ctx))
			delete(c.threads, t.ID)
			c.admit(t)
		}
	})
}

// identify stores what the daemon has said of a thread, and joins the thread to
// its session once its parents are known.
func (c *client) identify(t *thread, info threadInfo) {
	t.threadInfo, t.Preview = info, titleOf(info.Preview)
	if parentID := info.parent(); parentID != "" && !c.descends(parentID, t) {
		parent := c.find(parentID, t.newsSince)
		parent.whenKnown(func() {
			t.root = parent.root
			c.admit(t)
		})
		return
	}
	if info.isUsers() {
		t.root = c.open(t)
	}
	c.admit(t)
}

// descends reports whether the thread with this id is t or below it, and so cannot be its parent.
func (c *client) descends(id string, t *thread) bool {
	for range len(c.threads) {
		other := c.threads[id]
		if other == nil || other == t {
			return other == t
		}
		id = other.parent()
	}
	return false
}

// admit acts on what the daemon has said of a thread, and then on its backlog.
func (c *client) admit(t *thread) {
	first, backlog := t.Status, t.backlog
	t.known, t.backlog, t.Status = true, nil, status{}
	c.setStatus(t, first)
	switch isNew := t.newsSince.After(c.newsSince); {
	case t.isRoot():
		if !first.active() {
			c.fetchEnd(t.root)
		}
		c.attend(t.root)
		c.locate(t.root)
	case isNew && !t.Ephemeral && !first.active() && first.loaded():
		// The daemon subscribes every client to a new subagent by itself.
		t.starting, t.subscribed = true, true
	}
	for _, work := range backlog {
		work()
	}
	// A session's finish may have waited to see whether this is a subagent of its own.
	for _, r := range c.roots() {
		c.reviewSession(r)
	}
}

func (t *thread) isRoot() bool { return t.root != nil && t.root.thread == t }
