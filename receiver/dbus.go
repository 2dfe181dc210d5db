package receiver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/lacode-dev/lacode/internal/bus"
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

	// working is the server that took the last popup, unless it has restarted since.
	working  atomic.Pointer[server]
	restarts atomic.Int64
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
		signals := make(chan *dbus.Signal, 16)
		conn.Signal(signals)
		go d.followRestarts(signals)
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
