package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/pool"
	"github.com/lacode-dev/lacode/tunnel"
)

func poolCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pool",
		Short:   "Show, check and change the models that subagents share",
		Example: "  lacode pool status\n  lacode pool check",
		Args:    knownCommand,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name one of status, check, set, remove, profile, clear and explain")
		},
	}
	cmd.AddCommand(poolStatusCommand(), poolCheckCommand(), poolSetCommand(), poolRemoveCommand(), poolProfileCommand(), poolClearCommand(), poolExplainCommand())
	return cmd
}

func poolStatusCommand() *cobra.Command {
	var asJSON bool
	var host string
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show each slot's load and cooldown, and which is next",
		Example: "  lacode pool status\n  lacode pool status --remote devbox",
		Args:    argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) (err error) {
			var report app.PoolReport
			if host == "" {
				report, err = a.PoolReport(cmd.Context())
			} else {
				report, err = a.HostPoolReport(cmd.Context(), host, func(login *tunnel.LoginError) { warn(login.Error()) })
			}
			if err != nil {
				return err
			}
			return printPool(cmd, report, asJSON)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.Flags().StringVar(&host, "remote", "", "show the pool of a linked `HOST`")
	_ = cmd.RegisterFlagCompletionFunc("remote", complete(completeHost)) // the flag exists
	return cmd
}

func printPool(cmd *cobra.Command, report app.PoolReport, asJSON bool) error {
	for _, warning := range report.Warnings {
		warn(warning)
	}
	if asJSON {
		return printJSON(cmd.OutOrStdout(), report.Status)
	}
	fmt.Fprint(cmd.OutOrStdout(), wire.Clean(report.Text))
	return nil
}

// reportPoolEdit says what an edit did, and shows the pool that now holds, which may come from another file.
func reportPoolEdit(cmd *cobra.Command, a *app.App, edit app.PoolEdit, err error) error {
	say := printer(cmd.OutOrStdout())
	switch {
	case errors.Is(err, pool.ErrSlot), errors.Is(err, pool.ErrProfile):
		return misuse{err}
	case err != nil:
		return err
	case edit.CopiedFrom != "":
		say(fmt.Sprintf("Created %s as a copy of %s, which it replaces in this project.", edit.File, edit.CopiedFrom))
	case edit.Created:
		say("Created " + edit.File + ".")
	case edit.Deleted:
		say("Deleted " + edit.File + ", which had nothing left in it.")
	default:
		say("Saved " + edit.File + ".")
	}
	report, err := a.PoolReport(cmd.Context())
	if err == nil {
		err = printPool(cmd, report, false)
	}
	if edit.File == a.PoolFile() {
		adviseOnHosts(say, a, edit)
	}
	return err
}

// adviseOnHosts names the hosts that an edit of the laptop's pool.json has not reached.
func adviseOnHosts(say func(string), a *app.App, edit app.PoolEdit) {
	behind, own := a.HostsWithOtherPool()
	if len(behind)+len(own) > 0 {
		say("")
	}
	if len(behind) > 0 {
		say("The older list is still on " + listOf(behind) + ".")
	}
	switch {
	case len(behind) == 0:
	case edit.Deleted:
		say("An install leaves that copy in place. To go back to the preset there, delete ~/.config/lacode/pool.json on the host.")
	case len(behind) == 1:
		say("Update it with `lacode install --remote " + behind[0] + "`, and add --yes if the list has a new provider.")
	default:
		say("Update them with `lacode install --all`, and add --yes if the list has a new provider.")
	}
	for _, host := range own {
		say(host + " has a pool.json of its own, which no install replaces. Run this command there too.")
	}
}

func poolSetCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "set MODEL [WEIGHT]",
		Short: "Add a model to pool.json, or change its weight",
		Long: `Add a model to pool.json, or change its weight. Comments in the file are kept.

MODEL is provider/model-id, as "opencode models" prints it. WEIGHT is how many
subagents it takes at once, 1 by default; the heaviest slot with room goes first.
A new pool.json holds this model alone, and replaces the bundled preset.
Running agents use the change from their next subagent.`,
		Example: "  lacode pool set opencode/big-pickle 3",
		Args:    argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			slot, err := parseSlot(args...)
			if err != nil {
				return err
			}
			edit, err := a.PoolSet(cmd.Context(), slot)
			return reportPoolEdit(cmd, a, edit, err)
		}),
	}
}

// parseSlot reads a model and, if it follows, a weight. Without one the weight is 0.
func parseSlot(words ...string) (pool.Slot, error) {
	slot := pool.Slot{Model: pool.Model(strings.TrimSpace(words[0]))}
	if len(words) == 1 {
		return slot, nil
	}
	text := strings.Join(words[1:], "=")
	weight, err := strconv.ParseFloat(text, 64)
	if err != nil || weight == 0 {
		return slot, misuse{fmt.Errorf("the weight %q is not a number above 0", text)}
	}
	slot.Weight = weight
	return slot, nil
}

func poolRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "remove MODEL",
		Short:   "Take a model out of pool.json and its profiles",
		Example: "  lacode pool remove opencode/big-pickle",
		Args:    argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			edit, err := a.PoolRemove(cmd.Context(), pool.Model(args[0]))
			return reportPoolEdit(cmd, a, edit, err)
		}),
	}
}

func poolClearCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "clear",
		Short:   "End all cooldowns and refusals on this machine",
		Example: "  lacode pool clear",
		Args:    argsOfUse,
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
		Args:    argsOfUse,
		RunE: run(func(cmd *cobra.Command, _ *app.App, _ []string) error {
			_, err := interruptibly(cmd.Context(), func() ([]byte, error) { return nil, app.ExplainErrors(cmd.InOrStdin(), cmd.OutOrStdout()) })
			return err
		}),
	}
}
