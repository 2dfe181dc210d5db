package app

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
)

func TestUS21_DoctorReportsOnTheWriters(t *testing.T) {
	const global, denials = ".config/opencode/opencode.json", `".opencode/context/*": "deny", "*/.opencode/context/*": "deny"`
	const fine = "ok context-manager is its only writer"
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
		"switched off":    {".config/lacode/config.json", `{"context_map": false}`, []string{"ok it is switched off"}},
		"failed run": {".local/state/lacode/map/a.json", `{"format": 1, "project": "/", "taken": ["a"], "report": {"outcome": "failed", "error": "no model"}}`,
			[]string{fine, "warning /: edited paths waiting: 1", "failed (no model)"}},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			for file, text := range map[string]string{c.file: c.text, "project/.git": "", "project/sub/a": ""} {
				if err := disk.Write(filepath.Join(home, file), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			t.Chdir(filepath.Join(home, "project/sub"))
			a := &App{Paths: paths.Paths{Home: home, ConfigHome: filepath.Join(home, ".config")}}
			var report string
			for _, f := range a.mapFindings(t.Context()) {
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
