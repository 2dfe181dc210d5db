package relay

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// ErrUnlinked ends a prompt whose last link was uninstalled.
var ErrUnlinked = wire.ErrUnlinked

// Ask shows a prompt on every desktop and calls use with the first answer that
// the prompt offers. The end of ctx, or of this process, withdraws the prompt.
//
// If use fails with an Undelivered, the user is asked again and told why. After
// any other failure they are told that the answer came too late, and Ask returns it.
func (s *Sender) Ask(ctx context.Context, n Notice, use func(answer string) error) error {
	return s.Prompt(ctx, n, func(a Answer) error { return use(a.Choice) }, nil)
}

// Prompt is like Ask, but also gives use the reason for a refusal. trouble, unless it is nil, is
// called with each new reason why a desktop cannot show or store the open prompt.
func (s *Sender) Prompt(ctx context.Context, n Notice, use func(Answer) error, trouble func(error)) error {
	if !n.IsPrompt() {
		return errors.New("a prompt needs choices")
	}
	if trouble == nil {
		trouble = func(error) {}
	}
	asked := time.Now()
	for backoff := (wait.Backoff{Limit: longestRetry}); ; {
		// A desktop keeps its answer to an id, so each asking has a new one.
		n.ID, n.Settles = wire.NewID(promptIDLength), true
		err := (&asking{Sender: s, notice: n, trouble: trouble}).run(ctx, asked, use)
		if !errors.As(err, new(Undelivered)) {
			return err
		}
		if n.Setback != "" {
			wait.Sleep(ctx, backoff.Next()) // a desktop may be giving the same answer by itself
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		n.Setback = err.Error()
	}
}

// An asking is one attempt to ask a prompt, under one id, in every outbox.
type asking struct {
	*Sender
	notice  Notice
	trouble func(error)

	entry   entry
	changed wait.Signal
	posts   []post
	// told lists the troubles that were already reported to the asker.
	told []string
}

// A post is the prompt in one outbox.
type post struct {
	outbox Outbox
	ask    ask
	end    func()
}

// run queues the prompt in every outbox, waits for the first answer and passes it to use.
func (q *asking) run(ctx context.Context, asked time.Time, use func(Answer) error) error {
	e, outboxes, err := q.prepare(q.notice)
	if err != nil {
		return err
	}
	q.entry, q.entry.Queued, q.changed = e, asked, wait.NewSignal()
	defer func() {
		for _, p := range q.posts {
			p.end()
		}
	}()
	err = q.postTo(ctx, outboxes)
	if len(q.posts) == 0 {
		return err
	}
	for checked := time.Now(); ; {
		if err != nil {
			q.tell(err)
		}
		if !q.changed.Wait(ctx, time.Second) {
			return context.Cause(ctx)
		}
		for _, p := range q.posts {
			if stored, answered := p.ask.answer(); answered {
				return q.deliver(ctx, p.ask, stored, use)
			}
			if problem := p.ask.Problem(); problem != "" {
				q.tell(promptError(problem))
			}
		}
		if time.Since(checked) < time.Second {
			continue
		}
		if q.unlinked() {
			return ErrUnlinked
		}
		checked, err = time.Now(), q.followInstalls(ctx)
		if q.StillAsking != nil {
			q.StillAsking()
		}
	}
}

// postTo queues the prompt in each outbox that lacks it. One broken outbox must not cost the other desktops their prompt.
func (q *asking) postTo(ctx context.Context, outboxes []Outbox) (err error) {
	for _, o := range outboxes {
		if slices.ContainsFunc(q.posts, func(p post) bool { return p.outbox.Dir == o.Dir }) {
			continue
		}
		a, end, failed := o.addAsk(ctx, q.notice.ID, q.entry, q.changed)
		if failed != nil {
			err = fmt.Errorf("cannot queue the prompt: %w", failed)
			continue
		}
		q.posts = append(q.posts, post{o, a, end})
	}
	return err
}

// followInstalls queues the prompt for desktops that were linked after it was asked. It also
// restarts a courier on this machine that has been killed.
func (q *asking) followInstalls(ctx context.Context) error {
	for _, p := range q.posts {
		if p.outbox.Unattended != nil && !p.ask.gone() {
			p.outbox.ring()
		}
	}
	outboxes, _ := q.Outboxes() // after an error, the prompt stays where it is
	// A provisional outbox appears when the last link is being removed, and nobody would see the prompt there.
	return q.postTo(ctx, slices.DeleteFunc(outboxes, func(o Outbox) bool { return o.Provisional }))
}

// unlinked reports whether the prompt is known to have been removed from every outbox that has a desktop.
func (q *asking) unlinked() bool {
	posts := slices.DeleteFunc(slices.Clone(q.posts), func(p post) bool { return p.outbox.Provisional })
	if len(posts) == 0 {
		posts = q.posts
	}
	return !slices.ContainsFunc(posts, func(p post) bool { return !p.ask.gone() })
}

func (q *asking) tell(trouble error) {
	if !slices.Contains(q.told, trouble.Error()) {
		q.told = append(q.told, trouble.Error())
		q.trouble(trouble)
	}
}

// deliver hands an answer to the asker.
func (q *asking) deliver(ctx context.Context, from ask, answer storedAnswer, use func(Answer) error) error {
	var err error = Undelivered{Err: errors.New("it is not one of the prompt's choices")}
	if own, offered := ownAnswer(q.notice, answer.Answer); offered {
		err = use(own)
	}
	// The desktop says "too late" of an answer that was not taken. If the user is asked again, the new popup says why.
	if err == nil || errors.As(err, new(Undelivered)) && ctx.Err() == nil {
		_ = os.WriteFile(from.Path(takenFile), nil, 0o600) // at worst, a needless "too late"
		q.noteOutcome(from, answer, err != nil)
	}
	return err
}

// noteOutcome writes down for each desktop what its log cannot know by itself: an answer that was
// given elsewhere, or that the answer was not delivered.
func (q *asking) noteOutcome(from ask, answer storedAnswer, undelivered bool) {
	for _, p := range q.posts {
		outcome := wire.Outcome{Undelivered: undelivered}
		switch {
		case answer.Phone:
			outcome.Where, outcome.Answer = wire.OnPhone, answer.Answer
		case answer.Here:
			outcome.Where, outcome.Answer = wire.OnHost, answer.Answer
		case p.ask != from:
			outcome.Where, outcome.Answer = wire.OnOtherLaptop, answer.Answer
		}
		if outcome != (wire.Outcome{}) {
			_ = disk.Overwrite(p.ask.Path(outcomeFile), outcome) // at worst, the log says less
		}
	}
}

// ownAnswer maps an answer back to the asker's own spelling of the key, which was cleaned on its
// way out. It reports whether the prompt offers that answer.
func ownAnswer(n Notice, answer Answer) (_ Answer, offered bool) {
	for _, c := range n.Choices {
		if wire.CleanLine(c.Key) == answer.Choice {
			if !c.TakesReason {
				answer.Reason = ""
			}
			return Answer{Choice: c.Key, Reason: answer.Reason}, true
		}
	}
	return Answer{Choice: answer.Choice}, n.Accepts(answer.Choice)
}
