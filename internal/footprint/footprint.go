// Package footprint keeps a process small that runs all day.
package footprint

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/lacode-dev/lacode/internal/wait"
)

const (
	// gcPercent makes Go collect at 2 MiB of heap, where its default waits for 4.
	gcPercent = 50
	// settleTime is long enough for a link to come up, and unmapEvery catches its later logins.
	settleTime, unmapEvery = 5 * time.Second, 10 * time.Minute
	// heapEvery is how often the heap is looked at.
	heapEvery = 9 * time.Second
)

// KeepSmall limits the heap. Until ctx ends, it gives back the heap that a burst of work left. It
// also unmaps the program's code that is no longer in use, then and at intervals. Calling tidy makes
// it unmap again soon. That is for rare work that runs much code, such as a TLS handshake.
func KeepSmall(ctx context.Context) (tidy func()) {
	debug.SetGCPercent(gcPercent)
	asked := wait.NewSignal()
	go func() {
		for wait.Sleep(ctx, settleTime) {
			unmapProgram()
			asked.Wait(ctx, unmapEvery)
		}
	}()
	go func() {
		var heap burstWatcher
		for wait.Sleep(ctx, wait.Aligned(heapEvery)) {
			if heap.burstEnded(allocatedBytes()) {
				debug.FreeOSMemory()
				unmapProgram()
			}
		}
	}()
	return asked.Poke
}
