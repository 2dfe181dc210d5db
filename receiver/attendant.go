package receiver

import (
	"context"
	"os"
	"time"

	"github.com/lacode-dev/lacode/internal/mailbox"
	"github.com/lacode-dev/lacode/internal/wait"
)

// An Attendant does what no session stays for, in a process that lasts. It closes the notices
// that get muted, shows the summary at a mute's end, and takes popups over from short-lived receivers.
type Attendant struct {
	// Desktop is the one whose notices it looks after. Its Lasting must be set.
	Desktop Screen
	// Receiver gives one with the settings of the moment.
	Receiver func() Receiver
	// Handover, if set, is the folder that the receivers of Host have as their own Handover.
	Handover, Host string
}

// unmutedPoll can be long, which keeps an idle link cheap, because a new mute rings the tower.
const unmutedPoll = 10 * time.Second

// Run returns when ctx ends.
func (a Attendant) Run(ctx context.Context) {
	state, rung := a.Receiver(), wait.NewSignal()
	box := mailbox.Box(a.Handover)
	if box != "" {
		_ = os.Mkdir(a.Handover, 0o700) // it is there, or else Attend says why not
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
	for pause := untilMutePoll(); rung.Wait(ctx, pause); {
		if box != "" {
			a.takeOver(ctx, box)
		}
		mutes, due := state.Mutes.List(), state.summaryIsDue()
		a.Desktop.sweep(mutes)
		if pause = untilMutePoll(); state.Tower != "" && len(mutes) == 0 && !due {
			pause = unmutedPoll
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
