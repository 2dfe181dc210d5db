// Package service keeps each host's tunnel running under the user's service
// manager, whichever that is, and stands in for one where there is none.
package service

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/platform"
)

// A Manager runs `lacode tunnel HOST` for each host, now and at each login.
// Every host name must have passed tunnel.CheckHost. Close it when done.
type Manager interface {
	// Present is false where no service manager runs for this user and home,
	// so that the user has to start each tunnel.
	Present() bool
	// Name is what the manager's own tools call a host's service.
	Name(host string) string
	// Files lists what must be in place before any service can start, and HostFiles what
	// one host's needs besides. The caller writes them, so that it can record and undo that.
	Files() []File
	HostFiles(host string) []File
	// Folders lists the folders that Restart may create and Remove leaves behind.
	Folders() []string
	// Getenv reads the environment that the manager gives to new services.
	Getenv(name string) string

	// State reports on a host's service. One that does not exist has the zero State.
	State(ctx context.Context, host string) (State, error)
	// CanEnable is false if a host's service is not enabled, and the place for that is read-only.
	CanEnable(host string) bool
	// Restart enables a host's service and starts it afresh.
	Restart(ctx context.Context, host string) error
	// Remove stops and disables a host's service, if there is one.
	Remove(ctx context.Context, host string) error
	// Reload tells the manager that its Files have changed or gone.
	Reload(ctx context.Context) error
	Close()
}

// A File describes services to their manager.
type File struct {
	Path    string
	Content []byte
	// What names it in an install's plan.
	What string
}

// State is what the manager knows of one service.
type State struct {
	// Active means that it runs now, and Enabled that it starts at each login.
	Active, Enabled bool
}

// Connect finds the manager of the user whose home is given. Having none is no
// error: the result is then not Present. One that does not answer is an error.
func Connect(ctx context.Context, getenv func(string) string, home string) (manager Manager, err error) {
	if platform.IsMac() {
		manager, err = connectLaunchd(home)
	} else {
		manager, err = connectSystemd(ctx, getenv, home)
	}
	if errors.Is(err, errNoManager) {
		return none{}, nil
	}
	if err != nil {
		return nil, err
	}
	return manager, nil
}

// errNoManager means that no service manager runs for this user and home.
var errNoManager = errors.New("there is no service manager here")

// canCreateIn reports whether a file can be made in a folder, which may itself have to be made.
func canCreateIn(dir string) bool {
	for range edits.Missing(dir) {
		dir = filepath.Dir(dir)
	}
	return unix.Access(dir, unix.W_OK) == nil
}

// Supervised reports whether a manager started the process that has this environment.
func Supervised(getenv func(string) string) bool {
	return getenv("NOTIFY_SOCKET") != "" || strings.HasPrefix(getenv("XPC_SERVICE_NAME"), labelPrefix)
}

// Alive tells the manager that started this process, if one did, that the service is ready and
// still running, and gives its status. status must be one line.
func Alive(status string) { notifySystemd(status) }
