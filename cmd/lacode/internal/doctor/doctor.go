// Package doctor checks each hop between an agent and the desktop, and names the first broken one with its fix.
package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/lacode-dev/lacode/installer"
	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/link"
)

// A Doctor examines the machine of the user whose environment it is given, and that machine's hosts.
type Doctor struct {
	adapter.Env
	Adapters []adapter.Adapter
	// Installer checks the installed files and the desktop.
	Installer installer.Installer
	// IsLaptop means that `lacode install` was run on this machine itself.
	IsLaptop bool
	// Settings are those that lacode's own commands go by, with their warnings.
	Settings func() (config.Config, []string)
	// Unshown lists the prompts that wait without a popup.
	Unshown func() []Prompt
	// Phones lists this machine's ways to a phone, one for each laptop.
	Phones func() []Phone
	// HostPhone says why a host does not go by this laptop's settings of the phone.
	HostPhone func(context.Context, link.Host) error
}

// A Prompt is one that no popup shows. Problem says why.
type Prompt struct{ ID, Host, Title, Problem string }

// Run checks one host, or all, and this machine. It reports each Finding as
// it is made, with the host that it is about, and returns the first broken one as an error.
func (d Doctor) Run(ctx context.Context, only string, report func(host string, f Finding)) (first error) {
	hosts, unreadable := link.Hosts(d.Paths)
	if only != "" {
		host, err := link.Named(d.Paths, only)
		if err != nil {
			return err
		}
		hosts, unreadable = []link.Host{host}, nil
	}
	on := func(host string) func(Finding) bool {
		return func(f Finding) bool {
			if report(host, f); f.Health == Broken && first == nil {
				first = fmt.Errorf("the first broken hop is %s: %s; %s", strings.TrimSpace(host+" "+f.Hop), f.Detail, f.Fix)
			}
			return f.Health != Broken
		}
	}
	here := on("")
	markers, unlinked := link.Markers(d.Paths)
	for _, err := range []error{unreadable, unlinked} {
		if err != nil {
			here(verdict("links", "", err))
		}
	}
	for _, p := range d.Unshown() {
		if only == "" || p.Host == only {
			here(Finding{
				Hop: "prompt", Health: Warning, Detail: fmt.Sprintf("%q from %s has no popup: %s", p.Title, p.Host, p.Problem),
				Fix: "mend that, or run `lacode answer " + p.ID + "`",
			})
		}
	}
	onlyRemote := len(markers) > 0 && !d.IsLaptop
	desktop := !onlyRemote && here(verdict("desktop", "it takes notifications", d.Installer.CheckDesktop(ctx)))
	if desktop {
		for _, f := range d.buttonFindings(ctx) {
			here(f)
		}
	}
	for _, host := range hosts {
		if desktop {
			d.examine(ctx, host, on(host.Name))
		}
	}
	if only != "" {
		return first
	}
	for _, f := range d.machineFindings(ctx) {
		here(f)
	}
	for _, f := range d.phoneFindings(ctx, func(Phone) bool { return true }) {
		here(f)
	}
	for _, m := range markers {
		if queued := m.Outbox(d.Paths).Len(); queued > 0 {
			here(Finding{Hop: "outbox", Health: Warning, Detail: fmt.Sprintf("%d notices wait for %s's laptop", queued, m.User), Fix: "run `lacode doctor` there"})
		}
	}
	if desktop && len(hosts) == 0 {
		here(verdict("round trip", "a test notice is on your desktop", d.Installer.ProveHere(ctx)))
	}
	return first
}
