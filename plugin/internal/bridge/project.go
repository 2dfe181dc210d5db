package bridge

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxGitFile bounds the one-line files in which git says where a worktree belongs.
const maxGitFile = 4 << 10

// projectName names the project whose root is dir. Where that folder is named after
// a branch, or is one of several worktrees, it gives "PROJECT (BRANCH)".
func projectName(dir string) string {
	folder, gitDir := filepath.Base(dir), filepath.Join(dir, ".git")
	if linked, isLink := strings.CutPrefix(gitLine(gitDir), "gitdir: "); isLink {
		gitDir = pathFrom(dir, linked)
	}
	if gitLine(filepath.Join(gitDir, "HEAD")) == "" {
		return folder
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
	if repository == dir {
		return folder
	}
	branch, onBranch := strings.CutPrefix(gitLine(filepath.Join(gitDir, "HEAD")), "ref: refs/heads/")
	// A repository in the reftable format has ".invalid" there.
	if !onBranch || branch == ".invalid" {
		branch = folder
	}
	return strings.TrimSuffix(filepath.Base(repository), ".git") + " (" + branch + ")"
}

// gitLine reads one of git's small files. It is empty for anything else.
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
