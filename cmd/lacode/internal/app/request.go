package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/feed"
	"github.com/lacode-dev/lacode/internal/wire"
)

// seePatience limits the wait in See, so that a silent link does not hold up a user who is only reading.
const seePatience = 2 * time.Second

// Send gives a session its next instruction. Messages keep their order if each call waits for the one before.
func (a *App) Send(ctx context.Context, s Session, text string) (session.Response, error) {
	if err := session.CheckMessage(text); err != nil {
		return session.Response{}, err
	}
	response, err := a.request(ctx, s, session.Request{Verb: session.Send, Text: text})
	if errors.Is(err, feed.ErrUnconfirmed) {
		err = fmt.Errorf("%w; send the same text again, and it will not arrive twice", err)
	}
	return response, err
}

// Stop interrupts a session's turn.
func (a *App) Stop(ctx context.Context, s Session) (session.Response, error) {
	return a.request(ctx, s, session.Request{Verb: session.Stop})
}

// See marks the result that s has as seen. If its host cannot be told, it stays unseen.
func (a *App) See(ctx context.Context, s Session) {
	if s.Unseen {
		ctx, cancel := context.WithTimeout(ctx, seePatience)
		defer cancel()
		_, _ = a.request(ctx, s, session.Request{Verb: session.See, Result: s.Result})
	}
}

// request carries q out on the session's own machine, over the link if that is a host.
func (a *App) request(ctx context.Context, s Session, q session.Request) (response session.Response, err error) {
	q.Session = s.ID
	if s.Here() {
		q.ID = wire.NewID(16)
		return a.carryOut(ctx, q)
	}
	// A tunnel that is frozen, or has just woken from sleep, still attends the mirror.
	err = feed.ErrNotSent
	if s.link.Status(a.Paths).Up {
		response, err = s.link.Mirror(a.Paths).Do(ctx, q)
	}
	switch {
	case errors.Is(err, feed.ErrNotSent):
		err = fmt.Errorf("%s: %w; see `lacode status`", s.Host, err)
	case err != nil:
		err = fmt.Errorf("%s: %w", s.Host, err)
	}
	return response, err
}

// carryOut does a request for one of this machine's sessions.
func (a *App) carryOut(ctx context.Context, q session.Request) (session.Response, error) {
	if q.Verb == session.Jump {
		return a.showPane(ctx, q)
	}
	return a.store().Do(ctx, q)
}
