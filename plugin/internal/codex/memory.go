package codex

import (
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/running"
)

// A memory is what one watcher leaves for the next, and for `lacode doctor` and the hooks.
type memory struct {
	// Since is when lacode began to follow Codex. Nothing older is announced.
	Since time.Time `json:"since"`
	// Daemon is the one that Watcher last connected to. The rest is about that daemon alone.
	Daemon  running.Process `json:"daemon,omitzero"`
	Watcher running.Process `json:"watcher,omitzero"`
	// Turns has the last turn whose end was dealt with, by its thread.
	Turns map[string]string `json:"turns,omitempty"`
	// Refusal says why the daemon cannot be followed at all.
	Refusal string `json:"refusal,omitempty"`
	// Changed has the daemon's error for each method that it does not understand.
	Changed map[string]string `json:"changed,omitempty"`
}

// memoryFile returns the path of this machine's memory. Machines that share a
// home each have a daemon of their own.
func memoryFile(p paths.Paths) string { return p.State("codex@" + machine.Name() + ".json") }

// loadMemory reads the stored memory. It returns an empty one if none can be
// read.
func loadMemory(p paths.Paths) (m memory) {
	_ = disk.Reload(memoryFile(p), &m)
	return m
}

// useDaemon starts a new connection to a daemon. It forgets what was learnt of
// another daemon, and the errors of an earlier connection to this one.
func (m *memory) useDaemon(daemon running.Process) {
	if m.Daemon != daemon || m.Turns == nil {
		m.Turns = map[string]string{}
	}
	m.Daemon, m.Refusal, m.Changed = daemon, "", map[string]string{}
}

// cannotFollow reports whether the watcher has given up on this daemon.
func (m memory) cannotFollow(daemon running.Process) bool {
	return m.Daemon == daemon && m.Refusal != ""
}
