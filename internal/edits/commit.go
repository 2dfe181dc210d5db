package edits

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/lacode-dev/lacode/internal/disk"
)

// A change reaches the disk in three stages, with the record saved before each and after the last:
//
//  1. The new contents are written beside their files. After a crash, they are removed.
//  2. The record takes the new edits, and says that the change is ready.
//  3. The new contents are renamed into place. After a crash, this is finished.
//
// So a change costs three saves of the record, however many files it has.

// pending is a change that has begun and not ended.
type pending struct {
	Ready  bool    `json:"ready"`
	Writes []write `json:"writes"`
}

// What a write does to its target.
const (
	doReplace = "replace"
	doRemove  = "remove"
	doChmod   = "chmod"
)

// A write is one planned change to one file.
type write struct {
	Target string `json:"target"`
	Do     string `json:"do"`
	// Before is the target's fingerprint when the change was planned. If that differs when the
	// write's turn comes, the write is given up.
	Before string      `json:"before"`
	Mode   fs.FileMode `json:"mode,omitempty"`
	// Backup marks the write of a backup.
	Backup bool `json:"backup,omitempty"`
	// Paths are the target's names in the record, and Edits what they go back to if the write is given up.
	Paths []string `json:"paths,omitempty"`
	Edits []Edit   `json:"edits,omitempty"`
}

var errChanged = errors.New("another program changed it meanwhile")

// A Change is what one call of Converge did.
type Change struct {
	// Steps includes those that were blocked or skipped.
	Steps []Step

	files []*file
	// stamps means that this change is the one that sets the record's Stamped.
	stamps bool
}

// Converge makes each owner's edits exactly the wanted ones, except for the steps that are blocked.
// After an error, some files may have changed: the record has them, and Undo takes them back.
func (r *Record) Converge(ctx context.Context, goals ...Goal) (Change, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.draftFor(goals)
	stamps := d.stamped && !r.Stamped
	files, err := r.commit(ctx, d)
	return Change{Steps: d.steps, files: files, stamps: stamps}, err
}

// commit writes a draft to the disk, in the three stages described at the top of this file. It
// returns the files that it may have changed.
func (r *Record) commit(ctx context.Context, d *draft) ([]*file, error) {
	if r.unlock == nil || r.Pending != nil {
		return nil, errors.New("the record is not open, or its last change could not be saved; try again")
	}
	files, edits := d.result()
	if len(files) == 0 && d.stamped == r.Stamped {
		return nil, nil
	}
	change := &pending{}
	var created []string
	for _, f := range files {
		if w := f.write(); w.Do != "" {
			change.Writes = append(change.Writes, w)
		}
		if f.backup {
			created = append(created, Missing(filepath.Dir(f.target))...) // only its folders: an empty backup must be kept
		} else if f.after.exists {
			created = append(created, Missing(f.target)...)
		}
	}
	r.Pending = change
	r.noteCreated(created)
	if err := r.save(); err != nil {
		r.Pending = nil
		return nil, err
	}
	before, wasStamped := r.stored.Edits, r.Stamped
	err := r.stageAll(ctx, files)
	if err == nil {
		r.stored.Edits, r.Stamped, change.Ready = edits, d.stamped, true
		err = r.save()
	}
	if err != nil {
		r.stored.Edits, r.Stamped, change.Ready = before, wasStamped, false
		_, _ = r.settle() // else the next Open clears it away
		return nil, err
	}
	givenUp, err := r.settle()
	return files, cmp.Or(givenUp, err)
}

// result lists the files that change, in the order of their writes, and the record's edits after that.
// A backup is made before the file that it keeps is replaced, and removed after that is back.
func (d *draft) result() (files []*file, edits []Edit) {
	replaced := map[string]bool{}
	var added []Edit
	var first, last []*file
	for _, f := range d.order {
		switch {
		case !f.changed():
		case f.backup && f.after.exists:
			first = append(first, f)
		case f.backup:
			last = append(last, f)
		default:
			files, added = append(files, f), append(added, f.editsAfter...)
			for _, e := range f.editsBefore {
				replaced[e.Path] = true
			}
		}
	}
	edits = slices.DeleteFunc(slices.Clone(d.record.stored.Edits), func(e Edit) bool { return replaced[e.Path] })
	edits = append(edits, added...)
	last = slices.DeleteFunc(last, func(f *file) bool {
		return slices.ContainsFunc(edits, func(e Edit) bool { return e.Backup == filepath.Base(f.target) })
	})
	return slices.Concat(first, files, last), edits
}

// write returns the write that makes f's change. Its Do is empty if only the record or a folder
// changes; stageAll makes folders, and Close removes them.
func (f *file) write() write {
	w := write{Target: f.target, Before: f.before.fingerprint(), Mode: f.after.mode, Backup: f.backup, Edits: f.editsBefore}
	for _, e := range slices.Concat(f.editsBefore, f.editsAfter) {
		w.Paths = append(w.Paths, e.Path)
	}
	switch {
	case f.before.equal(f.after):
	case f.before.sameContent(f.after):
		w.Do = doChmod
	case f.before.folder || f.after.folder:
	case f.after.exists:
		w.Do = doReplace
	default:
		w.Do = doRemove
	}
	return w
}

// stageAll makes the new folders, and writes each new content beside its file.
func (r *Record) stageAll(ctx context.Context, files []*file) error {
	folders := map[string]bool{}
	for _, f := range files {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		var err error
		if f.after.folder {
			err = r.makeFolder(f.target, f.after.mode)
		} else if f.after.exists && !f.after.sameContent(f.before) {
			folders[filepath.Dir(f.target)] = true
			err = r.makeFolder(filepath.Dir(f.target), 0o700)
			if err == nil {
				err = r.stage(f.target, f.after.content, f.after.mode)
			}
		}
		if err != nil {
			return &FileError{f.target, err}
		}
	}
	syncAll(folders)
	return nil
}

// syncAll flushes the names in some folders. Not every file system can.
func syncAll(folders map[string]bool) {
	for folder := range folders {
		_ = disk.Sync(folder)
	}
}

// settle ends the pending change: it carries it out if it is ready, and removes its temporary
// files. givenUp is the cause of the first write that failed.
func (r *Record) settle() (givenUp, err error) {
	change := r.Pending
	if change.Ready {
		givenUp = r.carryOut(change.Writes)
	}
	if givenUp != nil {
		// In a ready change, a missing temporary file means a finished write. So save the change as
		// not ready before removing them.
		change.Ready = false
		if err := r.save(); err != nil {
			return givenUp, err
		}
	}
	for _, w := range change.Writes {
		if err := r.remove(temporary(w.Target)); err != nil {
			// Its folder has become read-only. That must not stop every later change.
			givenUp = cmp.Or(givenUp, error(&FileError{w.Target, err}))
		}
	}
	r.Pending = nil
	return givenUp, r.save()
}

// carryOut makes the writes in order, and returns the first failure. A write that fails gets its
// old edits back on record. After a backup has failed, no later write is made.
func (r *Record) carryOut(writes []write) (givenUp error) {
	folders := map[string]bool{}
	backupFailed := false
	for _, w := range writes {
		if w.Backup && w.Do == doRemove && givenUp != nil {
			continue // keep the backup, since its file may not have been restored
		}
		err := givenUp
		if !backupFailed {
			err = r.carryOutOne(w)
		}
		folders[filepath.Dir(w.Target)] = true
		if err == nil {
			continue
		}
		givenUp, backupFailed = cmp.Or(givenUp, error(&FileError{w.Target, err})), backupFailed || w.Backup
		others := slices.DeleteFunc(r.stored.Edits, func(e Edit) bool { return slices.Contains(w.Paths, e.Path) })
		r.stored.Edits = append(others, w.Edits...)
	}
	syncAll(folders)
	return givenUp
}

// carryOutOne makes one write. It also succeeds if an interrupted run has made it already.
func (r *Record) carryOutOne(w write) error {
	if w.Do == doChmod {
		return r.chmod(w.Target, w.Mode)
	}
	now, err := readState(w.Target, maxFile)
	untouched := err == nil && now.fingerprint() == w.Before
	switch {
	case w.Do == doReplace && untouched:
		return r.rename(temporary(w.Target), w.Target)
	case w.Do == doRemove && untouched:
		return r.remove(w.Target)
	case w.Do == doReplace && !exists(temporary(w.Target)), w.Do == doRemove && !exists(w.Target):
		return nil
	}
	return cmp.Or(err, errChanged)
}
