package edits

import (
	"bytes"
	"errors"
	"io/fs"
)

// The edits of a whole file, a folder and a mode.

func (w Want) applyFile(now state, old *Edit) outcome {
	const executable = 0o100
	next := now.holding(w.content, w.mode)
	if next.mode&executable != w.mode&executable {
		next.mode = w.mode
	}
	// Comparing is much cheaper than hashing, and most runs find the file as they want it.
	ours := old != nil && (old.Sum == w.Sum && bytes.Equal(now.content, w.content) || old.Sum == sum(now.content))
	switch {
	case old == nil && w.Manner != Adopt && next.equal(now):
		return outcome{}
	case ours && next.equal(now):
	case now.exists && !w.mayReplace(ours):
		return outcome{action: Skip}
	}
	theirs := now.exists && !ours && w.Manner != Adopt
	if old != nil {
		w.Backup, w.PreviousMode = old.Backup, old.PreviousMode
	} else if theirs {
		w.Backup, w.PreviousMode = sum(now.content), &now.mode
	}
	return outcome{next: next, edit: &w.Edit, save: theirs && (old == nil || !bytes.Equal(now.content, w.content))}
}

func (d *draft) revertFile(e Edit, now state) (outcome, error) {
	if now.exists && now.fingerprint() != e.Sum || isLink(e.Path) && !e.Linked {
		return outcome{next: now, action: Leave}, nil
	}
	if e.Backup == "" {
		return outcome{action: Remove}, nil
	}
	backup, err := d.openBackup(e.Backup)
	if err != nil {
		return outcome{}, err
	}
	theirs := backup.before
	if !theirs.exists {
		return outcome{action: Remove}, nil // the user has removed the backup
	}
	next := now.holding(theirs.content, 0o600)
	if e.PreviousMode != nil {
		next.mode = *e.PreviousMode
	}
	return outcome{next: next, action: Restore}, nil
}

func (w Want) applyFolder(now state) (outcome, error) {
	switch {
	case !now.exists:
		now = state{exists: true, folder: true, mode: w.mode}
	case !now.folder:
		return outcome{}, errors.New("it is not a folder")
	}
	return outcome{next: now, edit: &w.Edit}, nil
}

func (w Want) applyMode(now state, old *Edit) (outcome, error) {
	ours := old != nil && old.Mode == now.mode
	switch {
	case !now.exists:
		return outcome{}, fs.ErrNotExist
	case now.mode == w.Mode && old == nil:
		return outcome{}, nil
	case now.mode != w.Mode && !w.mayReplace(ours):
		return outcome{action: Skip}, nil
	case ours || now.mode == w.Mode:
		w.PreviousMode = old.PreviousMode
	default:
		previous := now.mode
		w.PreviousMode = &previous
	}
	now.mode = w.Mode
	return outcome{next: now, edit: &w.Edit}, nil
}

func (e Edit) revertMode(now state) outcome {
	switch {
	case !now.exists || e.PreviousMode == nil:
		return outcome{next: now, action: Remove}
	case now.mode != e.Mode:
		return outcome{next: now, action: Leave}
	}
	now.mode = *e.PreviousMode
	return outcome{next: now, action: Restore}
}
