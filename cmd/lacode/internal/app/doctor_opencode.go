package app

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/jsonc"
	"github.com/lacode-dev/lacode/internal/userenv"
	"github.com/lacode-dev/lacode/plugin"
)

// opencodeFindings checks what stands between opencode and the plugin, in the
// environment that opencode gets from the user's interactive shell. unanswered says why that shell did not tell it.
func (a *App) opencodeFindings(ctx context.Context, env userenv.Env, unanswered error) []Finding {
	version := regexp.MustCompile(`\d+\.\d+\S*`).FindString(a.askProgram(ctx, env, "opencode", "--version"))
	findings := []Finding{{Hop: "opencode", Health: Healthy, Detail: "version " + version}}
	if version == "" {
		findings[0].Detail = "not found on PATH or in ~/.opencode/bin"
	}
	dirs := []string{env.ConfigDir(plugin.Adapters()[0])}
	if strings.HasPrefix(version, "1.") {
		dirs = slices.Compact(append(dirs, a.Paths.Opencode()))
	}
	findings = append(findings, a.loadFindings(env, unanswered, dirs, version != "")...)
	if settings, _ := config.Load(a.Paths); !settings.Enabled {
		findings = append(findings, Finding{
			Hop: "opencode", Health: Warning, Detail: "lacode's plugin is switched off",
			Fix: fmt.Sprintf(`remove "enabled" from %s and restart opencode`, a.Paths.Config("config.json")),
		})
	}
	var others []string
	for _, dir := range dirs {
		others = append(others, otherNotifiers(dir)...)
	}
	for _, other := range others {
		findings = append(findings, Finding{
			Hop: "opencode", Health: Warning, Detail: other + " looks like another notifier plugin, so events may be announced twice",
			Fix: `remove it, or switch kinds off under "notify" in ` + a.Paths.Config("config.json"),
		})
	}
	if strings.HasPrefix(version, "1.") {
		if trouble := a.npmTrouble(ctx, env); trouble != "" {
			findings = append(findings, Finding{
				Hop: "opencode", Health: Warning,
				Detail: trouble + "; with any plugin present, opencode 1 waits over a minute at start for a registry that does not answer",
				Fix:    "if it starts slowly, set npm_config_offline=true in its environment, or point npm at a registry that answers",
			})
		}
	}
	return findings
}

// askProgram returns what one of the user's programs prints, or "" if none of that name runs.
func (a *App) askProgram(ctx context.Context, shell userenv.Env, name string, args ...string) string {
	// Both opencode and npm make their folders even to answer a question.
	scratch, err := os.MkdirTemp("", "lacode")
	if err != nil {
		return ""
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	env := []string{"PATH=" + shell.Over(a.Getenv)("PATH"), "HOME=" + a.Paths.Home, "npm_config_update_notifier=false"}
	for _, folder := range []string{"TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "npm_config_cache"} {
		env = append(env, folder+"="+scratch)
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	for _, dir := range append(filepath.SplitList(shell.Over(a.Getenv)("PATH")), a.Paths.Home+"/.opencode/bin", a.Paths.Home+"/.local/bin") {
		if !filepath.IsAbs(dir) {
			continue
		}
		cmd := exec.CommandContext(ctx, filepath.Join(dir, name), args...)
		cmd.Dir, cmd.Env, cmd.WaitDelay = scratch, env, time.Second
		if out, err := cmd.Output(); err == nil {
			return string(out)
		}
	}
	return ""
}

// otherNotifiers goes by the names in the global config, and by the names and code of the global plugin files.
func otherNotifiers(dir string) (found []string) {
	telling := regexp.MustCompile(`(?i)notif|ntfy|alert`)
	for _, name := range []string{"config.json", "opencode.json", "opencode.jsonc"} {
		root, _ := jsonc.Load(filepath.Join(dir, name)) // opencode itself reports a broken file
		for _, list := range []*jsonc.Node{root.Get("plugin"), root.Get("plugins")} {
			if !list.IsArray() {
				continue
			}
			for _, entry := range list.Items {
				var spec string
				_ = cmp.Or(entry.Get("package"), entry.Get("0"), entry).Decode(&spec)
				// In opencode 2, "-id" disables a plugin.
				if telling.MatchString(filepath.Base(spec)) && !strings.HasPrefix(spec, "-") {
					found = append(found, fmt.Sprintf("%q (%s: line %d)", spec, filepath.Join(dir, name), entry.Line))
				}
			}
		}
	}
	notifying := regexp.MustCompile(`notify-send|terminal-notifier|node-notifier|display notification`)
	for _, folder := range []string{"plugin", "plugins"} {
		entries, _ := os.ReadDir(filepath.Join(dir, folder))
		for _, entry := range entries {
			path := filepath.Join(dir, folder, entry.Name())
			if !entry.IsDir() && !slices.Contains([]string{".js", ".ts"}, filepath.Ext(path)) {
				continue
			}
			if code, _ := jsonc.ReadFile(path); telling.MatchString(entry.Name()) || notifying.Match(code) {
				found = append(found, path)
			}
		}
	}
	return found
}

// npmTrouble says why the npm install that opencode 1 makes at start may hang, or nothing.
func (a *App) npmTrouble(ctx context.Context, env userenv.Env) string {
	if a.npmSetting("offline") == "true" {
		return ""
	}
	registry := a.npmSetting("registry")
	if registry == "" {
		registry = a.askProgram(ctx, env, "npm", "config", "get", "registry")
	}
	// Behind a proxy, only the proxy can be tried.
	proxy := cmp.Or(a.npmSetting("https-proxy"), a.Getenv("HTTPS_PROXY"), a.Getenv("https_proxy"))
	target, err := url.Parse(strings.TrimSpace(cmp.Or(proxy, registry)))
	if err != nil || target.Host == "" {
		if _, err := os.Stat(filepath.Join(a.Paths.Opencode(), "node_modules/@opencode-ai/plugin")); err == nil {
			return ""
		}
		return "opencode has yet to install its own npm package, and without npm lacode cannot tell whether it can"
	}
	dialer := net.Dialer{Timeout: 5 * time.Second}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), target.Scheme)))
	if err != nil {
		return "npm cannot reach " + target.Host
	}
	_ = conn.Close()
	return ""
}

func (a *App) npmSetting(key string) string {
	npmrc, _ := os.ReadFile(filepath.Join(a.Paths.Home, ".npmrc"))
	var inFile string
	for line := range strings.Lines(strings.TrimPrefix(string(npmrc), "\ufeff")) {
		if name, value, _ := strings.Cut(line, "="); strings.TrimSpace(name) == key {
			inFile = strings.Trim(value, " \t\r\n\"'")
		}
	}
	return cmp.Or(a.Getenv("npm_config_"+key), a.Getenv("NPM_CONFIG_"+strings.ToUpper(key)), inFile)
}
