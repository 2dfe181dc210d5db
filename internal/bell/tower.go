package bell

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/wait"
)

// A Tower is a folder of bells, for changes that any number of processes listen for.
type Tower string

// Listen pokes heard on each Ring until stop.
func (t Tower) Listen(heard wait.Signal) (stop func()) {
	_ = os.MkdirAll(string(t), 0o700) // without it, the listener only polls
	name := ownPrefix() + rand.Text()
	// Ring removes a bell that nobody listens to, so keep this one under a hidden name until it is
	// open.
	hidden, path := filepath.Join(string(t), "."+name), filepath.Join(string(t), name)
	stopListening := Listen(hidden, heard)
	_ = os.Rename(hidden, path)
	return func() {
		_ = os.Rename(path, hidden)
		stopListening()
		_ = os.Remove(hidden)
	}
}

// Ring wakes every listener on this machine, and removes the bells of those that were killed.
func (t Tower) Ring() {
	bells, _ := os.ReadDir(string(t))
	for _, bell := range bells {
		if !strings.HasPrefix(bell.Name(), ownPrefix()) {
			continue
		}
		path := filepath.Join(string(t), bell.Name())
		if err := ring(path); abandoned(err) {
			_ = os.Remove(path)
		}
	}
}

// ownPrefix returns the prefix of this machine's bells. Those of another machine that shares the
// home would look abandoned, so Ring skips them.
func ownPrefix() string { return machine.Name() + "@" }
