package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/receiver"
)

func logCommand() *cobra.Command {
	var asJSON, follow bool
	var last int
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Print the notices that arrived, oldest first",
		Args:  cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			if last < 0 {
				return misuse{errors.New("-n needs a count, or 0 for all")}
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			err := a.Inbox().ReadLog(cmd.Context(), last, follow, func(e receiver.Entry) (err error) {
				if asJSON {
					err = printJSON(out, e)
				} else {
					printEntry(out, e)
				}
				if follow && err == nil {
					err = out.Flush()
				}
				return err
			})
			return errors.Join(err, out.Flush())
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	cmd.Flags().IntVarP(&last, "lines", "n", 20, "print the last `N` notices; 0 is all")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing new notices")
	return cmd
}

func printEntry(out io.Writer, e receiver.Entry) {
	heading := fmt.Sprintf("%s  [%s] %s", e.Time.Local().Format(time.DateTime), e.Host, e.Title)
	if e.Age > 0 {
		heading += fmt.Sprintf("  (queued for %s)", time.Duration(e.Age)*time.Second)
	}
	fmt.Fprintln(out, wire.CleanLine(heading))
	printIndented(out, e.Place, e.Body, e.Setback, strings.Join(e.Replaced, "\n"))
}

// printIndented keeps a sender's lines from passing for lacode's own.
func printIndented(out io.Writer, texts ...string) {
	for _, text := range texts {
		for line := range strings.Lines(wire.Clean(text)) {
			fmt.Fprintln(out, "    "+strings.TrimSuffix(line, "\n"))
		}
	}
}
