package bridge

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/terminal"
)

const (
	sendPatience = 10 * time.Second
	// showPatience is how long the end of `opencode run` waits for the desktop.
	showPatience = time.Second
)

// Notify queues a notice about a session and returns at once. Notices keep
// their order, and are sent even if opencode has just ended.
func (b *Bridge) Notify(session string, n wire.Notice) { b.NotifyUnless(session, n, nil) }

// NotifyUnless is Notify with a last check, which may be slow.
func (b *Bridge) NotifyUnless(session string, n wire.Notice, skip func(context.Context, terminal.Terminal) bool) {
	root, findTerminal := b.Root(session), b.Terminal(session)
	b.GoInTurn(&b.notices, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendPatience)
		defer cancel()
		at := findTerminal()
		if skip != nil && skip(ctx, at) {
			return
		}
		send := b.Sender.Send
		if at.Unattended {
			send = b.sendAndLinger
		}
		n.Group = cmp.Or(n.Group, session)
		if err := send(ctx, b.applySettings(root, b.addPlace(root, at, n))); err != nil {
			b.Warn(root.Directory, "cannot send a notification: "+err.Error())
		}
	})
}

// sendAndLinger is for a machine that may be gone as soon as opencode exits.
func (b *Bridge) sendAndLinger(ctx context.Context, n wire.Notice) error {
	shown := make(chan error, 1)
	b.Go(func(context.Context) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendPatience)
		defer cancel()
		shown <- b.Sender.SendAndWait(ctx, n)
	})
	select {
	case err := <-shown:
		return err
	case <-time.After(showPatience):
		return nil // it stays queued
	}
}

// Ask shows a prompt about a session until ctx ends or use has had its answer. If use returns
// [wire.Undelivered], the prompt stays. trouble hears why a desktop does not show it yet.
func (b *Bridge) Ask(ctx context.Context, session string, n wire.Notice, use func(wire.Answer) error, trouble func(error)) error {
	root := b.Root(session)
	n.Group = root.ID
	n = b.applySettings(root, b.addPlace(root, b.Terminal(session)(), n))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// The wrapper that Serve adds has only the methods of a Sender.
	if sender, takesReasons := b.Sender.(installedSender).Sender.(promptSender); takesReasons {
		if err := b.CheckInstalled(); err != nil {
			return err
		}
		return sender.Prompt(ctx, n, use, trouble)
	}
	for i := range n.Choices {
		n.Choices[i].TakesReason = false
	}
	return b.Sender.Ask(ctx, n, func(choice string) error { return use(wire.Answer{Choice: choice}) })
}

func (b *Bridge) addPlace(root Session, at terminal.Terminal, n wire.Notice) wire.Notice {
	n.Place = projectName(cmp.Or(b.Project(root.Directory), root.Directory, "opencode"))
	if at.Window != "" {
		n.Place += " · tmux " + at.Window
	}
	return n
}

// applySettings applies those that hold for every notice.
func (b *Bridge) applySettings(root Session, n wire.Notice) wire.Notice {
	settings := b.Config(root.Directory).Notify
	n.Silent = n.Silent || !settings.Sounds
	if settings.TitlesOnly {
		if n.IsPrompt() {
			n.Detail = n.Body + "\n" + n.Detail
		}
		n.Body, n.Heading = "", false
	}
	n.Choices = slices.Clone(n.Choices)
	for i := range n.Choices {
		n.Choices[i].Hidden = n.Choices[i].Hidden || settings.TitlesOnly || !settings.Buttons
	}
	return n
}

// Terminal gives the terminal of a session's root. The function may wait for tmux.
func (b *Bridge) Terminal(id string) func() terminal.Terminal {
	root := b.Root(id)
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.sessions[root.ID]; s != nil && s.terminal != nil {
		return s.terminal
	}
	return b.findTerminal(root)
}

// findTerminal starts the search at once, so that the answer is there when a notice needs it.
func (b *Bridge) findTerminal(s Session) func() terminal.Terminal {
	query := terminal.Query{Directory: s.Directory, Title: s.Title, Service: b.service}
	find := sync.OnceValue(func() terminal.Terminal {
		query.Tmux, query.Pane = b.Getenv("TMUX"), b.Getenv("TMUX_PANE")
		return terminal.Find(context.WithoutCancel(b.ctx), query)
	})
	b.Go(func(context.Context) { find() })
	return find
}
