// Package doctor checks each hop between an agent and the desktop, and names the first broken one with its fix.
package doctor

import (
	"context"
	"fmt"
	"slices"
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
	// Buses are the addresses at which the desktop's session bus may be.
	Buses []string
	// Unshown lists the prompts that wait without a popup.
	Unshown func() []Prompt
	// Phones lists this machine's ways to a phone, one for each laptop.
	Phones func() []Phone
	// HostPhone says why a host does not go by this laptop's settings of the phone.
	HostPhone func(context.Context, link.Host) error
}

// A Prompt is one that no popup shows. Problem says why.
type Prompt struct{ ID, Host, Title, Problem string }

const desktopHop = "desktop"

// A testResult is what to say when a test notice has arrived.
type testResult string

const (
	testShown testResult = "a test notice is on your desktop"
	testHeld  testResult = "a test notice reached your desktop, which is holding it back"
)

// Run checks this machine, and then one host or all. It reports each Finding as it is made, with
// the host that it is about or "" for this machine. It returns the first broken one as an error.
func (d Doctor) Run(ctx context.Context, only string, report func(host string, f Finding)) (first error) {
	hosts, unreadable := link.Hosts(d.Paths)
	markers, unlinked := link.Markers(d.Paths)
	isNew := !d.IsLaptop && len(hosts)+len(markers) == 0 && unreadable == nil && unlinked == nil
	if only != "" {
		host, err := link.Named(d.Paths, only)
		if err != nil {
			return err
		}
		hosts, unreadable = []link.Host{host}, nil
	}
	on := func(host string) func(Finding) bool {
		return func(f Finding) bool {
			if isNew {
				f.Fix = strings.Replace(f.Fix, reinstall, firstInstall, 1)
			}
			report(host, f)
			if f.Health == Broken && first == nil {
				first = fmt.Errorf("the first broken hop is %s: %s; %s", strings.TrimSpace(host+" "+f.Hop), f.Detail, f.Fix)
			}
			return f.Health != Broken
		}
	}
	here := on("")
	for _, err := range []error{unreadable, unlinked} {
		if err != nil {
			here(verdict("links", "", err))
		}
	}
	hasDesktop, arrived := false, testShown
	if isOnlyAHost := len(markers) > 0 && !d.IsLaptop; !isOnlyAHost {
		hasDesktop, arrived = d.checkDesktop(ctx, here)
	}
	for _, f := range slices.Concat(d.promptFindings(only), d.ownFindings(ctx, only, isNew), d.outboxFindings(markers)) {
		here(f)
	}
	if !hasDesktop {
		return first
	}
	if len(hosts) == 0 {
		here(verdict("round trip", string(arrived), d.Installer.ProveHere(ctx)))
	}
	for _, host := range hosts {
		d.examine(ctx, host, arrived, on(host.Name))
	}
	return first
}

// checkDesktop reports on the desktop, and returns whether it takes notifications.
func (d Doctor) checkDesktop(ctx context.Context, report func(Finding) bool) (works bool, arrived testResult) {
	f := verdict(desktopHop, "it takes notifications", d.Installer.CheckDesktop(ctx))
	if f.Health == Broken {
		return report(f), testShown
	}
	arrived = testShown
	if warning, paused := d.checkPause(ctx); paused {
		f, arrived = warning, testHeld
	}
	for _, f := range append([]Finding{f}, d.buttonFindings(ctx)...) {
		report(f)
	}
	return true, arrived
}

// ownFindings are about this machine's install, settings and agents. When the user has asked about
// one host, only the problems are kept, as warnings, since they do not break that host's link.
func (d Doctor) ownFindings(ctx context.Context, onlyHost string, isNew bool) []Finding {
	findings := d.machineFindings(ctx)
	if isNew && findings[0].Health == Broken {
		findings[0].Detail, findings[0].Fix = "lacode is not installed on this machine", reinstall
	}
	if onlyHost == "" {
		return append(findings, d.phoneFindings(ctx, func(Phone) bool { return true })...)
	}
	findings = slices.DeleteFunc(findings, func(f Finding) bool { return f.Health == Healthy || f.Health == Note })
	for i := range findings {
		findings[i].Health = Warning
	}
	return findings
}

// promptFindings warn of the prompts that wait without a popup, from one host or from all.
func (d Doctor) promptFindings(onlyHost string) (findings []Finding) {
	for _, p := range d.Unshown() {
		if onlyHost == "" || p.Host == onlyHost {
			findings = append(findings, Finding{
				Hop: "prompt", Health: Warning, Detail: fmt.Sprintf("%q from %s has no popup: %s", p.Title, p.Host, p.Problem),
				Fix: "mend that, or run `lacode answer " + p.ID + "`",
			})
		}
	}
	return findings
}

// outboxFindings warn of the notices that this machine, as a host, has not yet handed to a laptop.
func (d Doctor) outboxFindings(laptops []link.Marker) (findings []Finding) {
	for _, m := range laptops {
		if queued := m.Outbox(d.Paths).Len(); queued > 0 {
			findings = append(findings, Finding{
				Hop: "outbox", Health: Warning, Detail: fmt.Sprintf("%d notices wait for %s's laptop", queued, m.User), Fix: "run `lacode doctor` there",
			})
		}
	}
	return findings
}
