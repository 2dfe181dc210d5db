package app

import (
	"context"

	"github.com/lacode-dev/lacode/installer"
	"github.com/lacode-dev/lacode/internal/link"
)

// Installer returns the installer for this machine. That reports through say, and asks for consent through ask, if there is a terminal to ask on.
func (a *App) Installer(say func(string), ask func(context.Context, installer.Question) (bool, error)) installer.Installer {
	return installer.Installer{Getenv: a.Getenv, Say: say, Inbox: a.Inbox(), CheckDesktop: a.checkDesktop, ProveHere: a.proveHere, Ask: ask}
}

// WatchAfterInstall starts `lacode watch` if it has work. It runs the installed lacode, since
// this one may be a download, and a watcher gives way to an upgrade only of its own file.
func (a *App) WatchAfterInstall() {
	if a.needsWatch() {
		detach(a.Paths.Binary(), "watch")
	}
}

// HostNames lists the names of this laptop's hosts.
func (a *App) HostNames() (names []string) {
	hosts, _ := link.Hosts(a.Paths)
	for _, host := range hosts {
		names = append(names, host.Name)
	}
	return names
}
