package session

import (
	"context"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/session/sessiontest"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A silentDesktop takes notices, and never says that it has shown one.
type silentDesktop struct {
	sessiontest.Desktop
	awaited []string
}

func (d *silentDesktop) SendAndWait(ctx context.Context, n wire.Notice) error {
	d.awaited = append(d.awaited, n.Title)
	<-ctx.Done()
	return ctx.Err()
}

func TestOnlyAHeadlessRunWaitsForTheDesktopAndNotForEver(t *testing.T) {
	w, desktop := newWorld(t), &silentDesktop{}
	w.tracker.Sender = desktop
	must(t, w.Finish(t.Context(), "In a terminal.", time.Time{}))
	expect(t, "what was awaited", desktop.awaited, nil)
	w.facts.Headless = true
	must(t, w.Finish(t.Context(), "In a run.", time.Time{}))
	expect(t, "what was awaited", desktop.awaited, []string{"Done: Fix it"})
}
