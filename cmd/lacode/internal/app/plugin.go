package app

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/plugin"
	"github.com/lacode-dev/lacode/relay"
)

// Plugin serves the shim of one opencode, pi or omp process.
func (a *App) Plugin(ctx context.Context, in io.Reader, out io.Writer) error {
	sender := &pluginSender{Sender: a.Sender(), app: a}
	defer sender.release()
	return plugin.Serve(ctx, in, out, a.Getenv, sender, a.Log)
}

// A pluginSender is a Sender that keeps `lacode deliver` running while an agent works on the laptop
// itself. Starting that process for each notice would double the delay of its popup.
type pluginSender struct {
	*relay.Sender
	app *App

	mu     sync.Mutex // guards unlock
	unlock func()
}

func (s *pluginSender) Expect() {
	a := s.app
	outboxes, _ := s.Outboxes() // sending reports the error
	if !slices.ContainsFunc(outboxes, func(o relay.Outbox) bool { return o.Dir == a.localOutbox().Dir }) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unlock == nil {
		s.unlock, _ = disk.TryLock(a.expectingLock()) // another opencode's hold serves as well
	}
	if !disk.Held(a.delivererLock()) {
		a.startDeliverer()
	}
}

// Watch makes sure that `lacode watch` runs.
func (s *pluginSender) Watch() { s.app.startWatch() }

func (s *pluginSender) release() {
	if s.unlock != nil {
		s.unlock()
	}
}
