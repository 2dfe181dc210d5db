package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/kit"
	"github.com/lacode-dev/lacode/internal/kit/deploy"
)

func kitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kit",
		Short: "Give every agent on every host the same skills, commands, subagents and rules",
		Long: `Give every agent on every host the same skills, commands, subagents and rules.

A kit is a folder, ~/.config/lacode/kits/NAME, that holds any of skills/NAME/SKILL.md,
commands/NAME.md, agents/NAME.md and rules/NAME.md. lacode writes each item in the
form and the place that each agent reads, and can take it all back.
The kit "team" comes with lacode.`,
		Example: `  lacode kit import mine
  lacode kit on mine team --all
  lacode kit status`,
	}
	cmd.AddCommand(kitListCommand(), kitOnCommand(), kitOffCommand(), kitStatusCommand(), kitImportCommand())
	return cmd
}

func kitOnCommand() *cobra.Command {
	var where kitFlags
	cmd := &cobra.Command{
		Use:   "on NAME...",
		Short: "Write kits into the agents, or update them",
		Long: `Write kits into the agents, or update them.

Run it again after you have changed a kit: it updates what differs, and removes what
the kit no longer has. It never replaces a file of yours, or one that you have changed
since. Such an item is named and skipped, and the rest goes on.

With --session, one running opencode, pi or omp session gets the rules and skills from
its next turn, and none of your files changes.`,
		Example: `  lacode kit on team
  lacode kit on mine --remote devbox --dry-run
  lacode kit on mine --project
  lacode kit on mine --session k3x`,
		Args:              kitNames,
		ValidArgsFunction: complete(completeKit),
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			q := deploy.Request{Verb: deploy.On, Names: withoutRepeats(args), DryRun: where.dryRun}
			var err error
			q.Kits, err = a.LoadKits(q.Names)
			if err != nil {
				return err
			}
			for _, k := range q.Kits {
				printIgnored(cmd.OutOrStdout(), k)
			}
			return changeKits(cmd, a, where, q)
		}),
	}
	where.addPlaces(cmd)
	where.addChange(cmd)
	return cmd
}

func kitOffCommand() *cobra.Command {
	var where kitFlags
	cmd := &cobra.Command{
		Use:   "off NAME...",
		Short: "Take kits out of the agents again",
		Long: `Take kits out of the agents again.

Your files go back to what they were, with all that you have changed in them since.
A file of the kit's that you have changed stays, and so does an item that another kit shares.`,
		Example: `  lacode kit off team
  lacode kit off mine --all --dry-run`,
		Args:              kitNames,
		ValidArgsFunction: complete(completeKit),
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			return changeKits(cmd, a, where, deploy.Request{Verb: deploy.Off, Names: withoutRepeats(args), DryRun: where.dryRun})
		}),
	}
	where.addPlaces(cmd)
	where.addChange(cmd)
	return cmd
}

func changeKits(cmd *cobra.Command, a *app.App, where kitFlags, q deploy.Request) error {
	results, err := where.ask(cmd, a, q)
	if err != nil {
		return err
	}
	for _, result := range results {
		printKitChange(cmd.OutOrStdout(), result, q)
	}
	if q.DryRun {
		fmt.Fprintln(cmd.OutOrStdout(), "This was a dry run, and nothing was changed.")
	}
	return kitFailures(results)
}

func kitStatusCommand() *cobra.Command {
	var where kitFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status [NAME...]",
		Short: "Show which kits are on where, and what has drifted",
		Long: `Show which kits are on where, and what has drifted.

It looks at this machine and at every linked host, unless a flag narrows that.
In each agent, an item is one of:

  current   as the kit has it
  outdated  the kit has changed; ` + "`lacode kit on`" + ` updates it
  missing   its file has gone; ` + "`lacode kit on`" + ` writes it again
  changed   you changed it, so lacode leaves it alone
  conflict  a file of yours is in its place
  left out  the agent has no place for it, or cannot keep one of its restrictions`,
		Example: `  lacode kit status
  lacode kit status team --remote devbox --json`,
		ValidArgsFunction: complete(completeKit),
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			where.all = where.all || len(where.hosts) == 0 && !cmd.Flag("project").Changed
			results, err := where.ask(cmd, a, deploy.Request{Verb: deploy.Status, Names: args})
			if err != nil {
				return err
			}
			for _, warning := range a.CompareKits(results) {
				warn(warning)
			}
			if asJSON {
				return errors.Join(printJSON(cmd.OutOrStdout(), kitStatusJSON(results)), kitFailures(results))
			}
			printKitStatus(cmd.OutOrStdout(), results)
			return kitFailures(results)
		}),
	}
	where.addPlaces(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with every item")
	return cmd
}

func kitListCommand() *cobra.Command {
	var where kitFlags
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the kits, with what each holds and where it is on",
		Example: `  lacode kit list
  lacode kit list --all`,
		Args: argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			results, err := where.ask(cmd, a, deploy.Request{Verb: deploy.Status})
			if err != nil {
				return err
			}
			printKitList(cmd.OutOrStdout(), a.KitLibrary(), results)
			return kitFailures(results)
		}),
	}
	where.addPlaces(cmd)
	return cmd
}

func kitImportCommand() *cobra.Command {
	var where kitFlags
	cmd := &cobra.Command{
		Use:   "import NAME",
		Short: "Make a new kit of what your agents have now",
		Long: `Make a new kit of what your agents have now.

It copies their skills, commands, subagents, rules and instruction files, and changes
none of them. What a kit has written is passed over. The new kit is on this machine,
also with --remote. Read a host's items before you turn them on: they can hold scripts.`,
		Example: `  lacode kit import mine
  lacode kit import work --remote devbox --dry-run`,
		Args: argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			library, made := a.KitLibrary(), kit.Kit{Name: args[0]}
			if err := library.CheckNew(made.Name); err != nil {
				return err
			}
			results, err := where.ask(cmd, a, deploy.Request{Verb: deploy.Import})
			if err == nil {
				err = kitFailures(results)
			}
			if err != nil {
				return err
			}
			for _, result := range results {
				warnings, err := deploy.Merge(&made, result.Found)
				if err != nil {
					return fmt.Errorf("the items of these machines do not fit into one kit: %w", err)
				}
				printKitWarnings(cmd.OutOrStdout(), result, append(result.Warnings, warnings...))
			}
			if len(made.Items) == 0 {
				return errors.New("the agents have no skill, command, subagent or rule to import; make a kit by hand, as `lacode kit --help` describes")
			}
			if !where.dryRun {
				err = library.Create(made)
			}
			if err == nil {
				printKitImport(cmd.OutOrStdout(), library, made, where.dryRun)
			}
			return err
		}),
	}
	where.addPlaces(cmd)
	cmd.Flags().BoolVar(&where.dryRun, "dry-run", false, "show the new kit's files as a diff, and write nothing")
	return cmd
}

// kitEndCommand is what the kit commands run on a host.
func kitEndCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "kit-end",
		Hidden: true,
		Args:   argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			return a.KitEnd(cmd.Context(), os.Stdin, os.Stdout)
		}),
	}
}

// kitNames checks the arguments of on and off. A folder among them was most likely meant for --project.
func kitNames(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name a kit; `lacode kit list` shows them")
	}
	for _, name := range args {
		if strings.Contains(name, "/") || name == "." {
			return fmt.Errorf("%q is a path and not the name of a kit; write a project's folder as --project=DIR", name)
		}
	}
	return nil
}

func withoutRepeats(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func completeKit(a *app.App, args []string) []cobra.Completion {
	names := withoutRepeats(append(a.KitLibrary().Names(), a.KitsOn()...))
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(args, name) || kit.CheckName(name) != nil })
}

// kitFailures is the error of a command for which some machines have failed.
func kitFailures(results []app.KitResult) error {
	var causes []string
	for _, result := range results {
		switch {
		case result.Err == nil:
		case result.Here && len(results) == 1:
			return result.Err
		default:
			causes = append(causes, machineWords(result)+": "+result.Err.Error())
		}
	}
	if len(causes) == 0 {
		return nil
	}
	for _, cause := range causes[:len(causes)-1] {
		warn(cause)
	}
	return errors.New(causes[len(causes)-1])
}
