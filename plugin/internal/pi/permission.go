package pi

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/plugin/internal/changes"
)

// A permission is one of omp's approvals.
type permission struct {
	// Text is what omp's own dialog says. It cuts long fields, and leaves others out.
	Tool, Text string
	// Calls holds the call that asks, each that might, or none if its input is not known.
	Calls []toolCall
}

type toolCall struct {
	Tool  string
	Input json.RawMessage
}

// call describes the tool call, naming the field of its input that says most. A
// tool that is not listed here is shown with its whole input.
func (c toolCall) call() approval.Call {
	subjects := map[string]string{"bash": "command", "read": "path", "edit": "input", "grep": "pattern", "eval": "code", "web_search": "query"}
	return approval.Call{Tool: c.Tool, Input: c.Input, Subject: subjects[c.Tool]}
}

// request translates an approval that was asked in a directory.
func (p permission) request(directory string) approval.Request {
	r := approval.Request{Type: p.Tool}
	lines := strings.Split(p.Text, "\n")[1:] // the first names the tool
	if len(p.Calls) == 0 || slices.ContainsFunc(p.Calls, func(c toolCall) bool { return c.Input == nil }) {
		r.Patterns = lines
		return r
	}
	for _, c := range p.Calls {
		r.Calls = append(r.Calls, c.call())
	}
	if reason, given := strings.CutPrefix(strings.Join(lines[:min(1, len(lines))], ""), "Reason: "); given {
		text, _ := json.Marshal(reason) // a string always encodes
		r.Facts = []approval.Field{{Name: "reason", Value: text}}
	}
	switch {
	case p.Tool == "write" && len(r.Calls) == 1:
		describeWrite(&r.Calls[0], directory)
	case p.Tool == "edit":
		r.Patterns = editedFiles(lines, directory)
	}
	return r
}

// describeWrite lets the file's name stand for a write's input. Any other target keeps its whole
// input: omp also writes to devices, archives and databases, and has shorthands for paths.
func describeWrite(call *approval.Call, directory string) {
	path, _ := approval.Find(approval.Fields(call.Input), "path").Text()
	isSpecial := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number) && !strings.ContainsRune("_./+- ", r)
	}
	if strings.ContainsFunc(path, isSpecial) || strings.Trim(path, "/") == "" || path != strings.TrimSpace(path) {
		return
	}
	call.Changes, call.Edit = []approval.Change{changeAt(directory, path)}, []string{"path", "content"}
}

// editedFiles lists the files that omp says an edit touches, and those that their symlinks reach.
// The edit itself is shown whole, since omp has five formats for one.
func editedFiles(lines []string, directory string) (paths []string) {
	for _, line := range lines {
		if path, isFile := strings.CutPrefix(line, "File: "); isFile {
			paths = append(paths, path)
			if reached := changeAt(directory, path).File.Real; reached != "" {
				paths = append(paths, reached)
			}
		}
	}
	return paths
}

// changeAt resolves a path as omp does: an absolute one is opened as it is, and any other is cleaned first.
func changeAt(directory, path string) approval.Change {
	if !filepath.IsAbs(path) {
		path = filepath.Join(directory, path)
	}
	return changes.Edit{Path: path}.In(directory)
}
