// Package app joins lacode's packages into what each command does.
package app

import (
	"log/slog"

	"github.com/lacode-dev/lacode/internal/paths"
)

// An App is lacode as one user runs it on one machine.
type App struct {
	Paths  paths.Paths
	Getenv func(string) string
	// Log takes what a long-running command has to say; it goes to stderr.
	Log *slog.Logger
}

// New finds the user's files. It reads and writes none of them.
func New(getenv func(string) string, log *slog.Logger) (*App, error) {
	p, err := paths.Find(getenv)
	if err != nil {
		return nil, err
	}
	return &App{Paths: p, Getenv: getenv, Log: log}, nil
}
