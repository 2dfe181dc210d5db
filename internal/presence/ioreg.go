package presence

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/platform"
)

// ioregLimit keeps a stuck ioreg from holding up the reader.
const ioregLimit = 2 * time.Second

// IOReg is the Sensor of macOS.
type IOReg struct{}

// Read implements Sensor. A run of ioreg that fails says nothing.
func (IOReg) Read(ctx context.Context) Reading {
	ask := func(args ...string) string {
		ctx, cancel := context.WithTimeout(ctx, ioregLimit)
		defer cancel()
		if output, err := platform.Output(ctx, "ioreg", args...); err == nil {
			return output
		}
		return ""
	}
	// -r and -d1 print the one object, and not the whole registry around it. -w0 cuts no line.
	return parseIOReg(ask("-n", "Root", "-d1", "-w0"), ask("-r", "-c", "IOHIDSystem", "-d1", "-w0"))
}

// Close implements Sensor.
func (IOReg) Close() {}

// parseIOReg reads the registry's root, which tells of a lock, and the input system, which counts idle nanoseconds.
func parseIOReg(root, input string) (r Reading) {
	r.Locked = strings.Contains(root, `"CGSSessionScreenIsLocked"=Yes`) || strings.Contains(root, `"IOConsoleLocked" = Yes`)
	_, rest, _ := strings.Cut(input, `"HIDIdleTime" = `)
	number, _, _ := strings.Cut(rest, "\n")
	// If the lock's state is unknown, recent input may be somebody's at the lock screen.
	if idle, err := strconv.ParseUint(strings.TrimSpace(number), 10, 63); err == nil && (root != "" || time.Duration(idle) >= IdleAfter) {
		r.Idle, r.IdleKnown = time.Duration(idle), true
	}
	return r
}
