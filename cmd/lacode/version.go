package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/internal/version"
)

func versionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  lacode version",
		Args:    argsOfUse,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !asJSON {
				fmt.Fprintf(cmd.OutOrStdout(), "lacode %s %s/%s\n", version.Number, runtime.GOOS, runtime.GOARCH)
				return nil
			}
			self, err := version.Self()
			if err != nil {
				return failure{err}
			}
			return printJSON(cmd.OutOrStdout(), self)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object, with the binary's SHA-256")
	return cmd
}
