package claude

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/lacode-dev/lacode/internal/adapter"
)

// pluginDir is below the settings folder. Claude Code loads a plugin from there with no entry in its settings.
const pluginDir = "skills/lacode/"

var (
	//go:embed plugin/tell.sh
	tellScript string
	//go:embed plugin/brief.sh
	briefScript string
	//go:embed plugin/hold.sh
	holdScript string
	//go:embed plugin/mod.mjs
	mod []byte
)

// The hooks' timeouts, in seconds. The scripts give up on a frozen lacode much sooner.
const briefTimeout, holdTimeout = 10, 7 * 24 * 60 * 60

type hookGroup struct {
	Hooks []hookCommand `json:"hooks"`
}

type hookCommand struct {
	Type    string   `json:"type"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
	Timeout int      `json:"timeout,omitempty"`
	Async   bool     `json:"async,omitempty"`
}

func files(site adapter.Site) []adapter.File {
	run := func(script string, timeout int) []hookGroup {
		// A script is an argument and no file, since a shell exits 2 once an uninstall has removed its file.
		args := []string{"-c", withoutComments(script), site.Binary}
		return []hookGroup{{[]hookCommand{{Type: "command", Command: "/bin/sh", Args: args, Timeout: timeout, Async: timeout == 0}}}}
	}
	brief, tell := run(briefScript, briefTimeout), run(tellScript, 0)
	hooks := map[string][]hookGroup{
		sessionStart: brief, sessionEnd: brief, promptSubmit: brief, stop: brief, stopFailure: brief,
		toolDone: tell, toolFailed: tell,
		permissionRequest: run(holdScript, holdTimeout),
	}
	// An older release refuses a whole file for one hook that it does not know, so the newest has a file of its own.
	const newer = "hooks/interrupt.json"
	manifest := map[string]string{"name": "lacode", "description": "Puts this session on lacode's board. `lacode install` wrote it.", "hooks": "./" + newer}
	return []adapter.File{
		{Path: pluginDir + ".claude-plugin/plugin.json", Content: indented(manifest)},
		{Path: pluginDir + "hooks/hooks.json", Content: indented(map[string]any{"hooks": hooks, "modules": []string{"./mod.mjs"}})},
		{Path: pluginDir + newer, Content: indented(map[string]any{"hooks": map[string][]hookGroup{interrupt: brief}})},
		{Path: pluginDir + "hooks/mod.mjs", Content: mod},
		{Path: pluginDir + "hooks/site.mjs", Content: fmt.Appendf(nil, "export const binary = %s", indented(site.Binary))},
	}
}

func withoutComments(script string) string {
	var kept strings.Builder
	for line := range strings.Lines(script) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

func indented(value any) []byte {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // strings and numbers always encode
	return []byte(out.String())
}
