package app

import (
	"context"
	"time"

	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/platform"
	"github.com/lacode-dev/lacode/internal/presence"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/relay"
)

// A recipient is one laptop's user, as this machine sees them. Its functions read anew at each call.
type recipient struct {
	// laptop is the link's id, or empty for this machine's own desktop.
	laptop string
	// dir is the folder of that link, or the state folder.
	dir string
	// desktop takes the notices for their desktop.
	desktop  relay.Outbox
	settings func() phone.Settings
	presence func(context.Context) presence.State
	// mutes lists those that cover this machine or its sessions. Their scopes name no host.
	mutes func() mute.List
}

// recipients lists everybody whom this machine's notices are for, whether or not they have a phone.
func (a *App) recipients() (all []recipient) {
	markers, _ := a.laptops() // status and doctor report the error
	for _, m := range markers {
		all = append(all, a.linkedRecipient(m))
	}
	if a.installedHere() {
		all = append(all, a.ownRecipient())
	}
	return all
}

func (a *App) linkedRecipient(m link.Marker) recipient {
	return recipient{
		laptop: m.Laptop, dir: m.File(a.Paths, ""), desktop: m.Outbox(a.Paths),
		settings: func() phone.Settings {
			own, _ := a.settings()
			return m.Phone(a.Paths).Load(own.Phone)
		},
		presence: func(context.Context) presence.State { return m.Presence(a.Paths).State(time.Now()) },
		mutes:    m.Mutes(a.Paths).List,
	}
}

func (a *App) ownRecipient() recipient {
	return recipient{
		dir: a.Paths.State(), desktop: a.localOutbox(),
		settings: func() phone.Settings {
			own, _ := a.settings()
			setup, _ := phone.LoadSetup(a.Paths.State()) // doctor reports the error
			settings := setup.For("", machine.Name(), own)
			settings.Command = own.Phone.Command
			return settings
		},
		presence: a.presenceHere,
		mutes:    func() mute.List { return a.Mutes().Of(machine.Name()) },
	}
}

// sensor reads this machine's desktop. It pokes changed, which may be nil, if it hears of a lock by itself.
func (a *App) sensor(changed wait.Signal) presence.Sensor {
	if platform.IsMac() {
		return presence.IOReg{}
	}
	return &presence.Freedesktop{Addresses: a.busAddresses, Getenv: a.Getenv, Changed: changed}
}

// presenceHere asks this machine's desktop once.
func (a *App) presenceHere(ctx context.Context) presence.State {
	sensor := a.sensor(nil)
	defer sensor.Close()
	return sensor.Read(ctx).State()
}
