// Package merge decides what lacode adds to opencode's configuration: agents,
// commands, a standing rule and permission rules. It adds only what is absent,
// and the one thing that it allows is the cartographer's writing of the map.
package merge

import (
	"maps"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/plugin/codemap"
	"github.com/lacode-dev/lacode/presets"
)

const (
	explorer    = "explore-fast"
	implementer = "implement-fast"
	builder     = "build"
	planner     = "plan"
)

// A Config is the part of opencode's configuration that matters here, in either generation.
type Config struct {
	// Rules apply to every agent.
	Rules    []Rule           `json:"rules"`
	Agents   map[string]Agent `json:"agents"`
	Commands []string         `json:"commands"`
	// Whitelists are by provider. A provider without one offers all its models.
	Whitelists map[string][]string `json:"whitelists"`
}

// An Agent is one entry of a Config, or what a Plan adds to one.
//
// It has no tools field, since opencode turns that into rules before any plugin runs.
type Agent struct {
	Description string `json:"description,omitempty"`
	Prompt      string `json:"prompt,omitempty"`
	Mode        string `json:"mode,omitempty"`
	Model       string `json:"model,omitempty"`
	Disabled    bool   `json:"disabled,omitempty"`
	// Inherited rules are those that opencode has put before the agent's own.
	Inherited []Rule `json:"inherited,omitempty"`
	Rules     []Rule `json:"rules,omitempty"`
}

// defined reports whether the entry defines an agent, and does not merely
// adjust the settings of one.
func (a Agent) defined() bool { return a.Prompt != "" || a.Description != "" }

// Options say which features are on.
type Options struct {
	// Pool adds the four agents that take delegated work.
	Pool bool
	// Map adds the cartographer and its commands, for the map in MapDir.
	Map    bool
	MapDir string
	// Enforce takes reading and searching from the build agent.
	Enforce bool
	// DeepModel and Slots have the form "provider/model-id".
	DeepModel string
	Slots     []string
}

// A Plan is what to add to a Config.
type Plan struct {
	// Agents holds only fields that the Config lacks. Their rules go before the
	// agent's own, so the user keeps the last word.
	Agents   map[string]Agent   `json:"agents"`
	Commands map[string]Command `json:"commands"`
	// Whitelists holds the model ids to append, by provider.
	Whitelists map[string][]string `json:"whitelists"`
	// RootRule is the standing rule of a root session, and ChildRule that of a subagent.
	RootRule  string `json:"root_rule"`
	ChildRule string `json:"child_rule"`
	Guard     Guard  `json:"guard"`
}

// A Command runs Template, with $ARGUMENTS filled in, as a subtask of Agent.
type Command struct {
	Description string `json:"description"`
	Template    string `json:"template"`
	Agent       string `json:"agent"`
}

// Plan works out the additions. Once they are made, a second plan adds nothing.
func (c Config) Plan(o Options) Plan {
	p := Plan{Agents: map[string]Agent{}, Commands: map[string]Command{}, Whitelists: map[string][]string{}}
	o.Map = o.Map && !c.Agents[codemap.Writer].Disabled
	o.Enforce = o.Enforce && o.Pool && !c.Agents[explorer].Disabled
	p.addAgents(c, o)
	p.addRules(c, o)
	p.addStandingRule(c, o)
	if o.Map {
		p.addCommands(c)
		p.Guard.MapDir = o.MapDir
		if !c.Agents[codemap.Writer].defined() {
			p.Guard.Confined = codemap.Writer
		}
	}
	if o.Pool {
		p.addToWhitelists(c, append(slices.Clone(o.Slots), o.DeepModel))
	}
	p.Guard.Enforce = o.Enforce
	return p
}

func (p *Plan) addAgents(c Config, o Options) {
	for _, preset := range presets.Agents(o.MapDir) {
		theirs, isWriter := c.Agents[preset.Name], preset.Name == codemap.Writer
		if theirs.Disabled || theirs.defined() || isWriter && !o.Map || !isWriter && !o.Pool {
			continue
		}
		agent := Agent{Description: preset.Description, Prompt: preset.Text}
		if theirs.Mode == "" {
			agent.Mode = "subagent"
		}
		if theirs.Model == "" && strings.HasSuffix(preset.Name, "-deep") {
			agent.Model = o.DeepModel
		}
		// A subagent that could spawn others would hold its slot while they wait for one.
		agent.Rules = denials("task")
		if isWriter {
			agent.Rules = writerRules()
		} else if strings.HasPrefix(preset.Name, "explore-") {
			agent.Rules = denials("task", "edit")
		}
		p.Agents[preset.Name] = agent
	}
}

// writerRules returns the cartographer's permission rules. They deny tools by
// name, because denying "*" would need allows for reading, which could undo a
// deny of the user's. The guard stops the tools that they miss.
func writerRules() []Rule {
	return slices.Concat(
		// "*_*" is external_directory, and each tool of an MCP server.
		denials("*_*", "task", "bash", "execute", "webfetch", "websearch", "question", "todowrite", "skill", "edit"),
		mapRules(allow),
		// opencode would ask about these, and nobody watches this agent.
		[]Rule{{Action: "read", Pattern: "*.env", Effect: deny}, {Action: "read", Pattern: "*.env.*", Effect: deny}},
	)
}

func (p *Plan) addRules(c Config, o Options) {
	for _, name := range p.agentNames(c) {
		agent := p.Agents[name]
		if isOurName(name) && !agent.defined() {
			continue // the user's own agent of that name
		}
		// A denial is added only where it decides something. Naming a pattern for
		// an agent that cannot edit would put the edit tools back in its list.
		add := func(denied []Rule, verdicts func(table []Rule) []Rule) {
			rules := slices.Concat(agent.Rules, denied)
			if !slices.EqualFunc(verdicts(c.table(name, agent.Rules)), verdicts(c.table(name, rules)), func(a, b Rule) bool { return a.Effect == b.Effect }) {
				agent.Rules = rules
			}
		}
		if o.Map && name != codemap.Writer {
			add(mapRules(deny), mapVerdicts)
		}
		// The guard refuses read, since the map must stay readable.
		if o.Enforce && name == builder {
			add(denials("glob", "grep"), func(table []Rule) []Rule { return []Rule{winner(table, "glob", "*"), winner(table, "grep", "*")} })
		}
		for _, gate := range p.gates(c, name) {
			add([]Rule{gate}, func(table []Rule) []Rule { return []Rule{winner(table, gate.Action, gate.Pattern)} })
		}
		if len(agent.Rules) > 0 {
			p.Agents[name] = agent
		}
	}
}

// gates returns the rules that keep a primary agent that may not edit, or must
// ask first, from having an added implementer do it. They are needed because a
// subagent does not inherit its parent's rules. Other agents get none, since
// any "task" rule lets a subagent spawn in opencode 1.
func (p *Plan) gates(c Config, name string) (gates []Rule) {
	if mode := c.Agents[name].Mode; mode != "primary" && (mode != "" || name != builder && name != planner) {
		return nil
	}
	table := c.table(name, nil)
	for _, worker := range []string{implementer, "implement-deep"} {
		effect := winner(table, "edit", "*").Effect
		restricted := stricter(effect, winner(c.table(worker, nil), "edit", "*").Effect)
		// opencode keeps this one from its own general subagent too, whatever the global rules say of edits.
		if name == planner {
			effect, restricted = deny, true
		}
		if restricted && p.Agents[worker].defined() && stricter(effect, winner(table, "task", worker).Effect) {
			gates = append(gates, Rule{Action: "task", Pattern: worker, Effect: effect})
		}
	}
	return gates
}

func isOurName(name string) bool {
	return slices.ContainsFunc(presets.Agents(""), func(preset presets.Prompt) bool { return preset.Name == name })
}

// agentNames lists the agents that can run: opencode's, the user's and the plan's.
func (p *Plan) agentNames(c Config) []string {
	names := slices.Concat([]string{builder, planner, "general", "explore"}, slices.Collect(maps.Keys(c.Agents)), slices.Collect(maps.Keys(p.Agents)))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return c.Agents[name].Disabled })
}

// table is all of an agent's rules, with those that a plan adds.
func (c Config) table(name string, added []Rule) []Rule {
	var builtIn []Rule
	if name == planner || name == "explore" {
		builtIn = denials("edit")
	}
	return slices.Concat(builtIn, c.Rules, c.Agents[name].Inherited, added, c.Agents[name].Rules)
}

func (p *Plan) addStandingRule(c Config, o Options) {
	var parts []string
	for _, part := range []struct {
		name   string
		wanted bool
	}{
		{"map", o.Map},
		{"explore", o.Pool && !c.Agents[explorer].Disabled},
		{"implement", o.Pool && !c.Agents[implementer].Disabled},
		{"enforce", o.Enforce},
	} {
		if part.wanted {
			parts = append(parts, presets.Rule(part.name, o.MapDir))
		}
	}
	p.RootRule = strings.Join(parts, "\n")
	if o.Map {
		p.ChildRule = parts[0]
	}
}

func (p *Plan) addCommands(c Config) {
	for _, preset := range presets.Commands() {
		if !slices.Contains(c.Commands, preset.Name) {
			p.Commands[preset.Name] = Command{preset.Description, preset.Text, codemap.Writer}
		}
	}
}

// addToWhitelists adds models to the whitelists that their providers already
// have. It never starts a list, which would hide the provider's other models.
func (p *Plan) addToWhitelists(c Config, models []string) {
	for _, model := range models {
		provider, id, _ := strings.Cut(model, "/")
		if theirs, restricted := c.Whitelists[provider]; restricted && !slices.Contains(theirs, id) && !slices.Contains(p.Whitelists[provider], id) {
			p.Whitelists[provider] = append(p.Whitelists[provider], id)
		}
	}
}
