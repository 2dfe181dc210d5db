package opencode_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/userenv"
	"github.com/lacode-dev/lacode/plugin"
	"github.com/lacode-dev/lacode/plugin/internal/opencode"
)

func TestCheck(t *testing.T) {
	answering := httptest.NewServer(http.NotFoundHandler())
	defer answering.Close()
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	const binary, v1, v2 = ".opencode/bin/opencode", "#!/bin/sh\necho 1.19.5", "#!/bin/sh\necho opencode v2.2.5"

	for name, c := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"no opencode":          {nil, []string{"fine: not found"}},
		"on the shell's PATH":  {map[string]string{"bin/opencode": v2}, []string{"fine: version 2.2.5"}},
		"1, npm answers":       {map[string]string{binary: v1, ".npmrc": "registry=" + answering.URL}, []string{"fine: version 1.19.5"}},
		"1, npm does not":      {map[string]string{binary: v1, ".npmrc": "registry = " + closed.URL + "\r\n"}, []string{"fine", "warning: npm cannot reach 127.0.0.1"}},
		"1, npm is offline":    {map[string]string{binary: v1, ".npmrc": "offline=true\nregistry=" + closed.URL}, []string{"fine"}},
		"1, npm names it":      {map[string]string{binary: v1, ".local/bin/npm": "#!/bin/sh\necho " + closed.URL}, []string{"fine", "warning: npm cannot reach"}},
		"1, by a proxy":        {map[string]string{binary: v1, ".npmrc": "https-proxy=" + answering.URL + "\nregistry=" + closed.URL}, []string{"fine"}},
		"1, no npm":            {map[string]string{binary: v1}, []string{"fine", "cannot tell"}},
		"1, no npm needed":     {map[string]string{binary: v1, ".config/opencode/node_modules/@opencode-ai/plugin/package.json": "{}"}, []string{"fine"}},
		"2 does not wait":      {map[string]string{binary: v2, ".npmrc": "registry=" + closed.URL}, []string{"fine: version 2.2.5"}},
		"only our own plugin":  {map[string]string{".config/opencode/plugins/lacode.js": string(plugin.Shim("/bin/lacode"))}, []string{"fine"}},
		"a file that notifies": {map[string]string{".config/opencode/plugin/mine.ts": "$`notify-send done`", ".config/opencode/plugin/notify.js.bak": ""}, []string{"fine", "mine.ts looks like"}},
		"config entries": {
			map[string]string{".config/opencode/opencode.jsonc": `{"plugin": ["formatter", ["@a/opencode-notifier", {}]], // mine
				"plugins": [{"package": "/opt/ntfy"}, "-notify"]}`},
			[]string{"fine", `warning: "@a/opencode-notifier"`, "opencode.jsonc: line 2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			// /etc/profile would put this machine's own npm and opencode on the PATH.
			files := map[string]string{".profile": "PATH=$HOME/bin"}
			maps.Copy(files, c.files)
			for path, content := range files {
				if err := disk.Write(filepath.Join(home, path), []byte(content), 0o700); err != nil {
					t.Fatal(err)
				}
			}
			ad := opencode.Adapter(plugin.Shim)
			getenv := func(name string) string { return map[string]string{"HOME": home, "SHELL": "/bin/sh"}[name] }
			shell, err := userenv.Interactive(t.Context(), home, getenv, []adapter.Adapter{ad})
			if err != nil {
				t.Fatal(err)
			}
			env := adapter.Env{Paths: paths.Paths{Home: home, ConfigHome: shell.ConfigHome()}, Getenv: shell.Over(getenv)}
			var got []string
			for _, p := range ad.Check(t.Context(), env, shell.Sites([]adapter.Adapter{ad}, "/bin/lacode")[ad.Name]) {
				if p.Hop == "" {
					got = append(got, map[bool]string{true: "fine: ", false: "warning: "}[p.Healthy || p.Note]+p.Detail)
				}
			}
			if !slices.EqualFunc(got, c.want, strings.Contains) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
