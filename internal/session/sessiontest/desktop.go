// Package sessiontest stands in for the desktop in tests of sessions and adapters.
package sessiontest

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/lacode-dev/lacode/internal/wire"
)

// A Desktop is a session.Sender that records what it is sent.
type Desktop struct {
	mu     sync.Mutex // guards the rest
	popups []*Popup
	fault  error
}

// A Popup is a notice or a prompt.
type Popup struct {
	wire.Notice
	answers chan wire.Answer
	results chan error
	ended   chan struct{}
}

// Popups lists all so far, oldest first.
func (d *Desktop) Popups() []*Popup {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.popups)
}

// Fail makes all sending fail with err, until it is called with nil.
func (d *Desktop) Fail(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fault = err
}

func (d *Desktop) add(n wire.Notice) (*Popup, error) {
	if _, err := wire.Encode(n); err != nil {
		return nil, err
	}
	p := &Popup{Notice: n, answers: make(chan wire.Answer), results: make(chan error), ended: make(chan struct{})}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fault != nil {
		return nil, d.fault
	}
	d.popups = append(d.popups, p)
	return p, nil
}

// Expect has nothing to prepare.
func (*Desktop) Expect() {}

// Send records a notice.
func (d *Desktop) Send(_ context.Context, n wire.Notice) error {
	_, err := d.add(n)
	return err
}

// SendAndWait is Send.
func (d *Desktop) SendAndWait(ctx context.Context, n wire.Notice) error { return d.Send(ctx, n) }

// Ask is Prompt without the reason.
func (d *Desktop) Ask(ctx context.Context, n wire.Notice, use func(string) error) error {
	return d.Prompt(ctx, n, func(answer wire.Answer) error { return use(answer.Choice) }, nil)
}

// Prompt records a prompt, and waits for [Popup.Answer]. As in the relay, an undelivered answer leaves it open.
func (d *Desktop) Prompt(ctx context.Context, n wire.Notice, use func(wire.Answer) error, _ func(error)) error {
	p, err := d.add(n)
	if err != nil {
		return err
	}
	defer close(p.ended)
	for {
		select {
		case answer := <-p.answers:
			err := use(answer)
			p.results <- err
			if !errors.As(err, new(wire.Undelivered)) {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Answer gives the user's answer, and returns what the asker made of it.
func (p *Popup) Answer(answer wire.Answer) error {
	select {
	case p.answers <- answer:
		return <-p.results
	case <-p.ended:
		return context.Canceled
	}
}

// Ended reports whether a prompt was answered or withdrawn.
func (p *Popup) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Buttons lists the labels of the choices that the popup shows.
func (p *Popup) Buttons() (labels []string) {
	for _, c := range p.Choices {
		if !c.Hidden {
			labels = append(labels, c.Label)
		}
	}
	return labels
}
