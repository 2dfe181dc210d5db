package running

import (
	"net/netip"
	"slices"
	"strings"
	"time"
)

// An Info is what can be seen of a live process. Of another user's, Input is empty.
type Info struct {
	PID, Parent int
	// Name is the system's short name for its program.
	Name string
	Age  time.Duration
	// Terminal is the device number of its controlling terminal, or 0.
	Terminal uint64
	// Input is the path of its stdin, if that is a terminal.
	Input string
}

// Lineage lists a process and then its ancestors, as far as they can be seen.
func Lineage(pid int) (line []Info) {
	for pid > 0 && !slices.ContainsFunc(line, func(seen Info) bool { return seen.PID == pid }) {
		info, err := Look(pid)
		if err != nil {
			break
		}
		line, pid = append(line, info), info.Parent
	}
	return line
}

// An Environment is a list of NAME=VALUE.
type Environment []string

// Get gives a variable's last value, which is the one that a command is started with.
func (e Environment) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// A Connection is an open TCP connection.
type Connection struct{ Local, Remote netip.AddrPort }
