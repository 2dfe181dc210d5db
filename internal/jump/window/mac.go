package window

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/platform"
	"github.com/lacode-dev/lacode/internal/running"
)

// raiseApp brings the terminal's app to the front on a Mac. `open` needs no permission for that, as choosing a window would.
func raiseApp(ctx context.Context, line []running.Info) error {
	var programs []string
	for _, p := range line {
		if args := running.Args(p.PID); len(args) > 0 {
			programs = append(programs, args[0])
		}
	}
	app := appArguments(programs, os.Getenv("__CFBundleIdentifier"))
	if app == nil {
		return errors.New("no app of this Mac holds it")
	}
	_, err := platform.Output(ctx, "open", app...)
	return err
}

// appArguments returns the arguments with which `open` names a process's app. programs are those of
// the process and its ancestors. The oldest bundle counts, since a tool such as Python also runs
// from one. Under a helper that has outlived its app, as iTerm2's does, the only clue is the bundle
// id that the app left in the environment.
func appArguments(programs []string, bundleID string) []string {
	for _, program := range slices.Backward(programs) {
		// An app's helpers are bundles inside its own.
		if app, _, _ := strings.Cut(program, ".app/"); strings.HasPrefix(app, "/") && strings.Contains(program, ".app/Contents/MacOS/") {
			return []string{"-a", app + ".app"}
		}
	}
	if bundleID == "" {
		return nil
	}
	return []string{"-b", bundleID}
}
