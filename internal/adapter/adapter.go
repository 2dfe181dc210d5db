// Package adapter says what lacode needs to know of one agent. A new agent is
// one folder in plugin/internal that fills in an [Adapter].
package adapter

import (
	"context"
	"io"
	"log/slog"

	"github.com/lacode-dev/lacode/internal/kit"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/session"
)

// An Adapter joins one agent to lacode. Each function may be nil.
type Adapter struct {
	// Name is the agent's program, and its word in commands and JSON. Title is what its makers call it.
	Name, Title string
	// ConfigVariable is the environment variable that moves the agent's settings
	// folder, and ConfigDir that folder's default, below the home. One below .config follows XDG_CONFIG_HOME.
	ConfigVariable, ConfigDir string
	// Variables are others that Check needs as the user's interactive shell has them.
	Variables []string

	// Files lists what an install writes. None may be a settings file of the agent's.
	Files func(Site) []File
	// Advice says what the user has to do after the files were written or changed, such as a restart.
	Advice func(Site) []string
	// Check tells `lacode doctor` what does not work, beyond missing or outdated Files.
	// It gets the site, and the variables above, as the user's interactive shell has them now.
	Check func(context.Context, Env, Site) []Problem

	// PromptArgs gives the arguments with which the agent's program answers one prompt without a terminal, and
	// with as little of the user's own context as it can. Only an agent that uses the pool has it, for `lacode pool check`.
	PromptArgs func(ctx context.Context, env Env, site Site, prompt string) []string

	// Kit says where the agent reads a kit's items, and in which form.
	Kit kit.Dialect

	// Hook serves `lacode hook NAME ARGS`. Its error is only logged: a hook always exits 0.
	Hook func(ctx context.Context, env Env, args []string, stdin io.Reader, stdout io.Writer) error
	// Follow runs inside `lacode watch`, on a machine that has the agent, until ctx ends.
	Follow func(context.Context, Env, Site)
}

// A Site is one agent as an install found it on one machine.
type Site struct {
	// ConfigDir is the agent's settings folder.
	ConfigDir string `json:"config_dir"`
	// Program is the agent's own, if the user's shell finds it.
	Program string `json:"program,omitempty"`
	// Binary is the installed lacode, which the agent's files run.
	Binary string `json:"binary"`
}

// A File is one that lacode owns, below the agent's settings folder.
type File struct {
	// Path is relative to that folder.
	Path    string
	Content []byte
}

// A Problem is one finding of a Check.
type Problem struct {
	// Detail says what does not work and why, and Fix the next step.
	Detail, Fix string
	// Broken means that the user would miss a notice. Anything less is a warning.
	Broken bool
	// Healthy marks a fact that is worth a line and is no problem, such as the agent's version.
	Healthy bool
	// Note marks something that is absent, and breaks nothing.
	Note bool
	// Hop names what was checked, if that is not simply the agent.
	Hop string
}

// Env is the world around an adapter.
type Env struct {
	Paths   paths.Paths
	Getenv  func(string) string
	Tracker session.Tracker
	Log     *slog.Logger
}
