package app

import (
	"context"

	"github.com/lacode-dev/lacode/installer"
	"github.com/lacode-dev/lacode/internal/link"
)

// Installer asks through consent, if there is a terminal to ask on, and reports through say.
func (a *App) Installer(say func(string), consent func(ctx context.Context, providers []string) (bool, error)) installer.Installer {
	in := installer.Installer{
		Getenv: a.Getenv, Say: say, Inbox: a.Inbox(), CheckDesktop: a.checkDesktop,
		ProveHere: a.proveHere,
	}
	if consent != nil {
		in.Consent = func(ctx context.Context) (bool, error) { return consent(ctx, a.poolProviders()) }
	}
	return in
}

// HostNames lists this laptop's remotes.
func (a *App) HostNames() (names []string) {
	hosts, _ := link.Hosts(a.Paths)
	for _, host := range hosts {
		names = append(names, host.Name)
	}
	return names
}

// Sharing says whether code goes to the pool's providers, and names them.
func (a *App) Sharing() (on bool, providers []string) {
	settings, _ := a.settings()
	return settings.Pool || settings.ContextMap, a.poolProviders()
}
