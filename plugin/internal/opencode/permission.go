package opencode

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/session/approval"
)

// A permission is opencode's request, as the shim passes it on.
type permission struct {
	Type string
	// Patterns is what opencode matched against its rules, and Always what "always" would allow.
	Patterns, Always []string
	Metadata         json.RawMessage
	// Calls are those that run under the id that the request names, oldest first. Tools that
	// are called from code have the id of the call that runs the code.
	Calls []toolCall

	// The shim of 0.1.0 sends these in place of Metadata and Calls. It leaves Input out for an edit.
	Input, Command, Diff string
}

type toolCall struct {
	Tool  string
	Input json.RawMessage
}

// A tool is what lacode knows of one of opencode's own, in either generation.
// It only shortens the text: a tool that is missing here is shown with its whole input.
type tool struct {
	// asks is the type of the tool's permission, if that is not its name.
	asks string
	// subject is the field of its input that says most.
	subject string
	// label is a field that only describes the call.
	label string
	// edit is the fields that hold an edit and its paths.
	edit []string
}

func toolNamed(name string, generation int) (t tool, known bool) {
	path, skill := "path", "id"
	if generation == 1 {
		path, skill = "filePath", "name"
	}
	switch name {
	case "bash", "shell":
		return tool{subject: "command", label: "description"}, true
	case "read", "lsp":
		return tool{subject: path}, true
	case "glob", "grep":
		return tool{subject: "pattern"}, true
	case "webfetch":
		return tool{subject: "url"}, true
	case "websearch":
		return tool{subject: "query"}, true
	case "task", "subagent":
		return tool{subject: "prompt", label: "description"}, true
	case "experimental_image_generate":
		return tool{subject: "prompt"}, true
	case "skill":
		return tool{subject: skill}, true
	case "opencode_worktree_remove":
		return tool{subject: "directory"}, true
	case "write":
		return tool{asks: "edit", edit: []string{path, "content"}}, true
	case "edit":
		return tool{edit: []string{path, "oldString", "newString", "replaceAll"}}, true
	case "apply_patch", "patch":
		return tool{asks: "edit", edit: []string{"patchText"}}, true
	}
	return tool{}, false
}

// request translates a permission that was asked in a workspace.
func (p permission) request(at workspace) approval.Request {
	r := approval.Request{Type: p.Type, Patterns: slices.Clone(p.Patterns), Always: p.Always, Facts: approval.Fields(p.Metadata), Diff: p.Diff}
	if p.Type == "external_directory" {
		for i, pattern := range r.Patterns {
			if directory, isFolder := strings.CutSuffix(pattern, "/*"); isFolder && directory != "" {
				r.Patterns[i] = directory
			}
		}
	}
	if p.Command != "" {
		command, _ := json.Marshal(p.Command) // a string always encodes
		r.Facts = append(r.Facts, approval.Field{Name: "command", Value: command})
	}
	askers := p.askers()
	for _, call := range askers {
		r.Calls = append(r.Calls, approval.Call{Tool: call.Tool, Input: call.Input})
	}
	if len(p.Calls) > 0 && len(askers) == 1 {
		at.shorten(&r)
	}
	return r
}

// askers returns the call that asks for the permission, each that might, or none if its input is not known.
func (p permission) askers() []toolCall {
	facts := approval.Fields(p.Metadata)
	switch {
	case slices.ContainsFunc(p.Calls, func(call toolCall) bool { return call.Input == nil }):
		return nil
	case len(p.Calls) > 1 && p.Calls[0].Tool == "execute":
		return p.askersInCode(approval.Find(facts, "input").Value)
	case len(p.Calls) > 0:
		return p.Calls
	case json.Valid([]byte(p.Input)):
		return []toolCall{{p.Type, json.RawMessage(p.Input)}}
	// opencode 1 asks this of a call that repeats, and puts the call into the metadata.
	case p.Type == "doom_loop" && approval.Find(facts, "input").Value != nil:
		return []toolCall{{p.Type, p.Metadata}}
	}
	return nil
}

// askersInCode picks the asker among the tools that a piece of code has called. The code itself
// can ask too, for a fetch. opencode 2 names the input of an MCP tool that asks.
func (p permission) askersInCode(input json.RawMessage) []toolCall {
	called := p.Calls[1:]
	for _, call := range called {
		ownType := call.Tool == p.Type || call.Tool == "opencode_worktree_remove" && p.Type == "edit"
		if ownType && (len(called) == 1 || approval.SameJSON(call.Input, input)) {
			return []toolCall{call}
		}
	}
	return p.Calls
}

// shorten applies what is known of the tool of r's one call.
func (at workspace) shorten(r *approval.Request) {
	call := &r.Calls[0]
	t, known := toolNamed(call.Tool, at.generation)
	if !known {
		return
	}
	call.Subject, call.Label = t.subject, t.label
	// opencode works these out from the input, to match its rules or to draw its own dialog.
	derived := []string{"filepath", "filePath", "parentDir", "directories", "patterns", "root"}
	if t.edit != nil {
		described := at.describeEdit(r, t)
		if !described {
			return
		}
		derived = append(derived, "diff", "files")
	}
	r.Facts = slices.DeleteFunc(r.Facts, func(f approval.Field) bool { return slices.Contains(derived, f.Name) })
}
