package claude

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/session"
)

const (
	// The first releases that load a plugin from the skills folder, and on which the mod is known to work.
	firstWithPlugin, firstWithMod = "v2.1.157", "v2.1.358"
	versionTimeout                = 10 * time.Second
	maxSettings                   = 1 << 20
	// pluginID is the plugin's name in Claude Code's settings.
	pluginID = "lacode@skills-dir"

	upgradeBoth = "upgrade lacode and Claude Code, and restart Claude Code"
)

func check(ctx context.Context, env adapter.Env, site adapter.Site) []adapter.Problem {
	problems := slices.Concat(checkVersion(ctx, site.Program), checkSettings(filepath.Join(site.ConfigDir, "settings.json")))
	if !env.Tracker.Settings("").Enabled {
		return problems
	}
	live := slices.DeleteFunc(sessions(env.Tracker.Store), func(r session.Record) bool { return !r.Process.Alive() })
	for _, r := range live {
		if !r.Headless {
			problems = append(problems, checkSession(r, findStatusFile(env.Paths.Home, site, r.Process.PID))...)
		}
	}
	return append(problems, checkUnlisted(site.ConfigDir, live)...)
}

func checkVersion(ctx context.Context, program string) []adapter.Problem {
	if program == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, "--version")
	command.WaitDelay = time.Second
	out, _ := command.Output()
	number, _, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
	const update = "run `claude update`"
	switch version := "v" + number; {
	case !semver.IsValid(version):
		return []adapter.Problem{{Detail: "`" + program + " --version` names no release", Fix: "check that Claude Code starts"}}
	case semver.Compare(version, firstWithPlugin) < 0:
		return []adapter.Problem{{Detail: "Claude Code " + number + " is too old to load lacode's plugin", Fix: update, Broken: true}}
	case semver.Compare(version, firstWithMod) < 0:
		return []adapter.Problem{{Detail: "Claude Code " + number + " is older than " + firstWithMod[1:] + ", and may take no send or stop", Fix: update}}
	}
	return []adapter.Problem{{Detail: "Claude Code " + number, Healthy: true}}
}

func checkSettings(path string) []adapter.Problem {
	var settings struct {
		DisableAllHooks bool
		EnabledPlugins  map[string]any
	}
	data, _ := disk.Read(path, maxSettings)
	_ = json.Unmarshal([]byte(strings.TrimPrefix(string(data), "\ufeff")), &settings) // Claude Code reports its own damaged settings
	switch {
	case settings.DisableAllHooks:
		return []adapter.Problem{{Detail: "Claude Code runs no hooks, so lacode hears nothing", Fix: "remove disableAllHooks from " + path, Broken: true}}
	case settings.EnabledPlugins[pluginID] == false:
		return []adapter.Problem{{Detail: "lacode's plugin is turned off in Claude Code", Fix: "run `claude plugin enable " + pluginID + "`", Broken: true}}
	}
	return nil
}

// checkSession names each private interface that a running session lacks.
func checkSession(r session.Record, file statusFile) (problems []adapter.Problem) {
	add := func(fix, format string, args ...any) {
		problems = append(problems, adapter.Problem{Detail: "the session " + r.ID() + " " + fmt.Sprintf(format, args...), Fix: fix})
	}
	lacking := slices.DeleteFunc([]string{session.Send, session.Stop}, func(verb string) bool { return slices.Contains(r.Verbs, verb) })
	if len(lacking) > 0 {
		add(upgradeBoth, "takes no %s: Claude Code has not loaded lacode's mod, or the interface for mods has changed", strings.Join(lacking, " or "))
	}
	if s, err := file.read(r.Key); err != nil {
		add(upgradeBoth, "has dialogs that can be answered only in its terminal: lacode cannot use the session file %s (%v)", file, err)
	} else if !s.takesPeers() {
		add("type the next prompt in its terminal", "takes no message after Esc: Claude Code's socket for messages is missing or has changed")
	}
	return problems
}

// checkUnlisted finds the terminals of Claude Code from which no hook has come.
func checkUnlisted(settingsDir string, listed []session.Record) (problems []adapter.Problem) {
	paths, _ := filepath.Glob(filepath.Join(settingsDir, "sessions", "*.json"))
	for _, path := range paths {
		pid, _ := strconv.Atoi(strings.TrimSuffix(filepath.Base(path), ".json"))
		process, gone := running.Find(pid)
		_, unread := statusFile(path).read("")
		if gone == nil && unread == nil && !slices.ContainsFunc(listed, func(r session.Record) bool { return r.Process == process }) {
			problems = append(problems, adapter.Problem{
				Detail: fmt.Sprintf("the Claude Code with the process id %d is not on the board", pid),
				Fix:    "type /reload-plugins there; it appears with its next prompt",
			})
		}
	}
	return problems
}
