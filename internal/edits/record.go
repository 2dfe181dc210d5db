package edits

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/lacode-dev/lacode/internal/disk"
)

// The names in a record's folder.
const (
	RecordFile    = "install.json"
	LockFile      = "install.lock"
	BackupsFolder = "backups"
)

// ErrDamaged marks a record that cannot be understood. [Options.Rebuild] sets it aside.
var ErrDamaged = errors.New("is damaged")

// stored is what RecordFile holds.
type stored struct {
	Edits []Edit `json:"edits"`
	// Created lists the files and folders that go again once they are empty.
	Created []string `json:"created"`
	// Unterminated is where 0.1.0 kept Edit.Unterminated, by path.
	Unterminated map[string]string `json:"unterminated,omitempty"`
	// Stamped is false only in a record that 0.1.0 began, until the owner [Options.StampedBy] has had a change.
	Stamped bool `json:"stamped,omitempty"`
	// Pending is the change that is under way.
	Pending *pending `json:"pending,omitempty"`
}

// A Record lists the edits made to one home. It may be used from several goroutines.
type Record struct {
	dir string
	// unlock is nil for a record that was only read.
	unlock func()
	// beforeChange runs before each change to the disk. Tests crash there.
	beforeChange func()
	stampedBy    string

	// mu guards stored, and is held for the whole of a change.
	mu sync.Mutex
	stored
}

// Read returns the record in dir for looking and planning. It takes no lock and writes nothing.
// With ErrDamaged it also returns an empty record, which is what a rebuild starts from.
func Read(dir string) (*Record, error) {
	r := &Record{dir: dir, beforeChange: func() {}}
	return r, r.load()
}

func (r *Record) file() string { return filepath.Join(r.dir, RecordFile) }

func (r *Record) load() error {
	var s stored
	err := disk.Load(r.file(), &s)
	if err == nil {
		err = s.check()
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, disk.ErrFormat):
		return err
	case errors.As(err, new(*fs.PathError)):
		return &FileError{r.file(), err}
	case err != nil:
		return fmt.Errorf("%s %w (%s)", r.file(), ErrDamaged, strings.TrimPrefix(err.Error(), r.file()+": "))
	}
	for i, e := range s.Edits {
		if e.Kind == KindLine && e.Unterminated == "" {
			s.Edits[i].Unterminated = s.Unterminated[e.Path]
		}
	}
	s.Unterminated = nil
	r.stored = s
	return nil
}

// check refuses a record that would lead to files other than those that were edited.
func (s stored) check() error {
	paths := slices.Clone(s.Created)
	for _, e := range s.Edits {
		if e.Owner == "" || strings.Trim(e.Backup, "0123456789abcdef") != "" {
			return errors.New("an edit lacks its owner, or names no real backup")
		}
		paths = append(paths, e.Path)
	}
	if slices.ContainsFunc(paths, func(path string) bool { return !filepath.IsAbs(path) }) {
		return errors.New("a path in it is not absolute")
	}
	return nil
}

func (r *Record) save() error {
	data, err := disk.Marshal(r.stored)
	if err == nil {
		err = r.stage(r.file(), data, 0o600)
	}
	if err == nil {
		err = r.rename(temporary(r.file()), r.file())
	}
	if err == nil {
		err = disk.Sync(r.dir)
	}
	if err != nil {
		_ = r.remove(temporary(r.file()))
		return &FileError{r.file(), err}
	}
	return nil
}

// Edits lists what is on record.
func (r *Record) Edits() []Edit {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.stored.Edits)
}

// Owners lists those who have edits, each once.
func (r *Record) Owners() (owners []string) {
	for _, e := range r.Edits() {
		if !slices.Contains(owners, e.Owner) {
			owners = append(owners, e.Owner)
		}
	}
	return owners
}

// Exists reports whether there is anything to undo or to clear away, if only a lock or an empty folder.
func (r *Record) Exists() bool {
	return exists(r.file()) || exists(filepath.Join(r.dir, LockFile)) || len(r.marked()) > 0
}

// Made reports whether a file or folder was created for an edit or for the record itself.
func (r *Record) Made(path string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Contains(r.Created, path)
}

// Claim records the wants that already hold, in addition to their owners' other edits. It changes
// no file, and so also works on a record that was only read.
func (r *Record) Claim(goals ...Goal) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.newDraft()
	for _, goal := range goals {
		for _, w := range goal.Wants {
			w.Owner, w.Manner = goal.Owner, Adopt
			if f, err := d.openFor(w.Edit); err == nil {
				if o, err := w.apply(f.before, nil); err == nil && o.next.equal(f.before) {
					d.place(w)
				}
			}
		}
	}
	files, edits := d.result()
	r.stored.Edits = edits
	if len(files) == 0 || r.unlock == nil {
		return nil
	}
	return r.save()
}

// RemoveWhenEmpty has Close remove these files and folders once they are empty, as if an edit had made them.
func (r *Record) RemoveWhenEmpty(paths ...string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	added := r.noteCreated(paths)
	if !added || r.unlock == nil {
		return nil
	}
	return r.save()
}

// noteCreated adds paths to Created, and reports whether any was new.
func (r *Record) noteCreated(paths []string) bool {
	before := len(r.Created)
	r.Created = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Created, paths))))
	return len(r.Created) != before
}

// Missing lists path and the folders above it, as far as they do not exist, deepest first.
func Missing(path string) (missing []string) {
	for ; ; path = filepath.Dir(path) {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return missing
		}
		missing = append(missing, path)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
