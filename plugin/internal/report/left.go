package report

import (
	"context"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
)

// An agent's process can outlive the use of a session by weeks, so these bound how long one is listed.
const (
	clientPoll = 2 * time.Second
	agePoll    = 10 * time.Minute
	// idleLifetime is how long an idle session stays on the board if no
	// terminal is known to show it. One with an unseen result stays for
	// unseenLifetime.
	idleLifetime, unseenLifetime = time.Hour, 24 * time.Hour
)

// closeOnceLeft takes a session off the board when it is at rest and its user has left it. Its next turn brings it back.
func (r *roster) closeOnceLeft(ctx context.Context, id string, h session.Handle) {
	ages := time.NewTicker(agePoll)
	defer ages.Stop()
	var clients <-chan time.Time
	if r.bridge.IsService() {
		ticker := time.NewTicker(clientPoll)
		defer ticker.Stop()
		clients = ticker.C
	}
	for {
		left := false
		select {
		case <-ctx.Done():
			return
		case <-clients:
			left = r.terminalIsGone(id, h)
		case <-ages.C:
			left = r.isExpired(id, h)
		}
		if left {
			r.bridge.Do(func() {
				if ctx.Err() == nil && !r.bridge.Session(id).Busy && len(subagentsAtWork(r.bridge, id)) == 0 {
					r.close(id)
				}
			})
		}
	}
}

// resting gives the record of a session that has nothing left to do.
func resting(h session.Handle) (session.Record, bool) {
	record, _ := h.Record()
	return record, len(record.Messages) == 0 && slices.Contains([]session.State{session.Idle, session.Done, session.Failed}, record.State())
}

// terminalIsGone reports whether an idle session's terminal has closed. It
// searches once more first, since the user may have opened the session in a new
// terminal.
func (r *roster) terminalIsGone(id string, h session.Handle) bool {
	if !r.bridge.Terminal(id)().Gone() {
		return false
	}
	if _, rests := resting(h); !rests {
		return false
	}
	if r.bridge.TerminalAgain(id)().Gone() {
		return true
	}
	r.bridge.Locate(id)
	return false
}

// isExpired reports whether a session has been idle for long, and has no known
// terminal or one that has gone on to another session.
func (r *roster) isExpired(id string, h session.Handle) bool {
	record, rests := resting(h)
	life := idleLifetime
	if record.Unseen {
		life = unseenLifetime
	}
	if !rests || time.Since(record.Since) < life {
		return false
	}
	if r.bridge.IsService() {
		if at := r.bridge.TerminalAgain(id)(); at.Pane.ID == "" && len(at.Clients) == 0 {
			return true
		}
	}
	return slices.ContainsFunc(session.StoreOf(r.bridge.Paths).Records(), func(other session.Record) bool {
		sameTerminal := other.Process == record.Process && other.Pane.Socket == record.Pane.Socket && other.Pane.ID == record.Pane.ID &&
			(record.Pane.ID != "" || other.Directory == record.Directory)
		return sameTerminal && !other.Ended && other.Since.After(record.Since)
	})
}
