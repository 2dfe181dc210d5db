package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/kit"
)

// maxCopy is the size of the largest kit as JSON.
const maxCopy = 2 * kit.MaxBytes

// An owner is whom an edit is for: one item of a kit in one agent or, with no agent, the kit's copy.
type owner struct {
	kit, agent string
	item       kit.ID
	project    string
}

// String is the owner's name in the record. The project comes last, since only it can hold a slash.
func (o owner) String() string {
	return strings.Join([]string{o.kit, o.agent, string(o.item.Kind), o.item.Name, o.project}, "/")
}

func parseOwner(name string) owner {
	parts := append(strings.SplitN(name, "/", 5), "", "", "", "")
	return owner{kit: parts[0], agent: parts[1], item: kit.ID{Kind: kit.Kind(parts[2]), Name: parts[3]}, project: parts[4]}
}

func (o owner) isCopy() bool { return o.agent == "" }

// A record is the edits that kits have made on this machine. It is apart from the install's, which stays small.
type record struct {
	*edits.Record
	// byOwner is as the record was when it was opened.
	byOwner map[owner][]edits.Edit
}

// Folder, in lacode's state folder, has the record and the kits' copies.
const Folder = "kits"

func (m Machine) recordDir() string { return m.Paths.State(Folder) }

func indexed(opened *edits.Record) record {
	r := record{Record: opened, byOwner: map[owner][]edits.Edit{}}
	for _, e := range opened.Edits() {
		o := parseOwner(e.Owner)
		r.byOwner[o] = append(r.byOwner[o], e)
	}
	return r
}

// readRecord takes no lock, and writes nothing.
func (m Machine) readRecord() (record, error) {
	read, err := edits.Read(m.recordDir())
	return indexed(read), m.explain(err)
}

// withRecord calls use with the record, which is open and locked unless this is a dry run.
func (m Machine) withRecord(ctx context.Context, dryRun bool, use func(record) error) error {
	if dryRun {
		r, err := m.readRecord()
		if err != nil {
			return err
		}
		return use(r)
	}
	opened, err := edits.Open(ctx, m.recordDir(), edits.Options{})
	if err != nil {
		return m.explain(err)
	}
	err = use(indexed(opened))
	return m.explain(errors.Join(err, opened.Close()))
}

// explain gives an error of package edits its next step.
func (m Machine) explain(err error) error {
	failed := new(edits.FileError)
	switch {
	case errors.Is(err, edits.ErrDamaged):
		return fmt.Errorf("%w; remove %s, after which the files that kits wrote count as yours", err, m.short(m.recordDir()))
	case errors.Is(err, disk.ErrLocked):
		return errors.New("another `lacode kit` is at work on this machine; try again when it has ended")
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return errors.New("the disk is full; free some space and try again")
	case errors.As(err, &failed):
		return fmt.Errorf("cannot change %s (%w); mend it and try again", m.short(failed.Path), failed.Err)
	}
	return err
}

// owners lists those that match, in the order of kits, agents and items.
func (r record) owners(match func(owner) bool) []owner {
	owners := slices.DeleteFunc(slices.Collect(maps.Keys(r.byOwner)), func(o owner) bool { return !match(o) })
	slices.SortFunc(owners, func(a, b owner) int {
		return cmp.Or(strings.Compare(a.project, b.project), strings.Compare(a.kit, b.kit), strings.Compare(a.agent, b.agent), kit.Compare(a.item, b.item))
	})
	return owners
}

// storedCopy is a kit as it was last turned on.
type storedCopy struct {
	Files []kit.File `json:"files"`
}

// copyGoal wants a kit's copy. It is named after the kit's digest, so that projects share it.
func (m Machine) copyGoal(k kit.Kit, project string) edits.Goal {
	content, _ := disk.Marshal(storedCopy{k.Files()}) // texts and bytes always encode
	want := edits.File(filepath.Join(m.recordDir(), "copies", k.Digest()+".json"), content, 0o600)
	want.Manner = edits.Adopt
	return edits.Goal{Owner: owner{kit: k.Name, project: project}.String(), Wants: []edits.Want{want}}
}

func (r record) loadCopy(o owner) (kit.Kit, error) {
	var stored storedCopy
	content, err := disk.Read(r.byOwner[o][0].Path, maxCopy)
	if err == nil {
		err = disk.Unmarshal(content, &stored)
	}
	if err != nil {
		return kit.Kit{}, err
	}
	return kit.Assemble(o.kit, stored.Files)
}

// Copies lists the versions of the named kits that are on anywhere on this machine, each once, as far as they can be read.
func (m Machine) Copies(names []string) (copies []kit.Kit) {
	r, _ := m.readRecord() // the request that follows reports it
	read := map[string]bool{}
	for _, o := range r.owners(func(o owner) bool { return o.isCopy() && slices.Contains(names, o.kit) }) {
		path := r.byOwner[o][0].Path
		if read[path] {
			continue
		}
		read[path] = true
		if k, err := r.loadCopy(o); err == nil {
			copies = append(copies, k)
		}
	}
	return copies
}

// KitsOn names the kits that are on anywhere on this machine.
func (m Machine) KitsOn() (names []string) {
	r, _ := m.readRecord() // a record that cannot be read names none
	for o := range r.byOwner {
		names = append(names, o.kit)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
