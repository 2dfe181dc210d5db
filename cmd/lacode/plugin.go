package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
)

func pluginCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "plugin",
		Short:  "Serve an agent's lacode.js on stdin and stdout",
		Hidden: true,
		Args:   argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			// A write to a dead opencode must not end the process that reports the death.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			return a.Plugin(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		}),
	}
}
