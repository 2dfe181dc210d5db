package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/cmd/lacode/internal/doctor"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "doctor [HOST]",
		Short:             "Check each hop, and name the first broken one with its fix",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: complete(completeHost),
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			say, heading := printer(cmd.OutOrStdout()), ""
			return a.Doctor().Run(cmd.Context(), cmp.Or(args...), func(host string, f doctor.Finding) {
				if host = cmp.Or(host, "this machine"); host != heading {
					say(host)
					heading = host
				}
				if say(fmt.Sprintf("  %-7s  %-11s  %s", f.Health, f.Hop, f.Detail)); f.Fix != "" {
					say(fmt.Sprintf("  %20s  fix: %s", "", f.Fix))
				}
			})
		}),
	}
}
