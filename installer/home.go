package installer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
)

// A step is one line of a plan, and what it does. One without a line speaks for itself.
type step struct {
	text string
	do   func(context.Context) error
}

// A home is one user's files on one machine, as an install sees and changes them.
type home struct {
	paths  paths.Paths
	record *record
	say    func(string)

	// What a rollback goes back to, and how.
	saved *record
	undo  []func(context.Context) error
}

func openHome(p paths.Paths, say func(string)) (*home, error) {
	r, err := loadRecord(p)
	return &home{paths: p, record: r, say: say}, err
}

// short writes a path as its user would.
func (h *home) short(path string) string {
	if below, ok := strings.CutPrefix(path, h.paths.Home+"/"); ok {
		return "~/" + below
	}
	return path
}

// trouble gives a failed read, parse or write its next step.
func (h *home) trouble(path string, err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("cannot write %s: the disk is full; free some space and try again", h.short(path))
	case errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS):
		return fmt.Errorf("cannot change %s (%w); make it writable and try again", h.short(path), err)
	}
	return fmt.Errorf("cannot change %s (%w); mend it and try again", h.short(path), err)
}

// read returns nil for a missing file.
func read(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil && !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	}
	return os.ReadFile(path)
}

// converge plans the steps after which the owner's edits are exactly the wanted ones.
func (h *home) converge(owner string, wants ...want) (steps []step, err error) {
	for i := range wants {
		wants[i].Owner = owner
	}
	for _, e := range slices.Backward(h.record.Edits) {
		if e.Owner == owner && !slices.ContainsFunc(wants, func(w want) bool { return w.same(e) }) {
			steps = append(steps, h.reverting(e))
		}
	}
	for _, w := range wants {
		_, _, changed, err := h.try(w, h.record.clone())
		if err != nil {
			return nil, err
		}
		if changed != nil {
			verb := map[bool]string{true: "write", false: "edit"}[w.Kind == kindFile]
			steps = append(steps, step{fmt.Sprintf("%s %s: %s", verb, h.short(w.Path), w.what), func(context.Context) error { return h.apply(w) }})
		}
	}
	return steps, nil
}

func (h *home) try(w want, r *record) (current, next []byte, changed *edit, err error) {
	if current, err = read(w.Path); err == nil {
		next, changed, err = w.apply(current, r.find(w.edit), r.Unterminated)
	}
	if err != nil {
		err = h.trouble(w.Path, err)
	}
	return current, next, changed, err
}

func (h *home) backupFile(sum string) string { return h.paths.State("backups", sum) }

func (h *home) apply(w want) error {
	old := h.record.find(w.edit)
	current, next, changed, err := h.try(w, h.record)
	if err != nil || changed == nil {
		return err
	}
	if theirs := w.Kind == kindFile && current != nil && (old == nil || old.Sum != sum(current)); theirs && !bytes.Equal(current, next) {
		backup := h.backupFile(sum(current))
		if err := h.write(backup, nil, current, 0o600); err != nil {
			return err
		}
		h.say(fmt.Sprintf("keep your %s as %s", filepath.Base(w.Path), h.short(backup)))
	}
	if err := h.write(w.Path, current, next, w.mode); err != nil {
		return err
	}
	h.record.put(*changed)
	return h.save()
}

func (h *home) reverting(e edit) step {
	text := "take lacode's " + e.Kind + " out of " + h.short(e.Path)
	switch {
	case e.Kind == kindSetting:
		text = fmt.Sprintf("take %q out of %s", e.Key, h.short(e.Path))
	case e.Kind != kindFile:
	case e.changedSince():
		text = "leave " + h.short(e.Path) + ", which you changed"
	case e.Backup != "":
		text = "put your " + h.short(e.Path) + " back"
	default:
		text = "remove " + h.short(e.Path)
	}
	return step{text, func(context.Context) error {
		if err := h.revert(e); err != nil {
			return err
		}
		h.record.Edits = slices.DeleteFunc(h.record.Edits, e.same)
		return h.save()
	}}
}

func (e edit) changedSince() bool {
	current, _ := read(e.Path)
	return current != nil && sum(current) != e.Sum || isLink(e.Path) && !e.Linked
}

func (h *home) revert(e edit) error {
	current, err := read(e.Path)
	var next []byte
	switch {
	case err != nil:
	case e.Kind != kindFile && current == nil, e.Kind == kindFile && e.changedSince():
		return nil
	case e.Kind != kindFile:
		next, err = e.revert(current, h.record.Unterminated)
		next = append([]byte{}, next...)
	case e.Backup != "":
		next, err = os.ReadFile(h.backupFile(e.Backup))
	}
	if err != nil {
		return h.trouble(e.Path, err)
	}
	if err := h.write(e.Path, current, next, 0o600); err != nil {
		return err
	}
	if shared := h.record.has(func(other edit) bool { return other.Backup == e.Backup && !other.same(e) }); e.Backup != "" && !shared {
		return h.write(h.backupFile(e.Backup), next, nil, 0)
	}
	return nil
}

// write changes a file in a way that a rollback can undo. nil stands for no file.
func (h *home) write(path string, current, next []byte, mode fs.FileMode) error {
	if bytes.Equal(current, next) && (current == nil) == (next == nil) {
		return nil
	}
	target, err := disk.Resolve(path)
	if err != nil {
		return h.trouble(path, err)
	}
	if info, err := os.Stat(target); err == nil {
		mode = info.Mode().Perm()
	}
	put := func(content []byte) error {
		if content == nil {
			return disk.Remove(target)
		}
		return disk.Write(target, content, mode)
	}
	h.record.noteMissing(target)
	if err := put(next); err != nil {
		return h.trouble(path, err)
	}
	h.undo = append(h.undo, func(context.Context) error { return put(current) })
	return nil
}

func (h *home) save() error {
	if err := disk.Save(recordFile(h.paths), h.record); err != nil {
		return h.trouble(recordFile(h.paths), err)
	}
	return nil
}

// run says each step once it is done.
func (h *home) run(ctx context.Context, steps []step) error {
	for _, s := range steps {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := s.do(ctx); err != nil {
			return err
		}
		h.say(s.text)
	}
	return nil
}

func texts(steps []step) (lines []string) {
	for _, s := range steps {
		if s.text != "" {
			lines = append(lines, s.text)
		}
	}
	return lines
}
