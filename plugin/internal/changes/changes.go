// Package changes says what an agent's edit would do to the files as they are now.
package changes

import (
	"os"
	"path/filepath"

	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/plugin/internal/realpath"
)

// An Edit writes one file, unless it deletes or moves it. Its paths are absolute.
type Edit struct {
	Path, MoveTo string
	Deletes      bool
}

// In describes the edit for a session that works in directory.
func (e Edit) In(directory string) approval.Change {
	if !e.Deletes && e.MoveTo == "" {
		return approval.Change{File: file(directory, e.Path, realpath.Of(e.Path))}
	}
	// Removing a link leaves its target alone.
	removed := filepath.Join(realpath.Of(filepath.Dir(e.Path)), filepath.Base(e.Path))
	change := approval.Change{File: file(directory, e.Path, removed), Deletes: e.Deletes}
	if e.MoveTo != "" {
		_, err := os.Stat(e.MoveTo)
		change.MoveTo, change.Replaces = file(directory, e.MoveTo, realpath.Of(e.MoveTo)), err == nil && e.MoveTo != e.Path
	}
	return change
}

// file names a path, and the file that it reaches if that is another.
func file(directory, path, reached string) approval.File {
	f := approval.File{Path: within(directory, path)}
	if really := within(realpath.Of(directory), reached); really != f.Path {
		f.Real = really
	}
	return f
}

// within shortens a path that is inside the directory.
func within(directory, path string) string {
	if relative, err := filepath.Rel(directory, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return filepath.Clean(path)
}
