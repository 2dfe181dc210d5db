package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/session"
)

func showCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show ID",
		Short:   "Print a session's last reply and open prompts, or one prompt",
		Example: "  lacode show k3x",
		Args:    argsOfUse,
		ValidArgsFunction: complete(func(a *app.App, args []string) []cobra.Completion {
			if len(args) > 0 {
				return nil
			}
			return append(completeSession("")(a, args), completeAnswer(a, args)...)
		}),
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			out := cmd.OutOrStdout()
			s, prompt, err := a.Find(args[0])
			if err != nil {
				return err
			}
			if prompt != nil {
				printPrompt(out, *prompt)
				a.MarkRead(*prompt)
				return nil
			}
			printSession(out, *s, a.Reply(*s))
			a.MarkRead(s.Prompts...)
			a.See(cmd.Context(), *s)
			return nil
		}),
	}
}

func printSession(out io.Writer, s app.Session, reply string) {
	s.Unseen = false
	fmt.Fprintf(out, "[%s] %s\n", s.Host, cmp.Or(s.Title, "new session"))
	fmt.Fprintf(out, "%s · %s\n", strings.TrimSuffix(s.Agent+" · "+s.Place(), " · "), stateWords(s)+" for "+session.Age(time.Since(s.Since)))
	if s.State == session.Limited || s.State == session.Waiting && len(s.Prompts) == 0 {
		printIndented(out, s.Text)
	}
	if strings.TrimSpace(reply) != "" {
		fmt.Fprintln(out, "\nIts last turn ended with:")
		printIndented(out, reply)
	}
	for _, p := range s.Prompts {
		fmt.Fprintln(out)
		printPrompt(out, p)
	}
}

func sendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send ID TEXT...",
		Short: "Give a session its next instruction",
		Long: `Give a session its next instruction.

ID comes from "lacode ls", and may be any unique prefix. The message becomes your
next turn, and anything half typed in the agent's terminal stays there. A session
that is busy takes it when its turn ends. With - as TEXT, it is read from stdin.`,
		Example: `  lacode send k3x "Now add a test for it"
  lacode send k3x - <review.md`,
		Args:              argsOfUse,
		ValidArgsFunction: complete(completeSession(session.Send)),
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			text := strings.Join(args[1:], " ")
			if text == "-h" || text == "--help" {
				return cmd.Help()
			}
			if args[1] == "--" {
				text = strings.Join(args[2:], " ")
			}
			s, err := a.Session(args[0])
			if err != nil {
				return err
			}
			if text == "-" {
				text, err = readMessage(cmd)
				if err != nil {
					return err
				}
			}
			response, err := a.Send(cmd.Context(), s, text)
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), response.Words(session.Send))
			}
			return err
		}),
	}
	// A message may start with a dash, as a list does, so nothing after the ID is parsed as a flag.
	cmd.Flags().SetInterspersed(false)
	return cmd
}

// readMessage reads a message from stdin. It reads just past the limit, so that a longer text is refused at once and never cut.
func readMessage(cmd *cobra.Command) (string, error) {
	const byteOrderMark = "\ufeff"
	data, err := interruptibly(cmd.Context(), func() ([]byte, error) {
		return io.ReadAll(io.LimitReader(cmd.InOrStdin(), 2*session.MaxMessage+int64(len(byteOrderMark))+1))
	})
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), byteOrderMark), "\r\n", "\n")
	if len(text) > session.MaxMessage+1 {
		return text, err
	}
	return strings.TrimSuffix(text, "\n"), err
}

func stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "stop ID",
		Short:             "Interrupt a session's turn, as Esc does in its terminal",
		Example:           "  lacode stop k3x",
		Args:              argsOfUse,
		ValidArgsFunction: complete(completeSession(session.Stop)),
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			s, err := a.Session(args[0])
			if err != nil {
				return err
			}
			response, err := a.Stop(cmd.Context(), s)
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), response.Words(session.Stop))
			}
			return err
		}),
	}
}

// completeSession offers the sessions that can do verb, or all if that is empty.
func completeSession(verb string) func(*app.App, []string) []cobra.Completion {
	return func(a *app.App, args []string) (words []cobra.Completion) {
		overview, _ := a.Overview()
		for _, s := range overview.Sessions {
			if len(args) == 0 && (verb == "" || slices.Contains(s.Can, verb)) {
				// Completion scripts have been known to evaluate what they are given, so a host's free text stays out.
				about := fmt.Sprintf("%s on %s", s.State, s.Host)
				if shellWord(s.Project) == s.Project && s.Project != "" {
					about += " in " + s.Project
				}
				words = append(words, cobra.CompletionWithDesc(s.ID, about))
			}
		}
		return words
	}
}
