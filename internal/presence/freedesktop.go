package presence

import (
	"context"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/lacode-dev/lacode/internal/bus"
	"github.com/lacode-dev/lacode/internal/wait"
)

const (
	gnomeSaver, gnomeSaverPath = "org.gnome.ScreenSaver", "/org/gnome/ScreenSaver"
	gnomeIdle, gnomeIdlePath   = "org.gnome.Mutter.IdleMonitor", "/org/gnome/Mutter/IdleMonitor/Core"
	saver, saverPath           = "org.freedesktop.ScreenSaver", "/org/freedesktop/ScreenSaver"
	logind, logindSessionPath  = "org.freedesktop.login1", "/org/freedesktop/login1/session/auto"

	// callLimit keeps a frozen source from hiding what the others know.
	callLimit = time.Second
)

// Freedesktop is the Sensor of GNOME, Plasma, logind and X11.
type Freedesktop struct {
	// Addresses lists where the session bus may be.
	Addresses func() []string
	// Getenv is the environment that the desktop gave to this process.
	Getenv func(string) string
	// Changed, if set, is poked when the screen may have been locked or unlocked since a Read.
	Changed wait.Signal

	session, system *dbus.Conn
}

// Read implements Sensor. Any source may say that the screen is locked.
func (f *Freedesktop) Read(ctx context.Context) (r Reading) {
	f.connect(ctx)
	var gnomeMillis uint64
	var saverMillis uint32
	switch {
	case call(ctx, f.session, gnomeIdle, gnomeIdlePath, gnomeIdle+".GetIdletime", &gnomeMillis):
		r.Idle, r.IdleKnown = time.Duration(gnomeMillis)*time.Millisecond, true
		call(ctx, f.session, gnomeSaver, gnomeSaverPath, gnomeSaver+".GetActive", &r.Locked)
	case call(ctx, f.session, saver, saverPath, saver+".GetActive", &r.Locked):
		r.IdleKnown = call(ctx, f.session, saver, saverPath, saver+".GetSessionIdleTime", &saverMillis)
		r.Idle = time.Duration(saverMillis) * time.Millisecond
	}
	return r
}

func (f *Freedesktop) connect(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	if f.session == nil || !f.session.Connected() {
		f.session, _ = bus.Connect(ctx, f.Addresses(), "org.freedesktop.Notifications")
	}
}

// call reports whether a running service answered. It starts none.
func call(ctx context.Context, conn *dbus.Conn, service string, path dbus.ObjectPath, method string, result any, args ...any) bool {
	if conn == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	return conn.Object(service, path).CallWithContext(ctx, method, dbus.FlagNoAutoStart, args...).Store(result) == nil
}

// Close implements Sensor.
func (f *Freedesktop) Close() {
	for _, conn := range []*dbus.Conn{f.session, f.system} {
		if conn != nil {
			_ = conn.Close()
		}
	}
	f.session, f.system = nil, nil
}
