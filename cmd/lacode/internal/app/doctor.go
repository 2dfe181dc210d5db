package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/sshkey"
	"github.com/lacode-dev/lacode/internal/userenv"
	"github.com/lacode-dev/lacode/internal/version"
	"github.com/lacode-dev/lacode/plugin"
)

// verdict splits an error, which ends with its next step, into a Finding.
func verdict(hop, healthy string, err error) Finding {
	if err == nil {
		return Finding{Hop: hop, Health: Healthy, Detail: healthy}
	}
	cause, fix := err.Error(), "run `lacode install` again"
	if i := strings.LastIndex(cause, "; "); i >= 0 {
		cause, fix = cause[:i], cause[i+len("; "):]
	}
	return Finding{Hop: hop, Health: Broken, Detail: cause, Fix: fix}
}

// Doctor checks one host, or all, and this machine. It reports each Finding as
// it is made, with the host that it is about, and returns the first broken one as an error.
func (a *App) Doctor(ctx context.Context, only string, report func(host string, f Finding)) (first error) {
	hosts, unreadable := link.Hosts(a.Paths)
	if only != "" {
		host, err := link.Named(a.Paths, only)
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
	markers, unlinked := link.Markers(a.Paths)
	for _, err := range []error{unreadable, unlinked} {
		if err != nil {
			here(verdict("links", "", err))
		}
	}
	for _, p := range a.Prompts() {
		if p.Problem != "" && (only == "" || p.Host == only) {
			here(Finding{
				Hop: "prompt", Health: Warning, Detail: fmt.Sprintf("%q from %s has no popup: %s", p.Title, p.Host, p.Problem),
				Fix: "mend that, or run `lacode answer " + p.ID + "`",
			})
		}
	}
	onlyRemote := len(markers) > 0 && !a.installedHere()
	desktop := !onlyRemote && here(verdict("desktop", "it takes notifications", a.checkDesktop(ctx)))
	for _, host := range hosts {
		if desktop {
			a.examine(ctx, host, on(host.Name))
		}
	}
	if only != "" {
		return first
	}
	for _, f := range a.machineFindings(ctx) {
		here(f)
	}
	for _, m := range markers {
		if queued := m.Outbox(a.Paths).Len(); queued > 0 {
			here(Finding{Hop: "outbox", Health: Warning, Detail: fmt.Sprintf("%d notices wait for %s's laptop", queued, m.User), Fix: "run `lacode doctor` there"})
		}
	}
	if desktop && len(hosts) == 0 {
		here(verdict("round trip", "a test notice is on your desktop", a.proveHere(ctx)))
	}
	return first
}

// machineFindings are those that hold for a laptop and a remote alike. The plugin comes first.
func (a *App) machineFindings(ctx context.Context) []Finding {
	findings := []Finding{verdict("plugin", "it is installed and current", a.Installer(nil, nil).CheckPlugin())}
	// An agent finds its settings by the interactive shell's environment, which may not be this process's.
	env, unanswered := userenv.Interactive(ctx, a.Paths.Home, a.Getenv, plugin.Adapters())
	asAgent := *a
	asAgent.Paths.ConfigHome = env.ConfigHome()
	_, warnings := a.settings()
	if _, agents := config.Load(asAgent.Paths); !slices.Equal(agents, warnings) {
		warnings = append(warnings, agents...)
	}
	for _, warning := range warnings {
		findings = append(findings, Finding{Hop: "settings", Health: Warning, Detail: warning})
	}
	return slices.Concat(findings, asAgent.opencodeFindings(ctx, env, unanswered), asAgent.mapFindings(ctx))
}

// A checkup is what a far end tells the laptop's doctor.
type checkup struct {
	Version string `json:"version"`
	// Key is the public half of its relay key, or empty if that is unusable.
	Key      string    `json:"key"`
	HostKey  string    `json:"host_key"`
	Aside    int       `json:"aside"`
	Findings []Finding `json:"findings"`
}

func (a *App) checkup(ctx context.Context, marker link.Marker) checkup {
	c := a.keysOf(marker)
	c.Version, c.Aside, c.Findings = version.Number, marker.Outbox(a.Paths).Aside(), a.machineFindings(ctx)
	return c
}

func (a *App) keysOf(marker link.Marker) checkup {
	c := checkup{HostKey: marker.HostKey}
	if key, err := sshkey.Load(marker.File(a.Paths, link.KeyFile)); err == nil {
		c.Key = sshkey.Text(key.PublicKey())
	}
	return c
}
