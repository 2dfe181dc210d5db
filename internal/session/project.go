package session

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxGitFile bounds the one-line files in which git says where a worktree belongs.
const maxGitFile = 4 << 10

// project returns the name and branch of the project at root or, if root is empty, of the one that
// holds directory. A worktree, and a checkout in a folder that is named after a branch, get the
// name of their repository.
func project(root, directory string) (name, branch string) {
	dir := cmp.Or(root, checkoutOf(directory))
	if dir == "" {
		return "", ""
	}
	folder, gitDir := filepath.Base(dir), filepath.Join(dir, ".git")
	if linked, isLink := strings.CutPrefix(gitLine(gitDir), "gitdir: "); isLink {
		gitDir = pathFrom(dir, linked)
	}
	head := gitLine(filepath.Join(gitDir, "HEAD"))
	if head == "" {
		return folder, ""
	}
	repository := dir
	if common := gitLine(filepath.Join(gitDir, "commondir")); common != "" {
		repository = pathFrom(gitDir, common)
	}
	if name := filepath.Base(repository); name == ".git" || name == ".bare" {
		repository = filepath.Dir(repository)
	}
	// A first checkout such as shop/main keeps its name when its branch changes.
	if slices.Contains([]string{"main", "master", "trunk", "develop"}, filepath.Base(repository)) {
		repository = filepath.Dir(repository)
	}
	branch, onBranch := strings.CutPrefix(head, "ref: refs/heads/")
	// A repository in the reftable format has ".invalid" there.
	if !onBranch || branch == ".invalid" {
		branch = folder
		if repository == dir {
			branch = ""
		}
	}
	return strings.TrimSuffix(filepath.Base(repository), ".git"), branch
}

// checkoutOf is the nearest folder from directory upwards that has a .git, or else directory itself.
func checkoutOf(directory string) string {
	for dir := directory; filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return directory
}

// gitLine reads one of git's small files. It returns "" for anything but a small regular file.
func gitLine(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxGitFile {
		return ""
	}
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}

func pathFrom(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
