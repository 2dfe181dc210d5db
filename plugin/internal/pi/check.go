package pi

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
)

// folderVariable moves the settings folder of both agents.
const folderVariable = "PI_CODING_AGENT_DIR"

// ompFolderVariables move omp's folder too, in ways that an install does not follow. Two name a profile.
func ompFolderVariables() []string { return []string{"OMP_PROFILE", "PI_PROFILE", "PI_CONFIG_DIR"} }

// lacks is what the extension found missing or changed in the agent's latest session with a terminal.
type lacks struct {
	Interfaces []string `json:"interfaces"`
}

func lacksFile(p paths.Paths, agent string) string { return p.State("running", "lacks", agent+".json") }

// recordLacks stores which interfaces the extension finds missing, for `lacode
// doctor`. The file exists only while something is missing.
func recordLacks(b *bridge.Bridge) {
	var writes bridge.Queue
	bridge.On(b, "lacks", func(e struct {
		lacks
		Directory string
	}) {
		b.GoInTurn(&writes, func(context.Context) {
			if !b.Config(e.Directory).Enabled {
				return
			}
			var err error
			if path := lacksFile(b.Paths, b.Name); len(e.Interfaces) == 0 {
				err = disk.Remove(path)
			} else {
				err = disk.Save(path, e.lacks)
			}
			if err != nil {
				b.Log.Warn("cannot record what "+b.Name+" lacks", "error", err)
			}
		})
	})
}

// A checker is the name of the agent that it checks.
type checker string

func (name checker) check(_ context.Context, env adapter.Env, site adapter.Site) []adapter.Problem {
	return slices.Concat(name.checkFolder(env, site), name.checkLoad(env, site), name.checkInterfaces(env))
}

func (name checker) checkFolder(env adapter.Env, site adapter.Site) []adapter.Problem {
	if name != "omp" {
		return nil
	}
	folder := ompFolder(env.Paths.Home, env.Getenv, site.ConfigDir)
	if _, err := os.Stat(filepath.Join(folder, extensionFile)); err == nil || folder == site.ConfigDir {
		return nil
	}
	return []adapter.Problem{{
		Detail: fmt.Sprintf("in your shell omp reads its extensions from %s, and lacode's is not there", folder),
		Fix:    fmt.Sprintf("make %s a symlink to %s", filepath.Join(folder, extensionFile), filepath.Join(site.ConfigDir, extensionFile)),
		Broken: true,
	}}
}

// ompFolder returns the settings folder by omp's own rules, in which a profile
// comes before folderVariable. usual is the folder that an install uses, which
// already follows folderVariable.
func ompFolder(home string, getenv func(string) string, usual string) string {
	root, profile := cmp.Or(getenv("PI_CONFIG_DIR"), ".omp"), cmp.Or(getenv("OMP_PROFILE"), getenv("PI_PROFILE"))
	switch {
	case profile != "" && profile != "default":
		return filepath.Join(home, root, "profiles", profile, "agent")
	case usual == filepath.Join(home, ".omp", "agent"):
		return filepath.Join(home, root, "agent")
	}
	return usual
}

func (name checker) checkLoad(env adapter.Env, site adapter.Site) []adapter.Problem {
	last, loaded, err := running.LastLoad(env.Paths, string(name))
	written, unseen := os.Stat(filepath.Join(site.ConfigDir, extensionFile))
	problem := adapter.Problem{Fix: fmt.Sprintf("start %s, or restart it, and look again", name)}
	switch {
	case err != nil:
		problem.Detail = fmt.Sprintf("cannot tell when %s last loaded the extension (%v)", name, err)
	case !loaded:
		problem.Detail = fmt.Sprintf("no %s has loaded the extension yet", name)
	case unseen == nil && last.Loaded.Before(written.ModTime()):
		problem.Detail = fmt.Sprintf("%s has not loaded the extension since it was last installed", name)
	default:
		return nil
	}
	return []adapter.Problem{problem}
}

func (name checker) checkInterfaces(env adapter.Env) (problems []adapter.Problem) {
	var found lacks
	_ = disk.Load(lacksFile(env.Paths, string(name)), &found) // without the file, nothing is lacking
	for _, lack := range found.Interfaces {
		effect := map[string]string{
			"send":    "has no call for a message that lacode knows, so `lacode send` is off",
			"stop":    "has no call for an interrupt that lacode knows, so `lacode stop` is off",
			"dialogs": "does not let lacode answer its dialogs, so they are only announced",
			"events":  "sent an event that lacode could not read, so notices may be missing",
		}[lack]
		if effect != "" {
			problems = append(problems, adapter.Problem{
				Detail: fmt.Sprintf("this %s %s", name, effect),
				Fix:    "upgrade lacode and " + string(name) + "; docs/pi.md names the versions that are tested",
			})
		}
	}
	return problems
}
