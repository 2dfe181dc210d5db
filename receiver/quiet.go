package receiver

import (
	"context"
	"errors"
	"time"

	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// The values of Entry.NoPopup, which say why a notice got no popup.
const (
	muted       = "muted"
	switchedOff = "switched off"
)

// Switches keep some notices off the desktop. They are still logged, and a prompt can still be answered.
type Switches struct {
	// Each of these turns one kind off.
	NoDone, NoError, NoLimit, NoQuestion, NoPermission bool
	// MinDuration is the shortest turn whose finish is shown. A finish that does not say how long it took is shown.
	MinDuration time.Duration
	// QuietWhenTyping drops a finish that the user was there to see.
	QuietWhenTyping bool
}

func (s Switches) drop(n wire.Notice) bool {
	switch n.Kind {
	case wire.KindDone:
		return s.NoDone || n.Took > 0 && n.Took < s.MinDuration.Milliseconds() || n.Watched && s.QuietWhenTyping
	case wire.KindError:
		return s.NoError
	case wire.KindLimit:
		return s.NoLimit
	case wire.KindQuestion:
		return s.NoQuestion
	case wire.KindPermission:
		return s.NoPermission
	}
	return false
}

// markQuiet sets noPopup on each arrival that is switched off or muted.
func (r Receiver) markQuiet(from origin, arrivals []arrival) {
	mutes := r.Mutes.List()
	for i, a := range arrivals {
		m, isMuted := mutes.Find(from.scope(a.Session))
		switch {
		case r.Switches.drop(a.Notice):
			arrivals[i].noPopup = switchedOff
		case isMuted:
			arrivals[i].noPopup, arrivals[i].mutedBy = muted, m.Scope
		}
	}
}

func (o origin) scope(session string) mute.Scope { return mute.Scope{Host: o.name, Session: session} }

const (
	// mutePoll is how often the mutes are read, and so how soon a popup reacts to the start or end
	// of one. A timer for the end would not work, since it stops while the laptop sleeps.
	mutePoll = time.Second
	// lineUpTime is how long prompts get to join the queue in order when a mute ends.
	lineUpTime = 300 * time.Millisecond
)

// awaitMutePoll sleeps until the next multiple of mutePoll on the clock. Every process wakes at the
// same moment, so all prompts learn of a mute's end together.
func awaitMutePoll(ctx context.Context) bool { return wait.Sleep(ctx, wait.Aligned(mutePoll)) }

// These say why a prompt is not on the screen although nothing is wrong.
var (
	errMuted       = errors.New("the user has muted the prompt")
	errSwitchedOff = errors.New("the laptop's settings switch this kind of popup off")
)

func (s *promptSession) isMuted() bool { return s.Mutes.List().Covers(s.from.name, s.notice.Session) }

// awaitUnmuted returns once the prompt may be shown or ctx has ended, and reports whether it had to wait.
func (s *promptSession) awaitUnmuted(ctx context.Context) (waited bool) {
	for ; ctx.Err() == nil && s.isMuted(); awaitMutePoll(ctx) {
		if !waited {
			s.report(ctx, errMuted)
		}
		waited = true
	}
	return waited
}

// untilMuted returns a context that also ends when the prompt is muted.
func (s *promptSession) untilMuted(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, end := context.WithCancel(ctx)
	go func() {
		for awaitMutePoll(ctx) {
			if s.isMuted() {
				end()
			}
		}
	}()
	return ctx, end
}
