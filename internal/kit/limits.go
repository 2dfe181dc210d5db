package kit

import (
	"fmt"
	"slices"
	"strings"
)

// A Tool is one of an agent's tools. The usual ones go by Claude Code's names, and any other is as its author wrote it.
type Tool string

// The tools that lacode can name to every agent.
const (
	Read      Tool = "Read"
	Grep      Tool = "Grep"
	Glob      Tool = "Glob"
	Edit      Tool = "Edit"
	Write     Tool = "Write"
	Bash      Tool = "Bash"
	WebFetch  Tool = "WebFetch"
	WebSearch Tool = "WebSearch"
	Delegate  Tool = "Agent"
	Todo      Tool = "TodoWrite"
	Question  Tool = "AskUserQuestion"
	UseSkill  Tool = "Skill"
)

// Tools lists the usual tools.
func Tools() []Tool {
	return []Tool{Read, Grep, Glob, Edit, Write, Bash, WebFetch, WebSearch, Delegate, Todo, Question, UseSkill}
}

// toolNamed takes any agent's word for a usual tool, in any letter case.
func toolNamed(name string) (tool Tool, usual bool) {
	switch strings.ToLower(name) {
	case "find", "ls", "list":
		return Glob, true
	case "patch", "apply_patch", "multiedit", "notebookedit":
		return Edit, true
	case "shell":
		return Bash, true
	case "web_search":
		return WebSearch, true
	case "task", "subagent":
		return Delegate, true
	case "todo", "todoread":
		return Todo, true
	case "question", "ask":
		return Question, true
	}
	for _, tool := range Tools() {
		if strings.EqualFold(name, string(tool)) {
			return tool, true
		}
	}
	return Tool(name), false
}

// An Ask is a use of a tool that needs the user's yes.
type Ask struct {
	Tool Tool
	// Pattern is a command or a path, with * for any text. If it is empty, every use asks.
	Pattern string
}

// String writes it as Claude Code writes a permission rule.
func (a Ask) String() string {
	if a.Pattern == "" {
		return string(a.Tool)
	}
	return string(a.Tool) + "(" + a.Pattern + ")"
}

// Limits are what an item may not do, in terms that belong to no one agent. They never grant anything.
type Limits struct {
	// Only, unless it is nil, lists all the tools that the item may use.
	Only  []Tool
	Never []Tool
	Ask   []Ask
}

// LimitsTools reports whether any tool is taken away.
func (l Limits) LimitsTools() bool { return l.Only != nil || len(l.Never) > 0 }

// Allows reports whether the item may use a tool at all.
func (l Limits) Allows(tool Tool) bool {
	return (l.Only == nil || slices.Contains(l.Only, tool)) && !slices.Contains(l.Never, tool)
}

// isLimit reports whether [Limits.add] reads a field.
func isLimit(f Field) bool {
	return f.Is("tools") || f.Is("disallowedTools") || f.Is("permission") || f.Is("ask")
}

// add reads one field. It fails for a restriction that Limits cannot hold.
func (l *Limits) add(f Field) error {
	switch {
	case isNull(f.Value):
		return nil
	case f.Is("permission"):
		return l.addPermissions(f)
	case f.Is("tools") && f.IsMapping():
		return l.addSwitches(f)
	case f.IsMapping():
		return fmt.Errorf("its `%s` is not a list", f.Key)
	case f.Is("tools"):
		l.addOnly(f.List())
		return nil
	}
	for _, entry := range f.List() {
		var err error
		if f.Is("ask") {
			name, pattern, _ := strings.Cut(entry, "(")
			err = l.addAsk(strings.TrimSpace(name), strings.TrimSuffix(pattern, ")"))
		} else {
			err = l.addNever(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Limits) addOnly(names []string) {
	if slices.Contains(names, "*") {
		return
	}
	l.Only = []Tool{}
	for _, name := range names {
		if tool, _ := toolNamed(name); !slices.Contains(l.Only, tool) {
			l.Only = append(l.Only, tool)
		}
	}
}

// addSwitches reads opencode's form of "tools", in which each has true or false.
func (l *Limits) addSwitches(f Field) error {
	for _, tool := range f.Fields() {
		if tool.IsTrue() {
			continue
		}
		if err := l.addNever(tool.Key); err != nil {
			return err
		}
	}
	return nil
}

// addNever takes Edit and Write away together, since either can change any file.
func (l *Limits) addNever(name string) error {
	tool, usual := toolNamed(name)
	if !usual {
		return fmt.Errorf("it forbids %q, for which lacode knows no name in this agent", name)
	}
	tools := []Tool{tool}
	if tool == Edit || tool == Write {
		tools = []Tool{Edit, Write}
	}
	if !slices.Contains(l.Never, tool) {
		l.Never = append(l.Never, tools...)
	}
	return nil
}

func (l *Limits) addAsk(name, pattern string) error {
	tool, usual := toolNamed(name)
	if !usual {
		return fmt.Errorf("it must ask before %q, for which lacode knows no name in this agent", name)
	}
	if pattern == "*" {
		pattern = ""
	}
	l.Ask = append(l.Ask, Ask{tool, pattern})
	if tool == Edit {
		l.Ask = append(l.Ask, Ask{Write, pattern})
	}
	return nil
}

// addPermissions reads opencode's "permission". What it allows is left out, which can only make the item stricter.
func (l *Limits) addPermissions(f Field) error {
	actions := f.Fields()
	if !f.IsMapping() {
		actions = Fields{{"*", f.Value}}
	}
	for _, action := range actions {
		rules := action.Fields()
		if !action.IsMapping() {
			rules = Fields{{"*", action.Value}}
		}
		tool, _ := toolNamed(action.Key)
		for _, rule := range rules {
			var err error
			switch effect := strings.ToLower(rule.Text()); {
			case effect == "allow":
			case effect == "deny" && rule.Key == "*":
				err = l.addNever(action.Key)
			case effect == "ask" && (rule.Key == "*" || tool == Bash):
				err = l.addAsk(action.Key, rule.Key)
			default:
				err = fmt.Errorf("its permission for %s on %q has no equal in this agent", action.Key, rule.Key)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
