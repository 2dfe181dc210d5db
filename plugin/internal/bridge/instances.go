package bridge

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/pool"
)

// closeTimeout bounds the handlers of OnClose. It is a little less than the
// shim's wait for "close".
const closeTimeout = 1500 * time.Millisecond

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

func (b *Bridge) trackInstances() {
	On(b, "instance", func(i instance) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.instances[i.Directory] = i
	})
	Handle(b, "open", func(_ context.Context, i instance) (opened, error) {
		settings, warnings := b.loadConfig(i.Directory)
		result := opened{Settings: settings}
		for _, warning := range warnings {
			isFirst := b.noteWarning(warning)
			if isFirst {
				result.Warnings = append(result.Warnings, warning)
			}
		}
		return result, nil
	})
	Handle(b, "close", func(ctx context.Context, i instance) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, closeTimeout)
		defer cancel()
		var closing sync.WaitGroup
		for _, handle := range b.onClose {
			closing.Go(func() { handle(ctx, i.Directory) })
		}
		closing.Wait()
		b.reports.Flush(ctx)
		return true, nil
	})
}

func (b *Bridge) instance(directory string) instance {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.instances[directory]
}

// Project is the root that opencode gives for a directory's project, or "" if it gives none.
func (b *Bridge) Project(directory string) string { return b.instance(directory).Project }

// Options are the plugin options of a directory as the user wrote them, or nil.
func (b *Bridge) Options(directory string) json.RawMessage { return b.instance(directory).Options }

// Config is the settings as they are now, under the plugin options of a
// directory. What the user has not agreed to is off, and so is everything after an uninstall.
func (b *Bridge) Config(directory string) config.Config {
	settings, warnings := b.loadConfig(directory)
	for _, warning := range warnings {
		b.Warn(directory, warning)
	}
	return settings
}

func (b *Bridge) loadConfig(directory string) (config.Config, []string) {
	settings, warnings := config.Load(b.Paths)
	settings, more := settings.WithOptions(b.Options(directory))
	settings.Enabled = settings.Enabled && b.CheckInstalled() == nil
	return consent.Limit(b.Paths, settings), append(warnings, more...)
}

// Pool is a directory's pool as it is now, with only the providers that the
// user has agreed to. Whether it is on is in [Bridge.Config].
func (b *Bridge) Pool(directory string) (_ pool.Pool, warnings []string) {
	return consent.Pool(b.Paths, b.Config(directory), directory)
}
