package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

var (
	errSettled = errors.New("the prompt was settled")
	errSkipped = errors.New("the user skipped the prompt")
)

// walk shows each waiting prompt in turn, and asks for its answer. Prompts that come meanwhile are included.
func walk(ctx context.Context, a *app.App) error {
	shown := map[string]bool{}
	remaining := func() []app.Prompt {
		return slices.DeleteFunc(a.Prompts(), func(p app.Prompt) bool { return shown[textKey(p)] })
	}
	if len(remaining()) == 0 {
		fmt.Println("Nothing is waiting for an answer.")
		return nil
	}
	terminal, err := openConsole()
	if err != nil {
		return err
	}
	defer terminal.close()
	for prompts := remaining(); len(prompts) > 0; prompts = remaining() {
		p := prompts[0]
		shown[textKey(p)] = true
		fmt.Fprintf(terminal, "\n── %d of %d ──\n", len(shown), len(shown)+len(prompts)-1)
		printRequest(terminal, p)
		a.MarkRead(p)
		switch err := converse(ctx, a, terminal, p); {
		case errors.Is(err, io.EOF) || ctx.Err() != nil:
			return nil
		case errors.Is(err, errSkipped):
			fmt.Fprintln(terminal, "Skipped.")
		case errors.Is(err, errSettled):
			fmt.Fprintln(terminal, "This one was answered elsewhere, or withdrawn, meanwhile.")
		case err != nil:
			fmt.Fprintln(terminal, "Not answered:", wire.CleanLine(err.Error()))
		default:
			reportAnswer(ctx, terminal, a, p)
		}
	}
	if left := len(a.Prompts()); left > 0 {
		fmt.Fprintf(terminal, "\nThat was all. Still waiting: %d.\n", left)
	} else {
		fmt.Fprintln(terminal, "\nNothing else is waiting.")
	}
	return nil
}

func textKey(p app.Prompt) string { return p.Host + "/" + p.ID + "/" + p.TextSum() }

// converse asks each of a prompt's questions, and gives the answer.
func converse(ctx context.Context, a *app.App, terminal *console, p app.Prompt) error {
	open, stop := whileOpen(ctx, a, p)
	defer stop()
	questions := p.Questions
	if len(questions) == 0 {
		questions = []wire.Question{{Choices: p.Choices, FreeText: p.FreeText}}
		if p.IsForm() {
			return fmt.Errorf("its host's lacode does not say what its questions take; use `lacode answer %s`", p.ID)
		}
	}
	var answers []string
	for i, q := range questions {
		fmt.Fprintln(terminal)
		if len(questions) > 1 {
			fmt.Fprintln(terminal, strings.TrimSuffix(fmt.Sprintf("Question %d: %s", i+1, q.Text), ": "))
		}
		answer, err := askQuestion(open, terminal, q)
		if err != nil {
			return err
		}
		answers = append(answers, answer)
	}
	reason := ""
	if len(answers) == 1 && p.Chosen(wire.Answer{Choice: answers[0]}).TakesReason {
		var err error
		reason, err = terminal.readLine(open, "Why? (Enter gives no reason) ")
		if err != nil {
			return err
		}
	}
	return a.Answer(ctx, p, answers, reason)
}

// whileOpen returns a context that ends with errSettled once p no longer waits.
func whileOpen(ctx context.Context, a *app.App, p app.Prompt) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for wait.Sleep(ctx, 500*time.Millisecond) {
			if !slices.ContainsFunc(a.Prompts(), func(other app.Prompt) bool { return textKey(other) == textKey(p) }) {
				cancel(errSettled)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// askQuestion repeats a question until its answer is valid, and returns that with each choice as its key.
func askQuestion(ctx context.Context, terminal *console, q wire.Question) (string, error) {
	table := newTable(terminal)
	for _, choice := range q.Choices {
		fmt.Fprintf(table, "  %s\t%s\n", choice.Key, choice.Label)
	}
	_ = table.Flush()
	var takes []string
	if len(q.Choices) > 0 {
		takes = []string{"a choice"}
	}
	if q.Multiple && len(q.Choices) > 0 {
		takes = []string{"choices with commas between them"}
	}
	if q.FreeText {
		takes = append(takes, "your own words")
	}
	quit := "q"
	if _, isChoice := q.Find(quit); isChoice {
		quit = ""
	}
	fmt.Fprintf(terminal, "Type %s. Enter skips, and %s quits.\n", strings.Join(takes, ", or "), cmp.Or(quit, "Ctrl-C"))
	for {
		typed, err := terminal.readLine(ctx, "> ")
		typed = strings.TrimSpace(typed)
		_, isChoice := q.Find(typed)
		switch {
		case err != nil:
			return "", err
		case !isChoice && (typed == "" || typed == "s" || typed == "skip"):
			return "", errSkipped
		case !isChoice && (typed == "q" || typed == "quit"):
			return "", io.EOF
		}
		answer, err := q.Resolve(typed)
		if err == nil {
			return answer, nil
		}
		fmt.Fprintln(terminal, wire.CleanLine(err.Error()))
	}
}
