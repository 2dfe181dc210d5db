package bridge

import (
	"context"
	"sync"
)

// A Queue keeps background work in order. The zero value is an empty one.
type Queue struct {
	mu sync.Mutex // guards last
	// last is closed once the latest work, and so each before it, is done.
	last chan struct{}
}

// GoInTurn is [Bridge.Go] for work that starts when the queue's earlier work is done.
func (b *Bridge) GoInTurn(q *Queue, work func(context.Context)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	earlier, done := q.last, make(chan struct{})
	q.last = done
	b.Go(func(ctx context.Context) {
		defer close(done)
		if earlier != nil {
			<-earlier
		}
		work(ctx)
	})
}

// Flush waits until all work so far is done, or ctx ends.
func (q *Queue) Flush(ctx context.Context) {
	q.mu.Lock()
	last := q.last
	q.mu.Unlock()
	if last == nil {
		return
	}
	select {
	case <-last:
	case <-ctx.Done():
	}
}
