package prompts

import (
	"context"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"

	"github.com/lacode-dev/lacode/internal/presence"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/tests/rig"
)

// The calls by which desktops tell where the user is, each as "service path method".
const (
	gnomeIdle   = "org.gnome.Mutter.IdleMonitor /org/gnome/Mutter/IdleMonitor/Core org.gnome.Mutter.IdleMonitor.GetIdletime"
	gnomeLock   = "org.gnome.ScreenSaver /org/gnome/ScreenSaver org.gnome.ScreenSaver.GetActive"
	plasmaIdle  = "org.freedesktop.ScreenSaver /org/freedesktop/ScreenSaver org.freedesktop.ScreenSaver.GetSessionIdleTime"
	plasmaLock  = "org.freedesktop.ScreenSaver /org/freedesktop/ScreenSaver org.freedesktop.ScreenSaver.GetActive"
	loginStatus = "org.freedesktop.login1 /org/freedesktop/login1/session/auto org.freedesktop.DBus.Properties.GetAll"
)

// replies has a function for each call that a desktop answers.
type replies map[string]any

func says[T any](value T) any { return func() (T, *dbus.Error) { return value, nil } }

func notSupported() *dbus.Error { return dbus.NewError("org.freedesktop.DBus.Error.NotSupported", nil) }

// login is an active Wayland session, but for the property that is given.
func login(property string, value any) any {
	session := map[string]any{"Type": "wayland", "Active": true, "LockedHint": false, "IdleHint": false}
	session[property] = value
	return func(string) (map[string]any, *dbus.Error) { return session, nil }
}

// sense plays a desktop on one bus, which is also the system's, and returns its connection and a sensor.
func sense(t *testing.T, desktop replies) (*dbus.Conn, *presence.Freedesktop) {
	address := startBus(t)
	conn, err := dbus.Connect(address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	objects := map[[3]string]map[string]any{}
	for call, reply := range desktop {
		dot := strings.LastIndex(call, ".")
		object := [3]string(strings.Fields(call[:dot]))
		if objects[object] == nil {
			objects[object] = map[string]any{}
		}
		objects[object][call[dot+1:]] = reply
	}
	for object, methods := range objects {
		if err := conn.ExportMethodTable(methods, dbus.ObjectPath(object[1]), object[2]); err != nil {
			t.Fatal(err)
		}
		if _, err := conn.RequestName(object[0], 0); err != nil {
			t.Fatal(err)
		}
	}
	sensor := &presence.Freedesktop{
		Addresses: func() []string { return []string{address} },
		Getenv:    func(name string) string { return map[string]string{"DBUS_SYSTEM_BUS_ADDRESS": address}[name] },
		Changed:   wait.NewSignal(),
	}
	t.Cleanup(sensor.Close)
	return conn, sensor
}

// eventually tries again, since a sensor gives each source only a second.
func eventually(t *testing.T, holds func() bool) bool {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	return wait.Until(ctx, holds) == nil
}

func TestWhatEachDesktopSaysOfItsUser(t *testing.T) {
	t.Parallel()
	const recent, long = 900, 120_000 // milliseconds
	frozen := func() (uint64, *dbus.Error) {
		<-t.Context().Done()
		return recent, nil
	}
	for name, c := range map[string]struct {
		desktop replies
		want    presence.State
	}{
		"GNOME":                       {replies{gnomeIdle: says[uint64](recent), gnomeLock: says(false), plasmaLock: notSupported}, presence.Present},
		"GNOME, idle":                 {replies{gnomeIdle: says[uint64](long), gnomeLock: says(false)}, presence.Idle},
		"GNOME, blank":                {replies{gnomeIdle: says[uint64](recent), gnomeLock: says(true)}, presence.Locked},
		"GNOME, another user":         {replies{gnomeIdle: says[uint64](recent), gnomeLock: says(false), loginStatus: login("Active", false)}, presence.Locked},
		"GNOME, frozen while locked":  {replies{gnomeIdle: frozen, loginStatus: login("LockedHint", true)}, presence.Locked},
		"Plasma":                      {replies{plasmaIdle: says[uint32](recent), plasmaLock: says(false)}, presence.Present},
		"Plasma, idle":                {replies{plasmaIdle: says[uint32](long), plasmaLock: says(false), loginStatus: login("Type", "x11")}, presence.Idle},
		"Plasma on Wayland":           {replies{plasmaIdle: notSupported, plasmaLock: says(false), loginStatus: login("Type", "wayland")}, presence.Unknown},
		"Plasma on Wayland, locked":   {replies{plasmaIdle: notSupported, plasmaLock: says(true)}, presence.Locked},
		"a saver that counts no time": {replies{plasmaIdle: says[uint32](0), plasmaLock: says(false)}, presence.Unknown},
		"sway, with swayidle":         {replies{loginStatus: login("IdleHint", true)}, presence.Idle},
		"nothing":                     {replies{}, presence.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			_, sensor := sense(t, c.desktop)
			var got presence.Reading
			if !eventually(t, func() bool { got = sensor.Read(t.Context()); return got.State() == c.want }) {
				t.Errorf("%+v is %s, want %s", got, got.State(), c.want)
			}
		})
	}
}

func TestALockIsHeardWithoutLooking(t *testing.T) {
	t.Parallel()
	for path, signal := range map[dbus.ObjectPath]string{
		"/org/gnome/ScreenSaver":             "org.gnome.ScreenSaver.ActiveChanged",
		"/org/freedesktop/login1/session/c1": "org.freedesktop.DBus.Properties.PropertiesChanged",
	} {
		desktop, sensor := sense(t, replies{loginStatus: login("Active", true)})
		heard := eventually(t, func() bool {
			sensor.Read(t.Context())
			return desktop.Emit(path, signal) == nil && len(sensor.Changed) > 0
		})
		if !heard {
			t.Errorf("%s woke nobody", signal)
		}
	}
}
