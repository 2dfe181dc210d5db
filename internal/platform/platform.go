// Package platform is the one place that says whether this machine is a Mac, and it runs the programs that a Mac has.
//
// Only system calls are chosen by the compiler. All else that differs asks IsMac,
// so that it also runs on Linux, against stand-ins for those programs.
package platform

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// PlayMac is the environment entry with which a test makes Linux act as a Mac.
const PlayMac = variable + "=" + darwin

const (
	variable, darwin = "LACODE_PLATFORM", "darwin"
	// runLimit is the longest that one of the Mac's programs may take to answer.
	runLimit = 15 * time.Second
)

// IsMac reports whether this machine is a Mac, or plays one.
func IsMac() bool { return runtime.GOOS == darwin || os.Getenv(variable) == darwin }

// Folders lists where a Mac's programs are looked for: the user's own, Homebrew's, MacPorts' and
// the system's. PATH plays no part, since launchd, sshd and each terminal have another one.
func Folders(home string) []string {
	folders := []string{"/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"}
	if home == "" {
		return folders
	}
	return append([]string{filepath.Join(home, ".local/bin")}, folders...)
}

// Find gives the path of a program in Folders.
func Find(program string) (path string, err error) {
	for _, folder := range Folders(os.Getenv("HOME")) {
		if path, err := exec.LookPath(filepath.Join(folder, program)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed", program)
}

// Output runs a program in Folders, and gives what it printed.
func Output(ctx context.Context, program string, args ...string) (string, error) {
	path, err := Find(program)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	out, err := cmd.Output()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return string(out), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s did not answer: %w", program, ctx.Err())
	}
	return string(out), Failure(program, err, stderr.String())
}

// Failure wraps a program's exit, with the first line of its complaint.
func Failure(program string, exit error, stderr string) error {
	if said, _, _ := strings.Cut(strings.TrimSpace(stderr), "\n"); said != "" {
		return fmt.Errorf("%s said %.300q, %w", program, said, exit)
	}
	return fmt.Errorf("%s ended with %w", program, exit)
}
