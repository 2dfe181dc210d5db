// Package paths says where lacode's files are.
package paths

import (
	"fmt"
	"os/user"
	"path/filepath"
)

// Paths are the roots of one user's files.
type Paths struct {
	Home string
	// ConfigHome is $XDG_CONFIG_HOME or its default.
	ConfigHome string
}

// Find works from any environment, an empty one included.
func Find(getenv func(string) string) (Paths, error) {
	p := Paths{Home: getenv("HOME"), ConfigHome: getenv("XDG_CONFIG_HOME")}
	if p.Home == "" {
		me, err := user.Current()
		if err != nil {
			return Paths{}, fmt.Errorf("cannot find your home directory (%w); set HOME", err)
		}
		p.Home = me.HomeDir
	}
	if !filepath.IsAbs(p.ConfigHome) {
		p.ConfigHome = filepath.Join(p.Home, ".config")
	}
	return p, nil
}

// Config is a path in lacode's settings folder.
func (p Paths) Config(elem ...string) string { return below(p.ConfigHome, "lacode", elem) }

// Opencode is a path in opencode's global settings folder.
func (p Paths) Opencode(elem ...string) string { return below(p.ConfigHome, "opencode", elem) }

// State is a path in lacode's state folder. It ignores XDG_STATE_HOME on
// purpose: sshd, systemd and tmux start lacode with different environments,
// and all must meet in one outbox.
func (p Paths) State(elem ...string) string { return below(p.Home, ".local/state/lacode", elem) }

// Binary is where lacode installs itself.
func (p Paths) Binary() string { return filepath.Join(p.Home, ".local/bin/lacode") }

func below(root, folder string, elem []string) string {
	return filepath.Join(root, folder, filepath.Join(elem...))
}
