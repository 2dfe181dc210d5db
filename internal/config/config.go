// Package config reads the user's settings. docs/settings.md is the reference.
package config

import (
	"encoding/json"
	"time"
)

// Config is config.json with defaults filled in. A new setting needs only its
// field and its default; the type setting lists the tags that it may carry.
type Config struct {
	// Enabled is the plugin's off switch.
	Enabled bool `json:"enabled"`
	// Pool and ContextMap switch the two features that send code to the pool's providers.
	Pool       bool `json:"pool" consent:"yes"`
	ContextMap bool `json:"context_map" consent:"yes"`
	// PoolProviders may get code through a project's pool or the preset, besides those that the user agreed to otherwise.
	PoolProviders []string `json:"pool_providers"`
	// ContextMapInterval is the least time between two automatic updates of one project's map.
	ContextMapInterval Duration `json:"context_map_interval"`
	// Delegation, when "enforce", takes the read tools from opencode's build agent.
	Delegation string `json:"delegation" oneof:"advise enforce"`
	// DeepModel runs explore-deep and implement-deep, in place of the parent's model.
	DeepModel Model `json:"deep_model"`
	// AskTimeout is when an unanswered permission is rejected; 0 is never.
	AskTimeout Duration `json:"ask_timeout"`

	Notify  Notify  `json:"notify"`
	Desktop Desktop `json:"desktop"`
	Phone   Phone   `json:"phone"`
	Reaper  Reaper  `json:"reaper"`
	// Models is a pool in the format of pool.json, for the plugin's options. It wins over the files.
	Models json.RawMessage `json:"models"`
}

// Reaper says when a pooled subagent counts as hung.
type Reaper struct {
	// Interval is the time between two sweeps.
	Interval Duration `json:"interval" min:"0.05"`
	// MinAge is how old a hung subagent is at least, and Silence how long it has been silent.
	MinAge  Duration `json:"min_age"`
	Silence Duration `json:"silence" min:"0.05"`
	// ToolTimeout is the extra silence granted to a running tool that names no timeout.
	ToolTimeout Duration `json:"tool_timeout"`
}

// Notify says what is announced, and how.
type Notify struct {
	// One switch for each kind of notice from opencode.
	Done       bool `json:"done"`
	Error      bool `json:"error"`
	Limit      bool `json:"limit"`
	Question   bool `json:"question"`
	Permission bool `json:"permission"`
	// MinDuration is the shortest turn whose finish is announced.
	MinDuration Duration `json:"min_duration"`
	// QuietWhenTyping drops a finish whose tmux pane was typed in during the last minute.
	QuietWhenTyping bool `json:"quiet_when_typing"`

	Sounds     bool `json:"sounds"`
	TitlesOnly bool `json:"titles_only"`
	Buttons    bool `json:"buttons"`
	// Remind is how long a prompt that the user put away stays away; 0 is for good.
	Remind Duration `json:"remind"`
}

// Desktop is read on the laptop alone.
type Desktop struct {
	// Command is an argv that replaces D-Bus.
	Command []string `json:"command"`
	// Terminal is an argv that opens a terminal for the command that is appended to it.
	Terminal []string `json:"terminal"`
	// Burst is how many popups one host may raise in quick succession.
	Burst int `json:"burst" min:"1"`
}

// Phone has what `lacode phone setup` does not ask for.
type Phone struct {
	// After is how long a prompt waits before it goes to the phone, wherever the user is. With 0 it goes at once.
	After Duration `json:"after"`
	// Command is an argv that sends a notice by some other service. It counts only on the machine where it is written.
	Command []string `json:"command"`
}

// Default is what holds with no settings at all.
func Default() Config {
	return Config{
		Enabled: true, Pool: true, ContextMap: true,
		ContextMapInterval: Duration(10 * time.Minute), Delegation: "advise",

		Notify:  Notify{Done: true, Error: true, Limit: true, Question: true, Permission: true, Sounds: true, Buttons: true, Remind: Duration(10 * time.Minute)},
		Desktop: Desktop{Burst: 20},
		Phone:   Phone{After: Duration(5 * time.Minute)},
		Reaper: Reaper{
			Interval: Duration(30 * time.Second), MinAge: Duration(5 * time.Minute),
			Silence: Duration(3 * time.Minute), ToolTimeout: Duration(time.Hour),
		},
	}
}
