package session

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestAWorktreeIsNamedByItsProjectAndBranch(t *testing.T) {
	root := t.TempDir()
	git := exec.CommandContext(t.Context(), "sh", "-ec", `
		git init -q -b main plain
		git -C plain -c user.name=dev -c user.email=dev@example.test commit -q --allow-empty -m init
		git -C plain worktree add -q -b fix/login ../trees/login
		git -C plain worktree add -q --detach ../trees/old
		git clone -q --bare plain shop/.bare
		git -C shop/.bare worktree add -q ../main main
		git clone -q --bare plain wiki.git
		git -C wiki.git worktree add -q ../trees/main main
		git clone -q plain blog/main
		git -C blog/main worktree add -q ../draft
		mkdir -p notes/main plain/web/src`)
	git.Dir, git.Env = root, []string{"HOME=" + root, "PATH=" + os.Getenv("PATH")}
	if out, err := git.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for dir, want := range map[string]string{
		"plain": "plain (main)", "plain/web/src": "plain (main)", "trees/login": "plain (fix/login)", "trees/old": "plain (old)", "shop/main": "shop (main)",
		"trees/main": "wiki (main)", "blog/main": "blog (main)", "blog/draft": "blog (draft)", "notes/main": "main",
	} {
		name, branch := project("", filepath.Join(root, dir))
		if got := (Session{Project: name, Branch: branch}).Place(); got != want {
			t.Errorf("%s is called %q, want %q", dir, got, want)
		}
	}
}
