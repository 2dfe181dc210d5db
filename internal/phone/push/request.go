package push

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/argv"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/phone/ntfy"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A burst of notices is gathered until none has come for gathering, or until its oldest has waited
// for longestGathering.
const gathering, longestGathering = time.Second, 2 * patience

var errReserved = errors.New("the rest of the day's quota is kept for prompts, so other notices wait; wait until midnight UTC, or raise the quota")

// A request is one thing to tell the phone. send runs in its own goroutine, and then done runs in
// the worker's.
type request struct {
	send func(context.Context) error
	done func(error)
}

// nextRequest picks a prompt before a clear, and a clear before notices. It returns nil if none may go now.
func (w *worker) nextRequest(now time.Time) *request {
	if w.requesting {
		return nil
	}
	var first *prompt
	for _, p := range w.Prompts {
		if w.open[p].due && (first == nil || p.Tries < first.Tries) {
			first = p
		}
	}
	switch {
	case first != nil && w.Pace.allowsPrompt(first.Tries == 0, now):
		return w.promptRequest(first)
	case first != nil:
		return nil
	case len(w.Clears) > 0 && w.Pace.allowsClear(now):
		return w.clearRequest(w.Clears[0])
	}
	if batch := w.nextNotices(now); len(batch) > 0 {
		return w.noticeRequest(batch)
	}
	return nil
}

// start sends a request in its own goroutine, and posts the result back to the worker.
func (w *worker) start(ctx context.Context, r *request) {
	w.Pace.takeRequest(w.Now())
	target := w.Target
	w.helpers.Go(func() {
		err := r.send(ctx)
		if w.AfterRequest != nil {
			w.AfterRequest()
		}
		w.post(ctx, func() {
			w.requesting = false
			if target != w.Target {
				r.done(errors.New("the settings have changed"))
				return
			}
			r.done(err)
			w.noteResult(err)
		})
	})
}

func (w *worker) noteResult(err error) {
	if !errors.Is(err, errReserved) {
		w.Pace.note(w.way, err, w.Now())
	}
	if err != nil {
		w.Problems.Sending = err.Error()
		return
	}
	w.Problems.Sending = ""
	if w.stopListening == nil && !w.Problems.Forbidden {
		w.Problems.Listening = ""
	}
}

// promptRequest builds the push for a prompt, with a secret for each button, and marks it as
// exposed.
func (w *worker) promptRequest(p *prompt) *request {
	words := w.wording(p.Bare)
	m := words.prompt(w.open[p].Notice)
	if len(m.choices) == 0 {
		p.Secrets = nil
	} else if p.Secrets == nil {
		p.Secrets = map[string]string{}
		for _, choice := range m.choices {
			p.Secrets[choice.Key] = rand.Text()
		}
	}
	var buttons []ntfy.Button
	for _, choice := range m.choices {
		if secret := p.Secrets[choice.Key]; secret != "" {
			buttons = append(buttons, w.settings.Client().Button(choice.Label, w.settings.AnswerTopic, secret))
		}
	}
	// This push replaces any earlier one of that id, whose clear would take it off the phone.
	w.Clears = slices.DeleteFunc(w.Clears, func(e ended) bool { return e.ID == p.ID })
	exposed := p.Exposed
	p.Exposed, p.Tries = true, p.Tries+1
	return &request{send: w.publisher(m, buttons), done: func(err error) {
		p.Sent, p.Bare = err == nil, p.Bare || m.tooMuch(err)
		// After any other failure, such as a timeout, the message may have gone out.
		if ntfy.Refused(err).Status/100 == 4 {
			p.Exposed = exposed
		}
	}}
}

func (w *worker) clearRequest(e ended) *request {
	s := w.settings
	return &request{
		send: func(ctx context.Context) error {
			if err := s.Client().Clear(ctx, s.Topic, e.ID); !ntfy.Refused(err).OfRequest() {
				return err
			}
			return nil // a server before 2.16 cannot clear
		},
		done: func(err error) {
			w.Clears = slices.DeleteFunc(w.Clears, func(other ended) bool { return err == nil && other.ID == e.ID })
		},
	}
}

// nextNotices returns the notices of the next push: one, or a backlog for a summary.
func (w *worker) nextNotices(now time.Time) []*waitingNotice {
	// Those that are not due yet will be, if older ones are and no desktop has shown them either.
	backlog := slices.DeleteFunc(slices.Clone(w.Notices), func(n *waitingNotice) bool { return n.muted || n.Seen && !n.Due })
	first := slices.IndexFunc(backlog, func(n *waitingNotice) bool { return n.Due })
	allowed := w.Pace.noticesAllowed(now)
	switch {
	case first < 0 || allowed <= 0:
		return nil
	case age(backlog[len(backlog)-1].Queued, now) < gathering && age(backlog[first].Queued, now) < longestGathering:
		return nil
	case len(backlog) > allowed || backlog[first].Held || backlog[first].Older > 0:
		return backlog
	}
	return backlog[first : first+1]
}

// noticeRequest builds the push for a batch of notices. It checks the day's quota before it sends.
func (w *worker) noticeRequest(batch []*waitingNotice) *request {
	var notices []wire.Notice
	count := 0
	for _, n := range batch {
		notices, count, n.sending = append(notices, n.decoded()), count+1+n.Older, true
	}
	m := w.wording(batch[0].Bare).notices(notices, count)
	publish, s, way := w.publisher(m, nil), w.settings, w.way
	var scarce bool
	return &request{
		send: func(ctx context.Context) error {
			if way == phone.ByNtfy {
				// The server knows what other machines have used. If it does not say, the push tells what is wrong.
				quota, err := s.Client().Quota(ctx)
				scarce = err == nil && quota.Daily > 0 && quota.Left <= 2*quotaReserve(quota)
				if scarce && quota.Left <= quotaReserve(quota) {
					return errReserved
				}
			}
			return publish(ctx)
		},
		done: func(err error) {
			for _, n := range batch {
				n.sending, n.Bare = false, n.Bare || m.tooMuch(err)
			}
			if scarce && (err == nil || errors.Is(err, errReserved)) {
				w.Pace.Scarce = hold{w.Now(), scarcePause}
			}
			if err == nil {
				w.Pace.Notices.take(noticeBurst, noticeEvery, w.Now())
				w.Notices = slices.DeleteFunc(w.Notices, func(n *waitingNotice) bool { return slices.Contains(batch, n) })
			}
		},
	}
}

// tooMuch reports whether an error means that the server's limit on size is lower than ntfy's own.
// One that takes attachments says so with a 500, which for a short text is a passing fault.
func (m message) tooMuch(err error) bool {
	const shortText = 512
	status := ntfy.Refused(err).Status
	return status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge ||
		status == http.StatusInternalServerError && len(m.Body) > shortText
}

// publisher returns the call that sends a message by the worker's way, with the settings as they are now.
func (w *worker) publisher(m message, buttons []ntfy.Button) func(context.Context) error {
	s := w.settings
	if w.way == phone.ByNtfy {
		return func(ctx context.Context) error {
			return s.Client().Publish(ctx, ntfy.Message{Topic: s.Topic, Sequence: m.id, Title: m.Title, Text: m.Body, Priority: m.priority(), Buttons: buttons})
		}
	}
	return func(ctx context.Context) error {
		if err := argv.Run(ctx, s.Command, m.Texts); err != nil {
			return fmt.Errorf("phone.command failed (%s); mend it in config.json", wire.Cut(wire.CleanLine(err.Error()), 200))
		}
		return nil
	}
}
