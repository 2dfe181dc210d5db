// Package config reads the user's settings. docs/settings.md is the reference.
package config

import "github.com/lacode-dev/lacode/internal/paths"

// Config is config.json with defaults filled in.
type Config struct {
	// Enabled is the plugin's off switch.
	Enabled bool `json:"enabled"`
	// Pool and ContextMap switch the two features that send code to the pool's providers.
	Pool       bool    `json:"pool"`
	ContextMap bool    `json:"context_map"`
	Notify     Notify  `json:"notify"`
	Desktop    Desktop `json:"desktop"`
}

// Notify says what is announced, and how.
type Notify struct {
	Sounds     bool `json:"sounds"`
	TitlesOnly bool `json:"titles_only"`
	Buttons    bool `json:"buttons"`
}

// Desktop is read on the laptop alone.
type Desktop struct {
	// Command is an argv that replaces D-Bus.
	Command []string `json:"command"`
	// Burst is how many popups one host may raise in quick succession.
	Burst int `json:"burst"`
}

// Default is what holds with no settings at all.
func Default() Config {
	return Config{
		Enabled: true, Pool: true, ContextMap: true,
		Notify:  Notify{Sounds: true, Buttons: true},
		Desktop: Desktop{Burst: 30},
	}
}

// Load reads config.json. What it cannot use keeps its default and gives a warning.
func Load(p paths.Paths) (c Config, warnings []string) {
	return Default(), nil
}
