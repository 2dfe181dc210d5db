package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/pool"
)

func poolProfileCommand() *cobra.Command {
	var inProject bool
	cmd := &cobra.Command{
		Use:   "profile",
		Short: "Choose slots by subagent and by the parent's model",
		Long: `Choose slots by subagent and by the parent's model.

A spawn takes the slots of the first profile that matches it. In pi and omp, only
the subagents that a profile names are pooled. Edits keep the file's comments.`,
		Example: "  lacode pool profile add scouts --agent scout zai/glm-4.7-flash\n  lacode pool profile list",
		Args:    knownCommand,
		RunE:    func(*cobra.Command, []string) error { return errors.New("name one of add, set, remove and list") },
	}
	cmd.PersistentFlags().BoolVar(&inProject, "project", false, "use this project's .opencode/lacode-pool.json, not your pool.json")
	cmd.AddCommand(
		profileWriteCommand(&inProject, pool.AddProfile, &cobra.Command{
			Use:   "add NAME [MODEL[=WEIGHT]...]",
			Short: "Add a profile",
			Long: `Add a profile after those that are there.

With no MODEL it uses the pool's own slots. With no --agent it is for opencode's
three pooled subagents, and with no --parent it holds under any model.`,
			Example: "  lacode pool profile add work --parent 'anthropic/*' --agent scout anthropic/claude-haiku-4-5=4",
		}),
		profileWriteCommand(&inProject, pool.SetProfile, &cobra.Command{
			Use:   "set NAME [MODEL[=WEIGHT]...]",
			Short: "Change a profile",
			Long: `Change a profile, by its name or its number in the list.

The models, --agent and --parent each replace what the profile had. What you leave
out stays, and an empty value, as in --parent '', takes that part out.`,
			Example: "  lacode pool profile set work --agent scout,reviewer",
		}),
		profileRemoveCommand(&inProject), profileListCommand(&inProject),
	)
	return cmd
}

// profileWriteCommand completes `add` or `set`, which take the same arguments.
func profileWriteCommand(inProject *bool, write func([]byte, string, pool.ProfileChange) ([]byte, error), cmd *cobra.Command) *cobra.Command {
	var parent string
	var agents, slots []string
	cmd.Flags().StringVar(&parent, "parent", "", "match only parents whose model fits this `GLOB`, such as 'anthropic/*'")
	cmd.Flags().StringSliceVar(&agents, "agent", nil, "pool the subagents with these `NAMES`; repeat it, or use commas")
	cmd.Flags().StringSliceVar(&slots, "slot", nil, "give a `MODEL[=WEIGHT]`, as an argument does")
	cmd.Args = argsOfUse
	cmd.RunE = run(func(cmd *cobra.Command, a *app.App, args []string) error {
		var change pool.ProfileChange
		if cmd.Flags().Changed("parent") {
			change.Parent = &parent
		}
		if cmd.Flags().Changed("agent") {
			change.Agents = []string{}
		}
		for _, agent := range agents {
			change.Agents = append(change.Agents, strings.TrimSpace(agent))
		}
		if cmd.Flags().Changed("slot") || len(args) > 1 {
			change.Slots = []pool.Slot{}
		}
		for _, word := range slices.DeleteFunc(slices.Concat(args[1:], slots), func(word string) bool { return word == "" }) {
			slot, err := parseSlot(strings.Split(word, "=")...)
			if err != nil {
				return err
			}
			change.Slots = append(change.Slots, pool.Slot{Model: slot.Model, Weight: cmp.Or(slot.Weight, 1)})
		}
		if change.Parent == nil && change.Agents == nil && change.Slots == nil {
			return misuse{errors.New("give a model, --agent or --parent")}
		}
		edit, err := a.EditProfiles(cmd.Context(), *inProject, func(text []byte) ([]byte, error) { return write(text, args[0], change) })
		return reportPoolEdit(cmd, a, edit, err)
	})
	return cmd
}

func profileRemoveCommand(inProject *bool) *cobra.Command {
	return &cobra.Command{
		Use:     "remove NAME",
		Short:   "Remove a profile, by its name or its number in the list",
		Example: "  lacode pool profile remove work",
		Args:    argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			edit, err := a.EditProfiles(cmd.Context(), *inProject, func(text []byte) ([]byte, error) { return pool.RemoveProfile(text, args[0]) })
			return reportPoolEdit(cmd, a, edit, err)
		}),
	}
}

// A listedProfile is one element of `pool profile list --json`.
type listedProfile struct {
	Name   string      `json:"name"`
	Parent string      `json:"parent"`
	Agents []string    `json:"agents"`
	Slots  []pool.Slot `json:"slots"`
}

func profileListCommand(inProject *bool) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the profiles, in the order in which they are tried",
		Example: "  lacode pool profile list --project",
		Args:    argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			file, profiles, warnings, err := a.Profiles(*inProject)
			if err != nil {
				return err
			}
			for _, warning := range warnings {
				warn(warning)
			}
			if asJSON {
				listed := []listedProfile{}
				for _, p := range profiles {
					listed = append(listed, listedProfile{p.Name, p.Parent, append([]string{}, p.Agents...), append([]pool.Slot{}, p.Slots...)})
				}
				return printJSON(cmd.OutOrStdout(), map[string]any{"source": file, "profiles": listed})
			}
			if len(profiles) == 0 {
				printer(cmd.OutOrStdout())("There are no profiles. Add one with `lacode pool profile add`.")
				return nil
			}
			printer(cmd.OutOrStdout())("Source: " + file)
			table := newTable(cmd.OutOrStdout())
			fmt.Fprintln(table, "\n#\tNAME\tPARENT\tAGENTS\tSLOTS")
			for _, p := range profiles {
				var slots []string
				for _, slot := range p.Slots {
					slots = append(slots, fmt.Sprintf("%s=%v", slot.Model, slot.Weight))
				}
				cells := []string{
					strconv.Itoa(p.Number), cmp.Or(p.Name, "-"), cmp.Or(p.Parent, "any"),
					cmp.Or(strings.Join(p.Agents, ", "), "opencode's pooled ones"), cmp.Or(strings.Join(slots, " "), "the pool's own"),
				}
				for i, cell := range cells {
					cells[i] = wire.CleanLine(cell)
				}
				fmt.Fprintln(table, strings.Join(cells, "\t"))
			}
			return table.Flush()
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}
