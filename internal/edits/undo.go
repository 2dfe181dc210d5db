package edits

import (
	"context"
	"slices"
)

// Undo takes back a change. A file that nobody has touched since gets its bytes and its mode
// back. In any other, only the parts that the change edited go back.
func (r *Record) Undo(ctx context.Context, change Change) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.newDraft()
	d.stamped = d.stamped && !change.stamps
	exact := true
	var backups []*file
	for _, was := range slices.Backward(change.files) {
		f, err := d.open(was.target, maxFile)
		if err != nil {
			return &FileError{was.target, err}
		}
		f.backup = was.backup
		switch {
		case was.backup && !was.before.exists:
			backups = append(backups, f)
		case f.before.equal(was.after) && sameEdits(f.editsBefore, was.editsAfter):
			f.after, f.editsAfter = was.before, was.editsBefore
		case !f.before.equal(was.before) || !sameEdits(f.editsBefore, was.editsBefore):
			exact = exact && !slices.ContainsFunc(was.editsAfter, func(e Edit) bool { return e.Kind == KindFile })
			d.undoParts(was)
		}
	}
	// If a whole file could not be restored, a backup may be the only copy of the user's, so keep
	// them all.
	if exact {
		for _, f := range backups {
			f.after = state{}
		}
	}
	if _, err := r.commit(ctx, d); err != nil {
		return err
	}
	for _, step := range d.steps {
		if step.Blocked != nil {
			return &FileError{step.Path, step.Blocked}
		}
	}
	return nil
}

// undoParts drops the edits that a change added to a file, and places again those that it dropped or altered.
func (d *draft) undoParts(was *file) {
	find := func(edits []Edit, e Edit) int {
		return slices.IndexFunc(edits, func(other Edit) bool { return other.part() == e.part() })
	}
	for _, e := range slices.Backward(was.editsAfter) {
		if find(was.editsBefore, e) < 0 {
			d.drop(e)
		}
	}
	var wants []Want
	for _, e := range was.editsBefore {
		if i := find(was.editsAfter, e); i >= 0 && was.editsAfter[i].sameResult(e) || e.Kind == KindFile && e.Sum != was.before.fingerprint() {
			continue
		}
		w := Want{Edit: e, Manner: ReplaceOwn, content: was.before.content, mode: was.before.mode}
		w.Backup, w.Previous, w.PreviousMode, w.Made, w.Unterminated = "", nil, nil, 0, ""
		if e.Kind == KindEntry && e.Value == nil {
			w.Value = quote(e.Text) // 0.1.0 kept only the name
		}
		d.unsettled[e.part()], wants = true, append(wants, w)
	}
	for _, w := range wants {
		d.place(w)
	}
}
