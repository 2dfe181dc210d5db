package approval

import (
	"fmt"
	"strings"
)

// A Change is what an edit does to one file: it writes it, unless it deletes or moves it.
type Change struct {
	File    File
	Deletes bool
	MoveTo  File
	// Replaces means that a file exists at MoveTo, and would be lost.
	Replaces bool
}

// A File is a path as the user knows it.
type File struct {
	Path string
	// Real is where a symlink takes the path, if one does.
	Real string
}

func (f File) describe() string {
	if f.Real == "" {
		return word(f.Path)
	}
	return word(f.Path) + " (really " + word(f.Real) + ")"
}

func (c Change) describe() string {
	switch {
	case c.Deletes:
		return "delete " + c.File.describe()
	case c.MoveTo == File{}:
		return c.File.describe()
	case c.Replaces:
		return "move " + c.File.describe() + " over " + c.MoveTo.describe()
	}
	return "move " + c.File.describe() + " to " + c.MoveTo.describe()
}

func describeChanges(changes []Change, diff string) string {
	described := make([]string, len(changes))
	for i, change := range changes {
		described[i] = change.describe()
	}
	text := strings.Join(described, ", ")
	if diff != "" {
		added, removed := countLines(diff)
		text += fmt.Sprintf(" (+%d −%d lines)", added, removed)
	}
	return text
}

// countLines counts the added and removed lines of a unified diff. It goes by the hunks' own
// lengths, since a removed "-- comment" looks like a file's header.
func countLines(diff string) (added, removed int) {
	oldLeft, newLeft := 0, 0
	for line := range strings.Lines(diff) {
		switch fields := strings.Fields(line); {
		case strings.HasPrefix(line, "@@ ") && len(fields) > 2:
			oldLeft, newLeft = hunkLength(fields[1]), hunkLength(fields[2])
		case line[0] == '+' && newLeft > 0:
			added, newLeft = added+1, newLeft-1
		case line[0] == '-' && oldLeft > 0:
			removed, oldLeft = removed+1, oldLeft-1
		case line[0] == ' ' || line[0] == '\n':
			oldLeft, newLeft = oldLeft-1, newLeft-1
		}
	}
	return added, removed
}

// hunkLength reads "-12,3", or "-12" for one line.
func hunkLength(span string) int {
	start, length := 0, 1
	_, _ = fmt.Sscanf(span, "%d,%d", &start, &length)
	return length
}
