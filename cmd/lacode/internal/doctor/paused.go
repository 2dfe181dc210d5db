package doctor

import (
	"context"
	"os/exec"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/bus"
)

const notificationService = "org.freedesktop.Notifications"

// checkPause returns a warning if the desktop holds popups back, as in do-not-disturb mode. Such a desktop
// takes a notification without an error, so nothing else would show it. Each one has its own way to say so.
func (d Doctor) checkPause(ctx context.Context) (_ Finding, paused bool) {
	if settings, _ := d.Settings(); len(settings.Desktop.Command) > 0 {
		return Finding{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	conn, err := bus.Connect(ctx, d.Buses, notificationService)
	if err != nil {
		return Finding{}, false
	}
	defer func() { _ = conn.Close() }()
	server := conn.Object(notificationService, "/org/freedesktop/Notifications")
	isSet := func(iface, property string) (value bool) {
		_ = server.CallWithContext(ctx, "org.freedesktop.DBus.Properties.Get", 0, iface, property).Store(&value) // other servers lack it
		return value
	}
	f := Finding{Hop: desktopHop, Health: Warning}
	if isSet("org.dunstproject.cmd0", "paused") {
		f.Detail, f.Fix = "dunst is paused, so it shows no popups", "run `dunstctl set-paused false`"
		return f, true
	}
	f.Detail, f.Fix = "Do Not Disturb is on, so only prompts and critical notices pop up", "turn it off, or use `lacode mute` for a quiet time"
	return f, isSet(notificationService, "Inhibited") || bus.Has(ctx, conn, "org.gnome.Shell") && gnomeHidesBanners(ctx)
}

func gnomeHidesBanners(ctx context.Context) bool {
	value, err := exec.CommandContext(ctx, "gsettings", "get", "org.gnome.desktop.notifications", "show-banners").Output()
	return err == nil && strings.TrimSpace(string(value)) == "false"
}
