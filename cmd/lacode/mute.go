package main

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/wire"
)

func muteCommand() *cobra.Command {
	var host, session string
	cmd := &cobra.Command{
		Use:   "mute [DURATION]",
		Short: "Keep the desktop and the phone quiet for a while",
		Long: `Keep the desktop and the phone quiet, for everything or for one host or session.

Run it on the laptop. Open popups close, but the log and the board go on, and you can
still answer prompts there. The mute ends after DURATION, such as 45m or a number of
seconds, or with "lacode unmute". You then get one summary, and the open prompts.
The phone stays quiet even while the laptop sleeps.`,
		Example: `  lacode mute 45m
  lacode mute --host devbox
  lacode mute 2h --session k3x`,
		Args:              argsOfUse,
		ValidArgsFunction: cobra.FixedCompletions([]string{"15m", "30m", "1h", "2h", "8h"}, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveKeepOrder),
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) (err error) {
			var duration config.Duration
			if len(args) > 0 {
				err = duration.Set(args[0])
				if err != nil || duration <= 0 {
					return misuse{fmt.Errorf("%q is no duration; write one such as 45m or 1h30m, or a number of seconds, or leave it out", args[0])}
				}
			}
			scope, err := muteScope(cmd, a, host, session)
			if err != nil {
				return err
			}
			if err := a.Mute(scope, time.Duration(duration)); err != nil {
				return err
			}
			printMutes(cmd.OutOrStdout(), a.Mutes())
			printUntold(cmd, a, scope, "so it can still ring the phone")
			if a.HasLaptops() {
				fmt.Fprintln(cmd.OutOrStdout(), "That is for this machine's desktop. The laptops that are linked to it keep their popups.")
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&host, "host", "", "mute only the host `NAME`")
	cmd.Flags().StringVar(&session, "session", "", "mute only the session `ID`")
	_ = cmd.RegisterFlagCompletionFunc("host", complete(completeAnyHost))
	_ = cmd.RegisterFlagCompletionFunc("session", complete(func(a *app.App, _ []string) []cobra.Completion { return completeSession("")(a, nil) }))
	return cmd
}

func unmuteCommand() *cobra.Command {
	var host, session string
	cmd := &cobra.Command{
		Use:   "unmute",
		Short: "End the mutes, and show a summary and the open prompts",
		Example: `  lacode unmute
  lacode unmute --session k3x`,
		Args: argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			scope, err := muteScope(cmd, a, host, session)
			if err != nil {
				return err
			}
			before := len(a.Mutes())
			if err := a.Unmute(scope); err != nil {
				return err
			}
			left := a.Mutes()
			switch {
			case len(left) < before:
				fmt.Fprintln(cmd.OutOrStdout(), wire.CleanLine("Unmuted: "+scope.String()))
			case before == 0:
				fmt.Fprintln(cmd.OutOrStdout(), "Nothing was muted.")
			default:
				fmt.Fprintln(cmd.OutOrStdout(), "That was not muted.")
			}
			printMutes(cmd.OutOrStdout(), left)
			printUntold(cmd, a, scope, "so it may keep the phone quiet")
			return nil
		}),
	}
	cmd.Flags().StringVar(&host, "host", "", "end only the mutes of the host `NAME` and its sessions")
	cmd.Flags().StringVar(&session, "session", "", "end only the mute of the session `ID`")
	_ = cmd.RegisterFlagCompletionFunc("host", completeMuted(func(s mute.Scope) string { return s.Host }))
	_ = cmd.RegisterFlagCompletionFunc("session", completeMuted(func(s mute.Scope) string { return s.Session }))
	return cmd
}

// muteScope reads --host and --session. It refuses an empty one, as from an unset shell variable, which would mute everything.
func muteScope(cmd *cobra.Command, a *app.App, host, session string) (mute.Scope, error) {
	for _, name := range []string{"host", "session"} {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return mute.Scope{}, misuse{fmt.Errorf("--%s is empty", name)}
		}
	}
	return a.MuteScope(host, session)
}

func printMutes(out io.Writer, mutes mute.List) {
	for _, m := range mutes {
		fmt.Fprintln(out, wire.CleanLine("Muted: "+m.String()))
	}
}

// printUntold waits until the hosts that ring the phone have the mutes, since the lid may close next, and names the others.
func printUntold(cmd *cobra.Command, a *app.App, scope mute.Scope, effect string) {
	for _, name := range a.AwaitMutes(cmd.Context(), scope) {
		printer(cmd.OutOrStdout())("! " + name + " has not heard of this, " + effect + " until its link is next up.")
	}
}

// completeAnyHost offers this machine too.
func completeAnyHost(a *app.App, _ []string) []cobra.Completion {
	return append(a.HostNames(), machine.Name())
}

func completeMuted(part func(mute.Scope) string) cobra.CompletionFunc {
	return complete(func(a *app.App, _ []string) (words []cobra.Completion) {
		for _, m := range a.Mutes() {
			if word := part(m.Scope); word != "" && !slices.Contains(words, word) {
				words = append(words, word)
			}
		}
		return words
	})
}
