package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/cmd/lacode/internal/board"
)

// The size of the demo's board, on a terminal that has room for it.
const demoWidth, demoHeight = 80, 20

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "demo",
		Short:   "Try lacode on this machine alone, without installing anything",
		Example: "  lacode demo",
		Args:    argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			out := cmd.OutOrStdout()
			return a.Demo(cmd.Context(), printer(out), term.IsTerminal(int(os.Stdin.Fd())), func(laptop *app.App) error {
				return board.Print(laptop, out, os.Environ(), min(cmp.Or(terminalWidth(out), demoWidth), demoWidth), demoHeight)
			})
		}),
	}
}
