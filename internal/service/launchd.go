package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/platform"
	"github.com/lacode-dev/lacode/internal/wait"
)

// The exit statuses of launchctl that lacode acts on.
const (
	// ioError is the status of a bootstrap while the job's last run is still being taken down.
	ioError = 5
	// noDomain and wrongDomain mean that the user is not logged in at the screen.
	noDomain, wrongDomain = 112, 125
	noService             = 113
)

// bootstrapPatience is twice the time for which bootstrap is known to fail after a bootout.
const bootstrapPatience = 10 * time.Second

// launchd runs one agent for each host, in the user's session at the screen.
type launchd struct{ home string }

// connectLaunchd returns the Manager for launchd. It refuses any home but the account's, since
// launchd loads agents at login only from there.
func connectLaunchd(home string) (Manager, error) {
	_, err := platform.Find("launchctl")
	if me, unknown := user.Current(); err != nil || unknown == nil && filepath.Clean(me.HomeDir) != filepath.Clean(home) {
		return nil, errNoManager
	}
	return launchd{home}, nil
}

func domain() string { return "gui/" + strconv.Itoa(os.Getuid()) }

func target(host string) string { return domain() + "/" + label(host) }

func (launchd) Present() bool                { return true }
func (launchd) Name(host string) string      { return label(host) }
func (launchd) Files() []File                { return nil }
func (launchd) Folders() []string            { return nil }
func (launchd) Reload(context.Context) error { return nil }
func (launchd) Close()                       {}

func (m launchd) HostFiles(host string) []File {
	return []File{{Path: m.plistPath(host), Content: agentFile(m.home, host), What: "the tunnel's launchd agent"}}
}

func (m launchd) plistPath(host string) string {
	return filepath.Join(m.home, "Library/LaunchAgents", label(host)+".plist")
}

func (launchd) Getenv(name string) string {
	value, _ := platform.Output(context.Background(), "launchctl", "getenv", name) // what cannot be read is not set
	return strings.TrimSuffix(value, "\n")
}

func (m launchd) State(ctx context.Context, host string) (State, error) {
	description, _, err := describeJob(ctx, host)
	if err != nil {
		return State{}, fmt.Errorf("cannot look at %s (%w); try `launchctl print %s`", label(host), err, target(host))
	}
	overrides, _ := platform.Output(ctx, "launchctl", "print-disabled", domain()) // without a session there is no list
	return State{Active: isRunning(description), Enabled: m.hasPlist(host) && !isDisabled(overrides, label(host))}, nil
}

func (m launchd) hasPlist(host string) bool {
	_, err := os.Stat(m.plistPath(host))
	return err == nil
}

func (m launchd) CanEnable(host string) bool {
	return m.hasPlist(host) || canCreateIn(filepath.Dir(m.plistPath(host)))
}

// Restart loads the agent anew, since `launchctl kickstart` would keep the plist that was loaded before.
func (m launchd) Restart(ctx context.Context, host string) error {
	if err := m.Remove(ctx, host); err != nil {
		return err
	}
	// A `launchctl disable` outlasts the plist. If this fails, bootstrap says why.
	_, _ = platform.Output(ctx, "launchctl", "enable", target(host))
	err := m.bootstrap(ctx, host)
	switch {
	case exitedWith(err, noDomain, wrongDomain):
		return fmt.Errorf("cannot start %s (%w); log in at this Mac's screen, and try again", label(host), err)
	case err != nil:
		return fmt.Errorf("cannot start %s (%w); check that lacode is allowed under Login Items in System Settings", label(host), err)
	}
	return nil
}

func (m launchd) bootstrap(ctx context.Context, host string) error {
	start, pauses := time.Now(), wait.Backoff{Limit: time.Second}
	for {
		_, err := platform.Output(ctx, "launchctl", "bootstrap", domain(), m.plistPath(host))
		if !exitedWith(err, ioError) || time.Since(start) > bootstrapPatience {
			return err
		}
		if !wait.Sleep(ctx, pauses.Next()) {
			return err
		}
	}
}

// Remove unloads the job and waits until launchd has forgotten it, which bootout does not do. The
// caller removes the plist.
func (launchd) Remove(ctx context.Context, host string) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	_, loaded, err := describeJob(ctx, host)
	if loaded {
		// It also fails for a job that is already on its way out.
		_, refusal := platform.Output(ctx, "launchctl", "bootout", target(host))
		late := wait.Until(ctx, func() bool {
			_, loaded, err = describeJob(ctx, host)
			return !loaded
		})
		err = cmp.Or(err, late)
		if err != nil {
			err = cmp.Or(refusal, err)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot stop %s (%w); try `launchctl bootout %s`", label(host), err, target(host))
	}
	return nil
}

func describeJob(ctx context.Context, host string) (description string, loaded bool, err error) {
	description, err = platform.Output(ctx, "launchctl", "print", target(host))
	if exitedWith(err, noService, noDomain, wrongDomain) {
		return "", false, nil
	}
	return description, err == nil, err
}

func exitedWith(err error, statuses ...int) bool {
	var exit *exec.ExitError
	return errors.As(err, &exit) && slices.Contains(statuses, exit.ExitCode())
}

// isRunning reports whether the output of `launchctl print` shows a running job. The first state is
// the job's, and later ones are of its parts.
func isRunning(description string) bool {
	for line := range strings.Lines(description) {
		if state, found := strings.CutPrefix(strings.TrimSpace(line), "state = "); found {
			return state == "running"
		}
	}
	return false
}

// isDisabled reports whether the output of `launchctl print-disabled` lists a job as disabled.
// Before macOS 13 it says "true" for that.
func isDisabled(overrides, label string) bool {
	return strings.Contains(overrides, `"`+label+`" => disabled`) || strings.Contains(overrides, `"`+label+`" => true`)
}
