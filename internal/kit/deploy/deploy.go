// Package deploy turns kits on and off on the machine where it runs, and says how they stand there.
//
// Every file is written through package edits, with one owner for each item of a kit in one agent.
// So an item is skipped by leaving its owner out of a change, and removed by giving that owner no wants.
// The same change stores a copy of the kit, against which a later run tells what has drifted.
package deploy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/kit"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/userenv"
)

// A Verb is what a request asks for.
type Verb string

// The verbs, which are those of `lacode kit`.
const (
	On     Verb = "on"
	Off    Verb = "off"
	Status Verb = "status"
	Import Verb = "import"
)

// A Request is one command's work for one machine.
type Request struct {
	Verb Verb `json:"verb"`
	// Names are the kits that it is about. For a Status, none means all.
	Names []string `json:"names,omitempty"`
	// Project is a project's folder. One that is not a full path starts at the home.
	Project string `json:"project,omitempty"`
	// Session is the id of one running session.
	Session string `json:"session,omitempty"`
	DryRun  bool   `json:"dry_run,omitempty"`

	// Kits are those that an On turns on. Package remote sends them in its own way.
	Kits []kit.Kit `json:"-"`
}

// A Machine is one user's home, and the agents that may be in it.
type Machine struct {
	Paths    paths.Paths
	Getenv   func(string) string
	Adapters []adapter.Adapter
}

// CheckTogether refuses kits that cannot be on in one place. The kits of a request must have passed it.
func CheckTogether(kits []kit.Kit) error {
	if _, err := kit.Union(kits...); err != nil {
		return fmt.Errorf("%w; turn on only one of the two, or make them agree", err)
	}
	return nil
}

// Do carries a request out.
func (m Machine) Do(ctx context.Context, q Request) (Report, error) {
	project, err := m.resolveProject(q)
	if err != nil {
		return Report{}, err
	}
	q.Project = project
	switch {
	case q.Verb == Status:
		return m.status(ctx, q)
	case q.Verb == Import:
		return m.collect(ctx, q)
	case q.Verb != On && q.Verb != Off:
		return Report{}, errors.New("the host's lacode does not know this request; run `lacode install` for it again")
	case q.Session != "":
		return m.changeSession(ctx, q)
	case q.Verb == On:
		return m.turnOn(ctx, q)
	}
	return m.turnOff(ctx, q)
}

// resolveProject gives a project one name, whichever symlink leads to it. Its kits can be turned off after it has gone.
func (m Machine) resolveProject(q Request) (string, error) {
	if q.Project == "" {
		return "", nil
	}
	dir := filepath.Clean(q.Project)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(m.Paths.Home, strings.TrimPrefix(dir+"/", "~/"))
	}
	info, err := os.Stat(dir)
	home, _ := os.Stat(m.Paths.Home)
	switch {
	case err != nil && (q.Verb == Off || q.Verb == Status):
		return dir, nil
	case err != nil || !info.IsDir():
		return "", fmt.Errorf("there is no folder %s; give --project the folder of a project", m.short(dir))
	case os.SameFile(info, home):
		return "", errors.New("your home folder is no project; leave --project out, or give it a project's folder")
	}
	return filepath.EvalSymlinks(dir)
}

// known lists every agent that has a dialect.
func (m Machine) known() (agents []kit.Agent) {
	for _, ad := range m.Adapters {
		if ad.Kit.Layout != nil {
			agents = append(agents, kit.Agent{Name: ad.Name, Title: ad.Title, Dialect: ad.Kit})
		}
	}
	return agents
}

// findAgents gives the settings folder of each agent that this machine has, as an install would find them now.
// If the user's shell gives no answer, what the last install found holds.
func (m Machine) findAgents(ctx context.Context) (configDirs map[string]string, warnings []string) {
	installed, _ := adapter.LoadSites(m.Paths) // `lacode doctor` reports a damaged file
	env, unanswered := userenv.Interactive(ctx, m.Paths.Home, m.Getenv, m.Adapters)
	if unanswered != nil {
		warnings = append(warnings, unanswered.Error())
	}
	sites := env.Sites(m.Adapters, m.Paths.Binary())
	configDirs = map[string]string{}
	for name, site := range sites {
		before, wasSetUp := installed.Agents[name]
		switch {
		case !installed.Includes(name):
		case wasSetUp && unanswered != nil:
			configDirs[name] = before.ConfigDir
		case userenv.Present(sites, name):
			configDirs[name] = site.ConfigDir
		}
	}
	return configDirs, warnings
}

// renderers has one for each agent that was found, in the adapters' order.
func (m Machine) renderers(configDirs map[string]string, project string) (renderers []kit.Renderer) {
	known := m.known()
	for _, agent := range known {
		if dir, found := configDirs[agent.Name]; found {
			layout := agent.Layout(kit.Place{Home: m.Paths.Home, ConfigDir: dir, Project: project})
			renderers = append(renderers, kit.Renderer{Agent: agent, Layout: layout, All: known})
		}
	}
	return renderers
}

// short writes a path as its user would.
func (m Machine) short(path string) string {
	if below, found := strings.CutPrefix(path, m.Paths.Home+"/"); found {
		return "~/" + below
	}
	return path
}
