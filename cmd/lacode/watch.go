package main

import (
	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/footprint"
)

func watchCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "watch",
		Short:  "Look after this machine's sessions (started on demand)",
		Hidden: true,
		Args:   argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			return a.Watch(cmd.Context(), footprint.KeepSmall(cmd.Context()))
		}),
	}
}
