package deploy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/kit"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A State is how an item stands in one agent, or what a command has done with it.
type State string

// The states that a Status finds.
const (
	// Conflict means that something which lacode did not write, or cannot change, is in the item's place.
	Conflict State = "conflict"
	// Changed means that the user has changed what lacode wrote.
	Changed State = "changed"
	Missing State = "missing"
	// Outdated means that turning the kit on again would add, update or remove the item.
	Outdated State = "outdated"
	Current  State = "current"
	// LeftOut means that the agent has no place for the item, or cannot keep one of its restrictions.
	LeftOut State = "left-out"
)

// The states that On and Off have besides, in place of Missing and Outdated.
const (
	Added   State = "added"
	Updated State = "updated"
	Removed State = "removed"
)

// States lists them all, with those that need the user first.
func States() []State {
	return []State{Conflict, Changed, Missing, Outdated, Added, Updated, Removed, Current, LeftOut}
}

// worse is the one of two states that needs the user more.
func worse(a, b State) State {
	if slices.Index(States(), b) < slices.Index(States(), a) {
		return b
	}
	return a
}

// A Report is one machine's answer to a request.
type Report struct {
	Kits []KitReport `json:"kits"`
	// Diff is what a dry run would change in the user's files.
	Diff string `json:"diff,omitempty"`
	// Reload says how each agent whose files have changed comes to see them.
	Reload   []string `json:"reload,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	// Found is what an Import has collected. Package remote sends it in its own way.
	Found kit.Kit `json:"-"`
}

// A KitReport is about one kit in one place: all of a machine's projects, one project, or one session.
type KitReport struct {
	Name    string        `json:"name"`
	Project string        `json:"project,omitempty"`
	Session string        `json:"session,omitempty"`
	Agents  []AgentReport `json:"agents"`
	// Problem is why there is no more to say of the kit.
	Problem string `json:"problem,omitempty"`
	// Digests has that of each item, by its path, as the machine last got it. Only a Status has them.
	Digests map[string]string `json:"digests,omitempty"`
}

// An AgentReport is about one kit in one agent.
type AgentReport struct {
	Agent string `json:"agent"`
	// State is the worst of the items'.
	State State        `json:"state"`
	Items []ItemReport `json:"items"`
}

// An ItemReport is about one item in one agent.
type ItemReport struct {
	kit.ID
	State State `json:"state"`
	// Detail gives the cause of the state, and Notes the parts of the item that the agent does not get.
	Detail string   `json:"detail,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

// include adds a kit, unless the report has one of that name in that project.
func (r *Report) include(k KitReport) {
	if !slices.ContainsFunc(r.Kits, func(other KitReport) bool { return other.Name == k.Name && other.Project == k.Project }) {
		r.Kits = append(r.Kits, k)
	}
}

func (k *KitReport) add(agent string, item ItemReport) {
	at := slices.IndexFunc(k.Agents, func(a AgentReport) bool { return a.Agent == agent })
	if at < 0 {
		at, k.Agents = len(k.Agents), append(k.Agents, AgentReport{Agent: agent, State: item.State})
	}
	a := &k.Agents[at]
	a.State, a.Items = worse(a.State, item.State), append(a.Items, item)
}

// Compare marks as outdated the items in which a machine's copy differs from the kit as it is now.
// It runs where the kit is, so that a Status sends a host nothing of any kit.
func (k *KitReport) Compare(now kit.Kit) {
	if k.Problem != "" {
		return
	}
	digests := map[string]string{}
	var added []ItemReport
	for _, item := range now.Items {
		digests[item.Path()] = item.Digest
		if k.Digests[item.Path()] == "" && (k.Session == "" || kit.FitsSession(item.Kind)) {
			added = append(added, ItemReport{ID: item.ID, State: Outdated, Detail: detailNew})
		}
	}
	agents := k.Agents
	k.Agents = nil
	for _, agent := range agents {
		for _, item := range slices.Concat(agent.Items, added) {
			then, differs := k.Digests[item.Path()], k.Digests[item.Path()] != digests[item.Path()]
			if then != "" && differs && (item.State == Current || item.State == LeftOut) {
				item.State, item.Detail, item.Notes = Outdated, detailDiffers, nil
				if digests[item.Path()] == "" {
					item.Detail = detailDropped
				}
			}
			k.add(agent.Agent, item)
		}
	}
}

// The causes of Outdated.
const (
	detailNew     = "it has not been written yet"
	detailDiffers = "the kit has another version"
	detailDropped = "the kit no longer has it for this agent"
)

// What Clean keeps of a host's report: the length of a line, the number of kits, and that of a kit's agents.
const maxReportText, maxReportKits, maxReportAgents = 2000, 500, 16

// Clean makes a report from another machine safe for a terminal.
func (r *Report) Clean() {
	line := func(text *string) { *text = wire.CleanLine(wire.Cut(*text, maxReportText)) }
	lines := func(texts []string) {
		for i := range texts {
			line(&texts[i])
		}
	}
	state := func(s *State) {
		if !slices.Contains(States(), *s) {
			*s = Conflict
		}
	}
	r.Diff = wire.Clean(r.Diff)
	lines(r.Reload)
	lines(r.Warnings)
	if len(r.Kits) > maxReportKits {
		r.Kits, r.Warnings = r.Kits[:maxReportKits], append(r.Warnings, "only the first 500 of its kits are shown; name a kit or a project")
	}
	for i := range r.Kits {
		k := &r.Kits[i]
		k.Agents = k.Agents[:min(len(k.Agents), maxReportAgents)]
		for _, text := range []*string{&k.Name, &k.Project, &k.Session, &k.Problem} {
			line(text)
		}
		for j := range k.Agents {
			agent := &k.Agents[j]
			line(&agent.Agent)
			state(&agent.State)
			for n := range agent.Items {
				item := &agent.Items[n]
				line((*string)(&item.Kind))
				line(&item.Name)
				line(&item.Detail)
				lines(item.Notes)
				state(&item.State)
			}
		}
	}
}

// sortKits puts the kits for all projects first, then those of each project, and then those of each session.
func sortKits(kits []KitReport) {
	slices.SortFunc(kits, func(a, b KitReport) int {
		return cmp.Or(strings.Compare(a.Session, b.Session), strings.Compare(a.Project, b.Project), strings.Compare(a.Name, b.Name))
	})
}
