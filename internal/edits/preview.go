package edits

// A Revision is one file's content before and after a change. A file that does not exist has none.
type Revision struct {
	// Path has no symlinks.
	Path          string
	Before, After []byte
}

// Preview lists the files whose content Converge would change now. It leaves out backups.
func (r *Record) Preview(goals ...Goal) (revisions []Revision) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range r.draftFor(goals).order {
		if !f.backup && !f.after.folder && !f.before.sameContent(f.after) {
			revisions = append(revisions, Revision{Path: f.target, Before: f.before.content, After: f.after.content})
		}
	}
	return revisions
}
