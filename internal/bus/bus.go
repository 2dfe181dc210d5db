// Package bus connects to the user's session bus. Unlike the helpers of godbus
// and go-systemd, it never starts a bus of its own with dbus-launch.
package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/godbus/dbus/v5"
)

// Addresses lists where the bus may be: where the environment says, where an
// install found it, and where systemd puts it. tmux keeps stale environments,
// and sshd gives none.
func Addresses(getenv func(string) string, recorded string) []string {
	addresses := []string{getenv("DBUS_SESSION_BUS_ADDRESS"), recorded}
	socket := filepath.Join(RuntimeDir(getenv), "bus")
	if _, err := os.Stat(socket); err == nil {
		addresses = append(addresses, "unix:path="+dbus.EscapeBusAddressValue(socket))
	}
	return slices.Compact(slices.DeleteFunc(addresses, func(address string) bool { return address == "" }))
}

// RuntimeDir is XDG_RUNTIME_DIR or, where that is not set, what systemd would set it to.
func RuntimeDir(getenv func(string) string) string {
	return cmp.Or(getenv("XDG_RUNTIME_DIR"), fmt.Sprintf("/run/user/%d", os.Getuid()))
}

// Connect connects to the first bus on which service runs, or else to the first that answers, since
// a desktop may have a bus besides systemd's. ctx limits only the connecting.
func Connect(ctx context.Context, addresses []string, service string) (*dbus.Conn, error) {
	var chosen *dbus.Conn
	for _, address := range addresses {
		switch conn := dial(ctx, address); {
		case conn == nil:
		case Has(ctx, conn, service):
			if chosen != nil {
				_ = chosen.Close()
			}
			return conn, nil
		case chosen == nil:
			chosen = conn
		default:
			_ = conn.Close()
		}
	}
	if chosen == nil {
		return nil, errors.New("there is no session bus")
	}
	return chosen, nil
}

func dial(ctx context.Context, address string) *dbus.Conn {
	// The default handler may reorder signals, and a press must be seen before the close that follows it.
	conn, err := dbus.Dial(address, dbus.WithSignalHandler(dbus.NewSequentialSignalHandler()))
	if err != nil {
		return nil
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = conn.Auth(nil)
	if err == nil {
		err = conn.Hello()
	}
	interrupted := !stop()
	if interrupted || err != nil {
		_ = conn.Close()
		return nil
	}
	return conn
}

// Has reports whether service runs on the bus, without starting it.
func Has(ctx context.Context, conn *dbus.Conn, service string) (running bool) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = conn.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.NameHasOwner", 0, service).Store(&running)
	return running
}
