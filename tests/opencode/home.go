// Package opencode runs the real opencode 1 and 2 for tests: offline, in a
// scratch home, with the generated shim and a scripted model. `make js-deps`
// installs them.
package opencode

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/plugin"
	"github.com/lacode-dev/lacode/tests/rig"
	"github.com/lacode-dev/lacode/tests/scripted"
)

// patience bounds every wait. It is long because the machine may be loaded.
const patience = 4 * time.Minute

// Each runs a subtest for each generation, named v1 and v2.
func Each(t *testing.T, test func(*testing.T, Generation)) {
	for _, g := range []Generation{1, 2} {
		t.Run(fmt.Sprint("v", g), func(t *testing.T) { test(t, g) })
	}
}

// Options vary a Home.
type Options struct {
	// Config is laid over opencode's global config, key by key. Both
	// generations read opencode 1's spelling of agents, commands and permissions.
	Config map[string]any
	// Settings is lacode's config.json, as for [Home.SetSettings].
	Settings map[string]any
	// Files are written first, by their paths from the home directory.
	Files map[string]string
	// PluginOptions, if not nil, loads the shim by a config entry with these options.
	PluginOptions map[string]any
	// NoPlugin leaves the shim out.
	NoPlugin bool
	// NoConsent leaves out the record by which the user has agreed to the pool, the map and the free providers.
	NoConsent bool
	// Env adds to the environment.
	Env []string
}

// A Home is a scratch home directory that is set up for one generation. Its
// models are paid/big (the default; $3 in, $15 out) and the free
// freea/{m,m2,e429,e401,e500,hang}, freeb/{m,vendor/m:free} and freec/m.
type Home struct {
	Generation
	Dir string
	// Lacode is the binary that the shim runs; a test may replace it.
	Lacode string
	Model  *Model
	// ModelURL is where Model serves. It is empty on a rig.
	ModelURL string
	Env      []string
}

// NewHome starts the model server, but no opencode.
func NewHome(t testing.TB, g Generation, o Options) *Home {
	t.Helper()
	h := &Home{Generation: g, Dir: scratch(t), Model: &Model{}}
	modelURL := scripted.Serve(t, h.Model)
	h.ModelURL = modelURL
	h.Lacode = filepath.Join(h.Dir, ".local/bin/lacode")
	h.Env = append(Environment(h.Dir, modelURL), o.Env...)
	must(t, rig.BuildRelease())
	must(t, os.MkdirAll(filepath.Dir(h.Lacode), 0o700))
	must(t, os.Symlink(filepath.Join(rig.BuildDir(), "lacode"), h.Lacode))

	config := g.Config(modelURL)
	switch shim := string(plugin.Shim(h.Lacode)); {
	case o.NoPlugin:
	case o.PluginOptions != nil:
		h.WriteFile(t, ".config/opencode/lacode/index.js", shim)
		config["plugin"] = []any{[]any{filepath.Join(h.Dir, ".config/opencode/lacode"), o.PluginOptions}}
	default:
		h.WriteFile(t, ".config/opencode/plugins/lacode.js", shim)
	}
	maps.Copy(config, o.Config)
	h.WriteFile(t, ".config/opencode/opencode.json", encode(t, config))
	// opencode 2's service would take the fixed port of any other test's, or of the developer's own.
	h.WriteFile(t, ".config/opencode/service.json", `{"port": `+freePort(t)+"}")
	h.SetSettings(t, o.Settings)
	if !o.NoConsent {
		h.SetConsent(t, true)
	}
	for path, content := range o.Files {
		h.WriteFile(t, path, content)
	}
	t.Cleanup(func() { h.stopService(t) })
	return h
}

// scratch is TempDir with a path short enough for sockets, and with patience
// for lacode's detached processes, which may still be writing in it.
func scratch(t testing.TB) string {
	dir, err := os.MkdirTemp("", "oc")
	must(t, err)
	t.Cleanup(func() { Eventually(t, "the home is removed", func() bool { return os.RemoveAll(dir) == nil }) })
	return dir
}

// Environment keeps opencode offline: all that would leave the machine goes to the model server, which refuses it.
func Environment(home, modelURL string) []string {
	env := []string{
		"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TERM=xterm-256color",
		"HTTP_PROXY=" + modelURL, "HTTPS_PROXY=" + modelURL, "NO_PROXY=127.0.0.1,localhost",
		"npm_config_offline=true", "npm_config_registry=" + modelURL, "OPENCODE_PASSWORD=" + password,
	}
	for _, feature := range []string{"MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE", "EXTERNAL_SKILLS", "FREE_MODELS"} {
		env = append(env, "OPENCODE_DISABLE_"+feature+"=1")
	}
	return env
}

// Config is an opencode config whose providers are all at the model server.
func (g Generation) Config(modelURL string) map[string]any {
	providers := object{}
	for name, ids := range map[string][]string{
		"paid": {"big"}, "freea": {"m", "m2", "e429", "e401", "e500", "hang"}, "freeb": {"m", "vendor/m:free"}, "freec": {"m"},
	} {
		models, cost := object{}, object{"input": 0, "output": 0}
		if name == "paid" {
			cost = object{"input": 3, "output": 15}
		}
		for _, id := range ids {
			models[id] = object{"cost": cost}
		}
		settings := object{"baseURL": modelURL + "/" + name + "/v1", "apiKey": "mock"}
		providers[name] = pick(g,
			object{"npm": "@ai-sdk/openai-compatible", "options": settings, "models": models},
			object{"package": "@opencode/ai/providers/openai-compatible", "settings": settings, "models": models})
	}
	return pick(g, object{
		"$schema": "https://opencode.ai/config.json", "model": "paid/big", "small_model": "freeb/m", "share": "disabled",
		"enabled_providers": []string{"paid", "freea", "freeb", "freec"}, "provider": providers,
	}, object{"model": "paid/big", "providers": providers})
}

// Binary is the path of this generation's opencode.
func (g Generation) Binary(t testing.TB) string {
	t.Helper()
	arch := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	path := filepath.Join(rig.Repository(), "node_modules", pick(g, "opencode-linux-", "@opencode/cli-linux-")+arch, "bin/opencode")
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal(err)
		}
		t.Skipf("opencode %d is not installed; run `make js-deps`", g)
	}
	return path
}

// WriteFile writes a file by its path from the home directory, or by an absolute one.
func (h *Home) WriteFile(t testing.TB, path, content string) {
	t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(h.Dir, path)
	}
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path+".new", []byte(content), 0o600))
	must(t, os.Rename(path+".new", path))
}

// SetSettings replaces lacode's config.json. Unless the settings name a
// desktop, `true` stands in for it, so that notices only reach [Home.Notices].
func (h *Home) SetSettings(t testing.TB, settings map[string]any) {
	t.Helper()
	all := object{"desktop": object{"command": []string{"true"}, "burst": 10000}}
	maps.Copy(all, settings)
	h.WriteFile(t, ".config/lacode/config.json", encode(t, all))
}

// SetConsent records the user's answer on the pool and the map, as an install
// that named the preset's providers and this home's free ones would.
func (h *Home) SetConsent(t testing.TB, agreed bool) {
	t.Helper()
	providers, err := consent.ProvidersOf(nil)
	must(t, err)
	record := consent.Record{Pool: agreed, ContextMap: agreed, Providers: append(providers, "freea", "freeb", "freec")}
	must(t, disk.Save(consent.File(paths.Paths{Home: h.Dir}), record))
}

// Project makes a git repository in the home directory, with a.txt committed.
func (h *Home) Project(t testing.TB, name string) string {
	t.Helper()
	dir := filepath.Join(h.Dir, name)
	h.WriteFile(t, filepath.Join(dir, "a.txt"), "hello\n")
	h.Exec(t, dir, "sh", "-c", "git init -q && git add . && git -c user.name=dev -c user.email=dev@example.test commit -qm init")
	return dir
}

// Exec runs a program in this home's environment, and returns its stdout. It must succeed.
func (h *Home) Exec(t testing.TB, dir string, argv ...string) string {
	t.Helper()
	out, err := h.Try(dir, "", argv...)
	must(t, err)
	return out
}

// Try is Exec with an input, for a program that may fail. The error holds its stderr.
func (h *Home) Try(dir, stdin string, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = dir, append(h.Env[:len(h.Env):len(h.Env)], "PWD="+dir), strings.NewReader(stdin), &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", strings.Join(argv, " "), err, &stderr)
	}
	return string(out), err
}

// Run is `opencode run`. Without the flag --standalone, opencode 2 starts its
// background service, which lasts until the test ends.
func (h *Home) Run(t testing.TB, dir, prompt string, flags ...string) (string, error) {
	t.Helper()
	return h.Try(dir, prompt, append([]string{h.Binary(t), "run"}, flags...)...)
}

func (h *Home) stopService(t testing.TB) {
	if _, err := os.Stat(filepath.Join(h.Dir, ".local/state/opencode/service.json")); err == nil {
		h.Exec(t, h.Dir, h.Binary(t), "service", "stop")
	}
}

// A Notice is a line of `lacode log --json`.
type Notice struct{ ID, Kind, Title, Body string }

// Notices lists what has reached the desktop, oldest first.
func (h *Home) Notices(t testing.TB) []Notice {
	t.Helper()
	var notices []Notice
	for line := range strings.Lines(h.Exec(t, h.Dir, h.Lacode, "log", "--json", "-n", "0")) {
		var n Notice
		must(t, json.Unmarshal([]byte(line), &n))
		notices = append(notices, n)
	}
	return notices
}

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience/2) // clean-ups wait too, after the test's own has ended
	defer cancel()
	if wait.Until(ctx, holds) != nil {
		t.Fatalf("gave up waiting until %s", what)
	}
}

func encode(t testing.TB, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	must(t, err)
	return string(text)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
