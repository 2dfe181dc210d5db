package app

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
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
)

// opencodeFindings checks what stands between opencode and the plugin. It never finds anything broken, since lacode also serves scripts.
func (a *App) opencodeFindings(ctx context.Context) []Finding {
	version := a.opencodeVersion(ctx)
	findings := []Finding{{Hop: "opencode", Health: Healthy, Detail: "version " + version}}
	if version == "" {
		findings[0].Detail = "not found on PATH or in ~/.opencode/bin"
	}
	if settings, _ := config.Load(a.Paths); !settings.Enabled {
		findings = append(findings, Finding{
			Hop: "opencode", Health: Warning, Detail: "lacode's plugin is switched off",
			Fix: fmt.Sprintf(`remove "enabled" from %s and restart opencode`, a.Paths.Config("config.json")),
		})
	}
	for _, other := range a.otherNotifiers() {
		findings = append(findings, Finding{
			Hop: "opencode", Health: Warning, Detail: other + " looks like another notifier plugin, so events may be announced twice",
			Fix: `remove it, or switch kinds off under "notify" in ` + a.Paths.Config("config.json"),
		})
	}
	if strings.HasPrefix(version, "1.") {
		if registry, silent := a.silentRegistry(ctx); silent {
			findings = append(findings, Finding{
				Hop: "opencode", Health: Warning,
				Detail: "the npm registry " + registry + " cannot be reached; with any plugin present, opencode 1 can wait over a minute for it at start",
				Fix:    "set npm_config_offline=true in opencode's environment, or point npm at a registry that answers",
			})
		}
	}
	return findings
}

// opencodeVersion is "" if there is no opencode that runs.
func (a *App) opencodeVersion(ctx context.Context) string {
	// opencode makes its folders even to print its version.
	scratch, err := os.MkdirTemp("", "lacode")
	if err != nil {
		return ""
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	// A command over SSH lacks what the user's profile adds to PATH.
	for _, dir := range append(filepath.SplitList(a.Getenv("PATH")), a.Paths.Home+"/.opencode/bin", a.Paths.Home+"/.local/bin") {
		if !filepath.IsAbs(dir) {
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
		cmd := exec.CommandContext(ctx, filepath.Join(dir, "opencode"), "--version")
		cmd.Env, cmd.WaitDelay = []string{"PATH=" + a.Getenv("PATH"), "HOME=" + a.Paths.Home, "TMPDIR=" + scratch}, time.Second
		for _, kind := range []string{"CONFIG", "DATA", "STATE", "CACHE"} {
			cmd.Env = append(cmd.Env, "XDG_"+kind+"_HOME="+scratch)
		}
		out, _ := cmd.Output()
		cancel()
		if version := regexp.MustCompile(`\d+\.\d+\S*`).Find(out); version != nil {
			return string(version)
		}
	}
	return ""
}

// otherNotifiers goes by the names in the global config, and by the names and code of the global plugin files.
func (a *App) otherNotifiers() (found []string) {
	telling := regexp.MustCompile(`(?i)notif|ntfy|alert`)
	for _, name := range []string{"config.json", "opencode.json", "opencode.jsonc"} {
		root, _ := jsonc.Load(a.Paths.Opencode(name)) // opencode itself reports a broken file
		for _, list := range []*jsonc.Node{root.Get("plugin"), root.Get("plugins")} {
			if !list.IsArray() {
				continue
			}
			for _, entry := range list.Items {
				var spec string
				_ = cmp.Or(entry.Get("package"), entry.Get("0"), entry).Decode(&spec)
				// In opencode 2, "-id" disables a plugin.
				if telling.MatchString(filepath.Base(spec)) && !strings.HasPrefix(spec, "-") {
					found = append(found, fmt.Sprintf("%q (%s: line %d)", spec, a.Paths.Opencode(name), entry.Line))
				}
			}
		}
	}
	notifying := regexp.MustCompile(`notify-send|terminal-notifier|node-notifier|display notification`)
	for _, folder := range []string{"plugin", "plugins"} {
		entries, _ := os.ReadDir(a.Paths.Opencode(folder))
		for _, entry := range entries {
			path := a.Paths.Opencode(folder, entry.Name())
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

// silentRegistry names the npm registry if opencode would try it and it gives no answer of any kind.
func (a *App) silentRegistry(ctx context.Context) (host string, silent bool) {
	registry, err := url.Parse(cmp.Or(a.npmSetting("registry"), "https://registry.npmjs.org"))
	if err != nil || a.npmSetting("offline") == "true" {
		return "", false
	}
	registry.User = nil
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, registry.JoinPath("-/ping").String(), nil)
	if err != nil {
		return "", false
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		_ = response.Body.Close()
	}
	return registry.Host, err != nil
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
