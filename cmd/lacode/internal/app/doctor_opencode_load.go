package app

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/userenv"
	"github.com/lacode-dev/lacode/plugin"
)

const loadHop = "plugin load"

// loadFindings says whether opencode, which reads dirs, would load the plugin, and when it last did.
// unanswered is why the interactive shell did not give env, if it did not.
func (a *App) loadFindings(env userenv.Env, unanswered error, dirs []string, hasOpencode bool) (findings []Finding) {
	for _, doubt := range []error{unanswered, env.Check(plugin.Adapters()[0])} {
		if doubt != nil {
			f := verdict(loadHop, "", doubt)
			f.Health = Warning
			findings = append(findings, f)
		}
	}
	if slices.Contains([]string{"1", "true"}, strings.ToLower(env.Over(a.Getenv)("OPENCODE_PURE"))) {
		findings = append(findings, Finding{Hop: loadHop, Health: Warning,
			Detail: "your shell sets OPENCODE_PURE, with which opencode 1 loads no plugin", Fix: "unset it, and restart opencode"})
	}
	written, found := a.pluginWritten(dirs)
	// A plugin that is missing altogether has a finding of its own.
	sites, _ := adapter.LoadSites(a.Paths)
	if _, setUp := sites.Agents["opencode"]; setUp && !found && unanswered == nil && a.Installer(nil, nil).CheckPlugin() == nil {
		return append(findings, verdict(loadHop, "",
			fmt.Errorf("opencode reads its config from %s in your shell, and the plugin is not there; run `lacode install` again", dirs[0])))
	}

	const restart = "start opencode, or restart it (opencode 2: `opencode service stop`), and look again"
	last, loaded, err := running.LastLoad(a.Paths, "opencode")
	when := last.Loaded.Local().Format("2006-01-02 15:04 MST")
	f := Finding{Hop: loadHop, Health: Warning, Fix: restart}
	switch {
	case err != nil:
		f.Detail = "cannot tell when opencode last loaded it (" + err.Error() + ")"
	case !loaded && !hasOpencode:
		f = Finding{Hop: loadHop, Health: Healthy, Detail: "no opencode has loaded it, and none was found"}
	case !loaded:
		f.Detail = "no opencode has loaded it yet"
	case last.Loaded.Before(written):
		f.Detail = "opencode last loaded it at " + when + ", before it was last installed"
	default:
		f = Finding{Hop: loadHop, Health: Healthy, Detail: fmt.Sprintf("opencode %d last loaded it at %s", last.Generation, when)}
	}
	return append(findings, f)
}

// pluginWritten finds this release's plugin in one of opencode's folders, and says when it was put there.
func (a *App) pluginWritten(dirs []string) (at time.Time, found bool) {
	shim := plugin.Shim(a.Paths.Binary())
	for _, dir := range dirs {
		for _, name := range []string{"plugins/lacode.js", "lacode/index.js"} {
			content, _ := disk.Read(filepath.Join(dir, name), int64(len(shim)))
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && bytes.Equal(content, shim) {
				return info.ModTime(), true
			}
		}
	}
	return time.Time{}, false
}
