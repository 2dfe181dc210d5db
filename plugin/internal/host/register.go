package host

import (
	"cmp"
	"context"
	"os"
	"sync"

	"github.com/lacode-dev/lacode/internal/running"
)

// registerAgent records opencode's process when the plugin first loads in a
// directory where it is not switched off.
func (h *Host) registerAgent(hello frame) {
	// An older shim sends no id. Its opencode is this process's parent, unless a wrapper script is in between.
	pid := cmp.Or(hello.PID, os.Getppid())
	register := sync.OnceValue(func() error {
		process, err := running.Find(pid)
		if err != nil {
			return err
		}
		return running.Register(h.Paths, running.Agent{
			Name: "opencode", Generation: h.Generation, Process: process,
			File: hello.File, ConfigDir: cmp.Or(h.Getenv("OPENCODE_CONFIG_DIR"), h.Paths.Opencode()),
		})
	})
	On(h, "instance", func(i instance) {
		h.Go(func(context.Context) {
			if settings, _ := h.loadConfig(i.Directory); !settings.Enabled { // "open" gives the warnings
				return
			}
			if err := register(); err != nil {
				h.Log.Warn("cannot record that opencode runs", "error", err)
			}
		})
	})
}
