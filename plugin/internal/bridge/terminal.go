package bridge

import (
	"context"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/plugin/internal/terminal"
)

const (
	// titleTimeout is how long a search among several panes waits for a new
	// session's title to tell them apart.
	titleTimeout = 1500 * time.Millisecond
	titlePoll    = 50 * time.Millisecond
)

// A search returns a session's terminal. It blocks until the lookup has
// finished.
type search func() terminal.Terminal

// A reason is why a terminal is looked for.
type reason int

const (
	// forNotice is a lookup at any time other than the two below.
	forNotice reason = iota
	// forTurn is the start of a turn, which may come from another terminal than the last.
	forTurn
	// forTitle is forTurn for a session that is about to get a title, or has just got one.
	forTitle
)

// Terminal gives the terminal of a session's root. The function may wait for tmux.
func (b *Bridge) Terminal(id string) func() terminal.Terminal {
	var found search
	root := b.Root(id)
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.sessions[root.ID]; s == nil {
		found = b.startSearch(&sessionState{Session: root}, forNotice)
	} else if s.terminal == nil {
		found = b.startSearch(s, forNotice)
	} else {
		found = s.terminal
	}
	return found
}

// TerminalAgain is Terminal with a new search.
func (b *Bridge) TerminalAgain(id string) func() terminal.Terminal {
	b.mu.Lock()
	if s := b.sessions[id]; s != nil {
		b.startSearch(s, forNotice)
	}
	b.mu.Unlock()
	return b.Terminal(id)
}

// startSearch replaces a session's search, and runs it at once, so that the answer
// is there when a notice needs it. The caller holds b.mu.
func (b *Bridge) startSearch(s *sessionState, why reason) search {
	id, earlier := s.ID, s.terminal
	query := terminal.Query{Directory: s.Directory, Title: s.Title, Service: b.service, InUse: why != forNotice}
	find := sync.OnceValue(func() terminal.Terminal {
		ctx := context.WithoutCancel(b.ctx)
		query.Tmux, query.Pane = b.Getenv("TMUX"), b.Getenv("TMUX_PANE")
		if b.Name != "opencode" {
			return terminal.Terminal{Pane: terminal.FindPane(ctx, query), Unattended: b.headless}
		}
		if b.service && earlier != nil {
			query.Before = earlier()
		}
		found := terminal.Find(ctx, query)
		began := time.Now()
		for why == forTitle && found.Ambiguous && time.Since(began) < titleTimeout {
			if !wait.Sleep(b.ctx, titlePoll) {
				break
			}
			query.Title = b.Session(id).Title
			found = terminal.Find(ctx, query)
		}
		return found
	})
	s.terminal = find
	b.Go(func(context.Context) { find() })
	return find
}
