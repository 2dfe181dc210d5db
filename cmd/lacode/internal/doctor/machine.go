package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/sshkey"
	"github.com/lacode-dev/lacode/internal/userenv"
	"github.com/lacode-dev/lacode/internal/version"
)

// machineFindings are those that hold for a laptop and a host alike. The install's own files come first.
func (d Doctor) machineFindings(ctx context.Context) []Finding {
	installed, _ := d.Installer.Sites() // CheckPlugin reports the error
	_, hasOpencode := installed.Agents["opencode"]
	findings := []Finding{verdict("install", "lacode's own files are in place and current", d.Installer.CheckPlugin())}
	if hasOpencode {
		findings[0].Hop = "plugin"
		if findings[0].Health == Healthy {
			findings[0].Detail = "lacode and its plugin for opencode are installed and current"
		}
	}
	// An agent finds its settings by the interactive shell's environment, which may not be this process's.
	shell, unanswered := userenv.Interactive(ctx, d.Paths.Home, d.Getenv, d.Adapters)
	asAgent := d
	asAgent.Paths.ConfigHome, asAgent.Getenv = shell.ConfigHome(), shell.Over(d.Getenv)
	_, warnings := d.Settings()
	settings, agentsWarnings := config.Load(asAgent.Paths)
	if !slices.Equal(agentsWarnings, warnings) {
		warnings = append(warnings, agentsWarnings...)
	}
	for _, warning := range warnings {
		findings = append(findings, Finding{Hop: "settings", Health: Warning, Detail: warning})
	}
	if !settings.Enabled {
		findings = append(findings, Finding{
			Hop: "settings", Health: Warning, Detail: "lacode's plugin is switched off, for every agent",
			Fix: fmt.Sprintf(`remove "enabled" from %s and restart your agents`, asAgent.Paths.Config("config.json")),
		})
	}
	if unanswered != nil {
		findings = append(findings, doubt("plugin load", unanswered))
	}
	return slices.Concat(findings, asAgent.agentFindings(ctx, shell, unanswered == nil), asAgent.mapFindings(ctx, hasOpencode))
}

// A Checkup is what a far end tells the laptop's doctor.
type Checkup struct {
	Version string `json:"version"`
	// Key is the public half of its relay key, or empty if that is unusable.
	Key      string    `json:"key"`
	HostKey  string    `json:"host_key"`
	Aside    int       `json:"aside"`
	Findings []Finding `json:"findings"`
	// Phone has the findings on its way to the phone, which the laptop reports even if another hop is broken.
	Phone []Finding `json:"phone,omitempty"`
	link.Features
	// TakesMessages is the grant that the laptop has there.
	TakesMessages bool `json:"takes_messages"`
}

// Checkup checks this machine as the host of one laptop.
func (d Doctor) Checkup(ctx context.Context, marker link.Marker) Checkup {
	c := d.Keys(marker)
	c.Version, c.Aside, c.Findings = version.Number, marker.Outbox(d.Paths).Aside(), d.machineFindings(ctx)
	c.Phone = d.phoneFindings(ctx, func(p Phone) bool { return p.Laptop == marker.Laptop })
	c.Features, c.TakesMessages = link.OwnFeatures(), marker.TakesMessages
	return c
}

// Keys is the part of a Checkup that [Doctor.CheckKeys] needs.
func (d Doctor) Keys(marker link.Marker) Checkup {
	c := Checkup{HostKey: marker.HostKey}
	if key, err := sshkey.Load(marker.File(d.Paths, link.KeyFile)); err == nil {
		c.Key = sshkey.Text(key.PublicKey())
	}
	return c
}
