package plugin

import (
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/kit"
)

// kitRenderers has one for each agent, by its name.
func kitRenderers() map[string]kit.Renderer {
	var all []kit.Agent
	for _, ad := range Adapters() {
		all = append(all, kit.Agent{Name: ad.Name, Title: ad.Title, Dialect: ad.Kit})
	}
	renderers := map[string]kit.Renderer{}
	for _, agent := range all {
		renderers[agent.Name] = kit.Renderer{Agent: agent, All: all, Layout: agent.Layout(kit.Place{Home: "/nowhere", ConfigDir: "/nowhere/" + agent.Name})}
	}
	return renderers
}

func TestARestrictionIsKeptOrKeepsTheItemFromTheAgent(t *testing.T) {
	// kept has a text of the file of each agent that gets the item.
	type kept = map[string]string
	for _, c := range []struct {
		path, frontMatter string
		kept              kept
	}{
		{"agents/a.md", "tools: [read, find]", kept{"opencode": "bash: deny", "claude": "tools: Read, Glob", "pi": "tools: read, find, ls", "omp": "tools: read, glob"}},
		{"agents/a.md", "Tools: Read, Bash(git diff *, x), mcp__db__get", kept{"opencode": "bash: deny", "claude": "tools: Read, Bash(git diff *, x), mcp__db__get", "pi": "tools: read\n", "omp": "tools: read\n"}},
		{"agents/a.md", "tools: []", kept{"opencode": "read: deny"}},
		{"agents/a.md", "disallowedTools: Bash", kept{"opencode": "bash: deny", "claude": "disallowedTools: Bash", "pi": "ls, edit, write\n", "omp": "edit, write, web_search"}},
		{"agents/a.md", "disallowedTools: mcp__db__drop", kept{"claude": "mcp__db__drop"}},
		{"agents/a.md", "permission: {edit: deny, bash: allow}", kept{"opencode": "edit: deny", "claude": "disallowedTools: Edit, Write", "pi": "ls, bash\n", "omp": "glob, bash"}},
		{"agents/a.md", "permission: {bash: {'git push *': ask}}", kept{"opencode": "'git push *': ask", "claude": "if: Bash(git push *)"}},
		{"agents/a.md", "permission: {bash: {'rm *': deny}}", kept{"opencode": "'rm *': deny"}},
		{"agents/a.md", "permission: {bash: {'rm *': deny}}\ntargets: {pi: {permission: null, tools: read}}", kept{"opencode": "'rm *': deny", "pi": "tools: read"}},
		{"agents/a.md", "permission: deny", kept{"opencode": "permission: deny"}},
		{"agents/a.md", "ask: ['Bash(git push:*)']", kept{"opencode": "git push *: deny", "claude": "if: Bash(git push:*)"}},
		{"agents/a.md", "ask: [Bash]\ndisallowedTools: Bash\ntargets: {codex: false}", kept{"opencode": "bash: deny", "claude": "disallowedTools: Bash", "pi": "write\n", "omp": "write, web"}},
		{"agents/a.md", "ask: [Bash]\npermission: {bash: allow}\nhooks: {Stop: []}", kept{}},
		{"agents/a.md", "ask: [Deploy]", kept{}},
		{"agents/a.md", "disallowedTools: Bash\ntargets: {pi: {tools: 'read, bash'}, omp: false}", kept{"opencode": "bash: deny", "claude": "disallowedTools: Bash"}},
		{"agents/a.md", "permissionMode: plan", kept{"claude": "permissionMode: plan"}},
		{"agents/a.md", "disable: true", kept{"opencode": "disable: true"}},
		{"commands/c.md", "agent: plan", kept{"opencode": "agent: plan"}},
		{"commands/c.md", "agent: Explore\ncontext: fork", kept{"claude": "agent: Explore"}},
		{"commands/c.md", "agent: build\ndisable-model-invocation: true", kept{"opencode": "agent: build", "claude": "invocation: true", "pi": "Text", "omp": "Text"}},
		{"commands/c.md", "agent: guarded", kept{"opencode": "agent: guarded", "claude": "agent: guarded"}},
		{"commands/c.md", "agent: leader", kept{"opencode": "agent: leader", "claude": "if: Bash(rm *)"}},
		{"skills/s/SKILL.md", "disable-model-invocation: true", kept{"claude": "invocation: true", "pi": "invocation: true", "omp": "invocation: true"}},
	} {
		k, err := kit.Assemble("k", []kit.File{
			{Path: c.path, Content: []byte("---\n" + c.frontMatter + "\n---\nText\n")},
			{Path: "agents/guarded.md", Content: []byte("---\nask: [Bash(rm *)]\n---\nText\n")},
			{Path: "agents/leader.md", Content: []byte("---\nmode: primary\nask: [Bash(rm *)]\n---\nText\n")},
		})
		if err != nil {
			t.Fatal(err)
		}
		for agent, renderer := range kitRenderers() {
			rendering, err := renderer.Render(k, k.Items[0])
			want, gets := c.kept[agent]
			switch {
			case gets != (err == nil):
				t.Errorf("%q in %s: got %d files, and the reason %v", c.frontMatter, agent, len(rendering.Files), err)
			case gets && !strings.Contains(string(rendering.Files[0].Content), want):
				t.Errorf("%q in %s: want %q in\n%s", c.frontMatter, agent, want, rendering.Files[0].Content)
			}
		}
	}
}

// FuzzKitItem checks that any Markdown is refused with its line, or becomes files that can be read back.
func FuzzKitItem(f *testing.F) {
	f.Add("\ufeff---\r\ndescription: x\r\ntools: Read, Grep\r\n---\r\nText\r\n")
	f.Add("---\nask: [Bash(rm *)]\npermission: {edit: {a: ask}}\npaths: a,b\ntargets: {codex: {ask: [], x: {y: [1]}}, pi: false}\n---\nText")
	renderers := kitRenderers()
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range kit.Kinds() {
			path := kit.ID{Kind: kind, Name: "a"}.Path()
			k, err := kit.Assemble("k", []kit.File{{Path: path, Content: []byte(text)}})
			if err != nil {
				if !strings.HasPrefix(err.Error(), path+":") {
					t.Fatalf("the refusal names no file: %v", err)
				}
				continue
			}
			if again, err := kit.Assemble("k", k.Files()); err != nil || again.Digest() != k.Digest() {
				t.Fatalf("a host would read another kit than the laptop (%v)", err)
			}
			for agent, renderer := range renderers {
				rendering, err := renderer.Render(k, k.Items[0])
				if format := renderer.Agent.Subagents; err == nil && kind == kit.Subagent && format != nil {
					if _, _, err := format.Decode(rendering.Files[0].Content); err != nil {
						t.Fatalf("%s could not read %q: %v", agent, rendering.Files[0].Content, err)
					}
				}
			}
		}
	})
}

// FuzzCodexSubagent is for the files that `kit import` reads.
func FuzzCodexSubagent(f *testing.F) {
	f.Add([]byte("name = 'a'\ndeveloper_instructions = 'x'\nwhen = 2026-01-01\n[mcp_servers.db]\nurl = 'x'\n"))
	format := kitRenderers()["codex"].Agent.Subagents
	f.Fuzz(func(t *testing.T, content []byte) {
		fields, body, err := format.Decode(content)
		if err != nil {
			return
		}
		if text, err := kit.Markdown(fields, body); err == nil && !strings.HasSuffix(string(text), body) {
			t.Errorf("the prompt is not in %q", text)
		}
	})
}
