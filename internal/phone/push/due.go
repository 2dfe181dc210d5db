package push

import (
	"context"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/presence"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/relay"
)

const (
	// patience is how long a desktop may take to show something before it goes to the phone.
	patience = 15 * time.Second
	// idleWindow is how long after a notice the state "idle" still proves that the user had left
	// before the notice came.
	idleWindow = presence.IdleAfter + 10*time.Second
)

// A desk is one desktop during one call of look. Its state is read only if it is needed.
type desk struct {
	outbox relay.Outbox
	state  func() presence.State
}

// desks are the desktops of all recipients. All count, since a user who sits at one of them needs
// no push for another.
type desks []desk

func (p Pusher) desks(ctx context.Context) (all desks) {
	for _, r := range p.Recipients() {
		all = append(all, desk{r.Desktop, sync.OnceValue(func() presence.State { return r.Presence(ctx) })})
	}
	return all
}

// any reports whether there is a desktop for which has is true and whose state matches.
func (all desks) any(has func(relay.Outbox) bool, matches func(presence.State) bool) bool {
	for _, d := range all {
		if has(d.outbox) && matches(d.state()) {
			return true
		}
	}
	return false
}

// deserted reports whether the user is known to be away from every desktop, so that there is none to wait for.
func (all desks) deserted() bool {
	return !all.any(func(relay.Outbox) bool { return true }, mayBeThere)
}

func mayBeThere(s presence.State) bool { return !s.Away() }
func isThere(s presence.State) bool    { return s == presence.Present }
func isIdle(s presence.State) bool     { return s == presence.Idle }

// judge reports whether a prompt should be on the phone. has says which desktops have it.
func (p *prompt) judge(all desks, has func(relay.Outbox) bool, asked, now time.Time, after time.Duration) (due bool) {
	if age(asked, now) >= after {
		return true
	}
	if all.any(has, mayBeThere) {
		p.Unattended = time.Time{}
		return false
	}
	if p.Unattended.IsZero() {
		p.Unattended = now
	}
	return all.deserted() || age(p.Unattended, now) >= patience
}

// judge decides whether a notice should go to the phone, and sets Due. It reports whether the
// notice can be forgotten.
func (n *waitingNotice) judge(all desks, now time.Time) (done bool) {
	switch {
	case n.Due:
		// Only the user's return cancels a due notice, not a presence report that has since gone
		// stale.
		return all.any(n.Tickets.Shown, isThere)
	case all.any(n.Tickets.Shown, mayBeThere):
		n.Seen = true
		return age(n.Queued, now) > idleWindow
	case n.Seen:
		// A user who locks the screen has just been there to see it. One who turns out to be idle
		// has not.
		n.Due = age(n.Queued, now) <= idleWindow && all.any(n.Tickets.Shown, isIdle)
		return !n.Due
	}
	n.Due = all.deserted() || age(n.Queued, now) >= patience
	return false
}

// switchedOff reports whether the laptop's switches turn a notice off, by the same rules as its
// desktop.
func switchedOff(s config.Notify, n wire.Notice) bool {
	switch n.Kind {
	case wire.KindDone:
		return !s.Done || n.Took > 0 && n.Took < time.Duration(s.MinDuration).Milliseconds() || n.Watched && s.QuietWhenTyping
	case wire.KindError:
		return !s.Error
	case wire.KindLimit:
		return !s.Limit
	case wire.KindQuestion:
		return !s.Question
	case wire.KindPermission:
		return !s.Permission
	}
	return false
}
