package push

import (
	"context"
	"crypto/subtle"
	"slices"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/phone/ntfy"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	longestReconnect = 15 * time.Second
	// cacheLag is how long a server may take to store a message. One that came just before a
	// subscription is in neither the stream nor its replay, so a poll follows after this time.
	cacheLag = 2 * time.Second
)

// listenIfNeeded holds the stream of presses open exactly while the phone may show a button that works.
func (w *worker) listenIfNeeded(ctx context.Context, now time.Time) {
	if !slices.ContainsFunc(w.Prompts, func(p *prompt) bool { return p.Exposed && len(p.Secrets) > 0 }) {
		w.endListening()
		return
	}
	// Wait for the first push to succeed, or each refused push would also cost a stream.
	if w.stopListening != nil || w.requesting && !slices.ContainsFunc(w.Prompts, func(p *prompt) bool { return p.Sent }) {
		return
	}
	ctx, w.stopListening = context.WithCancel(ctx)
	w.Pace.takeRequest(now) // the stream
	w.Pace.takeRequest(now) // the poll that follows it
	s := w.settings
	w.helpers.Go(func() { w.listen(ctx, s) })
}

func (w *worker) endListening() {
	if w.stopListening != nil {
		w.stopListening()
		w.stopListening = nil
	}
}

// listen subscribes to the presses, and reconnects until ctx ends. It runs in its own goroutine.
// Each new stream repeats old presses, which is harmless because their secrets are spent.
func (w *worker) listen(ctx context.Context, s phone.Settings) {
	var polling sync.WaitGroup
	defer polling.Wait()
	heard := func(text string) { w.post(ctx, func() { w.press(ctx, text) }) }
	for backoff := (wait.Backoff{Limit: longestReconnect}); ; {
		began, opened := time.Now(), false
		err := s.Client().Subscribe(ctx, s.AnswerTopic, func() {
			if opened {
				return
			}
			opened = true
			w.post(ctx, func() { w.Problems.Listening, w.Problems.Forbidden = "", false })
			polling.Go(func() {
				if wait.Sleep(ctx, cacheLag) {
					_ = s.Client().Poll(ctx, s.AnswerTopic, heard) // the stream reports what is wrong
				}
			})
		}, heard)
		if ctx.Err() != nil {
			return
		}
		if !opened {
			w.post(ctx, func() {
				w.Problems.Listening, w.Problems.Forbidden = "the phone's buttons do nothing, because "+err.Error(), ntfy.Refused(err).OfAccess()
			})
		} else if time.Since(began) > time.Minute {
			backoff.Reset()
		}
		if !wait.Sleep(ctx, backoff.Next()) {
			return
		}
	}
}

// press answers the prompt whose button has this secret, and invalidates all of that prompt's
// secrets. Any other text does nothing.
func (w *worker) press(ctx context.Context, text string) {
	for _, p := range w.Prompts {
		for key, secret := range p.Secrets {
			if secret == "" || subtle.ConstantTimeCompare([]byte(secret), []byte(text)) != 1 {
				continue
			}
			if w.way.Target(w.Settings()) != w.Target {
				return // the user has taken the buttons back since the last look
			}
			p.Secrets = nil
			o := w.open[p]
			if err := o.AnswerFromPhone(ctx, wire.Answer{Choice: key}); err != nil {
				p.Sent = false // if it is still open, it comes again with new buttons
				w.tell(wire.Notice{Title: "Your answer was not used: " + o.Notice.Title, Body: err.Error(), Session: o.Notice.Session}, w.Now())
			}
			return
		}
	}
}
