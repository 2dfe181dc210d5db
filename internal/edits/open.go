package edits

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/disk"
)

// DamagedFile is what a damaged record is renamed to.
const DamagedFile = RecordFile + ".damaged"

// Options are for Open.
type Options struct {
	// Rebuild sets a damaged record aside, as DamagedFile, and starts an empty one.
	Rebuild bool
	// StampedBy is the owner whose change, unless it is undone, stamps a record that 0.1.0 began.
	// So a reader can tell whether that owner's edits are still as 0.1.0 left them.
	StampedBy string
}

// Open locks the record in dir, which it makes if need be, and settles what an earlier
// run left unfinished. It waits for another holder as disk.Lock does. Close the record when done.
func Open(ctx context.Context, dir string, o Options) (*Record, error) {
	r := &Record{dir: dir, beforeChange: func() {}}
	if err := r.open(ctx, o); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Record) open(ctx context.Context, o Options) error {
	made, err := r.lock(ctx)
	if err != nil {
		return err
	}
	err = r.load()
	if errors.Is(err, ErrDamaged) && o.Rebuild {
		err = r.rename(r.file(), filepath.Join(r.dir, DamagedFile))
	}
	if err == nil {
		r.stampedBy, r.Stamped = o.StampedBy, r.Stamped || len(r.stored.Edits) == 0
		err = r.recover(made)
	}
	if err != nil {
		if !exists(r.file()) {
			_ = r.removeFolder(made)
		}
		r.unlock()
	}
	return err
}

// lock takes the record's lock. It returns those of the record's folders that lacode made, now or
// in the run that holds the lock. It reads them first, since that run may end by removing the
// record.
func (r *Record) lock(ctx context.Context) (made []string, err error) {
	path, missing := filepath.Join(r.dir, LockFile), Missing(r.dir)
	earlier, _ := Read(r.dir) // load reports what is wrong with it
	made = slices.Concat(missing, r.marked(), r.ownFolders(earlier.Created))
	err = r.mark(missing)
	if err == nil {
		r.beforeChange()
		r.unlock, err = disk.Lock(ctx, path)
	}
	if err == nil || errors.Is(err, disk.ErrLocked) {
		return made, err
	}
	if len(missing) > 0 {
		_ = r.removeFolder(missing)
	}
	return nil, &FileError{path, err}
}

// recover puts the record's own folders on record, and settles a change that was cut short.
func (r *Record) recover(made []string) error {
	if r.noteCreated(made) {
		if err := r.save(); err != nil {
			return err
		}
	}
	if err := errors.Join(r.unmark(), r.remove(temporary(r.file()))); err != nil {
		return &FileError{r.dir, err}
	}
	if r.Pending == nil {
		return nil
	}
	// A write that is given up here stays undone, and the record says so.
	_, err := r.settle()
	return err
}

// Close removes the files and folders that were made and are empty again, and unlocks the record.
// After the last edit, the record goes too.
func (r *Record) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.unlock()
	before := len(r.Created)
	r.Created = r.prune(r.Created)
	switch {
	case len(r.stored.Edits) == 0 && r.Pending == nil:
		return r.removeFolder(r.Created)
	case len(r.Created) != before:
		return r.save()
	}
	return nil
}

// prune removes the paths that are empty and that no edit needs, and returns the rest.
func (r *Record) prune(created []string) []string {
	needed := map[string]bool{filepath.Join(r.dir, LockFile): true}
	for _, e := range r.stored.Edits {
		target, _ := Target(e.Path)
		needed[e.Path], needed[target] = true, true
	}
	created = slices.Sorted(slices.Values(created))
	slices.Reverse(created) // a folder comes after what is in it
	created = slices.DeleteFunc(created, func(path string) bool {
		info, err := os.Lstat(path)
		if err != nil {
			return errors.Is(err, fs.ErrNotExist)
		}
		if needed[path] || !isEmpty(path, info) {
			return false
		}
		return r.remove(path) == nil
	})
	slices.Reverse(created)
	return created
}

func isEmpty(path string, info fs.FileInfo) bool {
	if !info.IsDir() {
		return info.Mode().IsRegular() && info.Size() == 0
	}
	entries, err := os.ReadDir(path)
	return err == nil && len(entries) == 0
}

// removeFolder removes the record and its lock, and then those of the created folders that this empties.
func (r *Record) removeFolder(created []string) error {
	_ = r.mark(r.ownFolders(created)) // without the mark, only a kill in the next moment leaves an empty folder
	if err := errors.Join(r.remove(r.file()), r.remove(filepath.Join(r.dir, LockFile))); err != nil {
		return &FileError{r.file(), errors.Join(err, r.unmark())}
	}
	r.prune(created)
	return r.unmark()
}

// markOf returns the path of a folder's mark. The record cannot list its own folders before they
// exist, nor after it has gone. At those two moments, an empty file beside the outermost folder
// says that lacode made them.

func markOf(folder string) string {
	return filepath.Join(filepath.Dir(folder), ".lacode-made-"+strings.TrimPrefix(filepath.Base(folder), "."))
}

// folders lists the record's folder and those above it, deepest first.
func (r *Record) folders() (folders []string) {
	for folder := r.dir; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		folders = append(folders, folder)
	}
	return folders
}

// ownFolders picks the record's folders out of some paths, deepest first.
func (r *Record) ownFolders(paths []string) []string {
	return slices.DeleteFunc(r.folders(), func(folder string) bool { return !slices.Contains(paths, folder) })
}

// mark writes the mark for folders, which are listed deepest first.
func (r *Record) mark(folders []string) error {
	if len(folders) == 0 {
		return nil
	}
	r.beforeChange()
	return os.WriteFile(markOf(folders[len(folders)-1]), nil, 0o600)
}

// marked lists the folders that a mark stands for.
func (r *Record) marked() (made []string) {
	folders := r.folders()
	for i, folder := range folders {
		if exists(markOf(folder)) {
			made = folders[:i+1]
		}
	}
	return made
}

func (r *Record) unmark() (err error) {
	for _, folder := range r.marked() {
		err = errors.Join(err, r.remove(markOf(folder)))
	}
	return err
}
