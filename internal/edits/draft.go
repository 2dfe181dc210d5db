package edits

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
)

// A file is one path as a change finds it and as it leaves it, with the edits on record for it.
type file struct {
	// target has no symlinks, so that two names of one file are one file.
	target                  string
	before, after           state
	editsBefore, editsAfter []Edit
	backup                  bool
}

func (f *file) changed() bool {
	return !f.before.equal(f.after) || !sameEdits(f.editsBefore, f.editsAfter)
}

func sameEdits(a, b []Edit) bool {
	return slices.EqualFunc(a, b, func(a, b Edit) bool { return reflect.DeepEqual(a, b) })
}

// A draft is a change worked out in memory.
type draft struct {
	record *Record
	// recorded has the record's edits, and files the files that were looked at, by target.
	recorded map[string][]Edit
	files    map[string]*file
	order    []*file
	// unsettled has the parts that an owner wants and that have not been placed yet.
	unsettled map[part]bool
	steps     []Step
	// stamped is what the record's Stamped becomes.
	stamped bool
}

// A part names what one owner has in one place.
type part struct{ owner, place string }

func (e Edit) part() part {
	return part{e.Owner, fmt.Sprintf("%q", append([]string{string(e.Kind), e.Path, e.Text, e.Key}, e.Under...))}
}

func (r *Record) newDraft() *draft {
	d := &draft{record: r, recorded: map[string][]Edit{}, files: map[string]*file{}, unsettled: map[part]bool{}, stamped: r.Stamped}
	for _, e := range r.stored.Edits {
		target, _ := Target(e.Path) // open reports it, if this file matters
		d.recorded[target] = append(d.recorded[target], e)
	}
	return d
}

// Plan lists the steps that Converge would take now.
func (r *Record) Plan(goals ...Goal) []Step {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.draftFor(goals).steps
}

// draftFor works out the change that meets the goals. It first drops the edits that are no longer
// wanted, since a new want may need their place.
func (r *Record) draftFor(goals []Goal) *draft {
	d := r.newDraft()
	owners := map[string]bool{}
	var wants []Want
	for _, goal := range goals {
		owners[goal.Owner] = true
		d.stamped = d.stamped || goal.Owner == r.stampedBy
		for _, w := range goal.Wants {
			w.Owner = goal.Owner
			d.unsettled[w.part()] = true
			wants = append(wants, w)
		}
	}
	for _, e := range slices.Backward(r.stored.Edits) {
		if owners[e.Owner] && !d.unsettled[e.part()] {
			d.drop(e)
		}
	}
	for _, w := range wants {
		d.place(w)
	}
	return d
}

func (d *draft) open(path string, limit int64) (*file, error) {
	target, err := Target(path)
	if err != nil {
		return nil, err
	}
	if f := d.files[target]; f != nil {
		return f, nil
	}
	now, err := readState(target, limit)
	if err != nil {
		return nil, err
	}
	f := &file{target: target, before: now, after: now, editsBefore: d.recorded[target], editsAfter: slices.Clone(d.recorded[target])}
	d.files[target], d.order = f, append(d.order, f)
	return f, nil
}

// openFor opens the file of an edit, and refuses a folder in place of a file.
func (d *draft) openFor(e Edit) (*file, error) {
	f, err := d.open(e.Path, e.Kind.sizeLimit())
	if err == nil && f.after.folder && e.Kind != KindFolder && e.Kind != KindMode {
		return nil, errors.New("it is a folder")
	}
	return f, err
}

// An outcome is what one want or one undo makes of a file.
type outcome struct {
	next   state
	action Action
	// edit is what goes on record for a want. It is nil if the user has the wanted thing already.
	edit *Edit
	// save keeps a copy of the file that is replaced.
	save bool
}

// place applies a want to the draft, and adds a step if the user would see it or it is blocked.
func (d *draft) place(w Want) {
	delete(d.unsettled, w.part())
	if w.keep {
		return
	}
	step := Step{Edit: w.Edit, Note: w.Note}
	visible, err := d.tryToPlace(w, &step)
	step.Blocked = err
	if visible || err != nil {
		d.steps = append(d.steps, step)
	}
}

// tryToPlace does the work of place, and fills in step. visible means that the step is worth
// listing.
func (d *draft) tryToPlace(w Want, step *Step) (visible bool, err error) {
	f, err := d.openFor(w.Edit)
	if err != nil {
		return false, err
	}
	var old *Edit
	for _, e := range f.editsAfter {
		if d.conflicts(w, e) {
			return false, fmt.Errorf("%w: %s", ErrConflict, e.Owner)
		}
		if e.samePart(w.Edit) && (old == nil || e.Owner == w.Owner) {
			old = &e
		}
	}
	o, err := w.apply(f.after, old)
	step.Action = o.action
	if err != nil || o.edit == nil {
		return o.action == Skip, err
	}
	if !o.next.sameContent(f.after) {
		err = checkWritable(f.target, f.before)
	} else if old == nil && w.Manner == Adopt && checkWritable(f.target, f.before) != nil {
		return false, nil // the user put it there by hand, and no undo could take it out
	}
	if err == nil && o.save {
		step.Saved, err = d.saveBackup(f.after.content)
	}
	if err != nil {
		return false, err
	}
	visible, f.after = !o.next.equal(f.after), o.next
	f.put(*o.edit)
	return visible, nil
}

// conflicts reports whether another owner's edit of the same file contradicts a want.
func (d *draft) conflicts(w Want, e Edit) bool {
	switch {
	case e.samePart(w.Edit):
		return e.Owner != w.Owner && !e.sameResult(w.Edit) && !d.unsettled[e.part()]
	case e.Kind == KindMode || w.Kind == KindMode:
		return false
	}
	// A whole file leaves no room for an edit of a part.
	return e.Kind == KindFile || w.Kind == KindFile
}

// put records an edit. Every owner that shares its part gets the same undo details, since any of
// them may be the last to go.
func (f *file) put(edit Edit) {
	found := false
	for i, e := range f.editsAfter {
		if e.samePart(edit) {
			shared := edit
			shared.Owner, shared.Path, shared.Linked = e.Owner, e.Path, e.Linked
			f.editsAfter[i], found = shared, found || e.part() == edit.part()
		}
	}
	if !found {
		edit.Linked = edit.Kind == KindFile && isLink(edit.Path)
		f.editsAfter = append(f.editsAfter, edit)
	}
}

// drop undoes an edit, unless another owner shares it.
func (d *draft) drop(e Edit) {
	step := Step{Edit: e, Action: Remove}
	visible, err := d.tryToDrop(e, &step)
	step.Blocked = err
	if visible || err != nil {
		d.steps = append(d.steps, step)
	}
}

// tryToDrop does the work of drop, and fills in step. visible means that the step is worth listing.
func (d *draft) tryToDrop(e Edit, step *Step) (visible bool, err error) {
	f, err := d.open(e.Path, e.Kind.sizeLimit())
	if err != nil {
		return false, err
	}
	i := slices.IndexFunc(f.editsAfter, func(other Edit) bool { return other.part() == e.part() })
	if i < 0 {
		return false, nil
	}
	e, rest := f.editsAfter[i], slices.Delete(slices.Clone(f.editsAfter), i, i+1)
	if slices.ContainsFunc(rest, e.samePart) {
		f.editsAfter = rest
		return false, nil
	}
	o, err := d.revert(e, f.after)
	if err != nil {
		return false, err
	}
	if o.next.exists && !o.next.folder && len(o.next.content) == 0 && len(rest) == 0 && e.Backup == "" && slices.Contains(d.record.Created, f.target) {
		o.next = state{}
	}
	if !o.next.sameContent(f.after) {
		if err := checkWritable(f.target, f.before); err != nil {
			return false, err
		}
	}
	if o.action == Restore && e.Backup != "" {
		d.files[d.backupPath(e.Backup)].after = state{}
	}
	for i := range rest {
		rest[i].inherit(e)
	}
	step.Action, visible = o.action, o.action == Leave || !o.next.equal(f.after)
	f.after, f.editsAfter = o.next, rest
	return visible, nil
}

// inherit takes over the line end or JSON containers that a dropped edit had added, so that edits
// can be undone in any order.
func (e *Edit) inherit(gone Edit) {
	switch e.Kind {
	case KindLine, KindBlock:
		if e.Unterminated == "" {
			e.Unterminated = gone.Unterminated
		}
	case KindSetting, KindEntry:
		e.inheritContainers(gone)
	}
}

func (w Want) apply(now state, old *Edit) (outcome, error) {
	switch w.Kind {
	case KindFile:
		return w.applyFile(now, old), nil
	case KindFolder:
		return w.applyFolder(now)
	case KindMode:
		return w.applyMode(now, old)
	case KindLine:
		return w.applyLine(now, old)
	case KindBlock:
		return w.applyBlock(now, old)
	case KindSetting:
		return w.applySetting(now, old)
	case KindEntry:
		return w.applyEntry(now, old)
	}
	return outcome{}, fmt.Errorf("there is no edit of the kind %q", w.Kind)
}

// mayReplace reports whether the want's Manner lets it replace what is in its place. ours means
// that an edit wrote that, and the user has not changed it.
func (w Want) mayReplace(ours bool) bool {
	return w.Manner == Replace || w.Manner == Adopt || w.Manner == ReplaceOwn && ours
}

func (d *draft) revert(e Edit, now state) (outcome, error) {
	switch {
	case e.Kind == KindFile:
		return d.revertFile(e, now)
	case e.Kind == KindMode:
		return e.revertMode(now), nil
	case e.Kind == KindFolder || !now.exists || now.folder:
		// Close removes a folder that was made, once it is empty.
		return outcome{next: now, action: Remove}, nil
	case e.Kind == KindLine:
		return e.revertLine(now), nil
	case e.Kind == KindBlock:
		return e.revertBlock(now)
	case e.Kind == KindSetting:
		return e.revertSetting(now)
	case e.Kind == KindEntry:
		return e.revertEntry(now)
	}
	return outcome{}, fmt.Errorf("this release cannot undo an edit of the kind %q", e.Kind)
}

func (d *draft) backupPath(sum string) string {
	path, _ := Target(filepath.Join(d.record.dir, BackupsFolder, sum))
	return path
}

func (d *draft) openBackup(sum string) (*file, error) {
	f, err := d.open(d.backupPath(sum), maxFile)
	if err == nil {
		f.backup = true
	}
	return f, err
}

func (d *draft) saveBackup(content []byte) (path string, err error) {
	f, err := d.openBackup(sum(content))
	if err != nil {
		return "", err
	}
	f.after = state{exists: true, content: content, mode: 0o600}
	return filepath.Join(d.record.dir, BackupsFolder, sum(content)), nil
}
