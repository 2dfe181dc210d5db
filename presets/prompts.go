// Package presets is the data that lacode ships: the default pool, and the
// prompts of its agents, commands and standing rule.
package presets

import (
	"embed"
	"strings"
)

//go:embed agents commands rule runs
var texts embed.FS

// A Prompt is an agent or a command.
type Prompt struct {
	Name, Description, Text string
}

// Agents are the agents that lacode can add, for a project whose context map is in mapDir.
func Agents(mapDir string) []Prompt { return prompts("agents", mapDir) }

// Commands are the commands of the context map. Their text may hold $ARGUMENTS.
func Commands() []Prompt { return prompts("commands", "") }

// Rule is one part of the standing rule: "map", "explore", "implement" or "enforce".
func Rule(part, mapDir string) string { return text("rule/"+part+".md", mapDir) }

// MapRun opens the prompt of an automatic run. The edited paths follow it.
func MapRun(bootstrap bool, mapDir string) string {
	if bootstrap {
		return text("runs/bootstrap.md", mapDir)
	}
	return text("runs/update.md", mapDir)
}

// prompts reads a folder of files whose first paragraph is the description.
func prompts(folder, mapDir string) (all []Prompt) {
	files, _ := texts.ReadDir(folder) // embedded above
	for _, file := range files {
		description, body, _ := strings.Cut(text(folder+"/"+file.Name(), mapDir), "\n\n")
		all = append(all, Prompt{strings.TrimSuffix(file.Name(), ".md"), description, body})
	}
	return all
}

func text(name, mapDir string) string {
	data, _ := texts.ReadFile(name) // an unknown name has no text
	return strings.ReplaceAll(strings.TrimSpace(string(data)), "{{map}}", mapDir)
}
