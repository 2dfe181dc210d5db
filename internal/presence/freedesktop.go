package presence

import (
	"cmp"
	"context"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/lacode-dev/lacode/internal/bus"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/wait"
)

const (
	gnomeSaver, gnomeSaverPath = "org.gnome.ScreenSaver", "/org/gnome/ScreenSaver"
	gnomeIdle, gnomeIdlePath   = "org.gnome.Mutter.IdleMonitor", "/org/gnome/Mutter/IdleMonitor/Core"
	saver, saverPath           = "org.freedesktop.ScreenSaver", "/org/freedesktop/ScreenSaver"
	logind, logindSessions     = "org.freedesktop.login1", "/org/freedesktop/login1/session"
	notifications              = "org.freedesktop.Notifications"
	systemBus                  = "unix:path=/run/dbus/system_bus_socket"

	// callLimit is the timeout for one source, so that a frozen one cannot hide what the others
	// know.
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
	x               x11
}

// Read implements Sensor. The user is away if any source says so.
func (f *Freedesktop) Read(ctx context.Context) Reading {
	f.session = f.connect(ctx, f.session, f.Addresses, notifications, dbus.WithMatchMember("ActiveChanged"))
	f.system = f.connect(ctx, f.system, f.systemAddresses, logind, dbus.WithMatchSender(logind), dbus.WithMatchPathNamespace(logindSessions))
	login := f.readLogind(ctx)
	if gnome := f.readGNOME(ctx); gnome.IdleKnown {
		return gnome.and(login.Reading)
	}
	r := f.readSaver(ctx).and(login.Reading)
	// Under Wayland, an X server sees only the input of its own clients.
	if !login.wayland {
		r = r.and(f.x.read(ctx, func() string { return f.display(ctx) }))
	}
	return r
}

// display names the X display on which popups show, or none under Wayland. It goes by the
// notification server's environment, since a tunnel may have started before the desktop.
func (f *Freedesktop) display(ctx context.Context) string {
	var pid uint32
	var environment running.Environment
	if call(ctx, f.session, "org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus.GetConnectionUnixProcessID", &pid, notifications) {
		environment = running.Environ(int(pid))
	}
	if cmp.Or(environment.Get("WAYLAND_DISPLAY"), f.Getenv("WAYLAND_DISPLAY")) != "" {
		return ""
	}
	return cmp.Or(environment.Get("DISPLAY"), f.Getenv("DISPLAY"))
}

// and joins the readings of two sources.
func (r Reading) and(other Reading) Reading {
	return Reading{Locked: r.Locked || other.Locked, Idle: max(r.Idle, other.Idle), IdleKnown: r.IdleKnown || other.IdleKnown}
}

// readGNOME asks GNOME for the idle time and the lock. A blanked screen counts as locked, since
// neither shows a popup.
func (f *Freedesktop) readGNOME(ctx context.Context) (r Reading) {
	var milliseconds uint64
	if call(ctx, f.session, gnomeIdle, gnomeIdlePath, gnomeIdle+".GetIdletime", &milliseconds) {
		r.Idle, r.IdleKnown = time.Duration(milliseconds)*time.Millisecond, true
		call(ctx, f.session, gnomeSaver, gnomeSaverPath, gnomeSaver+".GetActive", &r.Locked)
	}
	return r
}

// readSaver asks Plasma and others. Some of them always report an idle time of zero, so that proves nothing.
func (f *Freedesktop) readSaver(ctx context.Context) (r Reading) {
	var milliseconds uint32
	if call(ctx, f.session, saver, saverPath, saver+".GetActive", &r.Locked) {
		call(ctx, f.session, saver, saverPath, saver+".GetSessionIdleTime", &milliseconds)
	}
	r.Idle, r.IdleKnown = time.Duration(milliseconds)*time.Millisecond, milliseconds > 0
	return r
}

// A login is what logind knows of the user's graphical session.
type login struct {
	Reading
	wayland bool
}

// readLogind asks logind about the user's session. It can only show that the user is away, because
// its hints stay false on a desktop that never sets them.
func (f *Freedesktop) readLogind(ctx context.Context) (l login) {
	var session map[string]any
	call(ctx, f.system, logind, logindSessions+"/auto", "org.freedesktop.DBus.Properties.GetAll", &session, logind+".Session")
	l.wayland = session["Type"] == "wayland"
	if !l.wayland && session["Type"] != "x11" {
		return login{}
	}
	// A session that is not active has another user, or a console, on the screen.
	l.Locked = session["LockedHint"] == true || session["Active"] == false
	if session["IdleHint"] == true {
		l.Idle, l.IdleKnown = IdleAfter, true
	}
	return l
}

func (f *Freedesktop) systemAddresses() []string {
	return []string{cmp.Or(f.Getenv("DBUS_SYSTEM_BUS_ADDRESS"), systemBus)}
}

// connect returns conn if that still works, and otherwise a new connection or nil. The signals that match poke Changed.
func (f *Freedesktop) connect(ctx context.Context, conn *dbus.Conn, addresses func() []string, service string, match ...dbus.MatchOption) *dbus.Conn {
	if conn != nil && conn.Connected() {
		return conn
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	conn, err := bus.Connect(ctx, addresses(), service)
	if err != nil || f.Changed == nil {
		return conn
	}
	signals := make(chan *dbus.Signal)
	conn.Signal(signals)
	go func() {
		for range signals {
			f.Changed.Poke()
		}
	}()
	_ = conn.AddMatchSignalContext(ctx, match...) // without it, the next Read finds the change
	return conn
}

// call calls a method of a running service, and reports whether it answered. It never starts the
// service.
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
	f.x.close()
}
