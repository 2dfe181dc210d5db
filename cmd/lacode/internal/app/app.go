// Package app joins lacode's packages into what each command does.
package app

import (
	"log/slog"
	"sync"

	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/paths"
)

// An App is lacode as one user runs it on one machine.
type App struct {
	Paths  paths.Paths
	Getenv func(string) string
	// Log takes what a long-running command has to say; it goes to stderr.
	Log *slog.Logger

	// knownLaptops, if set, stands in for reading the links again; see [App.ReadLinksOnce].
	knownLaptops func() ([]link.Marker, error)
}

// New finds the user's files. It reads and writes none of them.
func New(getenv func(string) string, log *slog.Logger) (*App, error) {
	p, err := paths.Find(getenv)
	if err != nil {
		return nil, err
	}
	return &App{Paths: p, Getenv: getenv, Log: log}, nil
}

// ReadLinksOnce makes the App keep the list of laptops that it first reads. Sending one notice needs
// that list three times. A command that waits must not call this, since it would miss a later install.
func (a *App) ReadLinksOnce() {
	a.knownLaptops = sync.OnceValues(func() ([]link.Marker, error) { return link.Markers(a.Paths) })
}

// laptops lists those that get this machine's notices. It returns the ones that it can read, even with an error.
func (a *App) laptops() ([]link.Marker, error) {
	if a.knownLaptops != nil {
		return a.knownLaptops()
	}
	return link.Markers(a.Paths)
}
