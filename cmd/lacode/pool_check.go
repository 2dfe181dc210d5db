package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/cmd/lacode/internal/poolcheck"
	"github.com/lacode-dev/lacode/internal/slotcheck"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A checkedSlot is one element of `pool check --json`.
type checkedSlot struct {
	Agent string `json:"agent"`
	slotcheck.Result
}

func poolCheckCommand() *cobra.Command {
	var onlyAgent string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check [MODEL...]",
		Short: "Try each slot with one small real task",
		Long: `Try each slot with one small task, and say what works, how fast, and why not.

This makes real requests, which count against your limits and may be billed.
Each agent that uses the pool runs the task in an empty folder, so none of your
code is sent. A slot that had refused is back in use if it works now.

The exit status is 1 if no slot works.`,
		Example: "  lacode pool check\n  lacode pool check --agent pi zai/glm-4.7-flash",
		RunE: run(func(cmd *cobra.Command, a *app.App, models []string) error {
			check, err := a.PlanPoolCheck(cmd.Context(), strings.ToLower(onlyAgent), models)
			if err != nil {
				return err
			}
			say, announce := printer(cmd.OutOrStdout()), printer(cmd.OutOrStdout())
			if asJSON {
				say, announce = func(string) {}, printer(cmd.ErrOrStderr())
			}
			announce("This makes real requests to " + listOf(check.Providers) + ": one small task for each slot, with none of your code.")
			for _, warning := range check.Warnings {
				warn(warning)
			}
			slots, works := []checkedSlot{}, 0
			for _, agent := range check.Agents {
				say("")
				say(agent.Name)
				err = errors.Join(err, poolcheck.Run(cmd.Context(), agent, check.Plan, func(r slotcheck.Result) {
					if !asJSON {
						printResult(cmd.OutOrStdout(), r)
					}
					slots = append(slots, checkedSlot{agent.Name, r})
					if r.Outcome == slotcheck.Works {
						works++
					}
				}))
				if cmd.Context().Err() != nil {
					return errors.New("the check was interrupted")
				}
			}
			if asJSON {
				err = errors.Join(err, printJSON(cmd.OutOrStdout(), map[string]any{"slots": slots}))
			}
			if err == nil && works == 0 {
				return errors.New("no slot works; log in to a provider in the agent, or choose other models with `lacode pool set`")
			}
			say("")
			say(fmt.Sprintf("Slots that work: %d of %d", works, len(slots)))
			return err
		}),
	}
	cmd.Flags().StringVar(&onlyAgent, "agent", "", "try only the agent with this `NAME`: opencode, pi or omp")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func printResult(out io.Writer, r slotcheck.Result) {
	c, text := faint, fmt.Sprintf("%s: %s", r.Model, r.Reason)
	switch r.Outcome {
	case slotcheck.Works:
		c, text = green, fmt.Sprintf("%s, in %.1f s", r.Model, r.Seconds)
	case slotcheck.Fails:
		c, text = red, fmt.Sprintf("%s, after %.1f s: %s", r.Model, r.Seconds, r.Reason)
	}
	fmt.Fprintf(out, "  %s  %s\n", paint(out, c, fmt.Sprintf("%-6s", r.Outcome)), wire.CleanLine(text))
}
