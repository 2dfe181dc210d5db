package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/phone"
)

// PhoneSetup is what `lacode phone setup` last stored. It refuses a machine that is only a host.
func (a *App) PhoneSetup() (phone.Setup, error) {
	if a.isOnlyHost() {
		return phone.Setup{}, errors.New("this is a host, which gets the phone from its laptop; run this there, or drop a laptop that is gone with `lacode uninstall --laptop NAME`")
	}
	setup, err := phone.LoadSetup(a.Paths.State())
	if errors.Is(err, disk.ErrFormat) {
		return phone.Setup{}, err
	}
	return setup, nil // a damaged record is replaced
}

func (a *App) isOnlyHost() bool { return a.HasLaptops() && !a.installedHere() }

// SetUpPhone stores a setup once its server has taken a test push, and tells the hosts.
func (a *App) SetUpPhone(ctx context.Context, setup phone.Setup) error {
	own, _ := a.settings()
	if err := phone.SendTest(ctx, setup.For("", machine.Name(), own)); err != nil {
		return fmt.Errorf("nothing was changed, since the test push failed: %w", err)
	}
	defer a.ResumeWatch()
	return a.savePhone(setup)
}

// TurnPhoneOff forgets the server, the token and the topics, and tells the hosts.
func (a *App) TurnPhoneOff() error {
	if _, err := a.PhoneSetup(); err != nil {
		return err
	}
	return a.savePhone(phone.Setup{})
}

func (a *App) savePhone(setup phone.Setup) error {
	if err := setup.Save(a.Paths.State()); err != nil {
		return fmt.Errorf("cannot store the phone's settings: %w", err)
	}
	a.rebrief()
	return nil
}
