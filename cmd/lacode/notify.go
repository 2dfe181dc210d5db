package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/wire"
)

func notifyCommand() *cobra.Command {
	var n wire.Notice
	var actions []string
	var wait bool
	var timeout config.Duration
	cmd := &cobra.Command{
		Use:   "notify [--] TITLE [BODY]",
		Short: "Send a notice to your desktop, from here or from a remote host",
		Long: `Send a notice to your desktop, from here or from a remote host.

It exits 0 once the notice is safely queued, also while the laptop sleeps.
A BODY of - is read from stdin. Put -- before text that starts with a dash.`,
		Example: `  make || lacode notify -u critical -i dialog-error "Build failed"
  tail -n 5 build.log | lacode notify "Build finished" -
  lacode notify -A Yes -A No --timeout 300 "Run the migration?"
  [ "$(lacode notify -A go=Deploy -A stop=Cancel "Deploy now?")" = go ] && ./deploy`,
		Args:              argsOfUse,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) (err error) {
			n.Choices, err = parseChoices(actions)
			if err != nil {
				return misuse{err}
			}
			n.Title = args[0]
			if len(args) > 1 {
				n.Body = args[1]
			}
			// Catching signals costs two threads, so that is done only if there is a wait to end.
			if wait || n.IsPrompt() || n.Body == "-" {
				cmd.SetContext(untilSignalSoon())
			} else {
				a.ReadLinksOnce()
			}
			if n.Body == "-" {
				body, err := interruptibly(cmd.Context(), func() ([]byte, error) { return io.ReadAll(io.LimitReader(cmd.InOrStdin(), wire.MaxPayload+1)) })
				if err != nil {
					return fmt.Errorf("cannot read the body: %w", err)
				}
				if len(body) > wire.MaxPayload {
					return wire.ErrTooLarge // before anything is trimmed, which would hide that the rest is missing
				}
				n.Body = strings.TrimRight(wire.StripColours(strings.TrimPrefix(string(body), "\ufeff")), "\r\n")
			}
			n.Title, n.Body = wire.StripColours(n.Title), wire.StripColours(n.Body)
			for _, problem := range wire.Check(n) {
				warn(problem + "; using the default, see `lacode notify --help`")
			}
			if !a.HasDesktop(cmd.Context()) {
				warn("this machine has no desktop and no laptop, so the notice stays queued; run `lacode install --remote` for it on your laptop")
			}
			return send(cmd, a, n, wait, time.Duration(timeout))
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&n.Urgency, "urgency", "u", wire.Normal, "the `LEVEL`, one of "+strings.Join(wire.Urgencies(), ", "))
	flags.StringVarP(&n.Icon, "icon", "i", wire.IconTerminal, "the icon's `NAME`, one of "+strings.Join(wire.Icons(), ", "))
	flags.StringArrayVarP(&actions, "action", "A", nil, "offer this `CHOICE`, wait, and print the one that is chosen; with KEY=LABEL, show LABEL and print KEY")
	flags.BoolVar(&wait, "wait", false, "wait until the notice has been shown")
	flags.Var(&timeout, "timeout", "stop waiting and exit 1 after this `TIME`, such as 5m or a number of seconds")
	_ = cmd.RegisterFlagCompletionFunc("urgency", cobra.FixedCompletions(wire.Urgencies(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("icon", cobra.FixedCompletions(wire.Icons(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// send queues a notice, and waits as the flags ask. For a prompt it prints the chosen key.
func send(cmd *cobra.Command, a *app.App, n wire.Notice, wait bool, timeout time.Duration) error {
	ctx := cmd.Context()
	if timeout > 0 {
		late := fmt.Errorf("the notice was not shown within %s; it stays queued", timeout)
		if n.IsPrompt() {
			late = fmt.Errorf("no answer came within %s; the prompt is withdrawn", timeout)
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, late)
		defer cancel()
	}
	switch {
	case n.IsPrompt():
		n.Kind = wire.KindQuestion
		if !cmd.Flags().Changed("icon") {
			n.Icon = wire.IconQuestion
		}
		printKey := func(answer wire.Answer) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), answer.Choice)
			return err
		}
		return a.Sender().Prompt(ctx, n, printKey, func(trouble error) {
			warn(trouble.Error() + " (it stays open, and `lacode answer` takes it here)")
		})
	case wait:
		return a.Sender().SendAndWait(ctx, n)
	}
	return a.Sender().Send(ctx, n)
}

// parseChoices reads the values of -A. A word alone is both the key and the label.
func parseChoices(actions []string) (choices []wire.Choice, err error) {
	for _, action := range actions {
		key, label, hasLabel := strings.Cut(action, "=")
		if !hasLabel {
			label = key
		}
		if key == "" || label == "" {
			return nil, fmt.Errorf("-A needs a word such as Yes, or KEY=LABEL, not %q", action)
		}
		if slices.ContainsFunc(choices, func(c wire.Choice) bool { return c.Key == key }) {
			return nil, errors.New("-A has the key " + key + " twice")
		}
		choices = append(choices, wire.Choice{Key: key, Label: label})
	}
	return choices, nil
}
