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
		Short: "Read a waiting prompt in full, or answer it",
		Long: `Read a waiting prompt in full, or answer it, on the laptop or on the host that asked.

With no ID, it goes through every waiting prompt in turn. With an ID, or any unique
prefix of one, it prints that prompt and shows how to answer it.

CHOICE is a choice's key or its label. An agent's question may also take your own
words. If it asks several things at once, give one argument for each.`,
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
	body, detail := app.PromptTexts(p.Notice)
	printIndented(out, place, body, detail)
	if p.Setback != "" {
		fmt.Fprintln(out, "\nYour last answer was not used:")
		printIndented(out, p.Setback)
	}
}

// printPrompt prints a prompt, and the commands that would answer it.
func printPrompt(out io.Writer, p app.Prompt) {
	printRequest(out, p)
	table := newTable(out)
	heading := "\nAnswer with:\n"
	suggest := func(arguments, meaning string) {
		fmt.Fprintln(table, strings.TrimSuffix(fmt.Sprintf("%s  lacode answer %s %s\t%s", heading, p.ID, arguments, meaning), "\t"))
		heading = ""
	}
	switch {
	case len(p.Questions) > 1:
		var answers []string
		for _, q := range p.Questions {
			answers = append(answers, exampleAnswer(q))
		}
		heading = "\nAnswer with one argument for each question, for example:\n"
		suggest(strings.Join(answers, " "), "")
	case len(p.Questions) == 1 && len(p.Questions[0].Choices) > 0 && p.Detail != "":
		// The detail has listed the choices with their keys.
		q := p.Questions[0]
		heading = "\nAnswer with a choice, for example:\n"
		if q.Multiple {
			heading = "\nAnswer with one choice, or several with commas between them, for example:\n"
		}
		suggest(exampleAnswer(q), "")
		if q.FreeText {
			suggest("'your own words'", "")
		}
	default:
		for _, choice := range p.Choices {
			suggest(shellWord(choice.Key), choice.Label)
			if choice.TakesReason {
				suggest("--reason 'TEXT' "+shellWord(choice.Key), choice.Label+", and say why")
			}
		}
		if p.FreeText {
			suggest("'your own words'", "")
		}
	}
	_ = table.Flush()
}

// exampleAnswer is an argument that a question would take.
func exampleAnswer(q wire.Question) string {
	switch {
	case len(q.Choices) == 0:
		return "'your own words'"
	case q.Multiple && len(q.Choices) > 1:
		return shellWord(q.Choices[0].Key + "," + q.Choices[1].Key)
	}
	return shellWord(q.Choices[0].Key)
}

// shellWord quotes a key for a line that the user copies. A host chose the key, so it must not run as a command.
func shellWord(key string) string {
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,-"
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
