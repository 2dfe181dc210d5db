package installer

import (
	"context"

	"github.com/lacode-dev/lacode/internal/kit/deploy"
)

// Kits keep a record of their own in the state folder. An uninstall empties
// that folder, so it turns the kits off first.

func (h *home) kits() deploy.Machine { return deploy.Machine{Paths: h.paths, Adapters: h.adapters} }

func (h *home) describeKits() (lines []string) {
	for _, name := range h.kits().KitsOn() {
		lines = append(lines, "turn the kit "+name+" off, in every project too")
	}
	return lines
}

func (h *home) turnKitsOff(ctx context.Context) error {
	names := h.kits().KitsOn()
	warnings, err := h.kits().TurnAllOff(ctx)
	for _, line := range warnings {
		h.warn(line)
	}
	if err != nil {
		return err
	}
	for _, name := range names {
		h.say("the kit " + name + " is off")
	}
	return nil
}
