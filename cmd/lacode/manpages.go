//go:build manpages

package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/lacode-dev/lacode/internal/version"
)

// packagingCommands are built only for `make dist`, so that a release carries no Markdown converter.
func packagingCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use:    "manpages FOLDER",
		Hidden: true,
		Args:   argsOfUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			cmd.Root().DisableAutoGenTag = true
			return doc.GenManTree(cmd.Root(), &doc.GenManHeader{Source: "lacode " + version.Number, Manual: "lacode manual"}, args[0])
		},
	}}
}
