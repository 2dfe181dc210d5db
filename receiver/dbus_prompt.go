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
	// ticket is its place in the desktop's queue. It is nil for a caller of Hold, who has no state folder.
	ticket *ticket
	// report hears nil after each showing, and otherwise why there is none.
	report func(error)
	// answer takes the user's answer as it was given. An error says why it will not do.
	answer func(wire.Answer) error
	// click, if set, follows a click on the text. It does not block.
	click func()

	// outlastsAnswer leaves it to the caller to end the prompt after a press.
	outlastsAnswer bool

	seat *seat
	// deafUntil is when a press can be an answer again, after one that seemed to come from the keyboard or a click on the text.
	deafUntil time.Time
	// page counts the presses of the button that turns the page.
	page int
}

// Hold implements Desktop. It shows the prompt again whenever the server loses it, but not after the user has closed it.
// A popup whose text or labels the server would cut has no buttons.
func (d *DBus) Hold(ctx context.Context, p Popup, shown func(error), pressed func(button int)) {
	holdOn(ctx, d, p, shown, pressed)
}

// holdOn is a Screen's Hold.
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
			// A server that drops the popup at once is not asked again at once.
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

// takeSeat makes sure that the prompt has one of the server's seats.
func (p *heldPrompt) takeSeat(ctx context.Context, s profile, closePopup func(handle string)) (waited bool, err error) {
	count := cmp.Or(s.seats, anySeats)
	if p.ticket == nil || p.seat != nil && p.seat.number < count {
		return false, nil
	}
	p.leaveSeat() // it is one of an earlier server that had more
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
		closePopup(p.seat.noted()) // its holder may have died just now
	}
	if p.seat != nil && !s.hiddenButtons {
		wait.Sleep(ctx, handOverPause-p.seat.sinceLastPopup())
	}
	return waited, cmp.Or(err, failure)
}

// markShown follows each showing. Only the first is news.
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

// lastNotice changes whenever a notice is shown.
func (p *heldPrompt) lastNotice() time.Time {
	if p.ticket == nil {
		return time.Time{}
	}
	return p.ticket.queue.lastNotice()
}

// CloseAbandoned closes the prompts that a killed process has left on the screen. Their buttons are dead.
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

// openPrompts lets a Screen's Close withdraw its prompts.
type openPrompts struct {
	// mu guards open.
	mu   sync.Mutex
	open []*openPrompt
}

type openPrompt struct {
	end   context.CancelFunc
	ended chan struct{}
}

// add returns a context that endAll ends. Call done when the popup is withdrawn.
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
