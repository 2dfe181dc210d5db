package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
)

func answerCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "answer ID [CHOICE]",
		Short: "Show a waiting prompt whole, or answer it",
		Long: `Show a waiting prompt whole, or answer it.

CHOICE is a key or a label. A question from opencode also takes your own words,
and one argument for each of its parts. It works on the laptop, and on the host
that asked.`,
		Example: `  lacode answer k3xq7w2m
  lacode answer k3xq7w2m reject --reason "Use the staging database"`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: complete(completeAnswer),
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			out := cmd.OutOrStdout()
			prompt, err := a.Prompt(args[0])
			if err != nil {
				return err
			}
			if len(args) == 1 && reason != "" {
				return misuse{errors.New("--reason needs the choice that it goes with, such as reject")}
			}
			if len(args) == 1 {
				printPrompt(out, prompt)
				a.MarkRead(prompt)
				return nil
			}
			if err := a.Answer(cmd.Context(), prompt, args[1:], reason); err != nil {
				return err
			}
			switch {
			case prompt.Here:
				fmt.Fprintln(out, "Answered.")
			case prompt.Connected:
				fmt.Fprintf(out, "Sent to %s.\n", prompt.Host)
			default:
				fmt.Fprintf(out, "Kept until the link to %s is back.\n", prompt.Host)
				a.CloseAbandoned(cmd.Context())
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "tell the agent why you refuse, in `TEXT`")
	return cmd
}

func printPrompt(out io.Writer, p app.Prompt) {
	fmt.Fprintf(out, "[%s] %s\n", p.Host, p.Title)
	printIndented(out, p.Place, p.Body, p.Detail)
	if p.Setback != "" {
		fmt.Fprintln(out, "\nYour last answer was not used:")
		printIndented(out, p.Setback)
	}
	fmt.Fprintln(out, "\nAnswer with:")
	table := newTable(out)
	for _, choice := range p.Choices {
		fmt.Fprintf(table, "  lacode answer %s %s\t%s\n", p.ID, shellWord(choice.Key), choice.Label)
		if choice.TakesReason {
			fmt.Fprintf(table, "  lacode answer %s --reason 'TEXT' %s\t%s, and say why\n", p.ID, shellWord(choice.Key), choice.Label)
		}
	}
	if len(p.Questions) > 1 {
		fmt.Fprintf(table, "  lacode answer %s%s\tone for each question\n", p.ID, strings.Repeat(" 'ANSWER'", len(p.Questions)))
	} else if p.FreeText {
		fmt.Fprintf(table, "  lacode answer %s 'TEXT'\tyour own words\n", p.ID)
	}
	_ = table.Flush()
}

// shellWord keeps a remote's key from being a command in a line that the user copies.
func shellWord(key string) string {
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
	if strings.Trim(key, bare) != "" {
		key = "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`).Replace(key) + "'"
	}
	if strings.HasPrefix(strings.TrimPrefix(key, "'"), "-") {
		return "-- " + key
	}
	return key
}

func completeAnswer(a *app.App, args []string) (words []cobra.Completion) {
	for _, p := range a.Prompts() {
		if len(args) == 0 {
			words = append(words, p.ID)
		} else if len(args) == 1 && args[0] == p.ID {
			for _, choice := range p.Choices {
				// Completion scripts have been known to evaluate what they are given.
				if shellWord(choice.Key) == choice.Key {
					words = append(words, choice.Key)
				}
			}
		}
	}
	return words
}
