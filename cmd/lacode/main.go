// Command lacode puts a coding agent's "finished", "failed" and "needs you" on
// your desktop, wherever the agent runs.
//
// Output rules: results go to stdout. An error is one line on stderr, starts
// with "lacode: " and gives the cause, then the next step. Text that came from
// elsewhere passes through wire.Clean. Only a terminal gets colour, and none under NO_COLOR.
// Misuse exits 2, any other failure 1.
//
// `notify` and `hook` start for every event, so the settings below spare Go's runtime some work: it
// neither follows the cgroup's CPU limit, which lacode never comes near, nor names its memory for debuggers.
//
//go:debug containermaxprocs=0
//go:debug decoratemappings=0
//go:debug updatemaxprocs=0
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/version"
)

func main() {
	growStack()
	first := ""
	if len(os.Args) > 1 {
		first = os.Args[1]
	}
	// These three run for every event or message, so they skip the cost of building the other commands.
	switch first {
	case "hook":
		hook(os.Args[2:])
	case "notify":
		execute(context.Background(), rootOf(notifyCommand()))
	case "send":
		execute(untilSignalSoon(), rootOf(sendCommand()))
	default:
		execute(untilSignal(), newRoot())
	}
}

// growStack makes Go enlarge the stack now, while it is short. To do that later, Go would look up
// every function on it, in pages of the binary that are not mapped yet. That is 2% of a `notify`.
//
//go:noinline
func growStack() {
	var room [16 << 10]byte
	runtime.KeepAlive(&room)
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

// rootOf makes the command `lacode` with these subcommands.
func rootOf(commands ...*cobra.Command) *cobra.Command {
	root := &cobra.Command{
		Use:   "lacode",
		Short: "Tell you when a coding agent on a remote host needs you, and carry your answer back",
		Long: `lacode tells you when a coding agent on a remote host has finished, has failed or
needs you, and carries your answer back. Run it on your laptop.`,
		Example:       "  lacode install --remote devbox\n  lacode board",
		Version:       version.Number,
		SilenceErrors: true,
		SilenceUsage:  true,
		// Only the whole tree of commands needs this one.
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.SetUsageFunc(printUsage)
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(commands...)
	return root
}

// newRoot makes `lacode` with all of its commands.
func newRoot() *cobra.Command {
	cobra.EnableCommandSorting = false
	// These are hidden: only lacode itself runs them.
	root := rootOf(setupCommand(), farEndCommand(), kitEndCommand(), deliverCommand(), pluginCommand(), watchCommand(), attachCommand(), raiseCommand())
	root.AddCommand(packagingCommands()...)
	addGroup(root, "Daily use",
		boardCommand(), lsCommand(), showCommand(), answerCommand(), sendCommand(), stopCommand(), jumpCommand(),
		muteCommand(), unmuteCommand(), notifyCommand(), logCommand(), statusCommand())
	addGroup(root, "Set-up", installCommand(), uninstallCommand(), doctorCommand(), phoneCommand(), poolCommand(), kitCommand(), demoCommand())
	addGroup(root, "Plumbing", tunnelCommand(), receiveCommand(), versionCommand())
	root.CompletionOptions.DisableDefaultCmd = false
	root.SetCompletionCommandGroupID("Plumbing")
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	// Left to cobra, a misspelt subcommand prints some help and exits 0.
	for _, cmd := range append(root.Commands(), root) {
		if cmd.Name() == "completion" {
			describeCompletion(cmd)
		}
		if cmd.Name() == "help" {
			cmd.Use, cmd.Long, cmd.Example = "help [COMMAND]", "Show a command's help page.", "  lacode help install"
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
