package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/cmd/lacode/internal/board"
)

func boardCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "board",
		Short:   "See every session live, and answer, send, stop, jump or mute",
		Example: "  lacode board",
		Long: `See every session live, and answer, send, stop, jump or mute.

The sessions that need you come first, beside the selected one's whole request or
last reply. Press ? for the keys, and q to quit. On a host, it shows that host.`,
		Args: argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			if !onTerminal() || a.Getenv("TERM") == "dumb" {
				return misuse{errors.New("the board needs a terminal; `lacode ls` prints the same sessions as text")}
			}
			return board.Run(cmd.Context(), a, os.Stdout)
		}),
	}
}

// onTerminal reports whether someone both types and reads at a terminal.
func onTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
}
