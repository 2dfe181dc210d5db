// Package claude is the adapter for Claude Code. docs/claude.md says what is announced.
//
// Three kinds of process share a session through its record. Hooks report turns
// and keep prompts open. A child of the mod, which is lacode's JavaScript
// inside Claude Code, carries messages and stops. `lacode watch` compares the
// record with Claude Code's own session file, to catch the events for which no
// hook runs.
package claude

import "github.com/lacode-dev/lacode/internal/adapter"

const name, configVariable, configDir = "claude", "CLAUDE_CONFIG_DIR", ".claude"

// Adapter joins Claude Code to lacode.
func Adapter() adapter.Adapter {
	return adapter.Adapter{
		Name: name, Title: "Claude Code", ConfigVariable: configVariable, ConfigDir: configDir,
		Files: files, Advice: advice, Check: check, Hook: hook, Follow: follow, Kit: kitDialect(),
	}
}

func advice(adapter.Site) []string {
	return []string{"type /reload-plugins in any running Claude Code, or restart it, so that it loads lacode"}
}
