package footprint

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapProgram releases the pages of code and constants that are mapped so far. Go's start touches
// every library in the binary, and this process needs few of them again. Those come back from the
// kernel's cache. A failure only leaves the process as large as it was.
func unmapProgram() {
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for _, m := range cleanMappings(string(smaps)) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// cleanMappings lists the read-only mappings that hold only what their file holds. One with
// anonymous pages was written before it became read-only, as a relocated program's constants are.
func cleanMappings(smaps string) (clean []mapping) {
	var current mapping
	var readOnlyFile bool
	for line := range strings.Lines(smaps) {
		fields := strings.Fields(line)
		switch {
		case len(fields) < 2:
		case fields[0] == "Anonymous:":
			if readOnlyFile && fields[1] == "0" {
				clean = append(clean, current)
			}
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &current.start, &current.end)
			readOnlyFile = err == nil && len(fields) > 5 && strings.HasPrefix(fields[5], "/") && !strings.Contains(fields[1], "w")
		}
	}
	return clean
}
