package userenv

import (
	"os"

	"github.com/lacode-dev/lacode/internal/adapter"
)

// Sites says where each agent is, or would be if it were installed. binary is the installed lacode.
func (e Env) Sites(agents []adapter.Adapter, binary string) map[string]adapter.Site {
	sites := map[string]adapter.Site{}
	for _, agent := range agents {
		sites[agent.Name] = adapter.Site{ConfigDir: e.ConfigDir(agent), Program: e.Program(agent.Name), Binary: binary}
	}
	return sites
}

// Present reports whether the named agent is on this machine, judging by its program or its
// settings folder. A folder that two agents share does not count if the other's program is
// installed.
func Present(sites map[string]adapter.Site, name string) bool {
	site := sites[name]
	if site.Program != "" {
		return true
	}
	for _, other := range sites {
		if other.ConfigDir == site.ConfigDir && other.Program != "" {
			return false
		}
	}
	info, err := os.Stat(site.ConfigDir)
	return err == nil && info.IsDir()
}
