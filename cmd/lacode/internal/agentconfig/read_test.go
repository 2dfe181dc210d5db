package agentconfig

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/plugin/merge"
)

func TestReadMergesEverySpellingInOpencodesOrder(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"global/opencode.json":                   `{"permission": {"edit": {"*": "ask"}, "bash": "deny"}, "agent": {"a": {"permission": "deny"}}}`,
		"global/opencode.jsonc":                  `{"permission": {"edit": {"*.md": "allow", "*": "deny"}}, /* note */}`,
		"global/config.json":                     `{broken`,
		"global/agent/team/docs.md":              "\ufeff---\r\ndescription: Docs\r\npermission:\r\n  edit:\r\n    \"z/*\": deny\r\n    \"*\": allow\r\n---\r\nWrite docs.\r\n",
		"project/opencode.json":                  `{"agents": {"a": {"system": "A", "permissions": [{"action": "edit", "resource": "x", "effect": "ask"}]}}}`,
		"project/.opencode/agents/off.md":        "---\ndisable: true\ntools:\n  write: true\n---\n",
		"project/.opencode/agents/unreadable.md": "---\n: [\n---\n",
	} {
		if err := disk.Write(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	rule := func(action, pattern, effect, source string) merge.Rule {
		return merge.Rule{Action: action, Pattern: pattern, Effect: effect, Source: filepath.Join(dir, source)}
	}
	want := merge.Config{
		Rules: []merge.Rule{
			rule("edit", "*", "deny", "global/opencode.jsonc"), rule("edit", "*.md", "allow", "global/opencode.jsonc"), rule("bash", "*", "deny", "global/opencode.json"),
		},
		Agents: map[string]merge.Agent{
			"a":   {Prompt: "A", Rules: []merge.Rule{rule("*", "*", "deny", "global/opencode.json"), rule("edit", "x", "ask", "project/opencode.json")}},
			"off": {Disabled: true, Rules: []merge.Rule{rule("edit", "*", "allow", "project/.opencode/agents/off.md")}},
			"team/docs": {Description: "Docs", Prompt: "Write docs.", Rules: []merge.Rule{
				rule("edit", "z/*", "deny", "global/agent/team/docs.md"), rule("edit", "*", "allow", "global/agent/team/docs.md"),
			}},
		},
	}
	got, err := Read(filepath.Join(dir, "global"), filepath.Join(dir, "project"))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if err == nil || !strings.Contains(err.Error(), "config.json: line 1") || !strings.Contains(err.Error(), "unreadable.md") {
		t.Errorf("the error is %v", err)
	}
}

func FuzzFrontMatter(f *testing.F) {
	for _, file := range []string{"", "---\n", "---\n---\n", "---\npermission: {edit: allow}\npermissions: [{action: x}]\n---\nHi"} {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		if head, _, err := frontMatter(file); err == nil {
			withRules(nil, head, "") // it must not panic
		}
		// Whatever the prompt holds, it changes nothing in the settings above it.
		head, prompt, err := frontMatter("---\nmode: primary\n---\n" + file)
		if err != nil || len(head.Items) != 1 || string(head.Get("mode").JSON) != `"primary"` ||
			prompt != strings.TrimSpace(strings.ReplaceAll(file, "\r\n", "\n")) {
			t.Errorf("%q gives %+v, %q, %v", file, head, prompt, err)
		}
	})
}
