package host

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/pool"
)

// closePatience is a little less than the shim's wait for "close".
const closePatience = 1500 * time.Millisecond

// An instance is the plugin as opencode loaded it for one directory.
type instance struct {
	Directory string          `json:"directory"`
	Project   string          `json:"project"`
	Options   json.RawMessage `json:"options"`
}

type opened struct {
	Settings config.Config `json:"settings"`
	Warnings []string      `json:"warnings"`
}

func (h *Host) trackInstances() {
	On(h, "instance", func(i instance) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.instances[i.Directory] = i
	})
	Handle(h, "open", func(_ context.Context, i instance) (opened, error) {
		settings, warnings := h.loadConfig(i.Directory)
		result := opened{Settings: settings}
		for _, warning := range warnings {
			if h.firstWarning(warning) {
				result.Warnings = append(result.Warnings, warning)
			}
		}
		return result, nil
	})
	Handle(h, "close", func(ctx context.Context, i instance) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, closePatience)
		defer cancel()
		var closing sync.WaitGroup
		for _, handle := range h.onClose {
			closing.Go(func() { handle(ctx, i.Directory) })
		}
		closing.Wait()
		h.notices.Flush(ctx)
		return true, nil
	})
}

func (h *Host) instance(directory string) instance {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.instances[directory]
}

// Project is the root that opencode gives for a directory's project, or "" if it gives none.
func (h *Host) Project(directory string) string { return h.instance(directory).Project }

// Options are the plugin options of a directory as the user wrote them, or nil.
func (h *Host) Options(directory string) json.RawMessage { return h.instance(directory).Options }

// Config is the settings as they are now, under the plugin options of a
// directory. What the user has not agreed to is off, and so is everything after an uninstall.
func (h *Host) Config(directory string) config.Config {
	settings, warnings := h.loadConfig(directory)
	for _, warning := range warnings {
		h.Warn(directory, warning)
	}
	return settings
}

func (h *Host) loadConfig(directory string) (config.Config, []string) {
	settings, warnings := config.Load(h.Paths)
	settings, more := settings.WithOptions(h.Options(directory))
	settings.Enabled = settings.Enabled && h.CheckInstalled() == nil
	return consent.Limit(h.Paths, settings), append(warnings, more...)
}

// Pool is a directory's pool as it is now, with only the providers that the
// user has agreed to. Whether it is on is in [Host.Config].
func (h *Host) Pool(directory string) (_ pool.Pool, warnings []string) {
	return consent.Pool(h.Paths, h.Config(directory), directory)
}
