package app

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/jsonc"
	"github.com/lacode-dev/lacode/pool"
	"github.com/lacode-dev/lacode/presets"
)

// A PoolEdit says what became of a pool file.
type PoolEdit struct {
	File             string
	Created, Deleted bool
	// CopiedFrom is the user's pool.json, if a new project file began as a copy of it.
	CopiedFrom string
}

// PoolSet adds a slot to pool.json or changes its weight. A new file holds that slot alone.
// A slot that had refused gets another try, since the user has just asked for it.
func (a *App) PoolSet(ctx context.Context, slot pool.Slot) (PoolEdit, error) {
	edit, err := a.editPool(ctx, a.PoolFile(), nil, func(text []byte) ([]byte, error) { return pool.SetSlot(text, slot) })
	if err != nil {
		return edit, err
	}
	return edit, a.ledger().Forget(ctx, slot.Model)
}

// PoolRemove takes a model out of pool.json. A new file holds the rest of the bundled preset.
func (a *App) PoolRemove(ctx context.Context, model pool.Model) (PoolEdit, error) {
	start, err := jsonc.Delete(presets.FreeTier(), 0, "$comment")
	if err != nil {
		return PoolEdit{}, err
	}
	return a.editPool(ctx, a.PoolFile(), start, func(text []byte) ([]byte, error) { return pool.RemoveSlot(text, model) })
}

// EditProfiles changes the profiles in pool.json, or with inProject in the working directory's project file.
func (a *App) EditProfiles(ctx context.Context, inProject bool, change func([]byte) ([]byte, error)) (PoolEdit, error) {
	if !inProject {
		return a.editPool(ctx, a.PoolFile(), nil, change)
	}
	file, err := projectPoolFile()
	if err != nil {
		return PoolEdit{}, err
	}
	// A project's file replaces the user's whole. One with only a profile would put the preset in place of their slots.
	start, err := jsonc.ReadFile(a.PoolFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return PoolEdit{}, err
	}
	edit, err := a.editPool(ctx, file, start, change)
	if edit.Created && start != nil {
		edit.CopiedFrom = a.PoolFile()
	}
	return edit, err
}

// Profiles reads the pool that EditProfiles would change. file is "" if that does not exist.
func (a *App) Profiles(inProject bool) (file string, profiles []pool.Profile, warnings []string, err error) {
	file = a.PoolFile()
	if inProject {
		file, err = projectPoolFile()
	}
	p, warnings := pool.Resolve(pool.Sources{User: file})
	if p.Source != file {
		file = ""
	}
	return file, p.Profiles, warnings, err
}

func projectPoolFile() (string, error) {
	dir, err := os.Getwd()
	return pool.ProjectFile(dir), err
}

// editPool changes a pool file's text, which is start if there is no file yet.
func (a *App) editPool(ctx context.Context, file string, start []byte, change func([]byte) ([]byte, error)) (PoolEdit, error) {
	unlock, err := disk.Lock(ctx, a.Paths.State("pool", "edit.lock"))
	if err != nil {
		return PoolEdit{}, err
	}
	defer unlock()
	text, err := jsonc.ReadFile(file)
	edit := PoolEdit{File: file, Created: errors.Is(err, fs.ErrNotExist)}
	if edit.Created {
		text = start
	} else if err != nil {
		return PoolEdit{}, err
	}
	text, err = change(text)
	switch {
	case errors.Is(err, pool.ErrSlot), errors.Is(err, pool.ErrProfile):
		return PoolEdit{}, err
	case err != nil && edit.Created:
		return PoolEdit{}, fmt.Errorf("%s was not created: %w", file, err)
	case err != nil:
		return PoolEdit{}, fmt.Errorf("%s is unchanged: %w", file, err)
	}
	// A file that held only a profile would now mean "no pool". Without it, what held before the profile holds again.
	if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() && isEmptyObject(text) {
		edit.Deleted = true
		return edit, os.Remove(file)
	}
	return edit, disk.Write(file, text, 0o644)
}

func isEmptyObject(text []byte) bool {
	return strings.Join(strings.Fields(string(bytes.TrimPrefix(text, []byte("\ufeff")))), "") == "{}"
}
