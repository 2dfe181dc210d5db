package receiver

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/wait"
)

const (
	// maxFollowed and followLife limit how many notices one process follows, and for how long. A
	// session usually has one at a time, and its unseen result also leaves the board after a day.
	maxFollowed = 100
	followLife  = 24 * time.Hour
	// actionLimit is the longest that a jump or a send may take.
	actionLimit = time.Minute
)

// A followedNotice is a plain notice that the server still has, on the screen or in a list.
type followedNotice struct {
	actions
	// scope is what a mute has to cover to take it away.
	scope    mute.Scope
	critical bool

	server *server
	id     uint32
	shown  time.Time
}

func (n followedNotice) close() { n.server.closePopup(n.server.handle(n.id)) }

// followedNotices tracks the clicks, replies and closes of the notices sent on one connection. A
// server reports those only to the connection that sent the notice.
type followedNotices struct {
	// mu guards open, which has the oldest first, and acting, which counts the clicks and replies under way.
	mu     sync.Mutex
	open   []followedNotice
	acting int
}

// add starts following a notice, in place of any with the same id. Past the limit it forgets a
// notice that has no actions, or else closes the oldest, so that no click goes unheard.
func (f *followedNotices) add(n followedNotice) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open = slices.DeleteFunc(f.open, func(o followedNotice) bool { return o.server.owner == n.server.owner && o.id == n.id })
	f.open = append(f.open, n)
	if len(f.open) <= maxFollowed {
		return
	}
	i := slices.IndexFunc(f.open, func(o followedNotice) bool { return o.click == nil })
	if i < 0 {
		i = 0
		go f.open[0].close()
	}
	f.open = slices.Delete(f.open, i, i+1)
}

// take stops following the notices that match, and returns them.
func (f *followedNotices) take(matches func(followedNotice) bool) (taken []followedNotice) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open = slices.DeleteFunc(f.open, func(n followedNotice) bool {
		if !matches(n) {
			return false
		}
		taken = append(taken, n)
		return true
	})
	return taken
}

// hear handles one D-Bus signal. Any program on the bus can send one, so it acts only on those from
// the notice's server or the bus itself.
func (f *followedNotices) hear(signal *dbus.Signal) {
	body := signal.Body
	if signal.Sender == busName && signal.Name == busName+".NameOwnerChanged" && len(body) == 3 {
		f.take(func(n followedNotice) bool { return body[1] == n.server.owner })
	}
	if len(body) != 2 {
		return
	}
	isIts := func(n followedNotice) bool { return signal.Sender == n.server.owner && body[0] == n.id }
	text, _ := body[1].(string)
	switch {
	case signal.Name == service+".NotificationClosed":
		f.take(isIts)
	case signal.Name == service+".ActionInvoked" && text == clickOnText:
		f.act(func(n followedNotice) bool { return isIts(n) && n.click != nil }, func(ctx context.Context, n followedNotice) { n.click(ctx) })
	case signal.Name == service+".NotificationReplied":
		f.act(func(n followedNotice) bool { return isIts(n) && n.reply != nil }, func(ctx context.Context, n followedNotice) { n.reply(ctx, text) })
	}
}

// act closes the first notice that matches and runs action in the background. It stops following
// the notice first, so a signal that comes twice acts once.
func (f *followedNotices) act(matches func(followedNotice) bool, action func(context.Context, followedNotice)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	i := slices.IndexFunc(f.open, matches)
	if i < 0 {
		return
	}
	n := f.open[i]
	f.open, f.acting = slices.Delete(f.open, i, i+1), f.acting+1
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), actionLimit)
		defer cancel()
		n.server.closeSoon(n.server.handle(n.id))
		action(ctx, n)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.acting--
	}()
}

// sweep closes the notices that are muted, and stops following those older than followLife.
func (f *followedNotices) sweep(mutes mute.List) {
	isMuted := func(n followedNotice) bool { return mutes.Covers(n.scope.Host, n.scope.Session) }
	for _, n := range f.take(func(n followedNotice) bool { return isMuted(n) || time.Since(n.shown) > followLife }) {
		if isMuted(n) || n.reply != nil {
			n.server.closeSoon(n.server.handle(n.id))
		}
	}
}

// end stops following all notices. It closes those that have a text field, since anything typed
// there would be silently lost. It then waits, until ctx ends, for actions that are under way.
func (f *followedNotices) end(ctx context.Context) {
	for _, n := range f.take(func(followedNotice) bool { return true }) {
		if n.reply != nil && ctx.Err() == nil {
			n.close()
		}
	}
	_ = wait.Until(ctx, func() bool { return !f.busy() })
}

func (f *followedNotices) busy() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.acting > 0 || slices.ContainsFunc(f.open, func(n followedNotice) bool { return n.click != nil || n.critical })
}

func (d *DBus) sweep(mutes mute.List) { d.notices.sweep(mutes) }

// Following reports whether the process should keep running for the sake of a notice: one that can
// be clicked, or a critical one that a mute would have to close.
func (d *DBus) Following() bool { return d.notices.busy() }
