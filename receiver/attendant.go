package receiver

import (
	"context"
	"os"
	"time"

	"github.com/lacode-dev/lacode/internal/mailbox"
	"github.com/lacode-dev/lacode/internal/wait"
)

// An Attendant does the work that outlasts a call of Serve, so it must run in a long-lived process.
// It closes notices that get muted, shows the summary when a mute ends, and shows popups on behalf
// of short-lived receivers.
type Attendant struct {
	// Desktop is the desktop whose notices it looks after. Its Lasting field must be set.
	Desktop Screen
	// Receiver returns a Receiver with the current settings.
	Receiver func() Receiver
	// Handover, if set, is the same folder as the Handover of the receivers that serve Host.
	Handover, Host string
}

// unmutedPoll is how often the mutes are read while there are none. It can be long, which keeps an
// idle link cheap, because adding a mute rings the tower.
const unmutedPoll = 9 * time.Second

// Run does the Attendant's work until ctx ends.
func (a Attendant) Run(ctx context.Context) {
	state, rung := a.Receiver(), wait.NewSignal()
	box := mailbox.Box(a.Handover)
	if box != "" {
		_ = os.Mkdir(a.Handover, 0o700) // if the folder cannot be made, Attend reports it
		leave, err := box.Attend(ctx, rung)
		if err != nil {
			state.log(originOf(a.Host)).Warn("clicks on notices will do nothing", "cause", err)
			box, leave = "", func() {}
		}
		defer leave()
	}
	if state.Tower != "" {
		defer state.Tower.Listen(rung)()
	}
	backoff, retry := wait.Backoff{Limit: 30 * time.Second}, time.Time{}
	for pause := wait.Aligned(mutePoll); rung.Wait(ctx, pause); {
		if box != "" {
			a.takeOver(ctx, box)
		}
		mutes, due := state.Mutes.List(), state.summaryIsDue()
		a.Desktop.sweep(mutes)
		pause = wait.Aligned(mutePoll)
		if state.Tower != "" && len(mutes) == 0 && !due {
			pause = wait.Aligned(unmutedPoll)
		}
		if time.Now().Before(retry) || !due {
			continue
		}
		if err := a.Receiver().showHeld(ctx); err != nil {
			retry = time.Now().Add(backoff.Next())
		} else {
			backoff.Reset()
		}
	}
}
