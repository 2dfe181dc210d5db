package merge_test

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lacode-dev/lacode/plugin/merge"
)

// A plan adds only the agents that the user has not defined or turned off.
func ExampleConfig_Plan() {
	theirs := merge.Config{Agents: map[string]merge.Agent{
		"explore-deep":   {Prompt: "The user's own prompt."},
		"implement-deep": {Disabled: true},
	}}
	plan := theirs.Plan(merge.Options{Pool: true})
	for _, name := range slices.Sorted(maps.Keys(plan.Agents)) {
		if plan.Agents[name].Prompt != "" {
			fmt.Println(name)
		}
	}
	// Output:
	// explore-fast
	// implement-fast
}
