package receiver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	// anySeats is the number of seats where the server has no limit. Each host still has its own cap.
	anySeats = 1000
	// handOverPause keeps a prompt from appearing just where another has gone, under a click that was meant for that one.
	handOverPause = 700 * time.Millisecond
)

// A heldPrompt is a prompt on its way to the screen, or on it.
type heldPrompt struct {
	text promptText
	// ticket is its place in the desktop's queue. It is nil for a caller of Hold, which has no
	// state folder.
	ticket *ticket
	// report is called with nil after each showing, and otherwise with the reason that the prompt
	// is not shown.
	report func(error)
	// answer receives the user's answer as it was given. An error says why the answer is not
	// acceptable.
	answer func(wire.Answer) error
	// click, if set, is called for a click on the text. It does not block.
	click func()

	// outlastsAnswer keeps the popup up after a press, until the caller ends the prompt.
	outlastsAnswer bool

	seat *seat
	// ignoreUntil is the time before which a press does not count as an answer. It is set after a
	// press that seemed to come from the keyboard, and after a click on the text.
	ignoreUntil time.Time
	// page counts the presses of the button that turns the page.
	page int
}

// Hold implements Desktop. It shows the prompt again whenever the server loses it, but not after the user has closed it.
// A popup whose text or labels the server would cut has no buttons.
func (d *DBus) Hold(ctx context.Context, p Popup, shown func(error), pressed func(button int)) {
	holdOn(ctx, d, p, shown, pressed)
}

// holdOn implements Desktop.Hold for any Screen.
func holdOn(ctx context.Context, screen Screen, p Popup, shown func(error), pressed func(button int)) {
	prompt := &heldPrompt{text: promptText{Popup: p}, report: shown, outlastsAnswer: true}
	for i, label := range p.Buttons {
		prompt.text.choices = append(prompt.text.choices, wire.Choice{Key: strconv.Itoa(i), Label: label})
	}
	prompt.answer = func(a wire.Answer) error {
		button, err := strconv.Atoi(a.Choice)
		if err == nil {
			pressed(button)
		}
		return err
	}
	if screen.holdPrompt(ctx, prompt) != ended {
		<-ctx.Done()
	}
}

func (d *DBus) holdPrompt(ctx context.Context, prompt *heldPrompt) outcome {
	return d.prompts.hold(ctx, prompt, d.showOnce)
}

// hold repeats a prompt's showings until it is answered or put away, or ctx ends.
func (o *openPrompts) hold(ctx context.Context, prompt *heldPrompt, showOnce func(context.Context, *heldPrompt) (outcome, error)) outcome {
	ctx, done := o.add(ctx)
	defer done()
	defer prompt.leaveSeat()
	failures, losses := wait.Backoff{Limit: callLimit}, wait.Backoff{Limit: 30 * time.Second}
	for ctx.Err() == nil {
		began := time.Now()
		result, err := showOnce(ctx, prompt)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			if !errors.As(err, new(absentError)) {
				// The server refuses this prompt, which must not hold up the others.
				prompt.leaveQueue()
				prompt.leaveSeat()
			}
			prompt.report(err)
			wait.Sleep(ctx, failures.Next())
		case result == answered || result == dismissed:
			return result
		case result == evicted && time.Since(began) < time.Second:
			// Back off from a server that drops the popup immediately.
			wait.Sleep(ctx, losses.Next())
		default:
			failures.Reset()
			losses.Reset()
		}
	}
	return ended
}

// showOnce waits for the prompt's turn, and then follows one showing to its end.
func (d *DBus) showOnce(ctx context.Context, prompt *heldPrompt) (outcome, error) {
	s, err := d.find(ctx)
	if err != nil {
		return ended, err
	}
	if waited, err := prompt.takeSeat(ctx, s.profile, s.closePopup); err != nil || waited {
		return showAgain, err // another server may have taken over meanwhile
	}
	return s.show(ctx, prompt)
}

// takeSeat makes sure that the prompt has one of the server's seats, and reports whether it had to
// wait for one.
func (p *heldPrompt) takeSeat(ctx context.Context, s profile, closePopup func(handle string)) (waited bool, err error) {
	count := cmp.Or(s.seats, anySeats)
	if p.ticket == nil || p.seat != nil && p.seat.number < count {
		return false, nil
	}
	p.leaveSeat() // any seat that it has is from an earlier server that had more
	var failure error
	waits := func() {
		waited = true
		p.report(errWaitsItsTurn)
	}
	err = p.ticket.await(ctx, waits, func() bool {
		p.ticket.queue.closeAbandoned(closePopup)
		p.seat, failure = p.ticket.queue.takeSeat(count)
		return p.seat != nil || failure != nil
	})
	if p.seat != nil {
		closePopup(p.seat.noted()) // the seat's last holder may have just died
	}
	if p.seat != nil && !s.hiddenButtons {
		wait.Sleep(ctx, handOverPause-p.seat.sinceLastPopup())
	}
	return waited, cmp.Or(err, failure)
}

// markShown is called after each showing. It clears the sound and the popup to replace, which apply
// only to the first, lets the next prompt in the queue go, and reports success.
func (p *heldPrompt) markShown() {
	p.text.Replaces, p.text.Sound = "", ""
	p.leaveQueue()
	p.report(nil)
}

// leaveQueue lets the next prompt look for a seat.
func (p *heldPrompt) leaveQueue() {
	if p.ticket != nil {
		p.ticket.leave()
	}
}

func (p *heldPrompt) leaveSeat() {
	if p.seat != nil {
		p.seat.leave()
		p.seat = nil
	}
}

// notePopup records the popup that the prompt has now, or with an empty handle that it has none.
func (p *heldPrompt) notePopup(handle string) {
	if p.seat != nil {
		p.seat.note(handle)
	}
}

// lastNotice returns a time that changes whenever a notice is shown.
func (p *heldPrompt) lastNotice() time.Time {
	if p.ticket == nil {
		return time.Time{}
	}
	return p.ticket.queue.lastNotice()
}

// CloseAbandoned closes the prompts that a killed process has left on the screen, since their
// buttons no longer work.
func (r Receiver) CloseAbandoned(ctx context.Context) {
	if screen, known := r.Desktop.(Screen); known {
		r.desktopQueue().closeAbandoned(func(handle string) { screen.closeAbandoned(ctx, handle) })
	}
}

func (d *DBus) closeAbandoned(ctx context.Context, handle string) {
	if s, err := d.find(ctx); err == nil {
		s.closePopup(handle)
	}
}

// openPrompts tracks a Screen's prompts, so that its Close can withdraw them.
type openPrompts struct {
	// mu guards open.
	mu   sync.Mutex
	open []*openPrompt
}

type openPrompt struct {
	end   context.CancelFunc
	ended chan struct{}
}

// add registers a prompt, and returns a context that endAll cancels. Call done once the popup is
// withdrawn.
func (o *openPrompts) add(ctx context.Context) (_ context.Context, done func()) {
	ctx, end := context.WithCancel(ctx)
	prompt := &openPrompt{end: end, ended: make(chan struct{})}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.open = append(o.open, prompt)
	return ctx, func() {
		end()
		close(prompt.ended)
		o.mu.Lock()
		defer o.mu.Unlock()
		o.open = slices.DeleteFunc(o.open, func(other *openPrompt) bool { return other == prompt })
	}
}

func (o *openPrompts) endAll() {
	o.mu.Lock()
	open := slices.Clone(o.open)
	o.mu.Unlock()
	for _, prompt := range open {
		prompt.end()
	}
	limit := time.After(2 * callLimit)
	for _, prompt := range open {
		select {
		case <-prompt.ended:
		case <-limit:
			return
		}
	}
}
