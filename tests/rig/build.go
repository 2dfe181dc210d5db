package rig

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

// BuildDir holds the binary under test. Inside, it is the folder of Binary.
func BuildDir() string { return filepath.Join(Repository(), ".cache/rig") }

// Build builds lacode as a release would be, with more flags and environment if given.
func Build(output string, env []string, ldflags string) error {
	return goBuild(Repository(), output, env, "-trimpath", "-ldflags=-s -w "+ldflags)
}

// BuildRelease builds BuildDir's lacode, once in each run.
var BuildRelease = sync.OnceValue(func() error { return Build("lacode", nil, "") })

// BuildCommit builds the lacode of an earlier commit, from the repository's history.
func BuildCommit(output, commit string) error {
	var complaint strings.Builder
	cmd := exec.Command(filepath.Join(Repository(), "tests/source-of"), commit)
	cmd.Stderr = &complaint
	source, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%w: %s", err, &complaint)
	}
	return goBuild(strings.TrimSpace(string(source)), output, nil, "-trimpath", "-ldflags=-s -w")
}

func goBuild(source, output string, env []string, flags ...string) error {
	// Test packages run at once, and would each compile everything.
	lock := flock.New(filepath.Join(BuildDir(), "build.lock"))
	if err := cmp.Or(DependOnSources(), os.MkdirAll(BuildDir(), 0o755), lock.Lock()); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	args := slices.Concat([]string{"build", "-buildvcs=false"}, flags, []string{"-o", filepath.Join(BuildDir(), output), "./cmd/lacode"})
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = source, slices.Concat(os.Environ(), []string{"CGO_ENABLED=0"}, env)
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, said)
	}
	return nil
}

// DependOnSources keeps `go test` from reusing this run's result once any file
// of the repository has changed. Go notes what the test process itself opens,
// and for a folder the size and time of each entry, but it cannot see what a
// `go build` in a subprocess reads.
var DependOnSources = sync.OnceValue(func() error {
	return filepath.WalkDir(Repository(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", ".cache", "node_modules"}, entry.Name()) {
			return fs.SkipDir
		}
		return err
	})
})
