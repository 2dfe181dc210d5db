package running

import (
	"os"
	"strings"
	"syscall"
)

// A Command is how a live process was started. Fields that the system does not reveal are zero.
type Command struct {
	PID, Parent int
	Args        []string
	// Directory is where it works now. On macOS only Commands finds that out.
	Directory string

	environment []string
	// terminal is the device number of its controlling terminal.
	terminal uint64
}

// Getenv gives a variable as the process had it at its start.
func (c Command) Getenv(name string) string {
	for _, entry := range c.environment {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// HasTerminal reports whether the process has a controlling terminal.
func (c Command) HasTerminal() bool { return c.terminal != 0 }

// RunsAt reports whether the device at this path is the process's controlling terminal.
func (c Command) RunsAt(device string) bool {
	info, err := os.Stat(device)
	return err == nil && c.HasTerminal() && uint64(info.Sys().(*syscall.Stat_t).Rdev) == c.terminal
}
