// Package agentconfig reads agents and permissions from the config files of
// either opencode generation, for checks that run without opencode.
package agentconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/jsonc"
	"github.com/lacode-dev/lacode/plugin/merge"
)

// Read merges opencode's global folder and, unless it is "", a project's files.
// A file that cannot be read is left out, and named in the error.
func Read(global, project string) (merge.Config, error) {
	r := reader{Config: merge.Config{Agents: map[string]merge.Agent{}}}
	r.files(global, "config.json", "opencode.json", "opencode.jsonc")
	if project != "" {
		r.files(project, "opencode.json", "opencode.jsonc")
	}
	r.markdownAgents(global)
	if project != "" {
		r.files(filepath.Join(project, ".opencode"), "opencode.json", "opencode.jsonc")
		r.markdownAgents(filepath.Join(project, ".opencode"))
	}
	return r.Config, r.err
}

type reader struct {
	merge.Config
	err error
}

// noteError keeps an error for Read to return. A file that is missing is no error.
func (r *reader) noteError(err error) {
	if !errors.Is(err, fs.ErrNotExist) {
		r.err = errors.Join(r.err, err)
	}
}

func (r *reader) files(dir string, names ...string) {
	for _, name := range names {
		path := filepath.Join(dir, name)
		root, err := jsonc.Load(path)
		if err != nil {
			r.noteError(err)
			continue
		}
		r.Rules = withRules(r.Rules, root, path)
		for _, agent := range slices.Concat(items(root.Get("agent")), items(root.Get("agents"))) {
			r.agent(agent.Key, agent, "", path)
		}
	}
}

func (r *reader) markdownAgents(dir string) {
	for _, folder := range []string{filepath.Join(dir, "agent"), filepath.Join(dir, "agents")} {
		r.noteError(fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, err error) error {
			agent, isAgent := strings.CutSuffix(name, ".md")
			if err != nil || !isAgent {
				return err
			}
			path := filepath.Join(folder, name)
			text, err := jsonc.ReadFile(path)
			if err != nil {
				r.noteError(err)
				return nil
			}
			head, prompt, err := frontMatter(string(text))
			if err != nil {
				r.noteError(fmt.Errorf("%s: %w", path, err))
				return nil
			}
			r.agent(agent, head, prompt, path)
			return nil
		}))
	}
}

func (r *reader) agent(name string, n *jsonc.Node, prompt, source string) {
	a := r.Agents[name]
	a.Description = cmp.Or(text(n.Get("description")), a.Description)
	a.Prompt = cmp.Or(prompt, text(n.Get("prompt")), text(n.Get("system")), a.Prompt)
	if off := cmp.Or(n.Get("disable"), n.Get("disabled")); off != nil {
		a.Disabled = string(off.JSON) == "true"
	}
	a.Rules = withRules(a.Rules, n, source)
	r.Agents[name] = a
}

// withRules adds the permission rules of a config or an agent to rules. They
// may be written under "tools", "permission" or "permissions".
func withRules(rules []merge.Rule, n *jsonc.Node, source string) []merge.Rule {
	for _, tool := range items(n.Get("tools")) {
		rule := merge.Rule{Action: tool.Key, Pattern: "*", Effect: "deny", Source: source}
		if slices.Contains([]string{"write", "patch", "multiedit"}, tool.Key) {
			rule.Action = "edit"
		}
		if string(tool.JSON) == "true" {
			rule.Effect = "allow"
		}
		rules = overlay(rules, rule)
	}
	for _, action := range expandShorthand(n.Get("permission")) {
		if !action.IsObject() {
			rules = slices.DeleteFunc(rules, func(r merge.Rule) bool { return r.Action == action.Key && r.Pattern != "*" })
		}
		for _, pattern := range expandShorthand(action) {
			rules = overlay(rules, merge.Rule{Action: action.Key, Pattern: pattern.Key, Effect: text(pattern), Source: source})
		}
	}
	for _, rule := range items(n.Get("permissions")) {
		rules = append(rules, merge.Rule{Action: text(rule.Get("action")), Pattern: text(rule.Get("resource")), Effect: text(rule.Get("effect")), Source: source})
	}
	return rules
}

// overlay adds a rule, or replaces the one with the same action and pattern. It
// follows opencode 1's merge of objects, in which a key keeps its first place.
func overlay(rules []merge.Rule, rule merge.Rule) []merge.Rule {
	at := len(rules)
	for i, old := range rules {
		if old.Action == rule.Action && old.Pattern == rule.Pattern {
			rules[i] = rule
			return rules
		} else if old.Action == rule.Action {
			at = i + 1
		}
	}
	return slices.Insert(rules, at, rule)
}

// expandShorthand returns the items of n, reading a bare effect as {"*":
// effect}.
func expandShorthand(n *jsonc.Node) []*jsonc.Node {
	if text(n) != "" {
		return []*jsonc.Node{{Key: "*", JSON: n.JSON}}
	}
	return items(n)
}

func items(n *jsonc.Node) []*jsonc.Node {
	if n == nil {
		return nil
	}
	return n.Items
}

func text(n *jsonc.Node) (s string) {
	if n != nil {
		_ = n.Decode(&s) // anything else has no text
	}
	return s
}
