// Package userenv finds where each agent reads its config.
//
// People start agents from an interactive shell, whose start-up files may set
// variables that a command over ssh, or a service, never sees. So this package
// asks such a shell.
package userenv

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// An Agent is a coding agent's program.
type Agent string

// The agents whose config can be found.
const (
	Opencode Agent = "opencode"
	Claude   Agent = "claude"
	Codex    Agent = "codex"
)

// OpencodePure is the variable that has opencode load no plugin of the user's.
const OpencodePure = "OPENCODE_PURE"

// A place is where an agent keeps its config: in the folder that variable
// names, and otherwise in folder, which is below the home or below XDG_CONFIG_HOME.
type place struct {
	variable, folder string
	belowConfigHome  bool
}

var places = map[Agent]place{
	Opencode: {variable: "OPENCODE_CONFIG_DIR", folder: "opencode", belowConfigHome: true},
	Claude:   {variable: "CLAUDE_CONFIG_DIR", folder: ".claude"},
	Codex:    {variable: "CODEX_HOME", folder: ".codex"},
}

// timeLimit is for all the start-up files together.
const timeLimit = 10 * time.Second

// An Env is the part of an environment that says where agents and their config are.
type Env struct {
	home   string
	values map[string]string
}

// variables lists what an Env holds.
func variables() []string {
	names := []string{"PATH", "XDG_CONFIG_HOME", OpencodePure}
	for _, agent := range slices.Sorted(maps.Keys(places)) {
		names = append(names, places[agent].variable)
	}
	return names
}

// Inherited is this process's own environment. It starts no shell.
func Inherited(home string, getenv func(string) string) Env {
	e := Env{home: home, values: map[string]string{}}
	for _, name := range variables() {
		e.values[name] = getenv(name)
	}
	return e
}

// Interactive is the environment that an agent gets in the user's tmux pane. It
// runs their start-up files, for ten seconds at most. If those give no answer,
// the error says so, and the Env is still usable: it is the best that is known.
func Interactive(ctx context.Context, home string, getenv func(string) string) (Env, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, fmt.Errorf("it did not start within %s", timeLimit))
	defer cancel()
	inherited, found := Inherited(home, getenv), Inherited(home, getenv)
	program := loginShell(getenv)
	// Only bash reads different files for a login and for other terminals. The login's come last, and win.
	logins := []bool{true}
	if filepath.Base(program) == "bash" {
		logins = []bool{false, true}
	}
	for _, login := range logins {
		values, err := shell{program: program, login: login, env: startingEnv(program, home, getenv)}.ask(ctx)
		if err != nil {
			return found, fmt.Errorf("cannot tell where an interactive %s has agents read their config (%w); "+
				"make its start-up files end without a terminal", filepath.Base(program), err)
		}
		found.adopt(values, inherited)
	}
	return found, nil
}

// adopt takes the values that a shell changed. PATH keeps the earlier folders too, after the new ones.
func (e Env) adopt(values map[string]string, inherited Env) {
	for name, value := range values {
		switch {
		case value == inherited.values[name]:
		case name == "PATH":
			e.values[name] = strings.Trim(value+":"+e.values[name], ":")
		default:
			e.values[name] = value
		}
	}
}

// Getenv knows only PATH and the variables that this package names.
func (e Env) Getenv(name string) string { return e.values[name] }

// Path lists the folders in which programs are looked for.
func (e Env) Path() []string { return filepath.SplitList(e.values["PATH"]) }

// ConfigHome is XDG_CONFIG_HOME or its default.
func (e Env) ConfigHome() string {
	return cmp.Or(e.folder("XDG_CONFIG_HOME"), filepath.Join(e.home, ".config"))
}

// ConfigDir is the folder from which every release of an agent reads its global config and plugins.
func (e Env) ConfigDir(agent Agent) string {
	return cmp.Or(e.folder(places[agent].variable), e.DefaultDir(agent))
}

// DefaultDir is ConfigDir without the agent's own variable. opencode 1 reads
// both folders, and opencode 2 only ConfigDir.
func (e Env) DefaultDir(agent Agent) string {
	if places[agent].belowConfigHome {
		return filepath.Join(e.ConfigHome(), places[agent].folder)
	}
	return filepath.Join(e.home, places[agent].folder)
}

// Check refuses an agent's variable that holds a relative path, which ConfigDir
// ignores: the agent takes it from whichever folder it is started in.
func (e Env) Check(agent Agent) error {
	name := places[agent].variable
	if value := e.values[name]; value != "" && !filepath.IsAbs(value) {
		return fmt.Errorf("%s is %q, which is another folder wherever %s starts; set it to a full path", name, value, agent)
	}
	return nil
}

// folder is a variable's value if that is a full path.
func (e Env) folder(name string) string {
	if !filepath.IsAbs(e.values[name]) {
		return ""
	}
	return filepath.Clean(e.values[name])
}
