package pi

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/lacode-dev/lacode/internal/kit"
)

// A kitReader is pi or omp, as far as they read a kit's items differently.
type kitReader struct {
	name string
	// tools gives the agent's own names for the usual tools that it has.
	tools map[kit.Tool]string
	// subagentFields are the fields of a subagent's file that need no translation.
	subagentFields []string
}

func piKitDialect() kit.Dialect {
	reader := kitReader{
		name:           "pi",
		tools:          map[kit.Tool]string{kit.Read: "read", kit.Grep: "grep", kit.Glob: "find, ls", kit.Edit: "edit", kit.Write: "write", kit.Bash: "bash"},
		subagentFields: []string{"thinking", "max_turns", "disallowed_tools"},
	}
	return kit.Dialect{
		Layout: piLayout, Adapt: reader.adapt, Reload: "type /reload in any running pi",
		Restricts: func(_ kit.Kind, f kit.Field) bool { return f.Is("disallowed_tools") },
	}
}

func ompKitDialect() kit.Dialect {
	reader := kitReader{
		name: "omp",
		tools: map[kit.Tool]string{
			kit.Read: "read", kit.Grep: "grep", kit.Glob: "glob", kit.Edit: "edit", kit.Write: "write", kit.Bash: "bash",
			kit.WebSearch: "web_search", kit.Todo: "todo",
		},
		subagentFields: []string{"thinking", "thinkingLevel", "spawns", "output", "blocking", "autoloadSkills"},
	}
	return kit.Dialect{Layout: ompLayout, Adapt: reader.adapt, Reload: "restart any running omp"}
}

func itemFolders(p kit.Place, dir, commands string) map[kit.Kind][]string {
	return map[kit.Kind][]string{
		kit.Skill:    {filepath.Join(dir, "skills"), p.SharedSkills()},
		kit.Command:  {filepath.Join(dir, commands)},
		kit.Subagent: {filepath.Join(dir, "agents")},
	}
}

func piLayout(p kit.Place) kit.Layout {
	dir := p.Dir(".")
	return kit.Layout{
		Folders:      itemFolders(p, p.Dir(".pi"), "prompts"),
		Instructions: kit.FirstExisting(dir, "AGENTS.override.md", "AGENTS.md"), Fallbacks: []string{filepath.Join(dir, "CLAUDE.md")},
	}
}

// ompLayout puts a project's rules in its AGENTS.md. The other agents have theirs there, and omp would read those too.
func ompLayout(p kit.Place) kit.Layout {
	dir := p.Dir(".omp")
	layout := kit.Layout{Folders: itemFolders(p, dir, "commands"), Instructions: filepath.Join(p.Dir("."), "AGENTS.md")}
	layout.Folders[kit.Command] = append(layout.Folders[kit.Command], filepath.Join(dir, "prompts"))
	if p.Project == "" {
		layout.Folders[kit.Rule] = []string{filepath.Join(dir, "rules")}
	}
	return layout
}

func (r kitReader) adapt(d *kit.Draft) error {
	switch d.Kind {
	case kit.Skill:
		d.TakeSkill()
		d.Take("disable-model-invocation")
	case kit.Rule:
		adaptOmpRule(d)
	case kit.Command:
		return r.adaptCommand(d)
	case kit.Subagent:
		return r.adaptSubagent(d)
	}
	return nil
}

// adaptOmpRule makes a rule part of every request, unless its author has told omp when it applies.
func adaptOmpRule(d *kit.Draft) {
	d.SpellOutPaths()
	d.Take("description", "alwaysApply", "globs", "condition", "scope")
	if d.Field("alwaysApply").Value == nil && d.Field("globs").Value == nil && d.Field("condition").Value == nil {
		d.Set("alwaysApply", true)
	}
}

func (r kitReader) adaptCommand(d *kit.Draft) error {
	d.Take("description", "argument-hint")
	if strings.Contains(d.Body, "!`") {
		d.Note(r.name + " does not run the shell commands in its text")
	}
	switch {
	case d.Role == nil:
		return nil
	case d.Role.IsPrimary():
		return d.BecomeRole()
	}
	d.Drop("agent", "subtask", "context")
	d.Body = fmt.Sprintf("Hand the task below to the subagent %s, and report its result.\n\n%s", d.Role.Name, strings.TrimLeft(d.Body, "\n"))
	return d.NeedRole()
}

func (r kitReader) adaptSubagent(d *kit.Draft) error {
	if d.IsPrimary() {
		return kit.ErrPrimary
	}
	d.TakeName()
	d.TakeDescription()
	d.Drop("mode")
	d.Take(r.subagentFields...)
	// Claude Code has a "model" too, but with no provider in it.
	if strings.Contains(d.Field("model").Text(), "/") {
		d.Take("model")
	}
	limits, err := d.TakeLimits()
	switch {
	case err != nil:
		return err
	case len(limits.Ask) > 0:
		return fmt.Errorf("%s cannot make one subagent ask before it acts", r.name)
	case !limits.LimitsTools():
		return nil
	}
	d.NoteOtherTools(limits)
	var names []string
	for _, tool := range kit.Tools() {
		if limits.Allows(tool) && r.tools[tool] != "" {
			names = append(names, r.tools[tool])
		}
	}
	if len(names) == 0 {
		return errors.New("it has none of this agent's tools, and an empty list could be taken for all of them")
	}
	return d.Add("tools", strings.Join(names, ", "))
}
