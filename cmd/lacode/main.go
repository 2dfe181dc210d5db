// Command lacode puts a coding agent's "finished", "failed" and "needs you" on
// your desktop, wherever the agent runs.
//
// Output rules: results go to stdout. An error is one line on stderr, starts
// with "lacode: " and gives the cause, then the next step. Text that came from
// elsewhere passes through wire.Clean. Misuse exits 2, any other failure 1.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/version"
)

func main() {
	first := ""
	if len(os.Args) > 1 {
		first = os.Args[1]
	}
	// These three start for every event or message, and are spared the making of the other commands.
	switch first {
	case "hook":
		hook(os.Args[2:])
	case "notify":
		execute(untilSignalSoon(), rootOf(notifyCommand()))
	case "send":
		execute(untilSignalSoon(), rootOf(sendCommand()))
	default:
		execute(untilSignal(), newRoot())
	}
}

// execute runs the command line, and exits if that fails.
func execute(ctx context.Context, root *cobra.Command) {
	cmd, err := root.ExecuteContextC(ctx)
	var failed failure
	switch {
	case err == nil:
	case errors.As(err, &failed):
		warn(err.Error())
		os.Exit(1)
	default:
		warn(fmt.Sprintf("%v; see `%s --help`", err, cmd.CommandPath()))
		os.Exit(2)
	}
}

func rootOf(commands ...*cobra.Command) *cobra.Command {
	root := &cobra.Command{
		Use:           "lacode",
		Short:         "Desktop notifications and answers for coding agents on remote hosts",
		Version:       version.Number,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(commands...)
	return root
}

func newRoot() *cobra.Command {
	root := rootOf(
		installCommand(), uninstallCommand(), setupCommand(), doctorCommand(), demoCommand(),
		notifyCommand(), statusCommand(), answerCommand(), logCommand(), versionCommand(),
		tunnelCommand(), receiveCommand(), farEndCommand(), deliverCommand(),
		pluginCommand(), watchCommand(),
		boardCommand(), lsCommand(), showCommand(), sendCommand(), stopCommand(),
		jumpCommand(), attachCommand(), raiseCommand(),
		muteCommand(), unmuteCommand(), phoneCommand(),
		poolCommand(),
	)
	root.AddCommand(packagingCommands()...)
	// Left to cobra, a misspelt subcommand prints some help and exits 0.
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range append(root.Commands(), root) {
		if cmd.Name() == "help" {
			cmd.Args = func(_ *cobra.Command, args []string) error {
				topic, rest, _ := root.Find(args)
				return knownCommand(topic, rest)
			}
		} else if !cmd.Runnable() {
			cmd.Args, cmd.RunE = knownCommand, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
	return root
}

func knownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q (did you mean %s?)", args[0], near[0])
	}
	return fmt.Errorf("unknown command %q", args[0])
}

// A failure is an error from a command's work. Every other error is misuse,
// which is how cobra's own checks of flags and arguments exit 2.
type failure struct{ error }

// misuse marks an error from a command's work as the caller's mistake.
type misuse struct{ error }

// run adapts a command's work to cobra.
func run(work func(cmd *cobra.Command, a *app.App, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a, err := app.New(os.Getenv, slog.New(slog.NewTextHandler(os.Stderr, nil)))
		if err == nil {
			err = work(cmd, a, args)
		}
		if err == nil || errors.As(err, &misuse{}) {
			return err
		}
		return failure{err}
	}
}

// complete adapts a list of words to cobra.
func complete(words func(a *app.App, args []string) []cobra.Completion) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		a, err := app.New(os.Getenv, slog.New(slog.DiscardHandler))
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return words(a, args), cobra.ShellCompDirectiveNoFileComp
	}
}
