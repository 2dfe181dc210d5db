package receiver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/esiqveland/notify"
	"github.com/godbus/dbus/v5"

	"github.com/lacode-dev/lacode/internal/bus"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	service    = "org.freedesktop.Notifications"
	objectPath = "/org/freedesktop/Notifications"
	callLimit  = 3 * time.Second
)

// DBus is the Desktop of a freedesktop.org notification server. It keeps its
// connection, and makes a new one when that is lost.
type DBus struct {
	// Addresses lists the session buses to try, the likeliest first.
	Addresses func() []string

	mu    sync.Mutex
	conn  *dbus.Conn
	busID string
}

// A server is one run of the notification server. After a restart it has
// another name on the bus, and uses the same popup ids again.
type server struct {
	conn         *dbus.Conn
	busID, owner string
	capabilities []string
}

func (s server) handlePrefix() string { return s.busID + s.owner + "/" }

// Close ends the connection.
func (d *DBus) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.conn != nil {
		_ = d.conn.Close()
	}
}

func (d *DBus) connect(ctx context.Context) (server, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.conn == nil || !d.conn.Connected() {
		conn, err := bus.Connect(ctx, d.Addresses(), service)
		if err != nil {
			return server{}, fmt.Errorf("%w; log in to your desktop, or set desktop.command in config.json", err)
		}
		err = errors.Join(
			conn.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.GetId", 0).Store(&d.busID),
			conn.AddMatchSignalContext(ctx, dbus.WithMatchInterface(service), dbus.WithMatchMember("ActionInvoked")),
			conn.AddMatchSignalContext(ctx, dbus.WithMatchSender(busName), dbus.WithMatchMember("NameOwnerChanged"), dbus.WithMatchArg(0, service)),
		)
		if err != nil {
			_ = conn.Close()
			return server{}, fmt.Errorf("the session bus does not answer: %w", err)
		}
		d.conn = conn
	}
	return server{conn: d.conn, busID: d.busID}, nil
}

// find asks the server a harmless question first. A frozen server fails that,
// so no popup is handed to one that may never show it.
func (d *DBus) find(ctx context.Context) (server, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	s, err := d.connect(ctx)
	if err != nil {
		return s, err
	}
	askOwner := func() *dbus.Call {
		return s.conn.BusObject().GoWithContext(ctx, "org.freedesktop.DBus.GetNameOwner", 0, nil, service)
	}
	owner := askOwner()
	err = s.conn.Object(service, objectPath).CallWithContext(ctx, service+".GetCapabilities", 0).Store(&s.capabilities)
	if err == nil && (<-owner.Done).Store(&s.owner) != nil {
		err = (<-askOwner().Done).Store(&s.owner) // the question has only now started the server
	}
	if err != nil && !bus.Has(context.WithoutCancel(ctx), s.conn, service) {
		_ = s.conn.Close() // the next server may come up on another bus
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return s, errors.New("the notification server does not answer; restart it")
	case err != nil:
		return s, errors.New("no notification server is running; start one, such as dunst, or set desktop.command in config.json")
	}
	return s, nil
}

// Check reports whether a popup could be shown now.
func (d *DBus) Check(ctx context.Context) error {
	_, err := d.find(ctx)
	return err
}

// Show implements Desktop.
func (d *DBus) Show(ctx context.Context, p Popup) (handle string, err error) {
	s, err := d.find(ctx)
	if err != nil {
		return "", err
	}
	call := s.send(s.notification(p))
	if !call.await(callLimit) {
		return "", nil // it will still show, so it must not be sent again
	}
	return s.handlePrefix() + strconv.FormatUint(uint64(call.id), 10), call.err
}

func (s server) notification(p Popup) notify.Notification {
	n := notify.Notification{
		AppName: "lacode", AppIcon: p.Icon, Summary: p.Title, Body: p.Body,
		ExpireTimeout: notify.ExpireTimeoutSetByNotificationServer,
	}
	if slices.Contains(s.capabilities, "body-markup") {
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
