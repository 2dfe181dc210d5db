package bridge

import (
	"cmp"
	"context"
	"os"
	"sync"

	"github.com/lacode-dev/lacode/internal/running"
)

// registerAgent records the agent's process when the plugin first loads in a
// directory where it is not switched off.
func (b *Bridge) registerAgent(hello frame) {
	// An older shim sends no id. Its opencode is this process's parent, unless a wrapper script is in between.
	process, unseen := running.Find(cmp.Or(hello.PID, os.Getppid()))
	b.process = process
	register := sync.OnceValue(func() error {
		if unseen != nil {
			return unseen
		}
		agent := running.Agent{Name: b.Name, Generation: b.Generation, Process: process, File: hello.File}
		if b.Name == "opencode" {
			agent.ConfigDir = cmp.Or(b.Getenv("OPENCODE_CONFIG_DIR"), b.Paths.Opencode())
		}
		return running.Register(b.Paths, agent)
	})
	On(b, "instance", func(i instance) {
		b.Go(func(context.Context) {
			if settings, _ := b.loadConfig(i.Directory); !settings.Enabled { // "open" gives the warnings
				return
			}
			if err := register(); err != nil {
				b.Log.Warn("cannot record that "+b.Name+" runs", "error", err)
			}
		})
	})
}
