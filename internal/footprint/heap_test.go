package footprint

import (
	"runtime"
	"testing"
)

func TestTheHeapIsFreedOnceAfterEachBurst(t *testing.T) {
	var w burstWatcher
	var allocated uint64
	for i, look := range []struct {
		since uint64
		ended bool
	}{
		{1000, false},
		{10 * burstBytes, false}, {10 * burstBytes, false}, {1000, true}, {1000, false},
		// Small work adds up.
		{burstBytes - 2000, false}, {500, false}, {500, true}, {0, false},
	} {
		allocated += look.since
		if got := w.burstEnded(allocated); got != look.ended {
			t.Errorf("look %d: got %v", i, got)
		}
	}
}

func TestAnAllocationIsCounted(t *testing.T) {
	before := allocatedBytes()
	runtime.KeepAlive(make([]byte, 1<<24))
	if got := allocatedBytes() - before; got < 1<<24 {
		t.Errorf("counted %d bytes", got)
	}
}
