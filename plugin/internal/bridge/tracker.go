package bridge

import (
	"context"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A watchingSender is a Sender that can also start `lacode watch`.
type watchingSender interface{ Watch() }

// newTracker returns the tracker through which this process stores its sessions
// and sends their notices.
func (b *Bridge) newTracker(sender Sender) session.Tracker {
	t := session.Tracker{Store: session.StoreOf(b.Paths), Sender: installedSender{sender, b}, Settings: b.Config, Warn: b.Warn, Log: b.Log}
	if w, watches := sender.(watchingSender); watches {
		t.Watch = w.Watch
	}
	return t
}

// Can reports whether the shim carries out a verb of package session. An older one names none.
func (b *Bridge) Can(verb string) bool { return slices.Contains(b.verbs, verb) }

// IsService reports whether the agent is opencode 2's background service, which serves many terminals.
func (b *Bridge) IsService() bool { return b.service }

// Process is the agent's. It is zero if it cannot be seen from here.
func (b *Bridge) Process() running.Process { return b.process }

// IsStored reports whether an earlier child of this agent process has left a session on the board.
func (b *Bridge) IsStored(id string) bool {
	record, err := b.tracker.Store.Record(session.ID(b.Name, id))
	return err == nil && !record.Ended && record.Process == b.process
}

// facts describes a session's root, without its terminal, which takes time to
// find.
func (b *Bridge) facts(id string) session.Facts {
	root := b.Root(id)
	f := session.Facts{Agent: b.Name, Key: root.ID, Directory: root.Directory, Root: b.Project(root.Directory), Process: b.process}
	// opencode 1 names a session after its time until a model has given it a title.
	if !strings.HasPrefix(root.Title, "New session - ") {
		f.Title = root.Title
	}
	return f
}

// located is facts with the root's terminal. The function may wait for tmux.
func (b *Bridge) located(id string) func() session.Facts {
	f, findTerminal := b.facts(id), b.Terminal(id)
	return func() session.Facts {
		at := findTerminal()
		f.Pane, f.Headless = at.Pane, at.Unattended
		return f
	}
}

// Handle gives the handle of a session's root. It may wait for tmux.
func (b *Bridge) Handle(id string) session.Handle { return b.tracker.Session(b.located(id)()) }

// Report queues a call on the handle of a session's root, and returns at once.
// Calls keep their order, and are made even if the agent has just ended.
func (b *Bridge) Report(id string, call func(context.Context, session.Handle) error) {
	facts := b.facts(id)
	b.report(func() session.Facts { return facts }, call)
}

// Locate queues the storing of a session's facts, with its pane.
func (b *Bridge) Locate(id string) {
	b.report(b.located(id), func(ctx context.Context, h session.Handle) error {
		h.Describe(ctx)
		return nil
	})
}

// Notify queues a notice about a session.
func (b *Bridge) Notify(id string, n wire.Notice) {
	if n.Group == "" {
		n.Group = id
	}
	b.report(b.located(id), func(ctx context.Context, h session.Handle) error { return h.Notify(ctx, n) })
}

func (b *Bridge) report(facts func() session.Facts, call func(context.Context, session.Handle) error) {
	b.GoInTurn(&b.reports, func(ctx context.Context) {
		f := facts()
		if err := call(context.WithoutCancel(ctx), b.tracker.Session(f)); err != nil {
			b.Warn(f.Directory, "cannot send a notification: "+err.Error())
		}
	})
}
