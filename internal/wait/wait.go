// Package wait holds the small ways in which lacode's loops pause.
package wait

import (
	"context"
	"time"
)

// Sleep pauses, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool { return Signal(nil).Wait(ctx, d) }

// Aligned returns the time until the clock's next multiple of period, so it is never more than period.
// Polls that pause for it wake together if their periods are multiples of each other. That keeps an idle
// process cheap, since waking costs more than a poll does.
func Aligned(period time.Duration) time.Duration {
	now := time.Now()
	return now.Truncate(period).Add(period).Sub(now)
}

// A Signal wakes one waiter. Pokes that arrive while it is busy count as one.
type Signal chan struct{}

// NewSignal returns a Signal that has not been poked.
func NewSignal() Signal { return make(Signal, 1) }

// Poke never blocks.
func (s Signal) Poke() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns on a poke or after d, and reports false if ctx has ended.
func (s Signal) Wait(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-s:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Until checks a condition, often at first and then ten times a second.
func Until(ctx context.Context, done func() bool) error {
	for pause := time.Millisecond; !done(); pause = min(2*pause, 100*time.Millisecond) {
		if !Sleep(ctx, pause) {
			return context.Cause(ctx)
		}
	}
	return nil
}

// A Backoff gives pauses that double from a second up to Limit.
type Backoff struct {
	Limit time.Duration
	last  time.Duration
}

// Next returns the pause after one more failure.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(time.Second, 2*b.last), b.Limit)
	return b.last
}

// Reset follows a success.
func (b *Backoff) Reset() { b.last = 0 }
