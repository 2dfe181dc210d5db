package consent

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/pool"
)

// oldPreset lists the providers of the preset that 0.1.0 named when it asked.
func oldPreset() []string { return []string{"opencode", "openrouter", "nvidia", "zai"} }

// An oldInstall is the part of 0.1.0's install.json that says which files it changed.
type oldInstall struct {
	Edits []oldEdit `json:"edits"`
	// Stamped means that a later release began the record, or has installed or uninstalled since.
	Stamped bool `json:"stamped"`
}

type oldEdit struct {
	Owner string `json:"owner"`
	Path  string `json:"path"`
}

// carriedOver reads the choice of a user whose last install was made by 0.1.0.
//
// That release wrote the answer into config.json, and told users to change it there. So its
// install.json proves that they were told where code would go, and shows which config.json holds
// their answer. The values in install.json prove nothing, as they do not follow an edit by hand.
// Only a `true` that is in that config.json now counts as a yes.
func carriedOver(p paths.Paths) (r Record, found bool) {
	var install oldInstall
	if readState(p.State("install.json"), &install) != nil {
		return Record{}, false
	}
	installed := slices.ContainsFunc(install.Edits, func(e oldEdit) bool { return e.Owner == "machine" })
	_, byLaterRelease := install.folderOf(".local/state/lacode/consent.json")
	if !installed || install.Stamped || byLaterRelease {
		return Record{}, false
	}
	p.ConfigHome = install.configHome(p.Home)
	if _, err := os.Stat(p.Config("config.json")); err != nil {
		return Record{}, false
	}
	// Start from a zero Config, so that a switch is true only if the file says so.
	written, _ := config.Config{}.WithFile(p.Config("config.json"))
	r = Record{Pool: written.Pool, ContextMap: written.ContextMap, ConfigHome: p.ConfigHome}

	// Providers in the user's own pool.json need no record. If the install copied a pool.json that
	// has since gone, the user was told of its providers and not the preset's.
	_, hadCopy := install.folderOf("lacode/pool.json")
	if own, _ := pool.Resolve(pool.Sources{User: p.PoolFile()}); own.Bundled && (!hadCopy || own.Source == p.PoolFile()) {
		r.Providers = oldPreset()
	}
	return r, true
}

// configHome returns the settings folder that the install wrote to. If the user had set both
// switches beforehand, the install wrote only the plugin, so that path is tried too.
func (i oldInstall) configHome(home string) string {
	settings, _ := i.folderOf("lacode/config.json")
	plugin, _ := i.folderOf("opencode/plugins/lacode.js")
	entry, _ := i.folderOf("opencode/lacode/index.js")
	return cmp.Or(settings, plugin, entry, filepath.Join(home, ".config"))
}

// folderOf finds the last edited file whose path ends in these elements, and returns what comes before them.
func (i oldInstall) folderOf(ending string) (folder string, found bool) {
	for _, e := range slices.Backward(i.Edits) {
		if folder, found := strings.CutSuffix(e.Path, "/"+ending); found {
			return folder, true
		}
	}
	return "", false
}
