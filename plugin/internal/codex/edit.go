package codex

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/changes"
)

// A fileChange is what an edit does to one file.
type fileChange struct {
	Path string
	Kind struct {
		Type     string
		MovePath string `json:"move_path"`
	}
	// Diff is the hunks of an update, and the whole content of a file that is added or deleted.
	Diff string
}

// edit is the dialog for changes to files. The request names none: they came with an earlier item.
func (r request) edit() dialog {
	p := approval.Request{Type: "edit", Facts: r.shownFields(), Scope: "any edit of these files for the rest of the session"}
	if r.changes != nil {
		call := approval.Call{Tool: p.Type, Input: object(approval.Field{Name: "changes", Value: r.changes}), Edit: []string{"changes"}}
		call.Changes, p.Diff = r.describeChanges()
		p.Calls = []approval.Call{call}
	}
	if root := r.text("grantRoot"); root != "" {
		p.Scope += fmt.Sprintf(", and of all below %q", root)
	}
	return r.permission(p, decision{"accept"}, decision{"acceptForSession"}, decision{"decline"})
}

// describeChanges returns the request's changes and their diff. It returns
// nothing unless it understands all of them, and they are then shown as they
// came.
func (r request) describeChanges() (described []approval.Change, diff string) {
	var list []fileChange
	if approval.DecodeWhole(r.changes, &list) != nil {
		return nil, ""
	}
	var whole strings.Builder
	for _, change := range list {
		edit := changes.Edit{Path: change.Path, MoveTo: change.Kind.MovePath, Deletes: change.Kind.Type == "delete"}
		hunks, known := change.hunks()
		if !known || !filepath.IsAbs(edit.Path) || edit.MoveTo != "" && (!filepath.IsAbs(edit.MoveTo) || change.Kind.Type != "update") {
			return nil, ""
		}
		described = append(described, edit.In(r.directory))
		whole.WriteString(hunks)
	}
	return described, whole.String()
}

// hunks is the change as a unified diff.
func (f fileChange) hunks() (_ string, known bool) {
	before, after := f.Path, cmp.Or(f.Kind.MovePath, f.Path)
	body := strings.TrimSuffix(f.Diff, "\n\nMoved to: "+f.Kind.MovePath)
	switch f.Kind.Type {
	case "add":
		lines, count := marked("+", f.Diff)
		before, body = "/dev/null", fmt.Sprintf("@@ -0,0 +1,%d @@\n%s", count, lines)
	case "delete":
		lines, count := marked("-", f.Diff)
		after, body = "/dev/null", fmt.Sprintf("@@ -1,%d +0,0 @@\n%s", count, lines)
	case "update":
	default:
		return "", false
	}
	return fmt.Sprintf("--- %s\n+++ %s\n%s\n", wire.CleanLine(before), wire.CleanLine(after), strings.TrimSuffix(body, "\n")), true
}

func marked(mark, content string) (_ string, count int) {
	var lines strings.Builder
	for line := range strings.Lines(content) {
		lines.WriteString(mark + line)
		count++
	}
	return lines.String(), count
}

// patchChanges reads the headers of a patch, for a notice that approves nothing.
func patchChanges(patch, directory string) (described []approval.Change) {
	var edits []changes.Edit
	for line := range strings.Lines(patch) {
		header, path, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if !filepath.IsAbs(path) {
			path = filepath.Join(directory, path)
		}
		switch {
		case header == "*** Add File", header == "*** Update File", header == "*** Delete File":
			edits = append(edits, changes.Edit{Path: path, Deletes: header == "*** Delete File"})
		case header == "*** Move to" && len(edits) > 0:
			edits[len(edits)-1].MoveTo = path
		}
	}
	for _, edit := range edits {
		described = append(described, edit.In(directory))
	}
	return described
}
