package opencode

import (
	"context"
	"strings"

	"github.com/lacode-dev/lacode/internal/adapter"
)

// pureVariable has opencode 1 load no plugin of the user's.
const pureVariable = "OPENCODE_PURE"

// Adapter returns opencode's adapter. shim makes the plugin that runs a given
// lacode.
func Adapter(shim func(binary string) []byte) adapter.Adapter {
	return adapter.Adapter{
		Name: "opencode", Title: "opencode",
		ConfigVariable: "OPENCODE_CONFIG_DIR", ConfigDir: ".config/opencode", Variables: []string{pureVariable},
		Files: func(site adapter.Site) []adapter.File {
			return []adapter.File{{Path: "plugins/lacode.js", Content: shim(site.Binary)}}
		},
		Check: func(ctx context.Context, env adapter.Env, site adapter.Site) []adapter.Problem {
			return checkup{env, site, shim(site.Binary)}.run(ctx)
		},
		PromptArgs: func(ctx context.Context, env adapter.Env, site adapter.Site, prompt string) []string {
			if strings.HasPrefix(checkup{Env: env, site: site}.version(ctx), "1.") {
				return []string{"run", prompt}
			}
			// opencode 2 would otherwise hand the prompt to its background service, which has the user's own sessions.
			return []string{"run", "--standalone", prompt}
		},
		Kit: kitDialect(),
		Advice: func(adapter.Site) []string {
			return []string{"restart any running opencode, so that it loads the plugin"}
		},
	}
}
