package app

import (
	"context"
	"errors"
	"sync"

	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/receiver"
)

// lastingDesktop is the screen for a process that stays. Until end, it follows the notices that it
// has shown and the mutes. host is the link that the process serves, or nil for this machine's own notices.
func (a *App) lastingDesktop(ctx context.Context, host *link.Host) (desktop receiver.Screen, end func()) {
	desktop = a.screen(true)
	attendant := receiver.Attendant{Desktop: desktop, Receiver: func() receiver.Receiver { return a.receiver(desktop) }}
	if host != nil && host.SSHDPort != 0 {
		attendant.Host, attendant.Handover = host.Name, a.handoverFolder(*host)
	}
	ctx, cancel := context.WithCancel(ctx)
	var attending sync.WaitGroup
	attending.Go(func() { attendant.Run(ctx) })
	return desktop, func() {
		cancel()
		attending.Wait()
		desktop.Close()
	}
}

// handoverFolder is where `lacode receive` leaves a host's notices for its tunnel to show.
func (a *App) handoverFolder(host link.Host) string { return host.File(a.Paths, "popups") }

// popupSessions carries out what the user asks in a popup.
type popupSessions struct{ app *App }

func (p popupSessions) Jump(ctx context.Context, host, id string) error {
	err := p.app.JumpFromPopup(ctx, host, id)
	if errors.As(err, new(Unraised)) {
		return receiver.Unraised{Err: err}
	}
	return err
}

func (p popupSessions) Send(ctx context.Context, host, id, text string) error {
	s, err := p.app.sessionOn(host, id)
	if err != nil {
		return err
	}
	response, err := p.app.Send(ctx, s, text)
	if err == nil && response.Repeated {
		// A popup says nothing of a success, and the user may have meant the same words as a new message.
		return errors.New("an earlier try of the same text had arrived, so it was not sent again; if you meant it twice, send it once more")
	}
	return err
}
