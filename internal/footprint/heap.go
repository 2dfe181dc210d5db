package footprint

import "runtime"

const (
	// burstBytes is how much a process must allocate for its garbage to be worth a collection.
	// It is more than a start takes, so a process that only idles pays for none.
	burstBytes = 4 << 20
	// quietBytes is more than an idle process allocates between two looks.
	quietBytes = 512 << 10
)

// burstWatcher notices when a process has worked and is quiet again. Go would keep that work's
// garbage for minutes, since it collects only when more is allocated or two minutes have passed.
type burstWatcher struct {
	// atLastLook and atLastEnd are counts of all the bytes allocated so far.
	atLastLook, atLastEnd uint64
}

// burstEnded takes the count of all bytes allocated so far, and is true once for each burst.
func (w *burstWatcher) burstEnded(allocated uint64) bool {
	quiet := allocated-w.atLastLook < quietBytes
	w.atLastLook = allocated
	if !quiet || allocated-w.atLastEnd < burstBytes {
		return false
	}
	w.atLastEnd = allocated
	return true
}

// allocatedBytes counts all that the process has allocated so far. It avoids runtime/metrics, whose
// tables every start of lacode would have to build.
func allocatedBytes() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}
