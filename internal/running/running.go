// Package running knows which of the user's coding agents run on this machine,
// and when each agent last loaded lacode's plugin.
package running

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/version"
)

// An Agent is a process of a coding agent that has loaded lacode's plugin.
type Agent struct {
	// Name is the agent's program, such as "opencode", and Generation its major version.
	Name       string `json:"agent"`
	Generation int    `json:"generation,omitempty"`
	Process
	// File is the plugin as the agent loaded it, if the agent says.
	File string `json:"file,omitempty"`
	// ConfigDir is the agent's settings folder, by the agent's own environment.
	ConfigDir string `json:"config_dir,omitempty"`
	// Loaded is when the plugin was loaded, and Version the lacode that served it. Register sets both.
	Loaded  time.Time `json:"loaded"`
	Version string    `json:"version"`
}

func processDir(p paths.Paths) string { return p.State("running", "processes") }
func loadDir(p paths.Paths) string    { return p.State("running", "loaded") }

// Register records that an agent has loaded the plugin just now, and forgets the agents that have ended.
func Register(p paths.Paths, a Agent) error {
	a.Loaded, a.Version = time.Now().UTC(), version.Number
	file := fmt.Sprintf("%s-%d-%d.json", a.Machine, a.PID, a.Start)
	if err := disk.Save(filepath.Join(processDir(p), file), a); err != nil {
		return err
	}
	known, _ := readAll(processDir(p)) // what cannot be read now is tidied next time
	for path, other := range known {
		if other.Ended() {
			_ = disk.Remove(path) // an ended agent is ignored even if its file stays
		}
	}
	return disk.Save(filepath.Join(loadDir(p), url.PathEscape(a.Name)+".json"), a)
}

// Agents lists those that run on this machine now, the oldest first. It writes
// nothing. With an error, it still returns those that it could read.
func Agents(p paths.Paths) ([]Agent, error) {
	known, err := readAll(processDir(p))
	var alive []Agent
	for _, a := range known {
		if a.Alive() {
			alive = append(alive, a)
		}
	}
	slices.SortFunc(alive, func(a, b Agent) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.PID, b.PID)) })
	return alive, err
}

// LastLoad returns the process of the named agent that last loaded the plugin
// from this home. It may have ended since. If none ever has, found is false.
func LastLoad(p paths.Paths, name string) (a Agent, found bool, err error) {
	err = disk.Load(filepath.Join(loadDir(p), url.PathEscape(name)+".json"), &a)
	if errors.Is(err, fs.ErrNotExist) {
		return Agent{}, false, nil
	}
	return a, err == nil, err
}

// Ancestor finds the nearest agent among this process's parent, its parent,
// and so on. others are agents that load no plugin, and so have not registered.
// An error means that there may be one that could not be seen.
func Ancestor(p paths.Paths, others ...Agent) (a Agent, found bool, err error) {
	agents, err := Agents(p)
	for _, other := range others {
		if other.Alive() {
			agents = append(agents, other)
		}
	}
	for pid := os.Getppid(); pid > 0 && len(agents) > 0; {
		if i := slices.IndexFunc(agents, func(a Agent) bool { return a.PID == pid }); i >= 0 {
			return agents[i], true, nil
		}
		facts, unseen := inspect(pid)
		if errors.Is(unseen, ErrGone) || errors.Is(unseen, fs.ErrPermission) {
			break // some servers hide other users' processes, such as sshd
		}
		if unseen != nil {
			return Agent{}, false, fmt.Errorf("cannot look at process %d: %w", pid, unseen)
		}
		pid = facts.parent
	}
	return Agent{}, false, err
}

// readAll returns the agents in a folder by their files. A damaged file is
// passed over: files are replaced whole, so no live agent wrote it.
func readAll(dir string) (map[string]Agent, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	agents := map[string]Agent{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue // it is being written
		}
		path := filepath.Join(dir, entry.Name())
		data, unread := os.ReadFile(path)
		if unread != nil && !errors.Is(unread, fs.ErrNotExist) {
			err = errors.Join(err, unread)
		}
		var a Agent
		if disk.Unmarshal(data, &a) == nil {
			agents[path] = a
		}
	}
	return agents, err
}
