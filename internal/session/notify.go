package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	sendPatience = 10 * time.Second
	// showPatience is how long the end of a headless run waits for the desktop.
	showPatience = time.Second
)

// wanted returns the kinds of notice to send. All are off once lacode is disabled, even in a
// running agent.
func (v view) wanted() config.Notify {
	if !v.settings.Enabled {
		return config.Notify{}
	}
	return v.settings.Notify
}

func (v view) headline(word string) string {
	return word + ": " + cmp.Or(strings.TrimSpace(v.Title), "new session")
}

// Notify sends a plain notice about the session that changes no state.
func (h Handle) Notify(ctx context.Context, n wire.Notice) error { return h.send(ctx, h.view(), n) }

// send sends a plain notice about the session. It goes on after ctx has ended, since the notice is
// often about the agent's own end.
func (h Handle) send(ctx context.Context, v view, n wire.Notice) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendPatience)
	defer cancel()
	n = v.address(n)
	n.TakesMessage = n.Kind == wire.KindDone && slices.Contains(v.Session().Can, Send)
	if !v.Headless {
		return h.tracker.Sender.Send(ctx, n)
	}
	// The machine of a headless run may be gone as soon as the agent exits.
	ctx, stopWaiting := context.WithTimeout(ctx, showPatience)
	defer stopWaiting()
	if err := h.tracker.Sender.SendAndWait(ctx, n); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil // it stays queued
}

// address fills in where a notice comes from, and applies the settings that hold for every kind.
func (v view) address(n wire.Notice) wire.Notice {
	n.Agent, n.Session, n.Place = v.Agent, v.ID(), cmp.Or(v.Session().Place(), v.Agent)
	n.Group = cmp.Or(n.Group, v.Key)
	settings := v.settings.Notify
	n.Silent = n.Silent || !settings.Sounds
	if settings.TitlesOnly {
		if n.IsPrompt() {
			n.Detail = n.Body + "\n" + n.Detail
		}
		n.Body, n.Heading = "", false
	}
	n.Choices = slices.Clone(n.Choices)
	for i := range n.Choices {
		n.Choices[i].Hidden = n.Choices[i].Hidden || settings.TitlesOnly || !settings.Buttons
	}
	return n
}
