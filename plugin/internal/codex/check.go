package codex

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/plugin/internal/codex/daemon"
)

// followTimeout is how long a watcher gets to start and to find the daemon.
const followTimeout = 4 * time.Second

const upgrade = "upgrade lacode, or go back to a release of Codex that it knows"

func check(ctx context.Context, env adapter.Env, site adapter.Site) []adapter.Problem {
	if !env.Tracker.Settings("").Enabled {
		return nil
	}
	home := daemon.Home(site.ConfigDir)
	return append(checkDaemon(ctx, env, home), checkHooks(home, site.Binary)...)
}

// checkDaemon reports what the watcher has found out.
func checkDaemon(ctx context.Context, env adapter.Env, home daemon.Home) []adapter.Problem {
	if exists(home.Path("sessions")) && !exists(filepath.Dir(home.Socket())) && !hooksAreOn(home) {
		return []adapter.Problem{{
			Detail: "Codex has so far run without its daemon, and lacode hears nothing of such sessions",
			Fix:    "start a current `codex` with neither --no-daemon nor -c, or " + howToTurnHooksOn(home),
		}}
	}
	if !home.Used() {
		return nil
	}
	process, err := home.Process(ctx)
	if err != nil {
		return nil // it has ended, and the next terminal starts another
	}
	if env.Tracker.Watch != nil {
		env.Tracker.Watch()
	}
	var m memory
	ctx, cancel := context.WithTimeout(ctx, followTimeout)
	defer cancel()
	followed := func() bool {
		m = loadMemory(env.Paths)
		return m.Daemon == process && m.Watcher.Alive()
	}
	if wait.Until(ctx, followed) != nil {
		return []adapter.Problem{{Broken: true, Detail: "Codex's daemon runs, and `lacode watch` does not follow it", Fix: "free some disk space if it is full, and run `lacode install` again"}}
	}
	if m.Refusal != "" {
		p := adapter.Problem{Detail: "lacode cannot follow Codex's daemon (" + m.Refusal + "), so only the hooks give notices, without buttons", Fix: upgrade}
		if !hooksAreOn(home) {
			p.Broken, p.Detail = true, "lacode cannot follow Codex's daemon ("+m.Refusal+"), so it sends no notices"
			p.Fix += "; until then, " + howToTurnHooksOn(home)
		}
		return []adapter.Problem{p}
	}
	var problems []adapter.Problem
	for _, method := range slices.Sorted(maps.Keys(m.Changed)) {
		problems = append(problems, adapter.Problem{Detail: fmt.Sprintf("Codex's %s has changed (%s), so %s", method, m.Changed[method], lossOf(method)), Fix: upgrade})
	}
	return problems
}

// lossOf says what does not work without a method.
func lossOf(method string) string {
	switch method {
	case startTurn:
		return "`lacode send` is off"
	case stopTurn:
		return "`lacode stop` is off"
	case subscribe:
		return "its notices have no details and no buttons, and `lacode stop` is off"
	case steerTurn:
		return "a refusal takes no reason, and some questions have no buttons"
	case unsubscribe:
		return "sessions stay on the board after their terminals have closed"
	}
	return "a turn that ends while `lacode watch` is away is announced without its reply, or not at all"
}

// checkHooks reports what is wrong with the hooks, if the user has turned them
// on. It can see that they were trusted, but only Codex knows whether that
// trust is still valid.
func checkHooks(home daemon.Home, binary string) []adapter.Problem {
	if !hooksAreOn(home) {
		return nil
	}
	var file struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	path := home.Path(hooksFile)
	content, _ := disk.Read(path, maxSettings)
	if err := json.Unmarshal(content, &file); err != nil {
		return []adapter.Problem{{Detail: fmt.Sprintf("Codex cannot read the hooks in %s: %v", path, err), Fix: "save it as plain JSON, without comments or a byte order mark"}}
	}
	settings, _ := disk.Read(home.Path("config.toml"), maxSettings)
	// The hook for a finish stands for them all.
	for i, group := range file.Hooks["Stop"] {
		for j, handler := range group.Hooks {
			if !strings.Contains(handler.Command, hookCall) || !strings.Contains(handler.Command, shellWord(binary)) {
				continue
			}
			if bytes.Contains(settings, fmt.Appendf(nil, "%s:stop:%d:%d", hooksFile, i, j)) {
				return nil
			}
			return []adapter.Problem{{Detail: "lacode's hooks are not trusted yet, so `codex exec` sends no notices", Fix: howToTrust}}
		}
	}
	return []adapter.Problem{{
		Detail: "the hooks in " + path + " do not run " + binary + " at a turn's end, so `codex exec` sends no notices",
		Fix:    "replace lacode's hooks there with those in " + home.Path(offeredFile) + ", then " + howToTrust,
	}}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
