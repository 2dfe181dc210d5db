package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/wire"
)

func muteCommand() *cobra.Command {
	var host, session string
	cmd := &cobra.Command{
		Use:   "mute [DURATION]",
		Short: "Keep the desktop and the phone quiet for a while",
		Long: `Keep popups off the desktop: all of them, one host's or one session's.

Those that are open go. The log and the board go on, and prompts can be answered
there. The mute ends after DURATION, or with ` + "`lacode unmute`" + `, and then one summary
and the open prompts show. Run it on the laptop: a host has no popups to mute.
A mute holds for the phone too, also while the laptop sleeps.`,
		Example: `  lacode mute 45m
  lacode mute --host devbox
  lacode mute 2h --session k3x`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions([]string{"15m", "30m", "1h", "2h", "8h"}, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveKeepOrder),
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) (err error) {
			var duration time.Duration
			if len(args) > 0 {
				duration, err = time.ParseDuration(strings.ToLower(args[0]))
				if err != nil || duration <= 0 {
					return misuse{fmt.Errorf("%q is no duration; write one such as 90s, 45m or 1h30m, or leave it out", args[0])}
				}
			}
			scope, err := muteScope(cmd, a, host, session)
			if err != nil {
				return err
			}
			if err := a.Mute(scope, duration); err != nil {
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
		Args: cobra.NoArgs,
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

// muteScope refuses an empty flag, as from a shell variable that is not set, which would widen the scope.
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
