package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/cmd/lacode/internal/doctor"
	"github.com/lacode-dev/lacode/internal/wire"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor [HOST]",
		Short: "Find what keeps notices from arriving, and say how to mend it",
		Long: `Check each step between an agent and your desktop, and say how to mend what is broken.

It checks this machine and then every linked host, and sends a test notice. With a
HOST, it checks that host, and shows only this machine's warnings. A "note" is
something that is absent or off, and breaks nothing. The exit status is 1 if a
step is broken.`,
		Example:           "  lacode doctor\n  lacode doctor devbox",
		Args:              argsOfUse,
		ValidArgsFunction: complete(completeHost),
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			out, heading := cmd.OutOrStdout(), ""
			colours := map[doctor.Health]colour{doctor.Healthy: green, doctor.Warning: yellow, doctor.Broken: red}
			return a.Doctor().Run(cmd.Context(), cmp.Or(args...), func(host string, f doctor.Finding) {
				if machine := cmp.Or(host, "this machine"); machine != heading {
					printer(out)(machine)
					heading = machine
				}
				// A host has a say in every field, so each is cleaned.
				health := paint(out, cmp.Or(colours[f.Health], faint), fmt.Sprintf("%-7s", wire.CleanLine(string(f.Health))))
				fmt.Fprintf(out, "  %s  %-11s  %s\n", health, wire.CleanLine(f.Hop), wire.CleanLine(f.Detail))
				if f.Fix != "" {
					fmt.Fprintf(out, "  %20s  fix: %s\n", "", wire.CleanLine(f.Fix))
				}
			})
		}),
	}
}
