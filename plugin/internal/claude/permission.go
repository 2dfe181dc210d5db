package claude

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/lacode-dev/lacode/internal/session/approval"
)

// A tool is what lacode knows of one of Claude Code's own. It only shortens the text:
// any other field is shown, and a tool that is missing here is shown with its whole input.
type tool struct {
	// subject is the field of its input that says most. For an edit it is the path.
	subject string
	// label is a field that only describes the call.
	label string
	// content is the fields that hold an edit.
	content []string
}

func toolNamed(name string) (t tool, known bool) {
	switch name {
	case "Bash", "PowerShell", "Monitor":
		return tool{subject: "command", label: "description"}, true
	case "Read":
		return tool{subject: "file_path"}, true
	case "Glob", "Grep":
		return tool{subject: "pattern"}, true
	case "WebFetch":
		return tool{subject: "url"}, true
	case "WebSearch":
		return tool{subject: "query"}, true
	case "Agent":
		return tool{subject: "prompt", label: "description"}, true
	case "Skill":
		return tool{subject: "skill"}, true
	case "Write":
		return tool{subject: "file_path", content: []string{"content"}}, true
	case "Edit":
		return tool{subject: "file_path", content: []string{"old_string", "new_string", "replace_all"}}, true
	case "NotebookEdit":
		return tool{subject: "notebook_path", content: []string{"new_source"}}, true
	case questionTool:
		return tool{subject: "questions"}, true
	case planTool:
		return tool{}, true
	}
	return tool{}, false
}

// request translates a permission that was asked in a session's directory.
func request(e event, directory string) approval.Request {
	r := approval.Request{Type: e.Tool, Scope: scope(e.Suggestions)}
	if e.Tool == "" || !strings.HasPrefix(string(e.Input), "{") {
		return r // without a call it cannot be allowed
	}
	t, _ := toolNamed(e.Tool)
	asking := approval.Call{Tool: e.Tool, Input: e.Input}
	if t.content == nil {
		asking.Subject, asking.Label = t.subject, t.label
	} else {
		r.Diff = describeEdit(&asking, t, directory)
	}
	r.Calls = []approval.Call{asking}
	// A `cd` lasts from one command to the next, and a subagent may have a worktree of its own.
	if e.Directory != directory && asking.Changes == nil {
		cwd, _ := json.Marshal(within(directory, e.Directory)) // a string always encodes
		r.Facts = []approval.Field{{Name: "cwd", Value: cwd}}
	}
	return r
}

// A suggestion is one change to Claude Code's permissions that "always" would make.
type suggestion struct {
	Type, Destination, Behavior, Mode string
	Rules                             []struct{ ToolName, RuleContent string }
	Directories                       []string
}

// scope describes what "always" would allow. It is empty unless lacode
// understands every suggestion.
func scope(suggestions json.RawMessage) string {
	var all []suggestion
	if approval.DecodeWhole(suggestions, &all) != nil {
		return ""
	}
	var parts []string
	for _, s := range all {
		what, where := strings.Join(s.grants(), ", "), s.reach()
		if what == "" || where == "" {
			return ""
		}
		parts = append(parts, what+" "+where)
	}
	return strings.Join(parts, "; and ")
}

func (s suggestion) grants() (granted []string) {
	switch {
	case s.Type == "addRules" && s.Behavior == allow:
		for _, rule := range s.Rules {
			if rule.RuleContent == "" {
				granted = append(granted, "every use of "+rule.ToolName)
			} else {
				granted = append(granted, rule.ToolName+" for "+strconv.Quote(rule.RuleContent))
			}
		}
	case s.Type == "addDirectories":
		for _, directory := range s.Directories {
			granted = append(granted, "work in "+strconv.Quote(directory))
		}
	case s.Type == "setMode" && s.Mode == "acceptEdits":
		granted = []string{"edits and file commands without asking (the mode acceptEdits)"}
	}
	return granted
}

func (s suggestion) reach() string {
	return map[string]string{
		"session":         "in this session",
		"localSettings":   "in this project (.claude/settings.local.json)",
		"projectSettings": "for everyone in this project (.claude/settings.json)",
		"userSettings":    "in all your projects",
	}[s.Destination]
}
