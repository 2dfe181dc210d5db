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

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/installer"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin"
	"github.com/lacode-dev/lacode/tunnel"
)

func installCommand() *cobra.Command {
	var o installer.Options
	var sshd, tunnelKey, allowSend, configEntry bool
	var show planFlags
	var port, sshdPort uint16
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install lacode here and on your hosts, and send a test notice",
		Long: `Install lacode here and on your hosts, set up their agents, and send a test notice.

Run it on the laptop. HOST is any name with which ssh can log in. Run it again to
upgrade or repair. A host keeps its options until you give others, such as
--sshd=false, --port 0 or --agent all. If an install fails, it is undone.`,
		Example: "  lacode install --remote devbox --remote me@build.example.com\n  lacode install --all",
		Args:    argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			given := cmd.Flags().Changed
			if err := checkHosts(o.Hosts); err != nil {
				return err
			}
			if err := installer.CheckAgents(o.Agents); err != nil {
				return misuse{err}
			}
			if given("agent") && len(o.Agents) == 0 {
				return misuse{errors.New("--agent needs the name of an agent, or " + installer.AllAgents)}
			}
			if flag := slices.IndexFunc(remoteFlags(), given); flag >= 0 && len(o.Hosts) == 0 && !o.All {
				return misuse{fmt.Errorf("--%s needs --remote HOST or --all", remoteFlags()[flag])}
			}
			if !sshd && !given("sshd-port") {
				sshdPort = 0
			}
			o.SSHDPort, o.Port = ifGiven(given("sshd") || given("sshd-port"), int(sshdPort)), ifGiven(given("port"), int(port))
			o.AllowSend = ifGiven(given("allow-send"), allowSend)
			o.TunnelKey, o.ConfigEntry = ifGiven(given("tunnel-key"), tunnelKey), ifGiven(given("config-entry"), configEntry)

			in := show.installer(cmd, a)
			if !show.dryRun && term.IsTerminal(int(os.Stdin.Fd())) {
				in.Ask = askConsent
			}
			linked := a.HostNames()
			plan, err := in.Install(cmd.Context(), o)
			if err == nil {
				err = show.carryOut(cmd, plan)
			}
			if err == nil && !show.dryRun {
				a.WatchAfterInstall()
				printNewTopics(cmd, a, linked)
				printAdvice(cmd.OutOrStdout(), a, o)
			}
			return err
		}),
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&o.Hosts, "remote", nil, "install on this `HOST`, named as for ssh; may be repeated")
	flags.BoolVar(&o.All, "all", false, "upgrade every linked host at once; one that is down does not stop the others")
	flags.StringSliceVar(&o.Agents, "agent", nil, "set up only the agents with these `NAMES`, here and on each host named; \"all\" means every agent that is found")
	flags.BoolVar(&sshd, "sshd", false, "receive through this machine's own sshd, not the built-in server")
	flags.Uint16Var(&sshdPort, "sshd-port", 22, "the port `N` of that sshd")
	flags.Uint16Var(&port, "port", 0, "also publish the relay on port `N` of the host's loopback, for stock ssh clients")
	flags.BoolVar(&tunnelKey, "tunnel-key", false, "give the tunnel its own restricted key, if yours needs a passphrase or a touch")
	flags.BoolVar(&allowSend, "allow-send", false, "allow send and stop over a link with --tunnel-key; --allow-send=false forbids them on any link")
	flags.StringVar(&o.Binary, "binary", "", "upload this `FILE` as the host's lacode, if it has another processor or system")
	flags.BoolVar(&o.NotifyOnly, "notify-only", false, "turn the model pool and the context map off, here and on each host named")
	flags.BoolVar(&configEntry, "config-entry", false, "list the plugin in opencode's config, where it can take options")
	flags.BoolVarP(&o.Yes, "yes", "y", false, "agree to send code to the pool's providers, here and on each host named")
	show.addTo(cmd)
	_ = cmd.RegisterFlagCompletionFunc("agent", completeAgents)
	return cmd
}

// completeAgents completes the agents' names, also after a comma.
func completeAgents(_ *cobra.Command, _ []string, typed string) (words []cobra.Completion, _ cobra.ShellCompDirective) {
	before := typed[:strings.LastIndex(typed, ",")+1]
	for _, ad := range plugin.Adapters() {
		if !slices.Contains(strings.Split(before, ","), ad.Name) {
			words = append(words, cobra.CompletionWithDesc(before+ad.Name, ad.Title))
		}
	}
	if before == "" {
		words = append(words, cobra.CompletionWithDesc(installer.AllAgents, "every agent that is found"))
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}

func remoteFlags() []string {
	return []string{"sshd", "sshd-port", "port", "tunnel-key", "allow-send", "binary"}
}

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

// planFlags say how much of an install or uninstall is shown, and whether it is carried out.
type planFlags struct{ dryRun, verbose bool }

func (f *planFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show the plan, file by file, and stop")
	cmd.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "show the plan, and each step as it is done")
}

// installer prints a few lines for each machine and, if verbose, one for each step.
func (f *planFlags) installer(cmd *cobra.Command, a *app.App) installer.Installer {
	uploads, out := newProgress(os.Stderr), cmd.OutOrStdout()
	marked := func(c colour, mark string) func(string) {
		return func(line string) {
			uploads.Around(func() { fmt.Fprintln(out, paint(out, c, mark), wire.CleanLine(line)) })
		}
	}
	in := a.Installer(marked(green, "✓"), nil)
	in.Warn, in.Detail, in.Progress = marked(yellow, "!"), func(string) {}, uploads.Update
	if f.verbose {
		in.Detail = marked(green, "  ✓")
	}
	return in
}

func (f *planFlags) carryOut(cmd *cobra.Command, plan *installer.Plan) error {
	defer plan.Close()
	// A closed terminal or pipe must roll the install back, and not kill the process.
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	say := printer(cmd.OutOrStdout())
	if len(plan.Steps) == 0 && len(plan.Unreachable) == 0 {
		say("Nothing to change.")
	} else if len(plan.Steps) > 0 && (f.dryRun || f.verbose) {
		say("Plan:")
		for _, line := range plan.Steps {
			say("  - " + line)
		}
		if !f.dryRun {
			say("Doing it:")
		}
	}
	if !f.dryRun {
		return plan.Apply(ctx)
	}
	for _, err := range plan.Unreachable {
		say("! " + err.Error())
	}
	if len(plan.Unreachable) > 0 {
		return errors.New("the plan leaves out each host marked with !; mend what is said of it, and try again")
	}
	return nil
}

func askConsent(ctx context.Context, q installer.Question) (bool, error) {
	fmt.Fprintf(os.Stderr, `To save on your main model, lacode can give side jobs to a pool of cheap ones, and have them keep a map of each project.
From %s, that sends your code to: %s.
Notifications need neither the pool nor the map. Turn them on? [y/N] `,
		strings.Join(q.Machines, " and "), wire.CleanLine(strings.Join(q.Providers, ", ")))
	typed, _ := interruptibly(ctx, func() ([]byte, error) { return bufio.NewReader(os.Stdin).ReadBytes('\n') })
	if ctx.Err() != nil {
		return false, errors.New("interrupted; nothing was changed")
	}
	answer := strings.ToLower(strings.TrimSpace(string(typed)))
	return answer == "y" || answer == "yes", nil
}

func printAdvice(out io.Writer, a *app.App, o installer.Options) {
	say := printer(out)
	say("Done.")
	again := strings.Join(append([]string{"lacode install"}, o.Hosts...), " --remote ")
	if o.All {
		again = "lacode install --all"
	}
	say("To turn the model pool and the context map on, run `" + again + " --yes`. To turn them off, use --notify-only.")
	others := slices.DeleteFunc(a.HostNames(), func(name string) bool { return o.All || slices.Contains(o.Hosts, name) })
	if len(others) > 0 {
		say("This install did not change " + listOf(others) + ". To upgrade every host, run: lacode install --all")
	}
	if !slices.Contains(filepath.SplitList(a.Getenv("PATH")), filepath.Dir(a.Paths.Binary())) {
		say("~/.local/bin is not on your PATH; add it to run lacode by name.")
	}
	if len(o.Hosts) > 0 {
		say("Try it: ssh " + o.Hosts[0] + " .local/bin/lacode notify Hello")
	}
}

func uninstallCommand() *cobra.Command {
	var hosts, laptops []string
	var show planFlags
	cmd := &cobra.Command{
		Use:     "uninstall",
		Short:   "Undo an install, on some hosts or on this machine",
		Example: "  lacode uninstall --remote devbox\n  lacode uninstall --dry-run",
		Long: `Undo an install, on the hosts that you name or else on this machine.

Your files come back as they were, with whatever you changed since. The log is kept.
On a host, --laptop drops the link of a laptop that will not come back.`,
		Args: argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			if err := checkHosts(hosts); err != nil {
				return err
			}
			in := show.installer(cmd, a)
			prepare, names := in.Uninstall, hosts
			if len(laptops) > 0 {
				prepare, names = in.UninstallLaptops, laptops
			}
			plan, err := prepare(cmd.Context(), names)
			if err != nil {
				return err
			}
			if !show.dryRun && len(laptops) == 0 {
				silenceBeforeUninstall(cmd, a, hosts)
			}
			return show.carryOut(cmd, plan)
		}),
	}
	cmd.Flags().StringArrayVar(&hosts, "remote", nil, "unlink `HOST` and clean it up; may be repeated")
	cmd.Flags().StringArrayVar(&laptops, "laptop", nil, "on a host, drop the laptop with this `NAME` or id; may be repeated")
	cmd.PreRunE = onlyOneOf("remote", "laptop")
	show.addTo(cmd)
	_ = cmd.RegisterFlagCompletionFunc("remote", complete(completeHost))
	return cmd
}

// setupCommand is what install and uninstall run on the remote.
func setupCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "setup",
		Hidden: true,
		Args:   argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP) // it has to outlive the laptop, to undo its changes
			return a.Installer(nil, nil).Setup(cmd.Context(), os.Stdin, os.Stdout)
		}),
	}
}
