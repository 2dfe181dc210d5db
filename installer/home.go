package installer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/kit/deploy"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/userenv"
	"github.com/lacode-dev/lacode/plugin"
)

// These name the owner of an edit. An edit is undone when its owner is removed.
const (
	// ownerMachine is the binary, the agents' files and the consent, which laptop and host both need.
	ownerMachine = "machine"
	ownerDesktop = "desktop"
	ownerHost    = "host:"   // and its id; on the laptop
	ownerLost    = "lost:"   // and the name of a host that the laptop was linked to before it lost its state
	ownerLaptop  = "laptop:" // and its id; on the host
)

// inboxFolder, in the state folder, has the log, which outlasts an uninstall.
const inboxFolder = "inbox"

// A home is one user's files on one machine, as an install sees and changes them.
type home struct {
	paths paths.Paths
	// record is only read while planning, and open between begin and end.
	record *edits.Record
	// damaged is why the record could not be read, so that it is being rebuilt.
	damaged error
	// wasLinked means that a laptop remembers an install here, even if this home does not.
	wasLinked bool
	// adapters are the agents that lacode knows, and sites says where each is or would be.
	adapters          []adapter.Adapter
	sites             map[string]adapter.Site
	say, detail, warn func(string)

	// hadLog means that the state folder had the user's log when this run began.
	hadLog bool
	// undo has a function for each change that can still be rolled back. They
	// run last first.
	undo []func(context.Context) error
}

func (in Installer) readHome() (*home, error) {
	p, err := paths.Find(in.Getenv)
	if err != nil {
		return nil, err
	}
	h := &home{paths: p, adapters: plugin.Adapters(), say: in.Say, detail: in.Detail, warn: in.Warn}
	h.sites = userenv.Inherited(p.Home, in.Getenv, h.adapters).Sites(h.adapters, p.Binary())
	h.record, err = edits.Read(p.State())
	if errors.Is(err, edits.ErrDamaged) {
		h.damaged, err = err, nil
	}
	return h, h.explain(err)
}

// begin takes the home's lock, and settles any write that an earlier run left unfinished.
func (h *home) begin(ctx context.Context) error {
	record, err := edits.Open(ctx, h.paths.State(), edits.Options{Rebuild: true, StampedBy: ownerMachine})
	if errors.Is(err, disk.ErrLocked) && ctx.Err() == nil {
		return errors.New("another install or uninstall is running; try again when it has ended")
	} else if err != nil {
		return h.explain(err)
	}
	h.record, h.hadLog = record, exists(h.paths.State(inboxFolder))
	disk.RemoveLeftovers(link.IdentityFile(h.paths))
	if h.damaged != nil {
		h.warn(fmt.Sprintf("%s was damaged, and is rebuilt from the files that lacode can tell for its own; any file of yours that it had replaced is in %s",
			h.short(h.paths.State(edits.RecordFile)), h.short(h.paths.State(edits.BackupsFolder))))
	}
	return nil
}

// end unlocks the home. If no install has ever been kept, it removes a state folder that one made.
func (h *home) end() (err error) {
	if len(h.record.Edits()) == 0 && h.record.Made(h.paths.State()) && !h.hadLog {
		err = h.clearState(deploy.Folder) // kits can be on without an install
	}
	return errors.Join(err, h.explain(h.record.Close()))
}

// hasState reports whether an install has left anything in the state folder that an uninstall removes.
func (h *home) hasState() bool { return h.record.Exists() || exists(link.IdentityFile(h.paths)) }

// clearState empties the state folder, but for the named files and those of package edits.
// The identity goes last, since a laptop takes it as the sign that something is left.
func (h *home) clearState(kept ...string) error {
	kept = append(kept, edits.RecordFile, edits.LockFile, edits.BackupsFolder)
	entries, _ := os.ReadDir(h.paths.State())
	identity := filepath.Base(link.IdentityFile(h.paths))
	var names []string
	for _, entry := range entries {
		if entry.Name() != identity {
			names = append(names, entry.Name())
		}
	}
	for _, name := range append(names, identity) {
		if slices.Contains(kept, name) {
			continue
		}
		if err := h.removeAll(h.paths.State(name)); err != nil {
			return err
		}
	}
	return nil
}

// removeAll removes a file or a folder. It tries twice, since a process that is
// just exiting may write one more file.
func (h *home) removeAll(path string) error {
	if err := os.RemoveAll(path); err == nil {
		return nil
	}
	return h.trouble(path, os.RemoveAll(path))
}

// converge makes the edits that c's goals need, as far as it can, in a way that
// rollBack undoes. It returns the steps that it took.
func (h *home) converge(ctx context.Context, c changes) ([]edits.Step, error) {
	change, err := h.record.Converge(ctx, c.goals...)
	h.onUndo(func(ctx context.Context) error { return h.explain(h.record.Undo(ctx, change)) })
	if err != nil {
		return nil, h.explain(err)
	}
	taken, advice, err := h.sort(change.Steps, c)
	for _, step := range taken {
		h.detail(h.describe(step))
		if step.Saved != "" {
			h.warn(fmt.Sprintf("your %s was in the way, and is kept as %s", h.short(step.Path), h.short(step.Saved)))
		}
	}
	for _, line := range advice {
		h.warn(line)
	}
	return taken, err
}

// plan returns the steps that converge would take.
func (h *home) plan(c changes) ([]edits.Step, error) {
	steps, _, err := h.sort(h.record.Plan(c.goals...), c)
	return steps, err
}

// changes are goals, with what to tell the user of a part that turns out to be read-only.
type changes struct {
	goals []edits.Goal
	// byHand has the paths that an install can do without, and for each what the user can do instead.
	byHand map[string]string
	// strict makes an error of an edit that cannot be taken out.
	strict bool
}

// dropping returns the changes that undo all of some owners' edits.
func dropping(owners ...string) changes {
	c := changes{strict: true}
	for _, owner := range owners {
		c.goals = append(c.goals, edits.Goal{Owner: owner})
	}
	return c
}

// sort divides steps into those that can be taken, advice for those that can be done without, and the first error.
func (h *home) sort(steps []edits.Step, c changes) (taken []edits.Step, advice []string, err error) {
	for _, step := range steps {
		instead, optional := c.byHand[step.Path]
		switch readOnly := edits.IsReadOnly(step.Blocked); {
		case step.Blocked == nil && step.Action != edits.Skip:
			taken = append(taken, step)
		case step.Blocked == nil:
		case readOnly && step.Action == edits.Remove && !c.strict:
			advice = append(advice, fmt.Sprintf("%s cannot be changed; take lacode's old %s out by hand", h.short(step.Path), step.Kind))
		case readOnly && optional:
			advice = append(advice, fmt.Sprintf("%s cannot be written; %s", h.short(step.Path), instead))
		case err == nil:
			err = h.trouble(step.Path, step.Blocked)
		}
	}
	return taken, slices.Compact(advice), err
}

// blocked reports whether a want that does not hold yet is for a place that cannot be written.
func (h *home) blocked(owner string, w edits.Want) bool {
	return edits.IsReadOnly(h.stepFor(owner, w).Blocked)
}

// stepFor is the step that one more want would take. It is zero for a want that holds.
func (h *home) stepFor(owner string, w edits.Want) edits.Step {
	steps := h.record.Plan(edits.Goal{Owner: owner, Wants: append(h.kept(owner, func(edits.Edit) bool { return true }), w)})
	if len(steps) == 0 {
		return edits.Step{}
	}
	return steps[0]
}

// editsOf lists an owner's edits that match.
func (h *home) editsOf(owner string, match func(edits.Edit) bool) []edits.Edit {
	return slices.DeleteFunc(h.record.Edits(), func(e edits.Edit) bool { return e.Owner != owner || !match(e) })
}

// kept returns wants that leave an owner's matching edits as they are.
func (h *home) kept(owner string, match func(edits.Edit) bool) (wants []edits.Want) {
	for _, e := range h.editsOf(owner, match) {
		wants = append(wants, edits.Keep(e))
	}
	return wants
}

// owners lists what follows the prefix in the names of the owners that have it.
func (h *home) owners(prefix string) (names []string) {
	for _, owner := range h.record.Owners() {
		if name, found := strings.CutPrefix(owner, prefix); found {
			names = append(names, name)
		}
	}
	return names
}

func (h *home) onUndo(undo func(context.Context) error) { h.undo = append(h.undo, undo) }

// keep makes the changes so far final, so that rollBack no longer undoes them.
func (h *home) keep() { h.undo = nil }

// rollBack undoes what was not kept, even after a Ctrl-C, and returns cause.
func (h *home) rollBack(ctx context.Context, cause error) error {
	var failed error
	for _, undo := range slices.Backward(h.undo) {
		err := undo(context.WithoutCancel(ctx))
		if failed == nil {
			failed = err
		}
	}
	h.undo = nil
	if failed != nil {
		return fmt.Errorf("%w (undoing it failed too: %w; run `lacode uninstall`)", cause, failed)
	}
	return cause
}

// short abbreviates the home directory in a path to ~.
func (h *home) short(path string) string {
	if below, ok := strings.CutPrefix(path, h.paths.Home+"/"); ok {
		return "~/" + below
	}
	return path
}

// explain adds to an error of package edits what the user can do about it.
func (h *home) explain(err error) error {
	if failed := new(edits.FileError); errors.As(err, &failed) {
		return h.trouble(failed.Path, failed.Err)
	}
	return err
}

// trouble turns a failed read, parse or write of path into an error that says
// what the user can do about it.
func (h *home) trouble(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("cannot write %s: the disk is full; free some space and try again", h.short(path))
	case errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS):
		return fmt.Errorf("cannot change %s (%w); make it writable and try again", h.short(path), err)
	case path == link.InstallLock(h.paths) && (errors.Is(err, syscall.ENOLCK) || errors.Is(err, errors.ErrUnsupported)):
		return fmt.Errorf("the file system of %s has no file locks (flock: %w), and lacode needs them; mount it with locking, or make that folder a symlink to one on a local disk",
			h.short(h.paths.State()), err)
	}
	return fmt.Errorf("cannot change %s (%w); mend it and try again", h.short(path), err)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
