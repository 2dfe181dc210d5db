// Package userenv finds each agent's program, and where it reads its config.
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
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/adapter"
)

// timeLimit is for all the start-up files together.
const timeLimit = 10 * time.Second

// An Env is the part of an environment that says where agents and their config are.
type Env struct {
	home   string
	values map[string]string
}

// Inherited is this process's own environment, as far as it concerns these agents. It starts no shell.
func Inherited(home string, getenv func(string) string, agents []adapter.Adapter) Env {
	names := []string{"PATH", "XDG_CONFIG_HOME"}
	for _, agent := range agents {
		names = append(append(names, agent.ConfigVariable), agent.Variables...)
	}
	e := Env{home: home, values: map[string]string{}}
	for _, name := range names {
		if name != "" {
			e.values[name] = getenv(name)
		}
	}
	return e
}

// Interactive is the environment that an agent gets in the user's tmux pane. It
// runs their start-up files, for ten seconds at most. If those give no answer,
// the error says so, and the Env is still usable: it is the best that is known.
func Interactive(ctx context.Context, home string, getenv func(string) string, agents []adapter.Adapter) (Env, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, fmt.Errorf("it did not start within %s", timeLimit))
	defer cancel()
	inherited, found := Inherited(home, getenv, agents), Inherited(home, getenv, agents)
	program, names := loginShell(getenv), slices.Sorted(maps.Keys(found.values))
	// Only bash reads different files for a login and for other terminals. The login's come last, and win.
	logins := []bool{true}
	if filepath.Base(program) == "bash" {
		logins = []bool{false, true}
	}
	for _, login := range logins {
		values, err := shell{program: program, login: login, names: names, env: startingEnv(program, home, getenv, names)}.ask(ctx)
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

// Over returns a getenv that has this Env's variables, and any other from below.
func (e Env) Over(below func(string) string) func(string) string {
	return func(name string) string {
		if value, held := e.values[name]; held {
			return value
		}
		return below(name)
	}
}

// Program finds a program on PATH, or else where installers put it for one user. It is empty if there is none.
func (e Env) Program(name string) string {
	dirs := filepath.SplitList(e.values["PATH"])
	for _, usual := range []string{"." + name + "/bin", "." + name + "/local", ".local/bin", ".bun/bin", ".npm-global/bin", "bin"} {
		dirs = append(dirs, filepath.Join(e.home, usual))
	}
	for _, dir := range dirs {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return program
		}
	}
	return ""
}

// ConfigHome is XDG_CONFIG_HOME or its default.
func (e Env) ConfigHome() string {
	return cmp.Or(e.folder("XDG_CONFIG_HOME"), filepath.Join(e.home, ".config"))
}

// ConfigDir is the folder from which an agent reads its global config and plugins.
func (e Env) ConfigDir(agent adapter.Adapter) string {
	usual := filepath.Join(e.home, agent.ConfigDir)
	if below, found := strings.CutPrefix(agent.ConfigDir, ".config/"); found {
		usual = filepath.Join(e.ConfigHome(), below)
	}
	return cmp.Or(e.folder(agent.ConfigVariable), usual)
}

// Check refuses an agent's variable that holds a relative path, which ConfigDir
// ignores: the agent takes it from whichever folder it is started in.
func (e Env) Check(agent adapter.Adapter) error {
	if value := e.values[agent.ConfigVariable]; value != "" && !filepath.IsAbs(value) {
		return fmt.Errorf("%s is %q, which is another folder wherever %s starts; set it to a full path", agent.ConfigVariable, value, agent.Name)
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
