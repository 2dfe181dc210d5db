package receiver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/lacode-dev/lacode/internal/bus"
)

const (
	service    = "org.freedesktop.Notifications"
	objectPath = "/org/freedesktop/Notifications"
	busName    = "org.freedesktop.DBus"
	callLimit  = 3 * time.Second
)

// DBus is the Desktop of a freedesktop.org notification server. It keeps its
// connection, and makes a new one when that is lost.
type DBus struct {
	// Addresses lists the session buses to try, the likeliest first.
	Addresses func() []string
	// Lasting says that the process stays after a notice is shown. Only then do plain notices get actions.
	Lasting bool

	// mu guards conn and busID.
	mu    sync.Mutex
	conn  *dbus.Conn
	busID string

	// working is the server that took the last popup. It is nil if the server has restarted since.
	working  atomic.Pointer[server]
	restarts atomic.Int64

	prompts openPrompts
	notices followedNotices
}

// A server is one run of the notification server. After a restart it has
// another name on the bus, and uses the same popup ids again.
type server struct {
	conn         *dbus.Conn
	busID, owner string
	profile
	readsMarkup bool
}

// An absentError means that nothing at all can be shown now, whatever its text.
type absentError struct{ error }

func (e absentError) Unwrap() error { return e.error }

var errFrozen = errors.New("the notification server does not answer; restart it")

// Close withdraws the open prompts and the notices that take a message, and ends the connection.
func (d *DBus) Close() {
	d.prompts.endAll()
	ctx, cancel := context.WithTimeout(context.Background(), 2*callLimit)
	defer cancel()
	d.notices.end(ctx)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.conn != nil {
		_ = d.conn.Close()
	}
}

// Check reports whether a popup could be shown now.
func (d *DBus) Check(ctx context.Context) error {
	_, err := d.find(ctx)
	return err
}

// connect returns a server that has only its connection filled in, and connects first if needed.
func (d *DBus) connect(ctx context.Context) (server, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.conn == nil || !d.conn.Connected() {
		conn, err := bus.Connect(ctx, d.Addresses(), service)
		if err != nil {
			return server{}, fmt.Errorf("%w; log in to your desktop, or set desktop.command in config.json", err)
		}
		err = errors.Join(
			conn.BusObject().CallWithContext(ctx, busName+".GetId", 0).Store(&d.busID),
			conn.AddMatchSignalContext(ctx, dbus.WithMatchInterface(service)),
			conn.AddMatchSignalContext(ctx, dbus.WithMatchMember(lockChanged)),
			conn.AddMatchSignalContext(ctx, dbus.WithMatchSender(busName), dbus.WithMatchMember("NameOwnerChanged"), dbus.WithMatchArg(0, service)),
		)
		if err != nil {
			_ = conn.Close()
			return server{}, fmt.Errorf("the session bus does not answer: %w", err)
		}
		signals := make(chan *dbus.Signal, 16)
		conn.Signal(signals)
		go d.listen(conn, signals)
		d.conn = conn
	}
	return server{conn: d.conn, busID: d.busID}, nil
}

// listen tracks the server's restarts and what happens to plain notices, until the connection ends.
func (d *DBus) listen(conn *dbus.Conn, signals <-chan *dbus.Signal) {
	forget := func() {
		d.restarts.Add(1)
		d.working.Store(nil)
	}
	defer forget()
	defer d.notices.take(func(n followedNotice) bool { return n.server.conn == conn })
	for signal := range signals {
		if signal.Sender == busName {
			forget()
		}
		d.notices.hear(signal)
	}
}

// find returns the running server, with its profile. Asking the server to describe itself also
// detects a frozen one, so no popup is handed to a server that may never show it.
func (d *DBus) find(ctx context.Context) (server, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	s, err := d.connect(ctx)
	if err != nil {
		return s, absentError{err}
	}
	s.owner, err = bus.Owner(ctx, s.conn, service)
	if err == nil {
		err = s.describe(ctx)
	}
	if err != nil && !errors.Is(err, context.Canceled) && !bus.Has(context.WithoutCancel(ctx), s.conn, service) {
		_ = s.conn.Close() // the next server may come up on another bus
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return s, absentError{errFrozen}
	case err != nil:
		return s, absentError{errors.New("no notification server is running; log in to your desktop, start one such as dunst, or set desktop.command in config.json")}
	}
	return s, nil
}

// describe asks the server for its name and capabilities, and sets its profile from them.
func (s *server) describe(ctx context.Context) error {
	information := s.object().GoWithContext(ctx, service+".GetServerInformation", 0, nil)
	var capabilities []string
	if err := s.object().CallWithContext(ctx, service+".GetCapabilities", 0).Store(&capabilities); err != nil {
		return err
	}
	var name, vendor, version, specification string
	// A server that does not say what it is gets the strict profile.
	if err := (<-information.Done).Store(&name, &vendor, &version, &specification); ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	can := func(capability string) bool { return slices.Contains(capabilities, capability) }
	s.profile, s.readsMarkup = profileOf(name, version, can), can("body-markup")
	return nil
}

// object addresses the server by its unique bus name, so that no call reaches or starts another
// server.
func (s server) object() dbus.BusObject { return s.conn.Object(s.owner, objectPath) }

// lockChanged is the signal that a screen saver sends when it goes on or off.
const lockChanged = "ActiveChanged"

// locked reports whether the profile's screen saver is on.
func (s server) locked(ctx context.Context) (active bool) {
	if s.screenSaver == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	path := dbus.ObjectPath("/" + strings.ReplaceAll(s.screenSaver, ".", "/"))
	_ = s.conn.Object(s.screenSaver, path).CallWithContext(ctx, s.screenSaver+".GetActive", dbus.FlagNoAutoStart).Store(&active)
	return active
}
