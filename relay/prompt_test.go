package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lacode-dev/lacode/internal/wire"
)

func yesOrNo(title string) Notice {
	return Notice{Title: title, Choices: []Choice{{Key: "yes"}, {Key: "no", TakesReason: true}}}
}

// answering is a receiver that gives each prompt the next of the answers. It lists what it is sent.
func (s *scripted) answering(answers ...Answer) (heard func() []string) {
	var mu sync.Mutex
	var asked, settled []string
	s.run(nil, func(n Notice, output io.Writer) error {
		mu.Lock()
		defer mu.Unlock()
		if n.Settled != "" {
			settled = append(settled, n.Settled)
			return wire.Reply{ID: n.ID, State: wire.Settled}.Write(output)
		}
		answer := answers[len(asked)]
		asked = append(asked, n.Title+n.Setback)
		return wire.Reply{ID: n.ID, State: wire.Answered, Choice: answer.Choice, Reason: answer.Reason}.Write(output)
	})
	return func() []string {
		s.await(func() bool { return s.Len() == 0 })
		mu.Lock()
		defer mu.Unlock()
		return slices.Concat(asked, settled)
	}
}

func (s *scripted) equal(got, want any) {
	s.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Error(diff)
	}
}

func TestAnAnswerThatIsNoChoiceOrIsNotDeliveredLeavesThePromptOpen(t *testing.T) {
	s := newScripted(t)
	heard := s.answering(Answer{Choice: "forged"}, Answer{Choice: "yes", Reason: "stray"}, Answer{Choice: "no", Reason: "later"})
	var used []Answer
	err := s.Sender().Prompt(t.Context(), yesOrNo("? "), func(a Answer) error {
		if used = append(used, a); len(used) == 1 {
			return Undelivered{Err: errors.New("the agent is busy")}
		}
		return nil
	}, nil)
	s.equal(err, nil)
	s.equal(used, []Answer{{Choice: "yes"}, {Choice: "no", Reason: "later"}})
	s.equal(heard(), []string{"? ", "? it is not one of the prompt's choices", "? the agent is busy", wire.Taken, wire.Taken, wire.Taken})
}

func TestAnyOtherFailureOfTheAskerMeansTooLate(t *testing.T) {
	s := newScripted(t)
	heard := s.answering(Answer{Choice: "yes"})
	err := s.Sender().Ask(t.Context(), yesOrNo("?"), func(string) error { return io.ErrClosedPipe })
	s.equal([]any{errors.Is(err, io.ErrClosedPipe), heard()}, []any{true, []string{"?", wire.Withdrawn}})
}

// ask asks in the background, and returns once the prompt is in the outbox.
func (s *scripted) ask(sender *Sender, title string, trouble func(error)) (result <-chan string) {
	results, ended := make(chan string, 1), make(chan struct{})
	s.t.Cleanup(func() { <-ended })
	go func() {
		defer close(ended)
		var choice string
		err := sender.Prompt(s.t.Context(), yesOrNo(title), func(a Answer) error {
			choice = a.Choice
			return nil
		}, trouble)
		results <- fmt.Sprint(choice, err)
	}()
	s.await(func() bool {
		return slices.ContainsFunc(s.Prompts(), func(p OpenPrompt) bool { return p.Notice.Title == title })
	})
	return results
}

// hold is a receiver that shows a prompt and keeps its session.
func hold(ctx context.Context, n Notice, output io.Writer) error {
	err := shown(n, output)
	<-ctx.Done()
	return err
}

func TestPromptsThatWaitedCrossInOrder(t *testing.T) {
	s := newScripted(t)
	var want []string
	for i := range 30 {
		want = append(want, fmt.Sprint("prompt ", i))
		s.ask(s.Sender(), want[i], nil)
	}
	var arrived atomic.Int32
	s.run(nil, func(n Notice, output io.Writer) error {
		arrived.Add(1)
		return hold(t.Context(), n, output)
	})
	s.await(func() bool { return arrived.Load() >= 30 })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.equal(s.titles, want)
}

func TestAPromptThatTheDesktopCannotStoreIsReportedUntilItCan(t *testing.T) {
	s := newScripted(t)
	troubles := make(chan error, 10)
	var full atomic.Bool
	var reported atomic.Value
	full.Store(true)
	s.run(func(err error) { reported.Store(fmt.Sprint(err)) }, func(n Notice, output io.Writer) error {
		if full.Load() {
			return wire.Reply{ID: n.ID, State: wire.Failed, Error: "disk full"}.Write(output)
		}
		_ = wire.Reply{ID: n.ID, State: wire.Away, Until: wire.UntilTurn, Error: "it waits"}.Write(output)
		<-t.Context().Done()
		return nil
	})
	s.ask(s.Sender(), "?", func(err error) { troubles <- err })
	const want = "a prompt cannot be shown: disk full"
	s.equal([]string{(<-troubles).Error(), s.Prompts()[0].Problem}, []string{want, "disk full"})
	s.await(func() bool { return reported.Load() == want })
	full.Store(false)
	s.await(func() bool { return reported.Load() == "<nil>" && s.Prompts()[0].Problem == "" })
	s.equal(len(troubles), 0)
}

func TestAPromptIsAnsweredOnTheMachineThatAsked(t *testing.T) {
	s := newScripted(t)
	result := s.ask(s.Sender(), "?", nil)
	prompt := s.Prompts()[0]
	s.equal(prompt.Answer(t.Context(), Answer{Choice: "maybe"}).Error(), `"maybe" is not one of the choices: yes, no`)
	s.equal(prompt.Answer(t.Context(), Answer{Choice: "YES"}), nil)
	s.equal(errors.Is(prompt.Answer(t.Context(), Answer{Choice: "no"}), errAnswered), true)
	s.equal(<-result, "yes<nil>")
	// A desktop that has an answer of its own must say that it came too late.
	s.equal(s.answering()(), []string{wire.Withdrawn})
}

func TestAPromptFollowsTheFirstLinkAndEndsWithTheLast(t *testing.T) {
	s, linked := newScripted(t), Outbox{Dir: t.TempDir()}
	s.Provisional = true
	var current atomic.Pointer[Outbox]
	current.Store(&s.Outbox)
	result := s.ask(&Sender{Outboxes: func() ([]Outbox, error) { return []Outbox{*current.Load()}, nil }}, "?", nil)
	current.Store(&linked)
	s.await(func() bool { return len(linked.Prompts()) == 1 })
	current.Store(&s.Outbox)
	s.equal(os.RemoveAll(linked.Dir), nil)
	if got := <-result; !strings.Contains(got, "uninstalled") {
		t.Errorf("got %q", got)
	}
}

func TestAnAskerIsToldWhenTheReceiverCannotBeReached(t *testing.T) {
	s := newScripted(t)
	s.run(nil, func(Notice, io.Writer) error {
		<-t.Context().Done() // as a Client waits for a session
		return t.Context().Err()
	})
	troubles := make(chan error, 10)
	for _, title := range []string{"first", "behind it"} {
		s.ask(s.Sender(), title, func(err error) { troubles <- err })
	}
	for range 2 {
		s.equal((<-troubles).Error(), "a prompt cannot be shown: the laptop does not take it; run `lacode doctor` there")
	}
}
