package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/wire"
)

func answerCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "answer [ID [CHOICE]]",
		Short: "Show a waiting prompt whole, or answer it",
		Long: `Show a waiting prompt whole, or answer it.

With no ID, it walks through all that waits. ID may be any unique prefix.

CHOICE is a key or a label. An agent's question may also take your own words, and
takes one argument for each of its parts. It works on the laptop, and on the host
that asked.`,
		Example: `  lacode answer
  lacode answer k3xq7w2m
  lacode answer k3xq7w2m reject --reason "Use the staging database"`,
		ValidArgsFunction: complete(completeAnswer),
		RunE: run(func(cmd *cobra.Command, a *app.App, args []string) error {
			out := cmd.OutOrStdout()
			if len(args) <= 1 && reason != "" {
				return misuse{errors.New("--reason needs the choice that it goes with, such as reject")}
			}
			if len(args) == 0 && !onTerminal() {
				return misuse{errors.New("without a terminal, answer needs a prompt's ID, which `lacode status` lists")}
			}
			if len(args) == 0 {
				return walk(cmd.Context(), a)
			}
			prompt, err := a.Prompt(args[0])
			if err != nil {
				return err
			}
			if len(args) == 1 {
				printPrompt(out, prompt)
				a.MarkRead(prompt)
				return nil
			}
			if err := a.CheckPrefix(args[0], prompt); err != nil {
				return err
			}
			if err := a.Answer(cmd.Context(), prompt, args[1:], reason); err != nil {
				return err
			}
			reportAnswer(cmd.Context(), out, a, prompt)
			return nil
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "tell the agent why you refuse, in `TEXT`")
	return cmd
}

func reportAnswer(ctx context.Context, out io.Writer, a *app.App, p app.Prompt) {
	fmt.Fprintln(out, p.AnswerWords())
	if !p.Connected {
		a.CloseAbandoned(ctx)
	}
}

// printRequest prints all that an answer to p stands for.
func printRequest(out io.Writer, p app.Prompt) {
	fmt.Fprintf(out, "[%s] %s\n", p.Host, p.Title)
	place := p.Place
	if p.Agent != "" && p.Agent != place {
		place = strings.TrimSuffix(p.Agent+" · "+place, " · ")
	}
	printIndented(out, place, p.Body, p.Detail)
	if p.Setback != "" {
		fmt.Fprintln(out, "\nYour last answer was not used:")
		printIndented(out, p.Setback)
	}
}

func printPrompt(out io.Writer, p app.Prompt) {
	printRequest(out, p)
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
	if len(args) == 0 {
		for _, p := range a.Prompts() {
			words = append(words, p.ID)
		}
		return words
	}
	p, err := a.Prompt(args[0])
	if err != nil {
		return nil
	}
	var choices []wire.Choice
	switch part := len(args) - 1; {
	case part < len(p.Questions):
		choices = p.Questions[part].Choices
	case part == 0:
		choices = p.Choices
	}
	for _, choice := range choices {
		// Completion scripts have been known to evaluate what they are given.
		if shellWord(choice.Key) == choice.Key {
			words = append(words, choice.Key)
		}
	}
	return words
}
