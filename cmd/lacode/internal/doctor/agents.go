package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/userenv"
)

// checkLimit leaves a far end time to answer within the minute that its laptop waits.
const checkLimit = 35 * time.Second

// agentFindings checks the agents side by side. trusted means that shell is what the user's interactive shell answered.
func (d Doctor) agentFindings(ctx context.Context, shell userenv.Env, trusted bool) []Finding {
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	installed, err := d.Installer.Sites()
	if err != nil {
		return nil // the check of the plugin has reported it
	}
	current := shell.Sites(d.Adapters, d.Paths.Binary())
	findings := make([][]Finding, len(d.Adapters))
	var group sync.WaitGroup
	for i, ad := range d.Adapters {
		site, isSetUp := installed.Agents[ad.Name]
		switch {
		case isSetUp:
			if err := shell.Check(ad); err != nil {
				findings[i] = append(findings[i], doubt(ad.Name, err))
			}
			now := current[ad.Name]
			if !trusted {
				now.ConfigDir, now.Program = site.ConfigDir, cmp.Or(now.Program, site.Program)
			}
			group.Go(func() { findings[i] = append(findings[i], d.checkAgent(ctx, ad, site, now)...) })
		case installed.Includes(ad.Name) && userenv.Present(current, ad.Name):
			findings[i] = []Finding{{
				Hop: ad.Name, Health: Warning, Fix: reinstall,
				Detail: ad.Title + " is here, and lacode is not set up for it, so it sends no notices",
			}}
		}
	}
	group.Wait()
	all := slices.Concat(findings...)
	if len(all) == 0 && len(installed.Agents) == 0 {
		return []Finding{{Hop: "agents", Health: Note, Detail: "no coding agent was found on this machine"}}
	}
	return all
}

// checkAgent checks an agent's files, and then has its adapter check the rest.
// installed is its site at the last install, and now its site in the user's shell.
func (d Doctor) checkAgent(ctx context.Context, ad adapter.Adapter, installed, now adapter.Site) (findings []Finding) {
	err := d.Installer.CheckAgent(ad.Name)
	// opencode's files are the hop "plugin". It may read two folders, so its own Check says whether it finds them.
	if ad.Name != "opencode" {
		if err == nil && !edits.SameTarget(installed.ConfigDir, now.ConfigDir) {
			err = fmt.Errorf("%s reads its config from %s in your shell, and lacode is set up in %s", ad.Title, now.ConfigDir, installed.ConfigDir)
		}
		findings = append(findings, verdict(ad.Name, "it is set up in "+installed.ConfigDir, err))
	}
	if err != nil || ad.Check == nil {
		return findings
	}
	for _, p := range ad.Check(ctx, d.Env, now) {
		f := Finding{Hop: cmp.Or(p.Hop, ad.Name), Health: Warning, Detail: p.Detail, Fix: p.Fix}
		if p.Broken {
			f.Health = Broken
		} else if p.Note {
			f.Health = Note
		} else if p.Healthy {
			f.Health = Healthy
		}
		findings = append(findings, f)
	}
	return findings
}
