package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/pool"
)

func poolCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pool",
		Short: "Show and change the models that opencode's subagents share",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name one of status, set, remove, clear and explain")
		},
	}
	cmd.AddCommand(poolStatusCommand(), poolSetCommand(), poolRemoveCommand(), poolClearCommand(), poolExplainCommand())
	return cmd
}

func poolStatusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each slot's load and cooldown, and which is next",
		Args:  cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			if asJSON {
				status, err := poolStatus(cmd, a)
				if err != nil {
					return err
				}
				return json.NewEncoder(cmd.OutOrStdout()).Encode(status)
			}
			return printPool(cmd, a)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func poolStatus(cmd *cobra.Command, a *app.App) (app.PoolStatus, error) {
	status, warnings, err := a.PoolStatus(cmd.Context())
	for _, warning := range warnings {
		warn(warning)
	}
	return status, err
}

// printPool also follows an edit, to show whether the edited file is the one in force.
func printPool(cmd *cobra.Command, a *app.App) error {
	status, err := poolStatus(cmd, a)
	if err != nil {
		return err
	}
	if !status.On {
		printer(cmd.OutOrStdout())("The pool is off: " + status.Off + ".")
	}
	if len(status.Slots)+len(status.Profiles) > 0 {
		fmt.Fprint(cmd.OutOrStdout(), status.Status)
	}
	return nil
}

func reportPoolEdit(cmd *cobra.Command, a *app.App, created bool, err error) error {
	switch {
	case errors.Is(err, pool.ErrSlot):
		return misuse{err}
	case err != nil:
		return err
	case created:
		fmt.Fprintf(cmd.OutOrStdout(), "Created %s, which replaces the bundled preset.\n", a.PoolFile())
	default:
		fmt.Fprintf(cmd.OutOrStdout(), "Saved %s.\n", a.PoolFile())
	}
	return printPool(cmd, a)
}

func poolSetCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "set MODEL [WEIGHT]",
		Short: "Add a model to pool.json, or change its weight",
		Long: `Add a model to pool.json, or change its weight. Comments in the file are kept.

MODEL is provider/model-id, as "opencode models" prints it. WEIGHT is how many
subagents it takes at once, 1 by default; the heaviest slot with room goes first.
Running opencode processes use the change from their next subagent.`,
		Example: "  lacode pool set opencode/big-pickle 3",
		Args:    cobra.RangeArgs(1, 2),
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) (err error) {
			slot := pool.Slot{Model: pool.Model(args[0])}
			if len(args) == 2 {
				if slot.Weight, err = strconv.ParseFloat(args[1], 64); err != nil || slot.Weight == 0 {
					return misuse{fmt.Errorf("the weight %q is not a number above 0", args[1])}
				}
			}
			created, err := a.PoolSet(cmd.Context(), slot)
			return reportPoolEdit(cmd, a, created, err)
		}),
	}
}

func poolRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "remove MODEL",
		Short: "Take a model out of pool.json and its profiles",
		Args:  cobra.ExactArgs(1),
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			created, err := a.PoolRemove(cmd.Context(), pool.Model(args[0]))
			return reportPoolEdit(cmd, a, created, err)
		}),
	}
}

func poolClearCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "clear",
		Short: "End all cooldowns on this machine",
		Args:  cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			ended, err := a.PoolClear(cmd.Context())
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Cooldowns ended: %d\n", ended)
			}
			return err
		}),
	}
}

func poolExplainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "explain",
		Short: "Say whether providers' errors count as limits, and for how long",
		Long: `Say whether providers' errors count as limits, and for how long.

Each line of stdin is {"status","headers","message","now"}, where any field may be
left out and "now" is an RFC 3339 time. Each gets a line {"limited","reset_seconds"}.`,
		Example: `  echo '{"status":429,"message":"Try again in 2h"}' | lacode pool explain`,
		Args:    cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ *app.App, _ []string) error {
			return app.ExplainErrors(cmd.InOrStdin(), cmd.OutOrStdout())
		}),
	}
}
