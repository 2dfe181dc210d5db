package app

import (
	"context"
	"fmt"
	"io"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/troublelog"
	"github.com/lacode-dev/lacode/plugin"
)

// adapterEnv joins an adapter to this machine's sessions and desktops.
func (a *App) adapterEnv() adapter.Env {
	return adapter.Env{Paths: a.Paths, Getenv: a.Getenv, Log: a.Log, Tracker: session.Tracker{
		Store: a.store(), Sender: a.Sender(), Watch: a.startWatch, Log: a.Log,
		Settings: func(string) config.Config {
			settings, _ := a.settings()
			// After an uninstall, an agent that still runs must not bring the state folder back.
			settings.Enabled = settings.Enabled && a.installed()
			return settings
		},
	}}
}

// Hook serves one call from an agent's hook. Whatever goes wrong is only logged,
// since an agent acts on a hook's stderr and exit status.
func (a *App) Hook(ctx context.Context, args []string, stdin io.Reader, stdout io.Writer) {
	a.Log = troublelog.New(func() string { return a.store().Dir })
	defer func() {
		if cause := recover(); cause != nil {
			a.Log.Error("a hook crashed", "args", args, "cause", fmt.Sprint(cause))
		}
	}()
	for _, ad := range plugin.Adapters() {
		if len(args) > 0 && ad.Name == args[0] && ad.Hook != nil {
			if err := ad.Hook(ctx, a.adapterEnv(), args[1:], stdin, stdout); err != nil {
				a.Log.Warn("a hook failed", "args", args, "error", err)
			}
			return
		}
	}
	a.Log.Warn("no agent has this hook; run `lacode install` again", "args", args)
}
