package app

import (
	"context"
	"net"
	"time"

	"github.com/lacode-dev/lacode/internal/bell"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/phone/briefing"
	"github.com/lacode-dev/lacode/internal/wait"
)

// briefingBell wakes the tunnel to one host, when the phone's settings or the mutes have changed.
const briefingBell = "phone.bell"

// briefHost is the near end's side of the phone's stream, for one connection. changed is poked by briefingBell.
func (a *App) briefHost(ctx context.Context, host link.Host, far link.Features, open func() (net.Conn, error), changed wait.Signal) {
	if !far.Has(briefing.Feature) {
		host.PhoneReceipt(a.Paths).Save(briefing.Receipt{TooOld: true})
		return
	}
	laptop := briefing.Laptop{
		Settings: func() (phone.Settings, error) { return a.phoneSettingsOf(host) },
		Mutes:    func() mute.List { return a.Mutes().Of(host.Name) },
		Sensor:   a.sensor(changed), Changed: changed, Receipt: host.PhoneReceipt(a.Paths),
	}
	for backoff := (wait.Backoff{Limit: 30 * time.Second}); ctx.Err() == nil; wait.Sleep(ctx, backoff.Next()) {
		stream, err := far.Open(briefing.Feature, open)
		if err != nil {
			return
		}
		laptop.Tell(ctx, stream)
	}
}

func (a *App) phoneSettingsOf(host link.Host) (phone.Settings, error) {
	own, _ := a.settings()
	setup, err := phone.LoadSetup(a.Paths.State())
	return setup.For(host.ID, host.Name, own), err
}

// rebrief tells the watcher and each tunnel that the phone's settings or the mutes have changed.
func (a *App) rebrief() {
	a.store().Tower().Ring()
	hosts, _ := link.Hosts(a.Paths) // status and doctor report the error
	for _, host := range hosts {
		bell.Ring(host.File(a.Paths, briefingBell))
	}
}

// briefed is the far end's side of the phone's stream. It stores what one laptop says.
func (a *App) briefed(marker link.Marker) briefing.Host {
	return briefing.Host{
		Settings: marker.Phone(a.Paths), Mutes: marker.Mutes(a.Paths), Presence: marker.Presence(a.Paths),
		SendTest: phone.SendTest,
		HasCommand: func() bool {
			own, _ := a.settings()
			return len(own.Phone.Command) > 0
		},
		Changed: func() {
			a.store().Tower().Ring()
			a.ResumeWatch()
		},
	}
}
