// Package hosttest stands in for the desktop in tests of the plugin.
package hosttest

import (
	"context"
	"slices"
	"sync"

	"github.com/lacode-dev/lacode/internal/wire"
)

// A Desktop is a host.Sender that records what it is sent.
type Desktop struct {
	mu     sync.Mutex
	popups []*Popup
}

// A Popup is a notice or a prompt.
type Popup struct {
	wire.Notice
	answers chan string
	results chan error
	ended   chan struct{}
}

// Popups lists all so far, oldest first.
func (d *Desktop) Popups() []*Popup {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.popups)
}

func (d *Desktop) add(n wire.Notice) (*Popup, error) {
	if _, err := wire.Encode(n); err != nil {
		return nil, err
	}
	p := &Popup{Notice: n, answers: make(chan string), results: make(chan error), ended: make(chan struct{})}
	d.mu.Lock()
	defer d.mu.Unlock()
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

// Ask records a prompt, and waits for [Popup.Answer].
func (d *Desktop) Ask(ctx context.Context, n wire.Notice, use func(string) error) error {
	p, err := d.add(n)
	if err != nil {
		return err
	}
	defer close(p.ended)
	select {
	case answer := <-p.answers:
		err := use(answer)
		p.results <- err
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Answer gives the user's answer, and returns what the asker made of it.
func (p *Popup) Answer(answer string) error {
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
