package installer

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
)

// Who an edit is for. It is undone when its owner goes.
const (
	// ownerMachine is the binary, the plugin and the settings, which laptop and remote both need.
	ownerMachine = "machine"
	ownerDesktop = "desktop"
	ownerHost    = "host:"   // and its id; on the laptop
	ownerLaptop  = "laptop:" // and its id; on the remote
)

// A record lists all that installs have done to one home.
type record struct {
	Edits []edit `json:"edits"`
	// Created lists the files and folders that go again once they are empty.
	Created []string `json:"created"`
	// Unterminated has the sum of each file whose last line had no line end before lacode added one.
	Unterminated map[string]string `json:"unterminated"`
}

func recordFile(p paths.Paths) string { return p.State("install.json") }

func loadRecord(p paths.Paths) (*record, error) {
	r := &record{}
	err := disk.Load(recordFile(p), r)
	switch {
	case errors.Is(err, disk.ErrFormat):
		return nil, err
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("cannot read the install record (%w); mend it, or move it away and install again", err)
	}
	return r.clone(), nil
}

func (r *record) clone() *record {
	unterminated := map[string]string{}
	maps.Copy(unterminated, r.Unterminated)
	return &record{Edits: slices.Clone(r.Edits), Created: slices.Clone(r.Created), Unterminated: unterminated}
}

func (r *record) find(like edit) *edit {
	if i := slices.IndexFunc(r.Edits, like.same); i >= 0 {
		found := r.Edits[i]
		return &found
	}
	return nil
}

func (r *record) put(e edit) {
	if i := slices.IndexFunc(r.Edits, e.same); i >= 0 {
		r.Edits[i] = e
	} else {
		r.Edits = append(r.Edits, e)
	}
}

func (r *record) has(match func(edit) bool) bool { return slices.ContainsFunc(r.Edits, match) }

// noteMissing records a path, and the folders above it, that are about to be created.
func (r *record) noteMissing(path string) {
	for ; ; path = filepath.Dir(path) {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return
		}
		if !slices.Contains(r.Created, path) {
			r.Created = append(r.Created, path)
		}
	}
}

// prune removes what was created and is empty now, and returns the rest.
func prune(created []string) []string {
	created = slices.Sorted(slices.Values(created))
	slices.Reverse(created) // a folder comes after what is in it
	return slices.DeleteFunc(created, func(path string) bool {
		info, err := os.Lstat(path)
		if err != nil {
			return errors.Is(err, fs.ErrNotExist)
		}
		return (info.IsDir() || info.Size() == 0) && os.Remove(path) == nil
	})
}
