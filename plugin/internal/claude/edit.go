package claude

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/plugin/internal/realpath"
)

// maxEdited bounds each side of a diff.
const maxEdited = 1 << 20

// describeEdit gives a call its change, and returns the diff if that can be worked out.
// Claude Code makes a path absolute and clean before it asks. Any other call keeps its whole input.
func describeEdit(c *approval.Call, t tool, directory string) string {
	fields := approval.Fields(c.Input)
	path, _ := approval.Find(fields, t.subject).Text()
	if !filepath.IsAbs(path) || path != filepath.Clean(path) {
		return ""
	}
	file := approval.File{Path: within(directory, path)}
	if really := within(realpath.Of(directory), realpath.Of(path)); really != file.Path {
		file.Real = really
	}
	c.Changes, c.Edit = []approval.Change{{File: file}}, append(slices.Clone(t.content), t.subject)

	before, err := disk.Read(path, maxEdited)
	after, known := edited(c.Tool, fields, string(before))
	if !known || err != nil && !disk.Missing(err) {
		return ""
	}
	// A name with a line break could pose as a part of the diff.
	shown := strings.ReplaceAll(file.Path, "\n", "⏎")
	_, unified, _ := strings.Cut(string(diff.Diff(shown, before, shown, []byte(after))), "\n")
	return unified
}

// edited returns the file as the call would leave it. known is false where
// Claude Code would have to match loosely.
func edited(tool string, fields []approval.Field, before string) (after string, known bool) {
	if tool == "Write" {
		after, known = approval.Find(fields, "content").Text()
		return after, known && len(after) <= maxEdited
	}
	old, hasOld := approval.Find(fields, "old_string").Text()
	replacement, hasNew := approval.Find(fields, "new_string").Text()
	everywhere := string(approval.Find(fields, "replace_all").Value) == "true"
	count := strings.Count(before, old)
	if !hasOld || !hasNew || count == 0 || count > 1 && (!everywhere || old == "") || count*len(replacement) > maxEdited {
		return "", false
	}
	return strings.ReplaceAll(before, old, replacement), true
}

// within shortens a path that is inside the directory.
func within(directory, path string) string {
	if relative, err := filepath.Rel(directory, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}
