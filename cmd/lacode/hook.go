package main

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
)

// hook is `lacode hook AGENT`, which takes one event of an agent's on stdin.
// It always exits 0: to Claude Code, status 2 means "go back to work".
func hook(args []string) {
	ctx := untilSignalSoon()
	// A write to a dead agent must not end the process before it has withdrawn its prompt.
	go signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if a, err := app.New(os.Getenv, slog.New(slog.DiscardHandler)); err == nil {
		a.Hook(ctx, args, os.Stdin, os.Stdout)
	}
}
