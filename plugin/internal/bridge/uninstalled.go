package bridge

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// recheckInterval is how soon work that is under way learns that it is no longer wanted.
const recheckInterval = time.Second

// CheckInstalled returns [session.ErrUninstalled] once an uninstall has taken the plugin
// or this program away. From then on the plugin must write nothing, or the
// state folder would come back. A state folder that was merely lost is no
// uninstall, and neither is a plugin that an upgrade has moved.
func (b *Bridge) CheckInstalled() error {
	self, _ := os.Executable()
	if missing(b.Paths.State(edits.RecordFile)) && (b.PluginRemoved() || missing(self)) {
		return session.ErrUninstalled
	}
	// An uninstall removes its record last, after it has emptied the state folder.
	if missing(self) && disk.Held(b.Paths.State(edits.LockFile)) {
		return session.ErrUninstalled
	}
	return nil
}

// PluginRemoved reports whether the file that opencode loaded has gone.
// opencode 2 then unloads the plugin at once, before an uninstall has finished.
func (b *Bridge) PluginRemoved() bool { return missing(b.shimFile) }

// missing reports whether a file does not exist. It is false for an empty path.
func missing(path string) bool {
	_, err := os.Stat(path)
	return path != "" && errors.Is(err, fs.ErrNotExist)
}

// While returns a context that ends, with check's error as its cause, soon after check first fails.
func (b *Bridge) While(ctx context.Context, check func() error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for wait.Sleep(ctx, recheckInterval) {
			if err := check(); err != nil {
				cancel(err)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// An installedSender sends nothing after an uninstall.
type installedSender struct {
	Sender
	bridge *Bridge
}

func (s installedSender) Expect() {
	if s.bridge.CheckInstalled() == nil {
		s.Sender.Expect()
	}
}

func (s installedSender) Send(ctx context.Context, n wire.Notice) error {
	if err := s.bridge.CheckInstalled(); err != nil {
		return err
	}
	return s.Sender.Send(ctx, n)
}

func (s installedSender) SendAndWait(ctx context.Context, n wire.Notice) error {
	if err := s.bridge.CheckInstalled(); err != nil {
		return err
	}
	return s.Sender.SendAndWait(ctx, n)
}

func (s installedSender) Ask(ctx context.Context, n wire.Notice, use func(answer string) error) error {
	if err := s.bridge.CheckInstalled(); err != nil {
		return err
	}
	return s.Sender.Ask(ctx, n, use)
}

// Prompt shows a prompt. If the Sender has no Prompt method it uses Ask, which
// carries no reason for a refusal and reports no trouble.
func (s installedSender) Prompt(ctx context.Context, n wire.Notice, use func(wire.Answer) error, trouble func(error)) error {
	if err := s.bridge.CheckInstalled(); err != nil {
		return err
	}
	if sender, takesReasons := s.Sender.(promptSender); takesReasons {
		return sender.Prompt(ctx, n, use, trouble)
	}
	n.Choices = slices.Clone(n.Choices)
	for i := range n.Choices {
		n.Choices[i].TakesReason = false
	}
	return s.Sender.Ask(ctx, n, func(choice string) error { return use(wire.Answer{Choice: choice}) })
}
