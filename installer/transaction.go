package installer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/link"
)

// transact runs change under the home's lock. If it fails, all that it did
// since its last call of keep is undone.
func (h *home) transact(ctx context.Context, change func() error) error {
	lock := link.InstallLock(h.paths)
	var missing record
	missing.noteMissing(lock)
	unlock, err := disk.Lock(ctx, lock)
	if errors.Is(err, disk.ErrLocked) {
		return errors.New("another install or uninstall is running; try again when it has ended")
	} else if err != nil {
		prune(missing.Created)
		return h.trouble(h.paths.State(), err)
	}
	defer unlock()
	if h.record, err = loadRecord(h.paths); err != nil {
		return err
	}
	h.keep()
	h.record.Created = append(h.record.Created, missing.Created...)
	if err = change(); err != nil {
		if failed := h.rollBack(context.WithoutCancel(ctx)); failed != nil {
			return fmt.Errorf("%w (undoing it failed too: %w; run `lacode uninstall`)", err, failed)
		}
		return err
	}
	return h.tidy()
}

// keep puts what has been done so far beyond a rollback.
func (h *home) keep() { h.saved, h.undo = h.record.clone(), nil }

func (h *home) rollBack(ctx context.Context) (err error) {
	for _, undo := range slices.Backward(h.undo) {
		err = errors.Join(err, undo(ctx))
	}
	if err != nil {
		return err
	}
	created := slices.DeleteFunc(h.record.Created, func(path string) bool { return slices.Contains(h.saved.Created, path) })
	for _, path := range created {
		// A new folder of lacode's own also holds what its processes wrote meanwhile.
		if strings.HasPrefix(path+"/", h.paths.State()+"/") {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	prune(created)
	if h.record = h.saved; len(h.record.Edits) == 0 {
		return errors.Join(err, disk.Remove(recordFile(h.paths)))
	}
	return errors.Join(err, h.save())
}

// tidy removes the folders that the steps emptied and, after the last edit, lacode's state.
func (h *home) tidy() error {
	if len(h.record.Edits) > 0 {
		if reflect.DeepEqual(h.record, h.saved) && len(h.undo) == 0 {
			return nil
		}
		h.record.Created = prune(h.record.Created)
		return h.save()
	}
	// The log and the backups are the user's. An identity that is still there is known to some host.
	kept := []string{"inbox", "backups", "identity.json"}
	entries, _ := os.ReadDir(h.paths.State())
	for _, entry := range entries {
		if path := h.paths.State(entry.Name()); !slices.Contains(kept, entry.Name()) {
			if err := os.RemoveAll(path); err != nil {
				return h.trouble(path, err)
			}
		}
	}
	prune(h.record.Created)
	return nil
}
