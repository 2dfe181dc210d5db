package opencode

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/kit"
)

// askMark is the permission under which an agent's file lists its stand-in refusals. plugin/shim/kit-rules.js explains them.
const askMark = "lacode-ask"

func kitDialect() kit.Dialect {
	return kit.Dialect{Layout: kitLayout, Adapt: adaptItem, Restricts: restricts, Reload: "restart any running opencode"}
}

// kitLayout says where opencode reads a kit's items. It gets its own copy of
// each skill, although it may also read Claude Code's. A variable can turn that
// off, and opencode keeps only one skill of a name.
func kitLayout(p kit.Place) kit.Layout {
	dir := p.Dir(".opencode")
	folders := func(name string) []string { return []string{filepath.Join(dir, name+"s"), filepath.Join(dir, name)} }
	layout := kit.Layout{
		Folders:      map[kit.Kind][]string{kit.Skill: append(folders("skill"), p.SharedSkills()), kit.Command: folders("command"), kit.Subagent: folders("agent")},
		Instructions: filepath.Join(dir, "AGENTS.md"), Fallbacks: []string{filepath.Join(p.Home, ".claude", "CLAUDE.md")},
	}
	if p.Project != "" {
		layout.Instructions, layout.Fallbacks = filepath.Join(p.Project, "AGENTS.md"), []string{filepath.Join(p.Project, "CLAUDE.md")}
	}
	return layout
}

// restricts reports whether a field limits what an item may do. A command's
// agent counts unless it is the default one, since it may be one that cannot
// edit.
func restricts(kind kit.Kind, f kit.Field) bool {
	return kind == kit.Command && f.Is("agent") && f.Text() != "build" || kind == kit.Subagent && f.Is("disable") && f.IsTrue()
}

func adaptItem(d *kit.Draft) error {
	// Claude Code has a "model" too, but with no provider in it.
	if strings.Contains(d.Field("model").Text(), "/") {
		d.Take("model")
	}
	switch d.Kind {
	case kit.Skill:
		d.TakeSkill()
	case kit.Command:
		return adaptCommand(d)
	case kit.Subagent:
		return adaptSubagent(d)
	}
	return nil
}

func adaptCommand(d *kit.Draft) error {
	d.Take("description", "subtask")
	if d.Role != nil {
		d.Take("agent")
		d.Drop("context")
		return d.NeedRole()
	}
	// Beside "context", the agent is one of Claude Code's.
	if d.Field("context").Value == nil {
		d.Take("agent")
	}
	return nil
}

func adaptSubagent(d *kit.Draft) error {
	d.TakeDescription()
	d.Take("mode", "temperature", "top_p", "steps", "hidden", "disable", "variant", "permission")
	if d.Field("mode").Value == nil {
		d.Set("mode", "subagent")
	}
	// opencode 1 does not start if a colour is one of Claude Code's words.
	if strings.HasPrefix(d.Field("color").Text(), "#") {
		d.Take("color")
	}
	if d.Field("tools").IsMapping() {
		d.Take("tools")
	}
	limits, err := d.TakeLimits()
	if err != nil {
		return err
	}
	d.NoteOtherTools(limits)
	return addPermissions(d, permissionsFor(limits))
}

// addPermissions puts rules after those that the author wrote for opencode.
func addPermissions(d *kit.Draft, more kit.Fields) error {
	if len(more) == 0 {
		return nil
	}
	written := d.Field("permission")
	all := written.Fields()
	if written.Text() != "" {
		all = kit.Fields{{Key: "*", Value: written.Value}}
	}
	for _, f := range more {
		if slices.ContainsFunc(all, func(other kit.Field) bool { return other.Is(f.Key) }) {
			return fmt.Errorf("both its `permission` and its other limits are about %s, and lacode cannot join the two", f.Key)
		}
		all = append(all, f)
	}
	d.Set("permission", all)
	return nil
}

// actionOf is the permission that governs one of the usual tools.
func actionOf(tool kit.Tool) string {
	switch tool {
	case kit.Write:
		return "edit"
	case kit.Delegate:
		return "task"
	case kit.Question:
		return "question"
	}
	return strings.ToLower(string(tool))
}

// permissionsFor makes rules that only deny, since a rule that allows or asks would override the user's own.
func permissionsFor(limits kit.Limits) (rules kit.Fields) {
	var allowed, denied []string
	for _, tool := range kit.Tools() {
		if limits.Allows(tool) {
			allowed = append(allowed, actionOf(tool))
		}
	}
	for _, tool := range kit.Tools() {
		if action := actionOf(tool); !slices.Contains(allowed, action) && !slices.Contains(denied, action) {
			denied = append(denied, action)
		}
	}
	var asks []askRule
	for _, ask := range limits.Ask {
		asks = append(asks, askRule{actionOf(ask.Tool), askPattern(ask)})
	}
	if limits.Only != nil {
		// The tools of MCP servers are named SERVER_TOOL. The pattern also matches the permission to leave the project, which then asks.
		denied = append(denied, "*_*")
		asks = append(asks, askRule{"external_directory", "*"})
	}
	for _, action := range denied {
		rules = append(rules, kit.NewField(action, "deny"))
	}
	if len(asks) == 0 {
		return rules
	}
	mark, standIns := standInsFor(asks)
	return slices.Concat(kit.Fields{mark}, rules, standIns)
}

type askRule struct{ action, pattern string }

// standInsFor turns each rule that asks into one that denies. mark is the field
// that lists them, so that the shim can turn them back.
func standInsFor(asks []askRule) (mark kit.Field, standIns kit.Fields) {
	var listed kit.Fields
	var actions []string
	patterns := map[string]kit.Fields{}
	for i, ask := range asks {
		if slices.Index(asks, ask) < i {
			continue
		}
		if patterns[ask.action] == nil {
			actions = append(actions, ask.action)
		}
		patterns[ask.action] = append(patterns[ask.action], kit.NewField(ask.pattern, "deny"))
		listed = append(listed, kit.NewField(ask.action+" "+ask.pattern, "ask"))
	}
	for _, action := range actions {
		// Some permissions take only a bare effect.
		if rules := patterns[action]; len(rules) == 1 && rules[0].Key == "*" {
			standIns = append(standIns, kit.NewField(action, "deny"))
		} else {
			standIns = append(standIns, kit.NewField(action, rules))
		}
	}
	mark = kit.NewField(askMark, listed)
	mark.Value.Content[0].HeadComment = "lacode's plugin makes these ask, where your own rules do not deny them. Without it, they are refused."
	return mark, standIns
}

// askPattern turns a pattern of Claude Code's into one of opencode's that matches at least as much.
func askPattern(ask kit.Ask) string {
	switch {
	case ask.Pattern == "":
	case ask.Tool == kit.Bash && strings.HasSuffix(ask.Pattern, ":*"):
		return strings.TrimSuffix(ask.Pattern, ":*") + " *"
	case ask.Tool == kit.Bash:
		return ask.Pattern
	case ask.Tool == kit.Read || ask.Tool == kit.Edit || ask.Tool == kit.Write:
		// opencode spells a path from the project, the session's folder or the root, and its * crosses slashes.
		path := strings.TrimPrefix(strings.TrimLeft(ask.Pattern, "~/"), "./")
		return "*" + strings.TrimLeft(strings.NewReplacer("**/", "*", "**", "*").Replace(path), "*")
	}
	return "*"
}
