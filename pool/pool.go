// Package pool shares a list of models among the subagents on one machine.
//
// [Resolve] finds the list, a [Ledger] hands out its slots and remembers which
// models are cooling, [Judge] reads a provider's error, and [Patience] tells a
// hang from slow work. docs/pool.md is the user's reference.
package pool

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
)

// A Model is "provider/model-id". The id may hold further slashes.
type Model string

// Provider is the part before the first slash.
func (m Model) Provider() string {
	provider, _, _ := strings.Cut(string(m), "/")
	return provider
}

// ID is the part after the first slash.
func (m Model) ID() string {
	_, id, _ := strings.Cut(string(m), "/")
	return id
}

// OnlyInOpencode reports whether it is one of the free models that opencode's makers offer to opencode alone.
func (m Model) OnlyInOpencode() bool {
	theirs := slices.Contains([]string{"opencode", "opencode-zen"}, m.Provider())
	return theirs && (strings.HasSuffix(m.ID(), "-free") || m.ID() == "big-pickle")
}

// check returns an error unless m has the form provider/model-id. The pool asks
// nothing else of a model.
func (m Model) check() error {
	if m.Provider() == "" || m.ID() == "" || strings.ContainsFunc(string(m), unicode.IsControl) {
		return fmt.Errorf("model %q is not of the form provider/model-id", m)
	}
	return nil
}

// A Slot is a model and its weight, which is both the number of subagents that
// it takes at once and its priority.
type Slot struct {
	Model  Model   `json:"model"`
	Weight float64 `json:"weight"`
}

// A Profile is a slot list for some spawns.
type Profile struct {
	Name string
	// Parent is a glob on the parent's model. Empty matches any.
	Parent string
	// Agents narrows the profile to these agents, and pools them. Empty means the built-in ones.
	Agents []string
	// Slots, when empty, are the pool's own.
	Slots []Slot
	// Number is its place in the source, counted from 1. Profiles that were dropped count too.
	Number int
}

// A Pool is the slot lists in force.
type Pool struct {
	// Source is the file that they came from, or else says that they are the options or the preset.
	Source   string
	Slots    []Slot
	Profiles []Profile
	// Bundled means that Slots are the preset's, because the source lists none of its own.
	Bundled bool
}

// builtInAgents lists the agents that are pooled without a profile naming them.
func builtInAgents() []string { return []string{"explore-fast", "implement-fast", "context-manager"} }

// For returns the slots for a spawn: those of the first profile that matches,
// else the pool's own. It returns none for an agent that is not pooled.
func (p Pool) For(agent string, parent Model) []Slot {
	builtIn := slices.Contains(builtInAgents(), agent)
	for _, profile := range p.Profiles {
		named := slices.Contains(profile.Agents, agent) || len(profile.Agents) == 0 && builtIn
		if matched, _ := profile.matches(parent); named && matched {
			return p.slotsOf(profile)
		}
	}
	if builtIn {
		return p.Slots
	}
	return nil
}

// Named returns the pool with only the profiles that name their agents, for
// programs such as pi that have no built-in subagents. Its [Pool.For] returns
// no slots for any other agent, and its [Pool.Models] are those of these
// profiles alone.
func (p Pool) Named() Pool {
	named := Pool{Source: p.Source}
	for _, profile := range p.Profiles {
		if len(profile.Agents) > 0 {
			profile.Slots = p.slotsOf(profile)
			named.Profiles = append(named.Profiles, profile)
		}
	}
	return named
}

func (p Pool) slotsOf(profile Profile) []Slot {
	if len(profile.Slots) == 0 {
		return p.Slots
	}
	return profile.Slots
}

// Models lists each model that a spawn may be sent to, once.
func (p Pool) Models() []Model {
	slots := slices.Clone(p.Slots)
	for _, profile := range p.Profiles {
		slots = append(slots, profile.Slots...)
	}
	var models []Model
	for _, slot := range slots {
		if !slices.Contains(models, slot.Model) {
			models = append(models, slot.Model)
		}
	}
	return models
}

// Providers lists those that would get the user's code, each once.
func (p Pool) Providers() []string {
	var providers []string
	for _, model := range p.Models() {
		if !slices.Contains(providers, model.Provider()) {
			providers = append(providers, model.Provider())
		}
	}
	return providers
}

// matches reports whether the profile's glob matches a parent's model. Unlike
// path.Match it ignores case, and its wildcards cross slashes, since model ids
// contain them.
func (p Profile) matches(parent Model) (bool, error) {
	flat := func(text string) string { return strings.ReplaceAll(strings.ToLower(text), "/", "\x00") }
	return path.Match(flat(cmp.Or(p.Parent, "*")), flat(string(parent)))
}
