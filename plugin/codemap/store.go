package codemap

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
)

// maxPaths bounds the list of a run, and with it the prompt and the state file.
const maxPaths = 200

// A Status is what all processes know of one project's map.
type Status struct {
	Project string `json:"project"`
	// Pending paths wait for a run. Taken ones were given to a run that has not succeeded yet.
	Pending []string `json:"pending"`
	Taken   []string `json:"taken"`
	// Started is when the last run began, and Report what came of it, once it has ended.
	Started time.Time `json:"started,omitzero"`
	Report  Report    `json:"report,omitzero"`
}

// A Report is the result of a run.
type Report struct {
	Outcome Outcome `json:"outcome"`
	// Files are those of the map that differ from before the run.
	Files []string `json:"files,omitempty"`
	Error string   `json:"error,omitempty"`
	// ByCommand means that the user started the run, as with /context-init.
	ByCommand bool `json:"by_command,omitempty"`
}

// An Outcome is judged from the map's files, never from what the model says.
type Outcome string

// After Failed, the run's paths wait for the next one.
const (
	Changed   Outcome = "changed"
	Unchanged Outcome = "unchanged"
	Failed    Outcome = "failed"
)

// Waiting lists the paths that the next run will get.
func (s Status) Waiting() []string { return union(s.Taken, s.Pending) }

// Statuses reads the status of every project that has had an edit.
//
// Deprecated: Statuses is for lacode's own use, since it takes an internal
// type. `lacode doctor` shows the same information.
func Statuses(p paths.Paths) (all []Status, err error) {
	names, _ := fs.Glob(os.DirFS(p.State("map")), "*.json") // the pattern is valid
	for _, name := range names {
		var s Status
		if failure := disk.Load(p.State("map", name), &s); failure != nil {
			err = errors.Join(err, failure)
		} else {
			all = append(all, s)
		}
	}
	return all, err
}

// A store is the state file of one project, and its two locks.
type store struct {
	Project
	stem string
}

func storeOf(p paths.Paths, project Project) store {
	return store{project, p.State("map", fmt.Sprintf("%.8x", sha256.Sum256([]byte(project.Root))))}
}

// lockWriter takes the lock that is held while a cartographer works. It does
// not wait, and the lock ends with its process.
func (s store) lockWriter() (unlock func(), err error) { return disk.TryLock(s.stem + ".writer") }

// load reads the project's status. A damaged file counts as an empty one, which
// loses only one list of paths.
func (s store) load() (Status, error) {
	var status Status
	err := disk.Load(s.stem+".json", &status)
	if _, unreadable := errors.AsType[*fs.PathError](err); errors.Is(err, disk.ErrFormat) || unreadable && !errors.Is(err, fs.ErrNotExist) {
		return Status{}, err
	}
	status.Project = s.Root
	return status, nil
}

func (s store) update(ctx context.Context, change func(*Status)) error {
	unlock, err := disk.Lock(ctx, s.stem+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	status, err := s.load()
	if err != nil {
		return err
	}
	change(&status)
	return disk.Save(s.stem+".json", status)
}

// record adds the source files among files to the paths that wait for a run.
func (s store) record(ctx context.Context, files []string) error {
	edited, err := s.sources(ctx, files)
	if len(edited) == 0 {
		return err
	}
	return errors.Join(err, s.update(ctx, func(status *Status) { status.Pending = union(status.Pending, edited) }))
}

// union joins two lists. Past maxPaths, it names the deepest paths by their
// folders, so a vast change gives a short list that still covers all of it.
func union(a, b []string) []string {
	all := slices.Concat(a, b)
	for depth := 8; ; depth-- {
		slices.Sort(all)
		all = slices.Compact(all)
		if len(all) <= maxPaths {
			return all
		}
		for i, path := range all {
			if parts := strings.SplitAfter(path, "/"); len(parts) > depth {
				all[i] = cmp.Or(strings.Join(parts[:depth], ""), "./")
			}
		}
	}
}
