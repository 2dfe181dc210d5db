package doctor

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
)

func TestUS21_DoctorReportsOnTheWriters(t *testing.T) {
	const global, denials = ".config/opencode/opencode.json", `".opencode/context/*": "deny", "*/.opencode/context/*": "deny"`
	const record, ownPool = ".local/state/lacode/consent.json", ".config/lacode/pool.json"
	const fine = "ok it is on, and only context-manager may write it"
	for name, c := range map[string]struct {
		file, text string
		want       []string
	}{
		"all edits allowed": {global, `{"permission": {"edit": "allow"}}`, []string{fine}},
		"deny comes last":   {global, `{"agent": {"docs": {"permission": {"edit": {"*": "allow", ` + denials + `}}}}}`, []string{fine}},
		"deny comes first": {global, `{"agent": {"docs": {"permission": {"edit": {` + denials + `, "*": "allow"}}}}}`,
			[]string{`warning agent "docs" is a second writer by the rule "edit": {"*": "allow"} in HOME/` + global}},
		"a project's agent": {"project/.opencode/agents/notes.md", "---\npermission:\n  edit:\n    '*.md': allow\n---\nTake notes.",
			[]string{`"notes" is a second writer by the rule "edit": {"*.md": "allow"} in HOME/project/.opencode/agents/notes.md`}},
		"one spelling": {global, `{"agent": {"context-manager": {"prompt": "mine", "permission": {"edit": {"*": "deny", ".opencode/context/*": "allow"}}}}}`,
			[]string{"warning it is not writable", `{"*": "deny"}`, `{".opencode/context/*": "allow"}`, "both forms are required"}},
		"writer disabled": {global, `{"agent": {"context-manager": {"disable": true}}}`, []string{"warning nobody can write it"}},
		"broken config":   {global, `{`, []string{"warning its writers were checked without HOME/" + global}},
		"switched off":    {".config/lacode/config.json", `{"context_map": false}`, []string{"note it is switched off"}},
		"no consent":      {record, `{"format": 1}`, []string{"note it is switched off", "note it is off: you have not agreed"}},
		"a pool":          {ownPool, `{"slots": ["a/m", "b/m"]}`, []string{"ok it sends code to a, b"}},
		"no map yet":      {"project/README", "", []string{"note HOME/project has no map yet"}},
		"a refusal": {strings.TrimPrefix(paths.Paths{Home: "/"}.Ledger(), "/") + "/health.json", `{"format": 1, "refused": [{"agent": "pi", "model": "mine/m"}]}`,
			[]string{"warning these models have refused, and are not in use: mine/m"}},
		"a broken pool": {ownPool, `{"slots": [`, []string{"warning it is off: HOME/" + ownPool + ": line 1"}},
		"failed run": {".local/state/lacode/map/a.json", `{"format": 1, "project": "/", "taken": ["a"], "report": {"outcome": "failed", "error": "no model"}}`,
			[]string{fine, "warning /: edited paths waiting: 1", "failed (no model)"}},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			files := map[string]string{
				record: `{"format": 1, "pool": true, "context_map": true}`, ownPool: `{"slots": ["mine/m"]}`,
				"project/.git": "", "project/sub/a": "",
			}
			files[c.file] = c.text
			for file, text := range files {
				if err := disk.Write(filepath.Join(home, file), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			t.Chdir(filepath.Join(home, "project/sub"))
			d := Doctor{Env: adapter.Env{Paths: paths.Paths{Home: home, ConfigHome: filepath.Join(home, ".config")}}}
			var report string
			for _, f := range d.mapFindings(t.Context(), true) {
				report += strings.ReplaceAll(fmt.Sprintln(f.Health, f.Detail, f.Fix), home, "HOME")
			}
			for _, want := range c.want {
				if !strings.Contains(report, want) || strings.Count(report, "warning ") > 1 {
					t.Errorf("want %q, and one warning at most, in:\n%s", want, report)
				}
			}
		})
	}
}
