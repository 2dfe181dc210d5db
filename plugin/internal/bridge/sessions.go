package bridge

import (
	"context"
	"time"
)

// maxDepth keeps a loop of parents, which no opencode makes, from hanging the plugin.
const maxDepth = 64

// A Session is a snapshot of one of opencode's sessions. The shim describes a
// session, and its ancestors, before any event or request that names it.
type Session struct {
	ID        string `json:"session"`
	Parent    string `json:"parent"`
	Title     string `json:"title"`
	Agent     string `json:"agent"`
	Directory string `json:"directory"`
	// Own marks a session that lacode started: one created with the metadata
	// {"lacode": …}, or passed to MarkOwn. Its end is not announced.
	Own bool `json:"own"`

	Busy bool `json:"-"`
	// Since is when the running turn began, and LastActive when it last gave
	// a sign of life, to within a second. Both are on the monotonic clock.
	Since, LastActive time.Time `json:"-"`
}

// A Failure is the data of the events "failed" and "retry". Each agent fills in what it knows.
type Failure struct {
	Session string            `json:"session"`
	Kind    string            `json:"kind"`
	Message string            `json:"message"`
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body"`
	// At is when opencode will retry, in milliseconds since 1970.
	At float64 `json:"at"`
	// ResetMs is the wait that the provider asked for, which opencode 2 cuts short.
	ResetMs float64 `json:"reset_ms"`
}

// An Outcome is how a turn ended.
type Outcome int

const (
	// Stopped is any end without a reply or an error: an interrupt, a refused prompt, a compaction.
	Stopped Outcome = iota
	// Done means that the model finished its reply.
	Done
	// Failed means an error, which is in Turn.Failure.
	Failed
)

// A Turn is one stretch of work, from busy to idle.
type Turn struct {
	Session Session
	Outcome Outcome
	Failure Failure
	Took    time.Duration
	// AbortReason is set if lacode itself stopped the turn.
	AbortReason string
}

type sessionState struct {
	Session
	turn Turn
	// terminal is looked up at the start of each turn of a root.
	terminal search
}

// A Ref is the data of an event that only names a session.
type Ref struct {
	Session string `json:"session"`
}

// OnTurnEnd runs once for each turn of any session, like a handler of [On].
// Deleting a busy session ends its turn too.
func (b *Bridge) OnTurnEnd(handle func(Turn)) { b.onTurnEnd = append(b.onTurnEnd, handle) }

func (b *Bridge) trackSessions() {
	On(b, "session", func(e Session) {
		b.update(e.ID, func(s *sessionState) {
			e.Own = e.Own || s.Own
			e.Busy, e.Since, e.LastActive = s.Busy, s.Since, s.LastActive
			retitled := e.Title != s.Title
			s.Session = e
			if retitled && b.service && s.terminal != nil {
				b.startSearch(s, forTitle)
			}
		})
	})
	On(b, "busy", func(e struct {
		Session string
		Since   int64
	}) {
		b.update(e.Session, func(s *sessionState) {
			if now := time.Now(); !s.Busy {
				// The shim's start time differs from now when it is replayed to a new child.
				s.Busy, s.Since, s.LastActive, s.turn = true, now.Add(-max(0, now.Sub(time.UnixMilli(e.Since)))), now, Turn{}
				if s.Parent == "" && s.Title == "" {
					b.startSearch(s, forTitle)
				} else if s.Parent == "" {
					b.startSearch(s, forTurn)
				}
			}
		})
	})
	On(b, "activity", func(e Ref) { b.update(e.Session, func(s *sessionState) { s.LastActive = time.Now() }) })
	On(b, "step", func(e struct {
		Session string
		Final   bool
	}) {
		// A good step also clears an error from which opencode recovered.
		b.update(e.Session, func(s *sessionState) {
			s.LastActive, s.turn.Outcome = time.Now(), Stopped
			if e.Final {
				s.turn.Outcome = Done
			}
		})
	})
	stopped := func(e Ref) { b.update(e.Session, func(s *sessionState) { s.turn.Outcome = Stopped }) }
	On(b, "interrupted", stopped)
	// In opencode 1 an interrupt of the wait for a retry is a bare idle.
	On(b, "retry", stopped)
	On(b, "failed", func(e Failure) {
		b.update(e.Session, func(s *sessionState) { s.turn.Outcome, s.turn.Failure = Failed, e })
	})
	On(b, "idle", b.endTurn)
	On(b, "deleted", func(e Ref) {
		stopped(e)
		b.endTurn(e)
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.sessions, e.Session)
	})
}

func (b *Bridge) endTurn(e Ref) {
	var turn Turn
	var wasBusy bool
	b.update(e.Session, func(s *sessionState) {
		wasBusy, s.Busy = s.Busy, false
		turn = s.turn
		turn.Session, turn.Took = s.Session, time.Since(s.Since)
	})
	if wasBusy {
		for _, handle := range b.onTurnEnd {
			handle(turn)
		}
	}
}

func (b *Bridge) update(id string, change func(*sessionState)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sessions[id] == nil {
		b.sessions[id] = &sessionState{Session: Session{ID: id}}
	}
	change(b.sessions[id])
}

// Session finds a session. An unknown one has only its ID.
func (b *Bridge) Session(id string) Session { return b.Lineage(id)[0] }

// Root is the topmost ancestor of a session, or the session itself.
func (b *Bridge) Root(id string) Session {
	lineage := b.Lineage(id)
	return lineage[len(lineage)-1]
}

// Lineage is a session, then its parent, and so on up to its root.
func (b *Bridge) Lineage(id string) []Session {
	b.mu.Lock()
	defer b.mu.Unlock()
	var lineage []Session
	for {
		s := Session{ID: id}
		if known := b.sessions[id]; known != nil {
			s = known.Session
		}
		lineage = append(lineage, s)
		if s.Parent == "" || len(lineage) == maxDepth {
			return lineage
		}
		id = s.Parent
	}
}

// BusySessions lists the sessions that are in a turn, in no order.
func (b *Bridge) BusySessions() []Session {
	b.mu.Lock()
	defer b.mu.Unlock()
	var busy []Session
	for _, s := range b.sessions {
		if s.Busy {
			busy = append(busy, s.Session)
		}
	}
	return busy
}

// MarkOwn says that lacode started a session.
func (b *Bridge) MarkOwn(id string) { b.update(id, func(s *sessionState) { s.Own = true }) }

// IsOwn reports whether lacode started a session or one of its ancestors.
func (b *Bridge) IsOwn(id string) bool {
	for _, s := range b.Lineage(id) {
		if s.Own {
			return true
		}
	}
	return false
}

// MarkAborted says that lacode is about to stop a session's turn, which
// opencode will report as if the user had. The reason ends up in the Turn, and
// for a root session on the desktop.
func (b *Bridge) MarkAborted(id, reason string) {
	b.update(id, func(s *sessionState) { s.turn.AbortReason = reason })
}

// Abort is MarkAborted followed by the interrupt itself.
func (b *Bridge) Abort(ctx context.Context, id, reason string) error {
	b.MarkAborted(id, reason)
	return b.Call(ctx, b.Session(id).Directory, "abort", Ref{id}, nil)
}
