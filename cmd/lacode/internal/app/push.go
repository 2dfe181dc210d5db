package app

import (
	"time"

	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/phone/push"
)

// pusher returns what joins this machine's senders and its watcher to the phones. It reads no file, since every notice calls it.
func (a *App) pusher() push.Pusher {
	return push.Pusher{
		Recipients: func() (all []push.Recipient) {
			for _, r := range a.recipients() {
				all = append(all, push.Recipient{Dir: r.dir, Desktop: r.desktop, Settings: r.settings, Presence: r.presence, Mutes: r.mutes})
			}
			return all
		},
		Sessions: a.store(), Bell: a.Paths.State("watch@" + machine.Name() + ".bell"), Start: a.startWatch, Now: time.Now, Log: a.Log,
	}
}
