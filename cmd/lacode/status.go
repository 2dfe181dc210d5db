package main

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/wire"
)

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show which hosts are connected, what is muted, and what waits",
		Example: "  lacode status\n  lacode status --json",
		Args:    argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			a.ResumeSummary()
			status, err := a.Status()
			if asJSON {
				return cmp.Or(printJSON(cmd.OutOrStdout(), status), err)
			}
			printStatus(cmd.OutOrStdout(), status)
			return err
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func printStatus(out io.Writer, status app.Status) {
	table := newTable(out)
	for _, host := range status.Hosts {
		state, detail := "down", cmp.Or(host.Error, "connecting")
		if host.Connected {
			state, detail = "connected", fmt.Sprintf("%.1f ms  %s", host.RTT, host.Error)
		}
		if !host.Since.IsZero() {
			state += " for " + time.Since(host.Since).Round(time.Second).String()
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", host.Name, state, detail)
	}
	_ = table.Flush()
	switch {
	case status.Laptops > 0:
		printLaptops(out, status.Linked)
	case len(status.Hosts) == 0:
		fmt.Fprintln(out, "No hosts yet. Add one with `lacode install --remote HOST`.")
	}
	printMutes(out, status.Mutes)
	for _, prompt := range status.Waiting {
		fmt.Fprintf(out, "Waiting: [%s] %s  (lacode answer %s)\n", prompt.Host, prompt.Title, prompt.ID)
		printIndented(out, source(wire.Notice{Agent: prompt.Agent, Session: prompt.Session, Place: prompt.Place}))
		if prompt.Problem != "" {
			printIndented(out, "It has no popup: "+prompt.Problem)
		}
	}
	fmt.Fprintf(out, "Queued here: %d\n", status.Queued)
	if status.SetAside > 0 {
		fmt.Fprintf(out, "Set aside as undeliverable: %d, in the folders named aside below ~/.local/state/lacode\n", status.SetAside)
	}
}

func printLaptops(out io.Writer, laptops []app.LaptopStatus) {
	fmt.Fprintf(out, "Laptops that get this host's notices: %d\n", len(laptops))
	table := newTable(out)
	for _, laptop := range laptops {
		who, heard := laptop.User, "never heard from"
		if laptop.Name != "" {
			who += "@" + laptop.Name
		}
		if !laptop.Heard.IsZero() {
			heard = "last heard " + max(0, time.Since(laptop.Heard)).Round(time.Second).String() + " ago"
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%d queued\n", laptop.ID, who, heard, laptop.Queued)
	}
	_ = table.Flush()
	fmt.Fprintln(out, "To drop one that is gone for good: lacode uninstall --laptop ID")
}
