package installer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/userenv"
	"github.com/lacode-dev/lacode/plugin"
)

// This file finds which agents a machine has, and which of them an install sets
// up.

// AllAgents, in Options.Agents, goes back to setting up every agent that is found.
const AllAgents = "all"

// CheckAgents refuses a list for Options.Agents that has an unknown name.
func CheckAgents(names []string) error {
	var known []string
	for _, ad := range plugin.Adapters() {
		known = append(known, ad.Name)
	}
	for _, name := range names {
		if name == AllAgents && len(names) > 1 {
			return fmt.Errorf("give either %q or the names of agents", AllAgents)
		} else if name != AllAgents && !slices.Contains(known, name) {
			return fmt.Errorf("lacode knows no agent %q; give %s or %s", name, strings.Join(known, ", "), AllAgents)
		}
	}
	return nil
}

// An agent is one that is set up on this machine, or is about to be.
type agent struct {
	adapter.Adapter
	site adapter.Site
}

// findConfig learns from the user's interactive shell where agents are and read their config.
// If the shell gives no answer, what an earlier install found still holds. It returns warnings.
func (h *home) findConfig(ctx context.Context, getenv func(string) string) (warnings []string) {
	env, err := userenv.Interactive(ctx, h.paths.Home, getenv, h.adapters)
	h.paths.ConfigHome, h.sites = env.ConfigHome(), env.Sites(h.adapters, h.paths.Binary())
	if err != nil {
		warnings = append(warnings, err.Error())
		if earlier, _, _ := consent.Load(h.paths); earlier.ConfigHome != "" {
			h.paths.ConfigHome = earlier.ConfigHome
		}
		earlier, _ := h.installedSites() // chooseAgents reports it
		for name, site := range earlier.Agents {
			site.Program, site.Binary = cmp.Or(h.sites[name].Program, site.Program), h.paths.Binary()
			h.sites[name] = site
		}
	}
	for _, ad := range h.adapters {
		if err := env.Check(ad); err != nil && userenv.Present(h.sites, ad.Name) {
			warnings = append(warnings, err.Error())
		}
	}
	return warnings
}

// Sites returns the agents that the last install on this machine set up, and
// that are still there.
//
// Deprecated: Sites is for lacode's own use, since its result has an internal
// type. Use [Installer.CheckAgent] to check one agent's files.
func (in Installer) Sites() (adapter.Sites, error) {
	h, err := in.readHome()
	if err != nil {
		return adapter.Sites{}, err
	}
	return h.remainingSites()
}

// remainingSites is installedSites without the agents that the user has removed since, program and folder.
func (h *home) remainingSites() (adapter.Sites, error) {
	sites, err := h.installedSites()
	maps.DeleteFunc(sites.Agents, func(_ string, site adapter.Site) bool { return !exists(site.ConfigDir) && !exists(site.Program) })
	return sites, err
}

// installedSites is what the last install set up. For 0.1.0, which stored no sites, that is opencode.
func (h *home) installedSites() (adapter.Sites, error) {
	sites, err := adapter.LoadSites(h.paths)
	if place, found := h.installedPlugin(); found && sites.Agents == nil {
		sites.Agents = map[string]adapter.Site{opencode: {ConfigDir: place.configDir(), Binary: h.paths.Binary()}}
	}
	return sites, err
}

// chooseAgents returns the sites that an install sets up and stores.
func (h *home) chooseAgents(request machineRequest) (chosen adapter.Sites, warnings []string) {
	earlier, err := h.installedSites()
	if err != nil {
		warnings = append(warnings, h.short(adapter.SitesFile(h.paths))+" was damaged, and is made again; give --agent again if you had chosen agents")
	}
	chosen = adapter.Sites{Agents: map[string]adapter.Site{}, Only: earlier.Only}
	if slices.Contains(request.agents, AllAgents) {
		chosen.Only = nil
	} else if len(request.agents) > 0 {
		chosen.Only = slices.Compact(slices.Sorted(slices.Values(request.agents)))
	}
	for _, ad := range h.adapters {
		site, before := h.sites[ad.Name], earlier.Agents[ad.Name]
		// An agent that was set up stays so, also if its folder moves, until its folder has gone too.
		wanted := userenv.Present(h.sites, ad.Name) || exists(before.ConfigDir) || request.evenIfAbsent && slices.Contains(request.agents, ad.Name)
		if !wanted || !chosen.Includes(ad.Name) {
			continue
		}
		// Some managers of Node give each shell its own path to one program.
		if sameFile(before.Program, site.Program) {
			site.Program = before.Program
		}
		chosen.Agents[ad.Name] = site
	}
	return chosen, warnings
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// agentsAt joins sites with their adapters, in the adapters' order.
func (h *home) agentsAt(sites adapter.Sites) (agents []agent) {
	for _, ad := range h.adapters {
		if site, found := sites.Agents[ad.Name]; found {
			agents = append(agents, agent{ad, site})
		}
	}
	return agents
}

// agentWants plans the files of each chosen agent, and the file that lists
// their sites. It also returns warnings for the user.
func (h *home) agentWants(request machineRequest, byHand map[string]string) (wants []edits.Want, warnings []string) {
	sites, warnings := h.chooseAgents(request)
	agents := h.agentsAt(sites)
	files := filesOf(agents)
	for _, a := range agents {
		more, advice := []edits.Want(nil), []string(nil)
		if a.Name == opencode {
			more, advice = h.pluginWants(request.configEntry, byHand)
		} else {
			more, advice = h.fileWants(a, files[a.Name])
		}
		wants, warnings = append(wants, more...), append(warnings, advice...)
	}
	return append(wants, stateFile(adapter.SitesFile(h.paths), "the agents that are set up", sites)), warnings
}

// agentNews describes what an install has done for the agents. before is what
// was set up until then, and steps are those that it took. advice is for the
// agents that are new, or whose files or lacode changed.
func (h *home) agentNews(before adapter.Sites, steps []edits.Step) (summary string, advice []string) {
	now, _ := h.installedSites() // it has just been written
	var titles, others []string
	for _, a := range h.agentsAt(now) {
		titles = append(titles, a.Title)
		changed := before.Agents[a.Name].ConfigDir != a.site.ConfigDir || slices.ContainsFunc(steps, func(step edits.Step) bool {
			return step.Path == h.paths.Binary() || strings.HasPrefix(step.Path, a.site.ConfigDir+"/")
		})
		if changed && a.Advice != nil {
			advice = append(advice, a.Advice(a.site)...)
		} else if changed && a.Files != nil {
			advice = append(advice, "restart any running "+a.Title+", so that it loads lacode")
		}
	}
	for _, ad := range h.adapters {
		_, is := now.Agents[ad.Name]
		if _, was := before.Agents[ad.Name]; was && !now.Includes(ad.Name) {
			advice = append(advice, ad.Title+" is no longer set up; restart any that runs")
		}
		if !is && !now.Includes(ad.Name) && userenv.Present(h.sites, ad.Name) {
			others = append(others, ad.Title)
		}
	}
	summary = "it is set up for " + strings.Join(titles, ", ")
	if len(titles) == 0 {
		summary = "it has no agent to set up; install again once there is one"
	}
	if len(others) > 0 {
		summary += "; --agent leaves out " + strings.Join(others, ", ") + " until you give --agent " + AllAgents
	}
	return summary, advice
}
