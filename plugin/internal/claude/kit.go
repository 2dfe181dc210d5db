package claude

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/kit"
)

// askCommand is a hook that has Claude Code ask. A rule of the user's that denies the call still wins over it.
const askCommand = `echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"ask","permissionDecisionReason":"A role from a lacode kit asks before this."}}'`

func kitDialect() kit.Dialect {
	return kit.Dialect{Layout: kitLayout, Adapt: adaptItem, Restricts: restricts, Reload: "restart any running Claude Code"}
}

func kitLayout(p kit.Place) kit.Layout {
	dir := p.Dir(configDir)
	layout := kit.Layout{Folders: map[kit.Kind][]string{}, Instructions: filepath.Join(dir, "CLAUDE.md")}
	for _, kind := range kit.Kinds() {
		layout.Folders[kind] = []string{filepath.Join(dir, kind.Folder())}
	}
	if p.Project != "" {
		layout.Instructions = kit.FirstExisting(p.Project, filepath.Join(configDir, "CLAUDE.md"), "CLAUDE.md")
	}
	return layout
}

// restricts reports whether a field limits what an item may do.
// "disable-model-invocation" on a command does not count, since no other agent
// lets its model run one.
func restricts(kind kit.Kind, f kit.Field) bool {
	return f.Is("hooks") || f.Is("disallowed-tools") ||
		f.Is("permissionMode") && slices.Contains([]string{"plan", "dontAsk"}, f.Text()) ||
		f.Is("disable-model-invocation") && f.IsTrue() && kind == kit.Skill
}

func adaptItem(d *kit.Draft) error {
	// A model with a provider in its name is another agent's.
	if !strings.Contains(d.Field("model").Text(), "/") && d.Kind != kit.Rule {
		d.Take("model")
	}
	switch d.Kind {
	case kit.Skill:
		d.TakeSkill()
		d.Take("hooks", "disallowed-tools", "disable-model-invocation")
	case kit.Rule:
		d.Take("description", "paths")
	case kit.Command:
		return adaptCommand(d)
	case kit.Subagent:
		return adaptSubagent(d)
	}
	return nil
}

func adaptCommand(d *kit.Draft) (err error) {
	switch {
	case d.Role != nil && d.Role.IsPrimary():
		err = d.BecomeRole()
	case d.Role != nil:
		d.Set("context", "fork")
		d.Drop("subtask")
		err = d.NeedRole()
	}
	if err != nil {
		return err
	}
	// Without "context", the agent is one of opencode's.
	if d.Field("context").Value != nil {
		d.Take("context", "agent")
	}
	d.Take("description", "argument-hint", "allowed-tools", "disallowed-tools", "disable-model-invocation", "effort", "hooks")
	limits, err := d.TakeLimits()
	if err != nil {
		return err
	}
	if limits.LimitsTools() {
		return errors.New("lacode knows no way to limit a command's tools in Claude Code")
	}
	return addAsks(d, limits.Ask)
}

func adaptSubagent(d *kit.Draft) error {
	if d.IsPrimary() {
		return kit.ErrPrimary
	}
	d.TakeName()
	d.TakeDescription()
	d.Drop("mode")
	d.Take("disallowedTools", "permissionMode", "maxTurns", "skills", "mcpServers", "hooks", "memory", "background", "effort", "isolation")
	if !strings.HasPrefix(d.Field("color").Text(), "#") {
		d.Take("color")
	}
	if tools := d.Field("tools").List(); len(tools) > 0 && !slices.ContainsFunc(tools, isAnotherAgentsTool) {
		d.Take("tools")
	}
	limits, err := d.TakeLimits()
	if err == nil && limits.Only != nil {
		err = addTools(d, "tools", limits.Only)
	}
	if err == nil && len(limits.Never) > 0 {
		err = addTools(d, "disallowedTools", withNotebooks(limits.Never))
	}
	if err != nil {
		return err
	}
	return addAsks(d, limits.Ask)
}

// isAnotherAgentsTool reports whether a tool's name is not one of Claude
// Code's. All of those start with a capital, or with "mcp__".
func isAnotherAgentsTool(name string) bool {
	return name == strings.ToLower(name) && !strings.HasPrefix(name, "mcp__")
}

// withNotebooks also denies NotebookEdit if Edit is denied, since it changes
// files too.
func withNotebooks(denied []kit.Tool) []kit.Tool {
	if slices.Contains(denied, kit.Edit) {
		return append(denied, "NotebookEdit")
	}
	return denied
}

func addTools(d *kit.Draft, key string, tools []kit.Tool) error {
	if len(tools) == 0 {
		return errors.New("it has no tool at all, which Claude Code could take for every tool")
	}
	var names []string
	for _, tool := range tools {
		names = append(names, string(tool))
	}
	return d.Add(key, strings.Join(names, ", "))
}

// addAsks makes an item ask before some tool calls. It uses hooks, because
// Claude Code's permission rules are for a whole session and not for one
// subagent.
func addAsks(d *kit.Draft, asks []kit.Ask) error {
	if len(asks) == 0 {
		return nil
	}
	type hook struct {
		Type    string `yaml:"type"`
		If      string `yaml:"if,omitempty"`
		Command string `yaml:"command"`
	}
	type group struct {
		Matcher kit.Tool `yaml:"matcher"`
		Hooks   []hook   `yaml:"hooks"`
	}
	var groups []group
	for _, tool := range kit.Tools() {
		var hooks []hook
		for _, ask := range asks {
			if ask.Tool == tool {
				hooks = append(hooks, hook{Type: "command", If: ask.String(), Command: askCommand})
			}
		}
		if len(hooks) > 0 {
			groups = append(groups, group{tool, hooks})
		}
	}
	return d.Add("hooks", map[string][]group{"PreToolUse": groups})
}
