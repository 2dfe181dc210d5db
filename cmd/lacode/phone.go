package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/wire"
)

func phoneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "phone",
		Short:   "Ring your phone when you are away from the desk",
		Example: "  lacode phone setup https://ntfy.example.com\n  lacode phone status",
	}
	cmd.AddCommand(phoneSetupCommand(), phoneStatusCommand(), phoneOffCommand())
	return cmd
}

func phoneSetupCommand() *cobra.Command {
	var account phone.Account
	var tokenFile string
	cmd := &cobra.Command{
		Use:   "setup URL",
		Short: "Have this machine and every linked host ring your phone through ntfy",
		Long: `Have this machine and every linked host ring your phone through an ntfy server.

Each machine gets a random topic, to which you subscribe in the ntfy app. Hosts
that are away, or that you link later, get the settings when their link is up.

Run it again to change something, with every flag that should hold. The topics
stay the same unless you change the server or turn --answers on.`,
		Example: `  lacode phone setup https://ntfy.example.com
  lacode phone setup https://ntfy.example.com --answers --token-file ~/ntfy-token`,
		Args:              argsOfUse,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) (err error) {
			account.Server, err = phone.ParseServer(args[0])
			if err != nil {
				return misuse{err}
			}
			if cmd.Flags().Changed("token-file") {
				token, err := interruptibly(cmd.Context(), func() ([]byte, error) {
					token, err := phone.ReadToken(tokenFile)
					return []byte(token), err
				})
				if err != nil {
					return err
				}
				account.Token = string(token)
			}
			if err := account.Check(); err != nil {
				return misuse{err}
			}
			return setUpPhone(cmd, a, account)
		}),
	}
	cmd.Flags().BoolVar(&account.Answers, "answers", false, "send the text and the buttons too; whoever reads a topic can then approve")
	cmd.Flags().StringVar(&tokenFile, "token-file", "", "read the server's access token from `FILE`")
	return cmd
}

func setUpPhone(cmd *cobra.Command, a *app.App, account phone.Account) error {
	before, err := a.PhoneSetup()
	if err != nil {
		return err
	}
	out, setup := cmd.OutOrStdout(), before.With(account)
	printExposure(out, account)
	if err := a.SetUpPhone(cmd.Context(), setup); err != nil {
		return err
	}
	status, err := a.PhoneStatus(cmd.Context())
	printTopics(out, status.Hosts)
	printPhoneHosts(out, status.Hosts, "it has sent a test")
	switch {
	case before.Seed == setup.Seed:
		fmt.Fprintln(out, "The topics are the same as before, so your subscriptions hold.")
	case before.Server == setup.Server:
		fmt.Fprintln(out, "The topics are new, so that nobody who knew the old ones can approve. Subscribe to each again.")
	default:
		fmt.Fprintln(out, "Subscribe to each topic in the ntfy app.")
	}
	if before.Server == setup.Server && before.Token != "" && setup.Token == "" {
		fmt.Fprintln(out, "The earlier token is dropped, since you gave no --token-file.")
	}
	return err
}

// printExposure says what will leave each machine, and who can read it.
func printExposure(out io.Writer, account phone.Account) {
	what := "the host's name, the kind and the title of a notice; no text and no buttons."
	if account.Answers {
		what = "the host's name, the kind, the title and the text of a notice, whole commands included, and its buttons."
	}
	fmt.Fprintln(out, "What leaves each machine:", what)
	fmt.Fprintln(out, "Who can read it: whoever runs", account.Server+", the push services behind it, and anybody who learns a topic, unless the server asks for a login. Nothing is encrypted end to end.")
	if account.Answers {
		fmt.Fprintln(out, "Who can approve: all of those. Whoever reads a topic can press its buttons, and so can whoever holds your phone, even locked.")
	}
	if account.Token != "" {
		fmt.Fprintln(out, "Every linked host gets the token, and can do all that its account may. Use an account that is for lacode alone.")
	}
	if account.OnLoopback() {
		fmt.Fprintln(out, "! Each machine takes this address for its own loopback, and so does the phone.")
	} else if account.Plain() {
		fmt.Fprintln(out, "! This is plain http, so anybody on the network between can read all that is sent.")
	}
	fmt.Fprintln(out)
}

// printTopics shows each topic's address, also as a QR code.
func printTopics(out io.Writer, hosts []app.PhoneHost) {
	for _, h := range hosts {
		if h.Address != "" {
			fmt.Fprintf(out, "%s\n%s\n", wire.CleanLine(phoneHostName(h)+": "+h.Address), drawQR(h.Address, takesColour(out)))
		}
	}
}

func phoneHostName(h app.PhoneHost) string {
	if h.Here {
		return h.Name + " (this machine)"
	}
	return h.Name
}

// printPhoneHosts gives each machine's state, with ready as the words for one that has no problem.
func printPhoneHosts(out io.Writer, hosts []app.PhoneHost, ready string) {
	table := newTable(out)
	for _, h := range hosts {
		state := strings.ReplaceAll(string(h.State), "_", " ")
		fmt.Fprintf(table, "%s\t%s\t%s\n", wire.CleanLine(phoneHostName(h)), state, wire.CleanLine(cmp.Or(h.Problem, ready)))
	}
	_ = table.Flush()
}

func phoneStatusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show the server, each machine's topic, and which hosts have the settings",
		Example: "  lacode phone status",
		Args:    argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			out := cmd.OutOrStdout()
			status, err := a.PhoneStatus(cmd.Context())
			switch {
			case asJSON:
				return cmp.Or(printJSON(out, status), err)
			case status.Server == "" && err != nil:
				return err
			case status.Server == "":
				fmt.Fprintln(out, "No server is set up. Name one with `lacode phone setup URL`.")
			case status.Answers:
				printTopics(out, status.Hosts)
				fmt.Fprintln(out, status.Server, "gets the text and the buttons, so whoever reads a topic can approve.")
			default:
				printTopics(out, status.Hosts)
				fmt.Fprintln(out, status.Server, "gets titles alone.")
			}
			printPhoneHosts(out, status.Hosts, "it has the settings")
			printPhoneCommand(out, a)
			return err
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func printPhoneCommand(out io.Writer, a *app.App) {
	if names := a.PhoneCommandHosts(); len(names) > 0 {
		printer(out)("phone.command is set, and runs until you take it out of config.json, on: " + strings.Join(names, ", "))
	}
}

func phoneOffCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "off",
		Short:   "Stop ringing the phone, and forget the server, the token and the topics",
		Example: "  lacode phone off",
		Args:    argsOfUse,
		RunE: run(func(cmd *cobra.Command, a *app.App, _ []string) error {
			if err := a.TurnPhoneOff(); err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			status, err := a.PhoneStatus(cmd.Context())
			untold := linkedHosts(status)
			off := slices.DeleteFunc(a.HostNames(), a.HoldsPhone)
			slices.Sort(off)
			printer(out)("The phone is off on: " + strings.Join(append(off, "this machine"), ", "))
			printPhoneHosts(out, untold, "")
			printPhoneCommand(out, a)
			return err
		}),
	}
}

func linkedHosts(status app.PhoneStatus) []app.PhoneHost {
	return slices.DeleteFunc(status.Hosts, func(h app.PhoneHost) bool { return h.Here })
}

// printNewTopics prints the topic of each host that an install has just linked. The phone hears nothing of a host until it subscribes.
func printNewTopics(cmd *cobra.Command, a *app.App, linkedBefore []string) {
	if setup, _ := a.PhoneSetup(); setup.Server == "" {
		return
	}
	status, _ := a.PhoneStatus(cmd.Context()) // the install itself has worked
	added := slices.DeleteFunc(linkedHosts(status), func(h app.PhoneHost) bool { return slices.Contains(linkedBefore, h.Name) })
	if out := cmd.OutOrStdout(); len(added) > 0 {
		fmt.Fprintln(out, "Each new host gets the phone's settings, with any token. Subscribe to its topic in the ntfy app:")
		printTopics(out, added)
		printPhoneHosts(out, added, "it has sent a test")
	}
}

// silenceBeforeUninstall turns the phone off on the hosts while their links are still open, since
// an uninstall of this machine logs in to none. Named hosts lose it with the rest of their files.
func silenceBeforeUninstall(cmd *cobra.Command, a *app.App, named []string) {
	setup, _ := a.PhoneSetup() // the uninstall removes a record that cannot be read
	inUse := setup.Server != "" || slices.ContainsFunc(a.HostNames(), a.HoldsPhone)
	if len(named) > 0 || !inUse || a.TurnPhoneOff() != nil {
		return
	}
	status, _ := a.PhoneStatus(cmd.Context()) // the uninstall reports what cannot be read
	for _, h := range linkedHosts(status) {
		printer(cmd.OutOrStdout())("! " + h.Name + " keeps the phone's settings, with any token, and rings it until you run `lacode uninstall` there")
	}
}
