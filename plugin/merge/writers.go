package merge

import (
	"slices"

	"github.com/lacode-dev/lacode/plugin/codemap"
)

// Writers is what the permission table says of the map, once a Config has its Plan.
type Writers struct {
	// Writable means that the cartographer may write every file, in both spellings.
	Writable bool
	// Rules are the cartographer's rules on editing, in order.
	Rules []Rule
	// Others has each other agent that the table lets write the map, with the rule that wins for it.
	Others map[string]Rule
}

// Writers checks that the map has exactly one writer.
func (c Config) Writers(o Options) Writers {
	p := c.Plan(o)
	table := c.table(codemap.Writer, p.Agents[codemap.Writer].Rules)
	w := Writers{
		Writable: !c.Agents[codemap.Writer].Disabled && !slices.ContainsFunc(mapVerdicts(table), func(r Rule) bool { return r.Effect == deny }),
		Rules:    slices.DeleteFunc(table, func(r Rule) bool { return !matches(r.Action, "edit") }),
		Others:   map[string]Rule{},
	}
	for _, name := range p.agentNames(c) {
		if rule, open := openingRule(c.table(name, p.Agents[name].Rules)); open && name != codemap.Writer {
			w.Others[name] = rule
		}
	}
	return w
}
