package receiver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// slowOutput is how long a prompt's first reply waits for the popup to show. lacode's senders hold
// the next prompt back until this one has a reply, to keep their order, so a slow desktop must not
// delay it for long.
const slowOutput = 500 * time.Millisecond

// These say why a prompt is not on the screen although nothing is wrong.
var (
	errWaitsItsTurn = errors.New("the prompt waits for its turn on the desktop")
	errPutAway      = errors.New("the user has put the prompt away")
)

// prompt holds a prompt's popup for as long as its session lasts, and replies with the answer.
func (r Receiver) prompt(ctx context.Context, from origin, a arrival, stdin io.Reader, stdout io.Writer) error {
	asked, marked := promptOf(from.name, a.Notice), []arrival{a}
	r.markQuiet(from, marked)
	open, err := r.recordPrompt(ctx, from, marked[0], asked)
	if err != nil {
		return err
	}
	if !open {
		return wire.Reply{ID: a.ID, State: wire.Settled}.Write(stdout)
	}
	changed := wait.NewSignal()
	w, detach, err := r.attach(ctx, from, storedPrompt{Prompt: asked, Settles: a.Settles}, changed)
	if err != nil {
		return err
	}
	r.Tower.Ring()
	defer r.Tower.Ring()
	defer detach()
	s := &promptSession{Receiver: r, from: from, notice: a.Notice, asked: asked, folder: w, stdout: stdout}
	if !a.Settles {
		defer s.endUnsettled(ctx)
	}
	return s.run(ctx, stdin, changed)
}

// endUnsettled logs and removes a prompt whose sender will not say how it ended. If its answer
// stayed, it would be given to the next prompt with this id.
func (s *promptSession) endUnsettled(ctx context.Context) {
	answer, answered := s.folder.answer()
	how := Withdrawn
	switch {
	case s.sent.Choice != "":
		how, answer = Answered, s.sent
	case answered:
		how = TooLate
	}
	if s.folder.exists() {
		s.recordEnding(ctx, s.from, s.notice, ending(how, s.notice, answer))
	}
	s.folder.Discard()
}

// recordPrompt logs a prompt unless it is a resend, and reports whether it is still open.
func (r Receiver) recordPrompt(ctx context.Context, from origin, a arrival, asked Prompt) (open bool, err error) {
	seen, err := r.lookUp(from.name, []fingerprint{asked.mark()})
	if err != nil {
		return false, err
	}
	// 0.1.0 set no such mark, but its open prompts have their folders.
	if !seen[asked.mark()] && !r.promptFolder(from.name, a.ID).holds(asked) {
		a.newText = new(asked.mark())
	}
	unsettled, err := r.record(ctx, from, []arrival{a}, markSettled)
	if err == nil && len(unsettled) == 0 && a.newText != nil {
		return false, replyError{wire.Refused, fmt.Errorf("the id %s was that of another prompt; use a new one", a.ID)}
	}
	return len(unsettled) > 0, err
}

// A promptSession is one call of Serve that brings a prompt.
type promptSession struct {
	Receiver
	from   origin
	notice wire.Notice
	asked  Prompt
	folder promptFolder
	stdout io.Writer

	// attempts and answers come from the goroutine that shows the popup. All replies come from run, so none overlap.
	attempts chan error
	answers  chan storedAnswer
	// last is the latest reply about the popup, and sent the answer that ended the session.
	last wire.Reply
	sent storedAnswer

	jumping atomic.Bool
}

// run shows the prompt and reports on it to the sender, until it is answered, settled or withdrawn.
func (s *promptSession) run(ctx context.Context, stdin io.Reader, changed wait.Signal) error {
	var showing sync.WaitGroup
	defer showing.Wait()
	session, withdraw := context.WithCancel(ctx)
	defer withdraw()
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		withdraw()
	}()

	s.attempts, s.answers = make(chan error), make(chan storedAnswer, 1)
	var slow <-chan time.Time
	if _, answered := s.folder.answer(); !answered {
		showing.Go(func() { s.keepShown(session) })
	}
	if s.notice.Settles {
		slow = time.After(slowOutput)
	}
	for poll := time.Tick(time.Second); s.folder.exists(); {
		if answer, answered := s.folder.answer(); answered {
			return s.sendAnswer(answer)
		}
		select {
		case answer := <-s.answers:
			return s.sendAnswer(answer)
		case away := <-s.attempts:
			slow = nil
			s.sendAttempt(ctx, away)
		case <-slow:
			s.sendAttempt(ctx, errWaitsItsTurn)
		case <-changed:
		case <-poll:
		case <-session.Done():
			return nil
		}
	}
	return wire.Reply{ID: s.notice.ID, State: wire.Settled}.Write(s.stdout)
}

func (s *promptSession) sendAnswer(answer storedAnswer) error {
	s.sent = answer
	// A sender that has gone asks again, and gets the answer from the folder.
	_ = wire.Reply{ID: s.notice.ID, State: wire.Answered, Choice: answer.Choice, Reason: answer.Reason}.Write(s.stdout)
	return nil
}

// sendAttempt tells the sender whether the popup is up, if that has changed. away says why it is
// not, or is nil.
func (s *promptSession) sendAttempt(ctx context.Context, away error) {
	reply := wire.Reply{ID: s.notice.ID, State: wire.Shown}
	if away != nil {
		reply = replyTo(s.notice.ID, replyError{wire.Away, away})
	}
	if reply == s.last {
		return
	}
	if s.last.State == "" {
		// A failure here must not take the popup away: the prompt is stored, and can be answered.
		if err := s.commit(ctx, s.from, nil); err != nil {
			s.log(s.from).Warn("a prompt may be missing from the log", "id", s.notice.ID, "cause", err)
		}
	}
	s.last = reply
	s.folder.SetProblem(reply.Problem())
	if reply.Problem() != "" {
		s.log(s.from).Warn("cannot show a prompt, and will try again", "id", s.notice.ID, "cause", reply.Error)
	}
	_ = reply.Write(s.stdout)
}
