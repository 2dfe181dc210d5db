// Package codemap keeps a project's context map current: it collects edits,
// and starts one cartographer at a time. docs/context-map.md is the manual.
package codemap

import (
	"crypto/sha256"
	"os"
	"path/filepath"
)

const (
	// Folder holds the map, below the project's root.
	Folder = ".opencode/context"
	// Writer is the one agent that may write the map.
	Writer = "context-manager"
)

// Files are the names in the map's folder.
func Files() []string {
	return []string{"architecture.md", "contexts.md", "conventions.md", "workflows.md", "decisions.md"}
}

// A Project is what one map describes.
type Project struct {
	// Root has no symlinks in it.
	Root string
	// Automatic is false outside git and in the home directory, where only the commands write a map.
	Automatic bool
}

// Locate finds the project of a working directory: its git root, or else the
// directory itself. A repository of dotfiles does not make all of home one project.
func Locate(directory, home string) Project {
	directory, home = RealPath(directory), RealPath(home)
	for dir := directory; dir != home && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return Project{Root: dir, Automatic: true}
		}
	}
	return Project{Root: directory}
}

// Dir is the map's folder.
func (p Project) Dir() string { return filepath.Join(p.Root, Folder) }

// RealPath follows the symlinks in as much of a path as exists.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(RealPath(parent), filepath.Base(path))
	}
	return path
}

// contents has a hash of each of the map's files that exists.
type contents map[string][sha256.Size]byte

func (p Project) contents() contents {
	found := contents{}
	for _, name := range Files() {
		path := filepath.Join(p.Dir(), name)
		// A repository can hold a link to a device.
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if text, err := os.ReadFile(path); err == nil {
			found[name] = sha256.Sum256(text)
		}
	}
	return found
}
