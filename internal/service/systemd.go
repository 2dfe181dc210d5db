package service

import (
	"context"
	"path/filepath"

	"github.com/lacode-dev/lacode/internal/systemd"
)

// systemdManager is `systemd --user`, where one template unit serves every host.
type systemdManager struct{ *systemd.Manager }

func (systemdManager) Present() bool           { return true }
func (systemdManager) Name(host string) string { return systemd.UnitName(host) }

func (m systemdManager) Files(...string) []File {
	return []File{{Path: filepath.Join(m.UnitDir(), systemd.Template), Content: systemd.UnitFile(), What: "the tunnels' unit"}}
}

func (m systemdManager) Folders() []string {
	return []string{filepath.Join(m.UnitDir(), "default.target.wants")}
}

func (m systemdManager) State(ctx context.Context, host string) (State, error) {
	active, enabled, err := m.Manager.State(ctx, host)
	return State{Active: active, Enabled: enabled}, err
}
