package codemap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// sources keeps the edited files that the map could describe, as paths from the root.
// If git fails, it keeps those that it could not ask about, and returns the error too.
func (p Project) sources(ctx context.Context, files []string) ([]string, error) {
	var kept []string
	for _, file := range files {
		path, err := filepath.Rel(p.Root, filepath.Join(RealPath(filepath.Dir(file)), filepath.Base(file)))
		if err == nil && filepath.IsLocal(path) && path != "." && !neverSource(path) {
			kept = append(kept, path)
		}
	}
	if len(kept) == 0 {
		return nil, nil
	}
	// "./" keeps a name that starts with a colon from being read as a pathspec,
	// and --no-index lets a path lie in a submodule.
	answer, err := p.git(ctx, "./"+strings.Join(kept, "\x00./")+"\x00", "check-ignore", "--no-index", "-z", "--stdin")
	if err != nil {
		return kept, err
	}
	ignored := map[string]bool{}
	for path := range strings.SplitSeq(answer, "\x00") {
		ignored[strings.TrimPrefix(path, "./")] = true
	}
	// Deeper in the tree, such a name is often source, as in internal/build. Then git tracks files in it.
	untracked := map[string]bool{}
	return slices.DeleteFunc(kept, func(path string) bool {
		folder := buildFolder(path)
		if _, asked := untracked[folder]; !asked && folder != "" && !ignored[path] {
			tracked, err := p.git(ctx, "", "--literal-pathspecs", "ls-files", "--", folder)
			untracked[folder] = err == nil && tracked == ""
		}
		return ignored[path] || untracked[folder]
	}), nil
}

// changedSince lists the uncommitted changes that are no older than a moment.
func (p Project) changedSince(ctx context.Context, moment time.Time) (files []string, err error) {
	status, err := p.git(ctx, "", "--no-optional-locks", "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
	for entry := range strings.SplitSeq(status, "\x00") {
		if len(entry) <= len("XY ") {
			continue
		}
		if file := filepath.Join(p.Root, entry[len("XY "):]); !touched(file).Before(moment) {
			files = append(files, file)
		}
	}
	return files, err
}

// touched is when a file last changed. A deleted one has left its trace in a folder above it.
func touched(path string) time.Time {
	if info, err := os.Lstat(path); err == nil {
		return info.ModTime()
	}
	return touched(filepath.Dir(path))
}

func neverSource(path string) bool {
	for _, folder := range []string{Folder, ".git", "node_modules", "__pycache__", ".venv"} {
		if strings.Contains("/"+path, "/"+folder+"/") {
			return true
		}
	}
	folder := buildFolder(path)
	return folder != "" && !strings.Contains(folder, "/")
}

// buildFolder is the outermost folder of a path that is named like build output, or "".
func buildFolder(path string) string {
	folders := strings.Split(filepath.Dir(path), "/")
	for i, name := range folders {
		switch name {
		case "build", "_build", "dist", "out", "target", "obj", "coverage", ".next", ".nuxt", ".svelte-kit", ".turbo", ".gradle", ".cache":
			return strings.Join(folders[:i+1], "/")
		}
	}
	return ""
}

func (p Project) git(ctx context.Context, input string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", p.Root}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.Output()
	// Status 1 is how check-ignore says "none".
	if exit, ran := errors.AsType[*exec.ExitError](err); ran && exit.ExitCode() == 1 {
		return "", nil
	} else if ran {
		return "", fmt.Errorf("git: %w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	return string(output), err
}
