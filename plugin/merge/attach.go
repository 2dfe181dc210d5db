package merge

import (
	"context"
	"fmt"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/plugin/codemap"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
)

// Attach answers the shim's questions on what to add and what to refuse.
//
// Deprecated: Attach is for lacode's own use, since it takes an internal type.
// Use plugin.Serve, which attaches this feature itself.
func Attach(b *bridge.Bridge) {
	bridge.Handle(b, "merge", func(_ context.Context, in struct {
		Directory string
		Config    Config
	}) (Plan, error) {
		settings := b.Config(in.Directory)
		o := OptionsOf(settings)
		o.MapDir = codemap.Locate(in.Directory, b.Paths.Home).Dir()
		if o.Pool {
			slots, _ := b.Pool(in.Directory) // routing gives the warnings
			for _, model := range slots.Models() {
				o.Slots = append(o.Slots, string(model))
			}
			for name, agent := range in.Config.Agents {
				if agent.Model != "" && slots.For(name, "") != nil {
					b.Warn(in.Directory, fmt.Sprintf("opencode's config gives %s the model %s, but the pool (%s) overrides it; use `lacode pool set` to choose its models", name, agent.Model, slots.Source))
				}
			}
		}
		return in.Config.Plan(o), nil
	})
	// The shim hands the guard back, so a restarted process needs no state.
	bridge.Handle(b, "guard", func(_ context.Context, in struct {
		Guard Guard
		Call  Call
	}) (string, error) {
		return in.Guard.Refusal(in.Call), nil
	})
}

// OptionsOf turns the user's settings into Options, without MapDir and Slots.
//
// Deprecated: OptionsOf is for lacode's own use, since it takes an internal
// type. Fill in an [Options] directly.
func OptionsOf(settings config.Config) Options {
	return Options{
		Pool:      settings.Enabled && settings.Pool,
		Map:       settings.Enabled && settings.ContextMap,
		Enforce:   settings.Delegation == "enforce",
		DeepModel: string(settings.DeepModel),
	}
}
