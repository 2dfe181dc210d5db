package consent

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/paths"
)

// howToAgree is the next step for a user who wants the pool and the map.
const howToAgree = "to agree, run `lacode install --yes` (for a host: on the laptop, with --remote HOST)"

// State says whether the pool and the context map are on for a machine now.
type State struct {
	Pool       bool `json:"pool"`
	ContextMap bool `json:"context_map"`
	// PoolOff and MapOff say why that feature is off, and how to turn it on.
	PoolOff string `json:"pool_off,omitempty"`
	MapOff  string `json:"map_off,omitempty"`
	// Providers get code from the pool while it is on.
	Providers []string `json:"providers"`
}

// Status reports what holds on this machine, outside any project and without plugin options.
func Status(p paths.Paths) State {
	r, _, err := Load(p)
	state := r.Status(p)
	if err != nil {
		state.PoolOff = err.Error() + "; " + howToAgree
		state.MapOff = state.PoolOff
	}
	return state
}

// Status reports what would hold with r on record.
func (r Record) Status(p paths.Paths) State {
	var state State
	state.PoolOff, state.MapOff = r.whyOff(p)
	state.Pool, state.ContextMap = state.PoolOff == "", state.MapOff == ""
	settings, _ := config.Load(p) // whyOff has already accounted for mistakes in the file
	slots, _ := r.resolve(p, settings, "")
	state.Providers = slots.Providers()
	return state
}

// Limit turns off in settings what the user has not agreed to, or has switched off anywhere.
func Limit(p paths.Paths, settings config.Config) config.Config {
	r, _, _ := Load(p) // a damaged record is a no, which Status explains
	poolOff, mapOff := r.whyOff(p)
	settings.Pool = settings.Pool && poolOff == ""
	settings.ContextMap = settings.ContextMap && mapOff == ""
	return settings
}

// whyOff gives the reason for each feature that is off, and "" for one that is on.
func (r Record) whyOff(p paths.Paths) (poolOff, mapOff string) {
	const notAgreed = "you have not agreed to send code to the pool's providers from this machine; " + howToAgree
	if !r.Pool {
		poolOff = notAgreed
	}
	if !r.ContextMap {
		mapOff = notAgreed
	}
	for _, folder := range r.folders(p) {
		file := folder.Config("config.json")
		settings, _ := config.Default().WithFile(file)
		if !settings.Pool && poolOff == "" {
			poolOff = switchedOff("pool", file)
		}
		if !settings.ContextMap && mapOff == "" {
			mapOff = switchedOff("context_map", file)
		}
	}
	return poolOff, mapOff
}

func switchedOff(key, file string) string {
	return fmt.Sprintf("%q is false, or cannot be read, in %s; change it there to turn it on", key, file)
}

// folders lists each place where the user may have put settings: this process's, the install's, and the default.
func (r Record) folders(p paths.Paths) []paths.Paths {
	all := []paths.Paths{p}
	for _, configHome := range []string{r.ConfigHome, filepath.Join(p.Home, ".config")} {
		other := p
		other.ConfigHome = configHome
		if filepath.IsAbs(configHome) && !slices.Contains(all, other) {
			all = append(all, other)
		}
	}
	return all
}
