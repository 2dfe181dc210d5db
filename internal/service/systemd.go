package service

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

// systemd is a connection to `systemd --user`, where one template unit serves every host.
type systemd struct {
	conn *sd.Conn
	env  map[string]string
}

// connectSystemd connects to the user's systemd. It uses the manager's own socket, as systemctl
// does, and so needs no session bus.
func connectSystemd(ctx context.Context, getenv func(string) string, home string) (*systemd, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	socket := filepath.Join(bus.RuntimeDir(getenv), "systemd/private")
	var stops []func() bool
	conn, err := sd.NewConnection(func() (*dbus.Conn, error) {
		conn, err := dbus.Dial("unix:path=" + dbus.EscapeBusAddressValue(socket))
		if err != nil {
			return nil, errNoManager
		}
		stops = append(stops, context.AfterFunc(ctx, func() { _ = conn.Close() }))
		return conn, conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Getuid()))})
	})
	if err != nil {
		return nil, err
	}
	m := &systemd{conn: conn, env: map[string]string{}}
	if err := m.readEnvironment(); err != nil {
		return nil, fmt.Errorf("the systemd user manager does not answer: %w", err)
	}
	// The unit finds the binary by the manager's home.
	if filepath.Clean(m.env["HOME"]) != filepath.Clean(home) {
		return nil, errNoManager
	}
	for _, stop := range stops {
		stop()
	}
	return m, nil
}

func (m *systemd) readEnvironment() error {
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

func (*systemd) Present() bool { return true }

func (*systemd) Name(host string) string { return unitName(host) }

func (m *systemd) Files() []File {
	return []File{{Path: filepath.Join(m.unitDir(), template), Content: unitFile(), What: "the tunnels' unit"}}
}

func (*systemd) HostFiles(string) []File { return nil }

func (m *systemd) Folders() []string { return []string{m.wantsDir()} }

func (m *systemd) Close() { m.conn.Close() }

func (m *systemd) Getenv(name string) string { return m.env[name] }

// unitDir is where this manager looks for the user's units.
func (m *systemd) unitDir() string {
	return filepath.Join(cmp.Or(m.env["XDG_CONFIG_HOME"], filepath.Join(m.env["HOME"], ".config")), "systemd/user")
}

// wantsDir holds a link for each unit that starts at login.
func (m *systemd) wantsDir() string { return filepath.Join(m.unitDir(), "default.target.wants") }

func (m *systemd) State(ctx context.Context, host string) (State, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	properties, err := m.conn.GetUnitPropertiesContext(ctx, unitName(host))
	return State{Active: properties["ActiveState"] == "active", Enabled: m.enabled(host)}, err
}

func (m *systemd) enabled(host string) bool {
	_, err := os.Lstat(filepath.Join(m.wantsDir(), unitName(host)))
	return err == nil
}

func (m *systemd) CanEnable(host string) bool {
	return m.enabled(host) || canCreateIn(m.wantsDir())
}

func (m *systemd) Restart(ctx context.Context, host string) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	_, _, err := m.conn.EnableUnitFilesContext(ctx, []string{unitName(host)}, false, false)
	if err == nil {
		err = m.conn.ReloadContext(ctx)
	}
	if err == nil {
		err = await(ctx, m.conn.RestartUnitContext, host)
	}
	if err != nil {
		return fmt.Errorf("cannot start %s (%w); run `lacode tunnel %s` to see why", unitName(host), err, host)
	}
	return nil
}

func (m *systemd) Remove(ctx context.Context, host string) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	err := await(ctx, m.conn.StopUnitContext, host)
	if busError := (dbus.Error{}); errors.As(err, &busError) && strings.HasSuffix(busError.Name, ".NoSuchUnit") {
		err = nil
	}
	if state, _ := m.State(ctx, host); err == nil && state.Enabled {
		_, err = m.conn.DisableUnitFilesContext(ctx, []string{unitName(host)}, false)
	}
	if err != nil {
		return fmt.Errorf("cannot stop %s (%w); try `systemctl --user disable --now` on it", unitName(host), err)
	}
	return nil
}

func (m *systemd) Reload(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	return m.conn.ReloadContext(ctx)
}

func await(ctx context.Context, job func(context.Context, string, string, chan<- string) (int, error), host string) error {
	done := make(chan string, 1)
	if _, err := job(ctx, unitName(host), "replace", done); err != nil {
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
