package app

import (
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/userenv"
	"github.com/lacode-dev/lacode/plugin"
)

func TestOpencodeFindings(t *testing.T) {
	answering := httptest.NewServer(http.NotFoundHandler())
	defer answering.Close()
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	const binary, v1, v2 = ".opencode/bin/opencode", "#!/bin/sh\necho 1.19.5", "#!/bin/sh\necho opencode v2.2.5"

	for name, c := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"no opencode":          {nil, []string{"ok: not found"}},
		"on the shell's PATH":  {map[string]string{"bin/opencode": v2}, []string{"ok: version 2.2.5"}},
		"1, npm answers":       {map[string]string{binary: v1, ".npmrc": "registry=" + answering.URL}, []string{"ok: version 1.19.5"}},
		"1, npm does not":      {map[string]string{binary: v1, ".npmrc": "registry = " + closed.URL + "\r\n"}, []string{"ok", "warning: npm cannot reach 127.0.0.1"}},
		"1, npm is offline":    {map[string]string{binary: v1, ".npmrc": "offline=true\nregistry=" + closed.URL}, []string{"ok"}},
		"1, npm names it":      {map[string]string{binary: v1, ".local/bin/npm": "#!/bin/sh\necho " + closed.URL}, []string{"ok", "warning: npm cannot reach"}},
		"1, by a proxy":        {map[string]string{binary: v1, ".npmrc": "https-proxy=" + answering.URL + "\nregistry=" + closed.URL}, []string{"ok"}},
		"1, no npm":            {map[string]string{binary: v1}, []string{"ok", "cannot tell"}},
		"1, no npm needed":     {map[string]string{binary: v1, ".config/opencode/node_modules/@opencode-ai/plugin/package.json": "{}"}, []string{"ok"}},
		"2 does not wait":      {map[string]string{binary: v2, ".npmrc": "registry=" + closed.URL}, []string{"ok: version 2.2.5"}},
		"the off switch":       {map[string]string{".config/lacode/config.json": `{"enabled": false}`}, []string{"ok", "warning: lacode's plugin is switched off"}},
		"only our own plugin":  {map[string]string{".config/opencode/plugins/lacode.js": string(plugin.Shim("/bin/lacode"))}, []string{"ok"}},
		"a file that notifies": {map[string]string{".config/opencode/plugin/mine.ts": "$`notify-send done`", ".config/opencode/plugin/notify.js.bak": ""}, []string{"ok", "mine.ts looks like"}},
		"config entries": {
			map[string]string{".config/opencode/opencode.jsonc": `{"plugin": ["formatter", ["@a/opencode-notifier", {}]], // mine
				"plugins": [{"package": "/opt/ntfy"}, "-notify"]}`},
			[]string{"ok", `warning: "@a/opencode-notifier"`, "opencode.jsonc: line 2"},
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
			a, err := New(func(name string) string { return map[string]string{"HOME": home, "SHELL": "/bin/sh"}[name] }, slog.New(slog.DiscardHandler))
			if err != nil {
				t.Fatal(err)
			}
			shell, unanswered := userenv.Interactive(t.Context(), a.Paths.Home, a.Getenv, plugin.Adapters())
			got := slices.DeleteFunc(a.opencodeFindings(t.Context(), shell, unanswered), func(f Finding) bool { return f.Hop == loadHop })
			if !slices.EqualFunc(got, c.want, func(f Finding, want string) bool { return strings.Contains(string(f.Health)+": "+f.Detail, want) }) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
