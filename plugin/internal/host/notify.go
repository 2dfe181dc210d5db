package host

import (
	"context"
	"time"

	"github.com/lacode-dev/lacode/internal/wire"
)

const sendPatience = 10 * time.Second

// Notify queues a notice about a session and returns at once. Notices keep
// their order, and are sent even if opencode has just ended.
func (h *Host) Notify(session string, n wire.Notice) {
	root := h.Root(session)
	done := make(chan struct{})
	h.mu.Lock()
	earlier := h.queued
	h.queued = done
	h.mu.Unlock()
	h.Go(func(ctx context.Context) {
		defer close(done)
		<-earlier
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendPatience)
		defer cancel()
		if err := h.Sender.Send(ctx, n); err != nil {
			h.Warn(root.Directory, "cannot send a notification: "+err.Error())
		}
	})
}

// flush waits until every notice so far is in the outbox.
func (h *Host) flush(ctx context.Context) {
	h.mu.Lock()
	queued := h.queued
	h.mu.Unlock()
	select {
	case <-queued:
	case <-ctx.Done():
	}
}
