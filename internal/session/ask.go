package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	// settleLag is how long to wait, after an answer could not be delivered, for the agent to say
	// that the prompt was already settled.
	settleLag             = time.Second
	firstRetry, lastRetry = time.Second, 30 * time.Second
)

// A Prompt is a dialog of the agent's.
type Prompt struct {
	// Key distinguishes it from the session's other dialogs.
	Key string
	// Notice comes from package approval. Its title is one word, such as "Permission", to which Ask
	// adds the session's title.
	Notice wire.Notice
	// Deliver gives the user's answer to the agent. Without it, or without choices, the dialog is only announced.
	Deliver func(wire.Answer) error
	// Rejects, if set, counts the requests that a refusal would reject now.
	Rejects func() int
	// Since is when it was asked, if that was not just now.
	Since time.Time
	// Grace holds the popup back, for a dialog that the agent is likely to answer by itself.
	Grace time.Duration
}

// Ask marks the session as waiting and keeps the prompt on the desktop, until ctx ends. The caller
// must end ctx once the dialog is settled, in whatever way. Ask does not return when Deliver
// succeeds, since only the agent knows when its dialog has closed.
func (h Handle) Ask(ctx context.Context, p Prompt) {
	var expiring sync.WaitGroup
	defer expiring.Wait()
	v := h.view()
	if settings := v.settings; settings.Enabled && settings.AskTimeout > 0 && p.Notice.Kind == wire.KindPermission && p.Deliver != nil {
		expiring.Go(func() { h.expire(ctx, p, time.Duration(settings.AskTimeout)) })
	}
	if p.Grace > 0 {
		if !wait.Sleep(ctx, p.Grace) {
			return
		}
		v = h.view()
	}
	if ctx.Err() != nil {
		return
	}
	defer h.Settle(ctx, p.Key)
	if p.Deliver != nil && p.Notice.IsPrompt() && v.wants(p) {
		// The popup does not wait for the state to be stored.
		var storing sync.WaitGroup
		defer storing.Wait()
		storing.Go(func() { h.wait(ctx, p) })
		h.show(ctx, v, p)
	} else if err := h.Announce(ctx, p); err != nil {
		h.warn(v, "cannot send a notification: "+err.Error())
	}
	<-ctx.Done()
}

// Announce marks the session as waiting until Settle, and sends a plain notice. It is for a dialog
// that can be answered only in the agent itself, and for a caller that cannot keep running.
func (h Handle) Announce(ctx context.Context, p Prompt) error {
	return h.announce(ctx, h.wait(ctx, p), p)
}

// Settle ends the wait for the dialogs with these keys, or for all if none is given.
func (h Handle) Settle(ctx context.Context, keys ...string) {
	h.change(ctx, leaveIt, func(r *Record) {
		r.forgetWaits(func(w Wait) bool { return len(keys) == 0 || slices.Contains(keys, w.Key) })
	})
}

func (r *Record) forgetWaits(matches func(Wait) bool) { r.Waits = slices.DeleteFunc(r.Waits, matches) }

// wait adds the prompt to the session's waits, and rings its pane's bell.
func (h Handle) wait(ctx context.Context, p Prompt) view {
	asker, _ := running.Find(os.Getpid()) // if this fails, the wait is merely kept for longer
	request, _, _ := strings.Cut(strings.TrimSpace(p.Notice.Body), "\n")
	v := h.change(ctx, createIt, func(r *Record) {
		r.forgetWaits(func(w Wait) bool { return w.Key == p.Key })
		if !r.Ended {
			r.Waits = append(r.Waits, Wait{Key: p.Key, Text: line(cmp.Or(request, p.Notice.Title), maxText), Asker: asker})
		}
	})
	if v.settings.Enabled {
		v.Pane.Ring()
	}
	return v
}

func (v view) wants(p Prompt) bool {
	if p.Notice.Kind == wire.KindPermission {
		return v.wanted().Permission
	}
	return v.wanted().Question
}

func (h Handle) announce(ctx context.Context, v view, p Prompt) error {
	if !v.wants(p) {
		return nil
	}
	n := p.Notice
	n.Title, n.Choices, n.FreeText, n.Questions, n.Heading = v.headline(n.Title), nil, false, nil, false
	return h.send(ctx, v, n)
}

// show keeps a prompt on the desktop until its answer is delivered, or ctx ends.
func (h Handle) show(ctx context.Context, v view, p Prompt) {
	n := p.Notice
	n.Title = v.headline(n.Title)
	use := func(answer wire.Answer) error {
		rejected := p.rejects()
		err := p.Deliver(answer)
		switch {
		case err == nil && rejected > 1 && n.Refusal(n.Chosen(answer)):
			h.announceRefusal(ctx, rejected, v.Agent+" rejects all of a session's waiting requests together.")
		// An answer is too late only if the agent says that the request is settled, which ends ctx.
		// An error alone does not prove that.
		case err != nil:
			if wait.Sleep(ctx, settleLag) {
				return wire.Undelivered{Err: err}
			}
		}
		return err
	}
	trouble := func(err error) { h.warn(v, "a prompt is not on the desktop yet: "+err.Error()) }
	h.persist(ctx, v, "cannot show a prompt on the desktop", func() error {
		err := h.tracker.Sender.Prompt(ctx, v.address(n), use, trouble)
		if errors.Is(err, wire.ErrUnlinked) || errors.Is(err, ErrUninstalled) {
			h.warn(v, "a prompt has left the desktop; answer it here: "+err.Error())
			return nil
		}
		return err
	})
}

func (p Prompt) rejects() int {
	if p.Rejects == nil {
		return 1
	}
	return p.Rejects()
}

// persist repeats work until it succeeds or ctx ends. It tells the user of the first failure.
func (h Handle) persist(ctx context.Context, v view, failure string, work func() error) {
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		err := work()
		if err == nil {
			return
		}
		if !wait.Sleep(ctx, pause) {
			return
		}
		// The pause comes first, since work also fails when the prompt has just been settled.
		if pause == firstRetry {
			h.warn(v, failure+", and will try again: "+err.Error())
		}
	}
}

// expire rejects a permission that nobody has answered in time.
func (h Handle) expire(ctx context.Context, p Prompt, after time.Duration) {
	refusal := slices.IndexFunc(p.Notice.Choices, func(c wire.Choice) bool { return c.Refuses })
	if refusal < 0 {
		return
	}
	if !wait.Sleep(ctx, time.Until(cmp.Or(p.Since, time.Now()).Add(after))) {
		return
	}
	reason := "Nobody answered within " + Span(after) + ", so this was rejected."
	h.persist(ctx, h.view(), "cannot reject a permission at its ask_timeout", func() error {
		rejected := p.rejects()
		err := p.Deliver(wire.Answer{Choice: p.Notice.Choices[refusal].Key, Reason: reason})
		if err == nil {
			h.announceRefusal(ctx, rejected, reason+"\n"+p.Notice.Body)
		}
		return err
	})
}

func (h Handle) announceRefusal(ctx context.Context, count int, body string) {
	word, v := "Rejected", h.view()
	if count > 1 {
		word = fmt.Sprintf("Rejected %d requests", count)
	}
	if !v.wanted().Permission {
		return
	}
	if err := h.send(ctx, v, wire.Notice{Kind: wire.KindNotice, Icon: wire.IconInformation, Title: v.headline(word), Body: body}); err != nil {
		h.warn(v, "cannot send a notification: "+err.Error())
	}
}

func (h Handle) warn(v view, message string) {
	if h.tracker.Warn == nil {
		h.log().Warn(message, "session", h.ID())
		return
	}
	h.tracker.Warn(v.Directory, message)
}
