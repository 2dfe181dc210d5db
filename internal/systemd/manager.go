package systemd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	sd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"github.com/lacode-dev/lacode/internal/bus"
)

const callLimit = 30 * time.Second

// ErrAbsent means that no service manager runs for this user and home.
var ErrAbsent = errors.New("there is no systemd user manager here")

// A Manager is a connection to `systemd --user`.
type Manager struct {
	conn *sd.Conn
	env  map[string]string
}

// Connect uses the manager's own socket, as systemctl does, and so needs no session bus.
func Connect(ctx context.Context, getenv func(string) string, home string) (*Manager, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	socket := filepath.Join(bus.RuntimeDir(getenv), "systemd/private")
	var stops []func() bool
	conn, err := sd.NewConnection(func() (*dbus.Conn, error) {
		conn, err := dbus.Dial("unix:path=" + dbus.EscapeBusAddressValue(socket))
		if err != nil {
			return nil, ErrAbsent
		}
		stops = append(stops, context.AfterFunc(ctx, func() { _ = conn.Close() }))
		return conn, conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Getuid()))})
	})
	if err != nil {
		return nil, err
	}
	m := &Manager{conn: conn, env: map[string]string{}}
	if err := m.readEnvironment(); err != nil {
		return nil, fmt.Errorf("the systemd user manager does not answer: %w", err)
	}
	// The unit finds the binary by the manager's home.
	if filepath.Clean(m.env["HOME"]) != filepath.Clean(home) {
		return nil, ErrAbsent
	}
	for _, stop := range stops {
		stop()
	}
	return m, nil
}

func (m *Manager) readEnvironment() error {
	text, err := m.conn.GetManagerProperty("Environment")
	if err != nil {
		return err
	}
	value, err := dbus.ParseVariant(text, dbus.SignatureOf([]string{}))
	if err != nil {
		return err
	}
	entries, _ := value.Value().([]string)
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		m.env[name] = value
	}
	return nil
}

// Close ends the connection.
func (m *Manager) Close() { m.conn.Close() }

// Getenv reads the environment that the manager gives new services.
func (m *Manager) Getenv(name string) string { return m.env[name] }

// UnitDir is where this manager looks for the user's units.
func (m *Manager) UnitDir() string {
	return filepath.Join(cmp.Or(m.env["XDG_CONFIG_HOME"], filepath.Join(m.env["HOME"], ".config")), "systemd/user")
}

// State reports whether a host's unit runs, and whether it starts at login.
func (m *Manager) State(ctx context.Context, host string) (active, enabled bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	properties, err := m.conn.GetUnitPropertiesContext(ctx, UnitName(host))
	_, missing := os.Lstat(filepath.Join(m.UnitDir(), "default.target.wants", UnitName(host)))
	return properties["ActiveState"] == "active", missing == nil, err
}

// Restart enables a host's unit and starts it afresh.
func (m *Manager) Restart(ctx context.Context, host string) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	_, _, err := m.conn.EnableUnitFilesContext(ctx, []string{UnitName(host)}, false, false)
	if err == nil {
		err = m.conn.ReloadContext(ctx)
	}
	if err == nil {
		err = await(ctx, m.conn.RestartUnitContext, host)
	}
	if err != nil {
		return fmt.Errorf("cannot start %s (%w); run `lacode tunnel %s` to see why", UnitName(host), err, host)
	}
	return nil
}

// Remove stops and disables a host's unit, if there is one.
func (m *Manager) Remove(ctx context.Context, host string) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	err := await(ctx, m.conn.StopUnitContext, host)
	if busError := (dbus.Error{}); errors.As(err, &busError) && strings.HasSuffix(busError.Name, ".NoSuchUnit") {
		err = nil
	}
	if _, enabled, _ := m.State(ctx, host); err == nil && enabled {
		_, err = m.conn.DisableUnitFilesContext(ctx, []string{UnitName(host)}, false)
	}
	if err != nil {
		return fmt.Errorf("cannot stop %s (%w); try `systemctl --user disable --now` on it", UnitName(host), err)
	}
	return nil
}

// Reload makes the manager read its unit files again.
func (m *Manager) Reload(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	return m.conn.ReloadContext(ctx)
}

func await(ctx context.Context, job func(context.Context, string, string, chan<- string) (int, error), host string) error {
	done := make(chan string, 1)
	if _, err := job(ctx, UnitName(host), "replace", done); err != nil {
		return err
	}
	select {
	case result := <-done:
		if result != "done" {
			return fmt.Errorf("systemd says %q", result)
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
