package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/lacode-dev/lacode/installer"
	"github.com/lacode-dev/lacode/internal/app"
	"github.com/lacode-dev/lacode/tunnel"
)

func installCommand() *cobra.Command {
	var o installer.Options
	var sshd, tunnelKey, configEntry, dryRun bool
	var port, sshdPort uint16
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install lacode here and on each host, and prove it with a notification",
		Long: `Install lacode here and on each host, and prove it with a notification.

Run it again to upgrade or repair. A host keeps its options until you give
others, such as --sshd=false or --port 0. A failed install is undone.`,
		Example: "  lacode install --remote devbox --remote me@build.example.com",
		Args:    cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			given := cmd.Flags().Changed
			if err := checkHosts(o.Hosts); err != nil {
				return err
			}
			if flag := slices.IndexFunc(remoteFlags(), given); flag >= 0 && len(o.Hosts) == 0 {
				return misuse{fmt.Errorf("--%s needs --remote HOST", remoteFlags()[flag])}
			}
			if !sshd && !given("sshd-port") {
				sshdPort = 0
			}
			o.SSHDPort, o.Port = ifGiven(given("sshd") || given("sshd-port"), int(sshdPort)), ifGiven(given("port"), int(port))
			o.TunnelKey, o.ConfigEntry = ifGiven(given("tunnel-key"), tunnelKey), ifGiven(given("config-entry"), configEntry)

			out := cmd.OutOrStdout()
			consent := askConsent
			if dryRun || !term.IsTerminal(int(os.Stdin.Fd())) {
				consent = nil
			}
			plan, err := a.Installer(progress(out), consent).Install(cmd.Context(), o)
			if err == nil {
				err = carryOut(cmd, plan, dryRun)
			}
			if err == nil && !dryRun {
				printAdvice(out, a, o.Hosts)
			}
			return err
		}),
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&o.Hosts, "remote", nil, "link `HOST`, as ssh knows it; may be repeated")
	flags.BoolVar(&sshd, "sshd", false, "receive through this machine's own sshd, not the built-in server")
	flags.Uint16Var(&sshdPort, "sshd-port", 22, "the port `N` of that sshd")
	flags.Uint16Var(&port, "port", 0, "also publish the relay on port `N` of the host's loopback, for stock ssh clients")
	flags.BoolVar(&tunnelKey, "tunnel-key", false, "give the tunnel its own restricted key, if yours needs a passphrase or a touch")
	flags.StringVar(&o.Binary, "binary", "", "upload this `FILE` as the host's lacode")
	flags.BoolVar(&o.NotifyOnly, "notify-only", false, "keep the model pool and the context map off")
	flags.BoolVar(&configEntry, "config-entry", false, "list the plugin in opencode's config, where it can take options")
	flags.BoolVar(&dryRun, "dry-run", false, "show the plan and stop")
	flags.BoolVarP(&o.Yes, "yes", "y", false, "agree to send code to the pool's providers")
	return cmd
}

func remoteFlags() []string { return []string{"sshd", "sshd-port", "port", "tunnel-key", "binary"} }

func ifGiven[T any](given bool, value T) *T {
	if !given {
		return nil
	}
	return &value
}

func checkHosts(hosts []string) error {
	for _, host := range hosts {
		if err := tunnel.CheckHost(host); err != nil {
			return misuse{err}
		}
	}
	return nil
}

func progress(out io.Writer) func(string) {
	return func(line string) { printer(out)("  ✓ " + line) }
}

func carryOut(cmd *cobra.Command, plan *installer.Plan, dryRun bool) error {
	defer plan.Close()
	// A closed terminal or pipe must end in a rollback, not in sudden death.
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	say := printer(cmd.OutOrStdout())
	if len(plan.Steps) == 0 {
		say("Nothing to change.")
	} else {
		say("Plan:")
	}
	for _, line := range plan.Steps {
		say("  - " + line)
	}
	if dryRun {
		return nil
	}
	if len(plan.Steps) > 0 {
		say("Doing it:")
	}
	return plan.Apply(ctx)
}

func askConsent(ctx context.Context, providers []string) (bool, error) {
	fmt.Fprintf(os.Stderr, "The model pool and the context map run subagents on cheap models.\nThat sends your code to: %s\nTurn them on? [y/N] ", strings.Join(providers, ", "))
	typed, _ := interruptibly(ctx, func() ([]byte, error) { return bufio.NewReader(os.Stdin).ReadBytes('\n') })
	if ctx.Err() != nil {
		return false, errors.New("interrupted; nothing was changed")
	}
	answer := strings.ToLower(strings.TrimSpace(string(typed)))
	return answer == "y" || answer == "yes", nil
}

func printAdvice(out io.Writer, a *app.App, hosts []string) {
	say := printer(out)
	say("Done. Restart any running opencode, so that it loads the plugin.")
	// opencode reads the settings of the machine that it runs on.
	everywhere := strings.Join(append([]string{"lacode install"}, a.HostNames()...), " --remote ")
	if on, providers := a.Sharing(); on {
		say("The model pool and the context map send code to: " + strings.Join(providers, ", ") + ".")
		say("  To stop that: " + everywhere + " --notify-only")
	} else {
		say("The model pool and the context map are off here. They would send code to: " + strings.Join(providers, ", ") + ".")
		say("  To turn them on: " + everywhere + ` --yes, or set "pool" and "context_map" in config.json.`)
	}
	if others := slices.DeleteFunc(a.HostNames(), func(name string) bool { return slices.Contains(hosts, name) }); len(others) > 0 {
		say("Not touched, so with the lacode and the choice that they had: " + strings.Join(others, ", ") + ". Name them with --remote to update both.")
	}
	if !slices.Contains(filepath.SplitList(a.Getenv("PATH")), filepath.Dir(a.Paths.Binary())) {
		say("~/.local/bin is not on your PATH; add it to run lacode by name.")
	}
	if len(hosts) > 0 {
		say("Try it: ssh " + hosts[0] + " .local/bin/lacode notify Hello")
	}
}

func uninstallCommand() *cobra.Command {
	var hosts []string
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Undo what install did, for some hosts or else for this machine",
		Long: `Undo what install did, for some hosts or else for this machine.

Your files come back as they were, with whatever you changed since. The log stays.`,
		Args: cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			if err := checkHosts(hosts); err != nil {
				return err
			}
			plan, err := a.Installer(progress(cmd.OutOrStdout()), nil).Uninstall(cmd.Context(), hosts)
			if err != nil {
				return err
			}
			return carryOut(cmd, plan, dryRun)
		}),
	}
	cmd.Flags().StringArrayVar(&hosts, "remote", nil, "unlink `HOST` and clean it up; may be repeated")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the plan and stop")
	_ = cmd.RegisterFlagCompletionFunc("remote", complete(completeHost))
	return cmd
}

// setupCommand is what install and uninstall run on the remote.
func setupCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "setup",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP) // it must live to undo
			return a.Installer(nil, nil).Setup(cmd.Context(), os.Stdin, os.Stdout)
		}),
	}
}
