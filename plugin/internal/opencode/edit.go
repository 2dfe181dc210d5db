package opencode

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/plugin/internal/changes"
)

// A workspace holds the folders against which opencode resolves the paths of a
// request.
type workspace struct {
	generation int
	// project is empty outside git.
	directory, project, home string
}

// describeEdit gives the call of r its changes, and r its diff. It returns false if the input names no file.
func (at workspace) describeEdit(r *approval.Request, t tool) bool {
	call := &r.Calls[0]
	edits := at.edits(approval.Find(approval.Fields(call.Input), t.edit[0]))
	if len(edits) == 0 {
		return false
	}
	call.Type, call.Edit = t.asks, t.edit
	named := map[string]bool{}
	for _, e := range edits {
		call.Changes = append(call.Changes, e.In(at.directory))
		named[filepath.Clean(e.Path)], named[e.MoveTo] = true, true
	}

	var files []struct{ Patch, MovePath string }
	_ = json.Unmarshal(approval.Find(r.Facts, "files").Value, &files) // not every edit has them
	var diff strings.Builder
	for _, file := range files {
		diff.WriteString(file.Patch)
		if file.MovePath != "" {
			r.Patterns = append(r.Patterns, file.MovePath) // opencode 1 leaves it out
		}
	}
	whole, _ := approval.Find(r.Facts, "diff").Text()
	r.Diff = cmp.Or(whole, diff.String())

	// A path that opencode names and lacode did not find in the input stays, and so is shown.
	if r.Type == "edit" {
		r.Patterns = slices.DeleteFunc(r.Patterns, func(pattern string) bool { return named[at.patternPath(pattern)] })
	}
	return true
}

// edits reads the field of an input that holds a path or a patch.
func (at workspace) edits(field approval.Field) []changes.Edit {
	text, isString := field.Text()
	switch {
	case !isString:
		return nil
	case field.Name == "patchText":
		return at.patchEdits(text)
	case at.generation == 1 && filepath.IsAbs(text):
		return []changes.Edit{{Path: text}} // it is opened as it is, so a ".." after a link leaves the folder
	}
	return []changes.Edit{{Path: at.absolute(text)}}
}

// patchEdits finds the headers of a patch. opencode 1 takes them only at the start of a line.
func (at workspace) patchEdits(patch string) (edits []changes.Edit) {
	for line := range strings.SplitSeq(patch, "\n") {
		if at.generation > 1 {
			line = trimAsJS(line)
		}
		header, path, _ := strings.Cut(line, ":")
		path = trimAsJS(path)
		if path == "" {
			continue
		}
		switch header {
		case "*** Add File", "*** Update File", "*** Delete File":
			edits = append(edits, changes.Edit{Path: at.absolute(path), Deletes: header == "*** Delete File"})
		case "*** Move to":
			// One that opencode would pass over is named too, and must not hide one that it takes.
			if last := len(edits) - 1; last >= 0 && !edits[last].Deletes && edits[last].MoveTo == "" {
				edits[last].MoveTo = at.absolute(path)
			} else {
				edits = append(edits, changes.Edit{Path: at.absolute(path)})
			}
		}
	}
	return edits
}

// trimAsJS is JavaScript's trim, whose white space differs from Go's in two characters.
func trimAsJS(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r == '\ufeff' || r != '\u0085' && unicode.IsSpace(r) })
}

func (at workspace) absolute(path string) string {
	if rest, inHome := strings.CutPrefix(path+"/", "~/"); inHome && at.generation > 1 {
		return filepath.Join(at.home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(at.directory, path)
}

// patternPath is the file of an edit's pattern, which opencode 1 gives from the project's root.
func (at workspace) patternPath(pattern string) string {
	switch {
	case filepath.IsAbs(pattern):
		return pattern
	case at.generation == 1:
		return filepath.Join("/", at.project, pattern)
	}
	return filepath.Join(at.directory, pattern)
}
