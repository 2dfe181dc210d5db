package bus

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"strings"

	"github.com/godbus/dbus/v5"
)

// Owner returns the unique name of a desktop's service, which it starts if there is a display to start it on.
//
// Started without one, the service fails inside systemd, and the bus waits two
// minutes for it. All that time it holds up every other program's calls to it,
// also after the user has logged in to a desktop.
func Owner(ctx context.Context, conn *dbus.Conn, service string) (owner string, err error) {
	ask := func() error {
		return conn.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.GetNameOwner", 0, service).Store(&owner)
	}
	if err := ask(); err == nil || ctx.Err() != nil {
		return owner, err
	}
	if !servicesGetADisplay(ctx, conn) {
		return "", errors.New("there is no display to start " + service + " on")
	}
	if err := conn.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.StartServiceByName", 0, service, uint32(0)).Err; err != nil {
		return "", err
	}
	err = ask()
	return owner, err
}

// servicesGetADisplay reports whether the environment that systemd gives its services names a
// working display. It is true for a bus without systemd, which starts services itself and learns at
// once when one fails.
func servicesGetADisplay(ctx context.Context, conn *dbus.Conn) bool {
	const systemd = "org.freedesktop.systemd1"
	if !Has(ctx, conn, systemd) {
		return ctx.Err() == nil
	}
	var entries []string
	_ = conn.Object(systemd, "/org/freedesktop/systemd1").
		CallWithContext(ctx, "org.freedesktop.DBus.Properties.Get", 0, systemd+".Manager", "Environment").Store(&entries)
	env := map[string]string{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	// The variables outlive a desktop, so the display itself is tried.
	wayland := env["WAYLAND_DISPLAY"]
	if wayland != "" && !filepath.IsAbs(wayland) {
		wayland = filepath.Join(RuntimeDir(func(name string) string { return env[name] }), wayland)
	}
	machine, screen, isSet := strings.Cut(env["DISPLAY"], ":")
	number, _, _ := strings.Cut(screen, ".")
	x11 := "/tmp/.X11-unix/X" + number
	onAnotherMachine := machine != "" && machine != "unix"
	return listens(ctx, wayland) || isSet && (onAnotherMachine || listens(ctx, x11) || listens(ctx, "@"+x11))
}

func listens(ctx context.Context, socket string) bool {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return false
	}
	_ = conn.Close()
	return true
}
