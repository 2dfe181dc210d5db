// Package pi is the adapter for pi and for omp, its fork. One extension serves both. docs/pi.md says what is announced.
package pi

import (
	"context"
	"encoding/json"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
	"github.com/lacode-dev/lacode/plugin/internal/report"
)

// extensionFile is where both look, below their settings folders. Neither loads a .mjs.
const extensionFile = "extensions/lacode.js"

// Adapter returns pi's adapter. extension makes the file that runs a given
// lacode.
func Adapter(extension func(binary string) []byte) adapter.Adapter {
	a := newAdapter("pi", extension, "restart any running pi, or type /reload in it, so that it loads the extension")
	a.Kit = piKitDialect()
	return a
}

// OmpAdapter returns omp's adapter.
func OmpAdapter(extension func(binary string) []byte) adapter.Adapter {
	a := newAdapter("omp", extension, "restart any running omp, so that it loads the extension")
	a.Variables, a.Kit = ompFolderVariables(), ompKitDialect()
	return a
}

func newAdapter(name string, extension func(binary string) []byte, advice string) adapter.Adapter {
	return adapter.Adapter{
		Name: name, Title: name, ConfigVariable: folderVariable, ConfigDir: "." + name + "/agent",
		Files: func(site adapter.Site) []adapter.File {
			return []adapter.File{{Path: extensionFile, Content: extension(site.Binary)}}
		},
		Advice: func(adapter.Site) []string { return []string{advice} },
		Check:  checker(name).check,
		PromptArgs: func(_ context.Context, _ adapter.Env, _ adapter.Site, prompt string) []string {
			own := map[string][]string{"pi": {"--no-context-files", "--no-mcp"}, "omp": {"--no-rules", "--no-lsp", "--no-title"}}[name]
			return append(own, "--no-session", "--no-skills", "--tools", "read", "-p", prompt)
		},
	}
}

// Attach puts the session of a pi or an omp on the board, and its news on the desktop.
func Attach(b *bridge.Bridge) {
	report.Attach(b, report.Dialect{
		Permission: func(directory string, data json.RawMessage) (approval.Request, error) {
			var p permission
			err := json.Unmarshal(data, &p)
			return p.request(directory), err
		},
		Dialog: dialogNotice,
	})
	recordLacks(b)
}
