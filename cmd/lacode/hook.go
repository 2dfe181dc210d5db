package main

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/footprint"
)

// hookCommand always exits 0: to Claude Code, status 2 means "go back to work".
func hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "hook AGENT",
		Short:              "Take one event from an agent's hook on stdin",
		Hidden:             true,
		DisableFlagParsing: true,
		Run: func(cmd *cobra.Command, args []string) {
			// A write to a dead agent must not end the process before it has withdrawn its prompt.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			if a, err := app.New(os.Getenv, slog.New(slog.DiscardHandler)); err == nil {
				a.Hook(cmd.Context(), args, cmd.InOrStdin(), cmd.OutOrStdout())
			}
		},
	}
}

func watchCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "watch",
		Short:  "Look after this machine's sessions (started on demand)",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			footprint.KeepSmall(cmd.Context())
			return a.Watch(cmd.Context())
		}),
	}
}
