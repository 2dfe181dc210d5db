package receiver

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// keepShown shows the prompt until it is answered or ctx ends, with a pause each time that the user puts it away.
func (s *promptSession) keepShown(ctx context.Context) {
	if s.Switches.drop(s.notice) {
		s.report(ctx, errSwitchedOff)
		return
	}
	backoff := wait.Backoff{Limit: callLimit}
	for putAwayAt := s.folder.putAwayAt(); s.awaitReminder(ctx, putAwayAt); {
		wasMuted := s.awaitUnmuted(ctx)
		turn, endTurn := s.untilMuted(ctx)
		result, err := s.takeTurn(turn, ctx, wasMuted)
		silenced := turn.Err() != nil
		endTurn()
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			s.report(ctx, err)
			wait.Sleep(ctx, backoff.Next())
		case result == dismissed:
			putAwayAt = time.Now().Round(0) // the wall clock also counts the time that the laptop sleeps
			s.folder.putAway(putAwayAt)
		case result == answered || !silenced:
			return
		}
	}
}

// report tells run about an attempt to show the prompt: nil after each showing, and otherwise the
// reason that it is not shown.
func (s *promptSession) report(ctx context.Context, err error) {
	select {
	case s.attempts <- err:
	case <-ctx.Done():
	}
}

// awaitReminder waits until a prompt that was put away is due again. It returns false if ctx ends
// first.
func (s *promptSession) awaitReminder(ctx context.Context, putAwayAt time.Time) bool {
	due := func() bool { return putAwayAt.IsZero() || s.Remind > 0 && time.Since(putAwayAt).Abs() >= s.Remind }
	if !due() {
		s.report(ctx, errPutAway)
	}
	for !due() && ctx.Err() == nil {
		wait.Sleep(ctx, min(time.Second, cmp.Or(s.Remind, time.Second)))
	}
	return ctx.Err() == nil
}

// takeTurn waits for room under the host's cap and then on the screen, and holds the popup there
// until ctx ends. A mute ends ctx but not session, which is used for the steps whose interruption
// would count as a failure. When a mute ends, its prompts all come at once, so with wasMuted the
// prompt queues by the time that it arrived.
func (s *promptSession) takeTurn(ctx, session context.Context, wasMuted bool) (outcome, error) {
	since := time.Now
	if wasMuted {
		since = func() time.Time { return s.asked.Time }
	}
	atHost, err := s.hostQueue(s.from).join(session, since())
	if err != nil {
		return ended, err
	}
	defer atHost.leave()
	if wasMuted {
		wait.Sleep(ctx, lineUpTime)
	}
	if ctx.Err() != nil {
		return ended, nil
	}
	prompt := &heldPrompt{
		text:   s.promptText(s.from, s.notice),
		report: func(err error) { s.report(ctx, err) },
		answer: func(typed wire.Answer) error { return s.take(ctx, typed) },
		click:  s.click(session),
	}
	var hostSeat *seat
	var failure error
	_ = atHost.await(ctx, func() { prompt.report(errWaitsItsTurn) }, func() bool {
		hostSeat, prompt.text.Replaces, failure = s.admit(session, s.from, s.notice)
		return hostSeat != nil || failure != nil
	})
	if hostSeat == nil {
		return ended, failure
	}
	defer hostSeat.leave()

	d, known := s.Desktop.(Screen)
	if !known {
		atHost.leave()
		s.holdOnOtherDesktop(ctx, prompt)
		<-ctx.Done() // a Desktop that returns early is not asked again
		return ended, nil
	}
	// It joins the second queue before it leaves the first, so that no later prompt gets ahead.
	atDesktop, err := s.desktopQueue().join(session, since())
	if err != nil {
		return ended, err
	}
	defer atDesktop.leave()
	atHost.leave()
	prompt.ticket = &atDesktop
	return d.holdPrompt(ctx, prompt), nil
}

// click returns what a click on the prompt's text does, or nil. It starts no jump while another is under way.
func (s *promptSession) click(ctx context.Context) func() {
	jump := s.actionsOn(s.subjectOf(s.from, s.notice)).click
	if jump == nil {
		return nil
	}
	return func() {
		if s.jumping.Swap(true) {
			return
		}
		go func() {
			defer s.jumping.Store(false)
			ctx, cancel := context.WithTimeout(ctx, actionLimit)
			defer cancel()
			jump(ctx)
		}()
	}
}

// holdOnOtherDesktop shows a prompt on a Desktop that is not a Screen.
func (s *promptSession) holdOnOtherDesktop(ctx context.Context, prompt *heldPrompt) {
	p := otherDesktopProfile()
	fitted, popup := p.layOut(prompt.text), prompt.text.Popup
	popup.Title, popup.Body = fitted.title, fitted.body
	buttons := p.buttons(prompt.text, fitted.whole, 0)
	for _, b := range buttons {
		popup.Buttons = append(popup.Buttons, b.label)
	}
	s.Desktop.Hold(ctx, popup, prompt.report, func(i int) {
		if i >= 0 && i < len(buttons) && buttons[i].effect == giveAnswer {
			_ = prompt.answer(wire.Answer{Choice: buttons[i].choice}) // a button's own key always resolves
		}
	})
}

// take stores an answer from the popup. An error says why the answer is not acceptable.
func (s *promptSession) take(ctx context.Context, typed wire.Answer) error {
	answer := typed
	if s.notice.Chosen(typed).Key == "" || typed.Reason != "" {
		var err error
		answer, err = s.notice.Resolve(typed)
		if err != nil {
			return err
		}
	}
	// Store the press even if the link has just broken.
	given := storedAnswer{Answer: answer, Where: InPopup}
	err := s.folder.give(context.WithoutCancel(ctx), s.asked, given)
	if err == nil || errors.Is(err, errTooLate) {
		return nil
	}
	// The answer still goes to the sender. If it is lost on the way, the user is asked again.
	s.log(s.from).Warn("cannot store an answer", "id", s.notice.ID, "cause", err)
	select {
	case s.answers <- given:
	default:
	}
	return nil
}
