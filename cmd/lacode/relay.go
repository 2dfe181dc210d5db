package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/footprint"
)

func receiveCommand() *cobra.Command {
	var host string
	cmd := &cobra.Command{
		Use:   "receive",
		Short: "Show one notice that came through sshd",
		Long: `Show one notice that came through sshd, from the variable SSH_ORIGINAL_COMMAND.

After "lacode install --sshd", this is the forced command of a host's key.`,
		Example: "  SSH_ORIGINAL_COMMAND='{\"title\":\"Hello\"}' lacode receive --host devbox",
		Args:    argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			// A sender that has gone must not kill it before it withdraws its popup.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			return a.Receive(cmd.Context(), host, cmd.InOrStdin(), cmd.OutOrStdout())
		}),
	}
	cmd.Flags().StringVar(&host, "host", "", "the `NAME` of the host that the key belongs to")
	return cmd
}

func tunnelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "tunnel HOST",
		Short: "Keep the link to a host up, as systemd or launchd does for you",
		Long: `Keep the link to a host up, as systemd or launchd does for you.

Run it yourself on a laptop that has neither, or to watch why a link fails.`,
		Example:           "  lacode tunnel devbox",
		Args:              argsOfUse,
		ValidArgsFunction: complete(completeHost),
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			footprint.KeepSmall(cmd.Context())
			a.LogForHost(args[0])
			go a.CloseAbandoned(cmd.Context())
			return a.Tunnel(cmd.Context(), args[0])
		}),
	}
}

func completeHost(a *app.App, args []string) []cobra.Completion {
	if len(args) > 0 {
		return nil
	}
	return a.HostNames()
}

// farEndCommand is what `lacode tunnel` runs on the remote.
func farEndCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "far-end LAPTOP",
		Hidden: true,
		Args:   argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			footprint.KeepSmall(cmd.Context())
			return a.FarEnd(cmd.Context(), args[0], os.Stdin, os.Stdout)
		}),
	}
}

// deliverCommand is what a sender on the laptop starts in the background.
func deliverCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "deliver",
		Hidden: true,
		Args:   argsOfUse,
		RunE:   run(func(cmd *cobra.Command, a *app.App, _ []string) error { return a.Deliver(cmd.Context()) }),
	}
}
