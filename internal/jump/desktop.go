package jump

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/bus"
	"github.com/lacode-dev/lacode/internal/platform"
	"github.com/lacode-dev/lacode/internal/running"
)

// desktopVariables are what a new terminal needs of the user's desktop.
const desktopVariables = "DISPLAY XAUTHORITY WAYLAND_DISPLAY SWAYSOCK NIRI_SOCKET HYPRLAND_INSTANCE_SIGNATURE DBUS_SESSION_BUS_ADDRESS " +
	"XDG_RUNTIME_DIR XDG_CURRENT_DESKTOP XDG_SESSION_TYPE XDG_CONFIG_HOME XDG_CONFIG_DIRS XDG_DATA_DIRS " +
	"PATH LANG TERMINAL SSH_AUTH_SOCK XMODIFIERS GTK_IM_MODULE QT_IM_MODULE"

// A Source gives the environment of some part of the user's session.
type Source func(name string) string

// HasDisplay reports whether a window could be opened with it.
func (s Source) HasDisplay() bool {
	return platform.IsMac() || s("DISPLAY") != "" || s("WAYLAND_DISPLAY") != ""
}

// OnDesktop builds the environment for a program that is to run on the desktop. own is that of a
// process that systemd, sshd or an agent has started, and desktop has the desktop's own variables.
func OnDesktop(own running.Environment, desktop Source) running.Environment {
	variables := strings.Fields(desktopVariables)
	// Under sshd the host has set SSH_ORIGINAL_COMMAND, and may have set the locale.
	foreign := []string{"SSH_", "LC_", "LANG", "TMUX", "NOTIFY_SOCKET", "WATCHDOG_", "INVOCATION_ID", "JOURNAL_STREAM", "XPC_SERVICE_NAME"}
	env := slices.DeleteFunc(slices.Clone(own), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		isDisplay := name == "DISPLAY" || name == "WAYLAND_DISPLAY" || name == "XAUTHORITY"
		return isDisplay || slices.ContainsFunc(foreign, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
	for _, name := range variables {
		if value := desktop(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// PopupServer returns the environment of the program that shows the popups. That program runs on
// the desktop where the user clicked, even if that desktop has given systemd no variables.
func PopupServer(ctx context.Context, addresses []string) Source {
	const service = "org.freedesktop.Notifications"
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var pid uint32
	if conn, err := bus.Connect(ctx, addresses, service); err == nil {
		_ = conn.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.GetConnectionUnixProcessID", 0, service).Store(&pid)
		_ = conn.Close()
	}
	return running.Environ(int(pid)).Get
}
