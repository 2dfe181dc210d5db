package opencode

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

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/jsonc"
)

// A checkup looks at what stands between opencode and the plugin, for `lacode doctor`.
type checkup struct {
	adapter.Env
	site adapter.Site
	// shim is the plugin of this release.
	shim []byte
}

func (c checkup) run(ctx context.Context) []adapter.Problem {
	version := c.version(ctx)
	problems := []adapter.Problem{{Healthy: true, Detail: "version " + version}}
	if version == "" {
		problems[0] = adapter.Problem{Note: true, Detail: "not found on PATH or in ~/.opencode/bin"}
	}
	// opencode 1 also reads its usual folder when its variable names another.
	dirs := []string{c.site.ConfigDir}
	if strings.HasPrefix(version, "1.") {
		dirs = slices.Compact(append(dirs, c.Paths.Opencode()))
	}
	problems = append(problems, c.checkLoad(dirs, version != "")...)
	for _, dir := range dirs {
		for _, other := range otherNotifiers(dir) {
			problems = append(problems, adapter.Problem{
				Detail: other + " looks like another notifier plugin, so events may be announced twice",
				Fix:    `remove it, or switch kinds off under "notify" in ` + c.Paths.Config("config.json"),
			})
		}
	}
	if strings.HasPrefix(version, "1.") {
		if trouble := c.npmTrouble(ctx); trouble != "" {
			problems = append(problems, adapter.Problem{
				Detail: trouble + "; with any plugin present, opencode 1 waits over a minute at start for a registry that does not answer",
				Fix:    "if it starts slowly, set npm_config_offline=true in its environment, or point npm at a registry that answers",
			})
		}
	}
	return problems
}

// version is opencode's, or "" if it does not run.
func (c checkup) version(ctx context.Context) string {
	return regexp.MustCompile(`\d+\.\d+\S*`).FindString(c.askProgram(ctx, "opencode", "--version"))
}

// askProgram returns what one of the user's programs prints, or "" if none of
// that name runs.
func (c checkup) askProgram(ctx context.Context, name string, args ...string) string {
	// Both opencode and npm make their folders even to answer a question.
	scratch, err := os.MkdirTemp("", "lacode")
	if err != nil {
		return ""
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	env := []string{"PATH=" + c.Getenv("PATH"), "HOME=" + c.Paths.Home, "npm_config_update_notifier=false"}
	for _, folder := range []string{"TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "npm_config_cache"} {
		env = append(env, folder+"="+scratch)
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	for _, dir := range append(filepath.SplitList(c.Getenv("PATH")), filepath.Dir(c.site.Program), c.Paths.Home+"/.local/bin") {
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

// otherNotifiers lists other plugins that look like notifiers. It goes by the
// names in the global config, and by the names and code of the global plugin
// files.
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
func (c checkup) npmTrouble(ctx context.Context) string {
	if c.npmSetting("offline") == "true" {
		return ""
	}
	registry := c.npmSetting("registry")
	if registry == "" {
		registry = c.askProgram(ctx, "npm", "config", "get", "registry")
	}
	// Behind a proxy, only the proxy can be tried.
	proxy := cmp.Or(c.npmSetting("https-proxy"), c.Getenv("HTTPS_PROXY"), c.Getenv("https_proxy"))
	target, err := url.Parse(strings.TrimSpace(cmp.Or(proxy, registry)))
	if err != nil || target.Host == "" {
		if _, err := os.Stat(filepath.Join(c.Paths.Opencode(), "node_modules/@opencode-ai/plugin")); err == nil {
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

func (c checkup) npmSetting(key string) string {
	npmrc, _ := os.ReadFile(filepath.Join(c.Paths.Home, ".npmrc"))
	var inFile string
	for line := range strings.Lines(strings.TrimPrefix(string(npmrc), "\ufeff")) {
		if name, value, _ := strings.Cut(line, "="); strings.TrimSpace(name) == key {
			inFile = strings.Trim(value, " \t\r\n\"'")
		}
	}
	return cmp.Or(c.Getenv("npm_config_"+key), c.Getenv("NPM_CONFIG_"+strings.ToUpper(key)), inFile)
}
