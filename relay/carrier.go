package relay

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// rightOfWay is the longest that plain notices wait for a new prompt to show.
const rightOfWay = 5 * time.Second

// A carrier takes one prompt to the desktop, its answer back, and the word of
// how it ended to the desktop again.
type carrier struct {
	Courier
	ask     ask
	changed wait.Signal
	started time.Time

	// asking ends when the asker is gone.
	asking   context.Context
	withdraw context.CancelFunc

	announced, finished atomic.Bool
}

func newCarrier(ctx context.Context, c Courier, a ask, changed wait.Signal) *carrier {
	asking, withdraw := context.WithCancel(ctx)
	return &carrier{Courier: c, ask: a, changed: changed, started: time.Now(), asking: asking, withdraw: withdraw}
}

func (c *carrier) hasRightOfWay() bool {
	return !c.announced.Load() && time.Since(c.started) < rightOfWay
}

func (c *carrier) announce() {
	if !c.announced.Swap(true) {
		c.changed.Poke()
	}
}

func (c *carrier) run(ctx context.Context) {
	defer c.finished.Store(true)
	defer c.withdraw()
	var e entry
	err := disk.Load(c.ask.path("entry.json"), &e)
	if err == nil && c.ask.open() {
		c.show(e)
	}
	c.announce()
	if errors.Is(err, disk.ErrFormat) {
		<-ctx.Done() // it stays for the release that wrote it
		return
	}
	<-c.asking.Done()
	if ctx.Err() == nil && (err != nil || c.settle(ctx, e)) {
		_ = os.RemoveAll(string(c.ask))
	}
}

// show keeps a session open until it brings an answer or the asker is gone.
func (c *carrier) show(e entry) {
	backoff := wait.Backoff{Limit: longestRetry}
	for {
		answered := false
		_ = c.session(c.asking, e.notice(), nil, func(r wire.Reply) {
			if r.State == wire.Answered {
				answered = c.ask.passOn(r.Choice) == nil
			}
			c.announce()
		})
		c.announce()
		if answered || !wait.Sleep(c.asking, backoff.Next()) {
			return
		}
	}
}

func (c *carrier) settle(ctx context.Context, e entry) bool {
	backoff := wait.Backoff{Limit: longestRetry}
	for {
		n := e.notice()
		n.Settled = c.ask.settlement()
		if reply, _ := c.exchange(ctx, n, nil); reply.State == wire.Settled || reply.State == wire.Refused {
			return true
		}
		if !wait.Sleep(ctx, backoff.Next()) {
			return false
		}
	}
}
