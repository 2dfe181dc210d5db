package receiver

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/esiqveland/notify"
	"github.com/godbus/dbus/v5"

	"github.com/lacode-dev/lacode/internal/wire"
)

// Show implements Desktop.
func (d *DBus) Show(ctx context.Context, p Popup) (handle string, err error) {
	restarts := d.restarts.Load()
	// A server that took the last popup is not asked first, which saves a millisecond.
	s := d.working.Swap(nil)
	if s == nil {
		found, err := d.find(ctx)
		if err != nil {
			return "", err
		}
		s = &found
	}
	call := s.send(s.notification(p))
	if !call.await(callLimit) {
		go d.showIfLost(call, p)
		return "", nil // it will still show, so the sender must not send it again
	}
	// Should another server take over unseen, an escaped body is still safe with it.
	if call.err == nil && s.readsMarkup() {
		d.working.Store(s)
		if d.restarts.Load() != restarts {
			d.working.Store(nil)
		}
	}
	return s.handlePrefix() + strconv.FormatUint(uint64(call.id), 10), call.err
}

// showIfLost gives a popup to the next server if the frozen one dies with it.
func (d *DBus) showIfLost(call *notifyCall, p Popup) {
	if <-call.done; call.err == nil {
		return
	}
	ctx, done := context.WithTimeout(context.Background(), time.Hour)
	defer done()
	keepTrying(ctx, func() error {
		_, err := d.Show(ctx, p)
		if err == nil {
			done()
		}
		return err
	}, func(error) {})
}

// followRestarts runs until the connection ends.
func (d *DBus) followRestarts(signals <-chan *dbus.Signal) {
	forget := func() {
		d.restarts.Add(1)
		d.working.Store(nil)
	}
	defer forget()
	for signal := range signals {
		if signal.Sender == busName {
			forget()
		}
	}
}

func (s server) readsMarkup() bool { return slices.Contains(s.capabilities, "body-markup") }

func (s server) notification(p Popup) notify.Notification {
	n := notify.Notification{
		AppName: "lacode", AppIcon: p.Icon, Summary: p.Title, Body: p.Body,
		ExpireTimeout: notify.ExpireTimeoutSetByNotificationServer,
	}
	if s.readsMarkup() {
		n.Body = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(n.Body)
	}
	if id, ours := strings.CutPrefix(p.Replaces, s.handlePrefix()); ours {
		replaces, _ := strconv.ParseUint(id, 10, 32)
		n.ReplacesID = uint32(replaces)
	}
	n.SetUrgency(map[string]notify.Urgency{wire.Normal: notify.UrgencyNormal, wire.Critical: notify.UrgencyCritical}[p.Urgency])
	if p.Sound == "" {
		n.AddHint(notify.Hint{ID: "suppress-sound", Variant: dbus.MakeVariant(true)})
	} else {
		n.AddHint(notify.HintSoundWithName(p.Sound))
	}
	return n
}

// A notifyCall runs in the background, as the library's call has no deadline.
type notifyCall struct {
	done chan struct{}
	id   uint32
	err  error
}

func (s server) send(n notify.Notification) *notifyCall {
	call := &notifyCall{done: make(chan struct{})}
	go func() {
		defer close(call.done)
		call.id, call.err = notify.SendNotification(s.conn, n)
	}()
	return call
}

func (c *notifyCall) await(limit time.Duration) bool {
	select {
	case <-c.done:
		return true
	case <-time.After(limit):
		return false
	}
}
