package installer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/sshkey"
	"github.com/lacode-dev/lacode/internal/version"
	"github.com/lacode-dev/lacode/internal/wire"
)

// This file plans what a laptop and a host both get. A "want" is an edits.Want:
// a file, line or setting that should exist after the install.

// file describes a file outside the state folder. One that is in the way is
// kept as a backup.
func file(path, note string, content []byte) edits.Want {
	w := edits.File(path, content, 0o600)
	w.Note = note
	return w
}

// ownFile describes a file in the state folder. Nothing there is the user's, so
// it needs no backup.
func ownFile(path, note string, content []byte) edits.Want {
	w := file(path, note, content)
	w.Manner = edits.Adopt
	return w
}

func stateFile(path, note string, state any) edits.Want {
	content, _ := disk.Marshal(state) // these plain structs always encode
	return ownFile(path, note, content)
}

// keyLine describes a line of an authorized_keys file. The key is lacode's, so
// any line that has it counts as lacode's too.
func keyLine(path, note, text, key string) edits.Want {
	w := edits.Line(path, text, key)
	w.Note, w.Manner = note, edits.Adopt
	return w
}

func isKeyLine(e edits.Edit) bool { return e.Kind == edits.KindLine && e.Key != "" }

// loadKey returns the private key file at path, or a new one if that is missing or unusable.
func loadKey(path string) (content []byte, public ssh.PublicKey, err error) {
	content, _ = disk.Read(path, sshkey.MaxFile)
	key, err := ssh.ParsePrivateKey(content)
	if err != nil {
		key, content, err = sshkey.New()
	}
	if err != nil {
		return nil, nil, err
	}
	return content, key.PublicKey(), nil
}

// identity returns this home's id, and whether it is stored. In place of one that is missing
// or damaged comes the id that its hosts know or, if it has none, a new one.
func (h *home) identity() (me link.Identity, stored bool, err error) {
	me, err = link.Identify(h.paths)
	if errors.Is(err, disk.ErrFormat) || err == nil && exists(link.IdentityFile(h.paths)) {
		return me, err == nil, err
	}
	hosts, _ := link.Hosts(h.paths)
	for _, host := range hosts {
		if link.CheckID(host.Laptop) == nil {
			return link.Identity{ID: host.Laptop}, false, nil
		}
	}
	return link.Identity{ID: wire.NewID(link.IDLength)}, false, nil
}

// identify returns this home's id, and stores it if it is new. The caller holds
// the home's lock. The id outlasts the uninstall of any single host.
func (h *home) identify() (link.Identity, error) {
	me, stored, err := h.identity()
	if err != nil || stored {
		return me, err
	}
	path := link.IdentityFile(h.paths)
	if exists(path) {
		h.warn(h.short(path) + " was damaged, and is made again")
	} else {
		h.onUndo(func(context.Context) error { return disk.Remove(path) })
	}
	err = os.RemoveAll(path)
	if err == nil {
		err = disk.Save(path, me)
	}
	return me, h.trouble(path, err)
}

// ownBinary describes the installed binary, as a copy of the running program.
func (h *home) ownBinary() (edits.Want, error) {
	self, err := os.Executable()
	var content []byte
	if err == nil {
		content, err = os.ReadFile(self)
	}
	if err != nil {
		return edits.Want{}, fmt.Errorf("cannot read this program: %w", err)
	}
	binary := edits.File(h.paths.Binary(), content, 0o755)
	binary.Note = "lacode " + version.Number
	return binary, nil
}

// A machineRequest says how one machine should be set up.
type machineRequest struct {
	binary edits.Want
	// configEntry is nil to keep the way that was chosen before.
	configEntry *bool
	// agents is Options.Agents. evenIfAbsent sets those up without a sign of them on this machine.
	agents       []string
	evenIfAbsent bool
	choice       choice
	// pool is a laptop's pool.json, for a host that has none of its own.
	pool []byte
}

// planMachine plans the consent record, the binary and the agents' files. It
// also returns warnings for the user.
func (h *home) planMachine(request machineRequest) (c changes, warnings []string, err error) {
	c.byHand = map[string]string{}
	sharing, warnings, err := h.consentWants(request, c.byHand)
	if err != nil {
		return c, nil, err
	}
	agents, advice := h.agentWants(request, c.byHand)
	c.goals = []edits.Goal{{Owner: ownerMachine, Wants: slices.Concat(sharing, []edits.Want{request.binary}, agents)}}
	return c, append(warnings, advice...), nil
}

// checkState says what is damaged in the files that installs depend on.
func (h *home) checkState() error {
	if h.damaged != nil {
		return fmt.Errorf("%w; run `lacode install` again, which rebuilds it", h.damaged)
	}
	if _, err := adapter.LoadSites(h.paths); err != nil {
		return fmt.Errorf("%s is damaged (%w); run `lacode install` again, which makes it anew", h.short(adapter.SitesFile(h.paths)), err)
	}
	path := link.IdentityFile(h.paths)
	_, err := link.Identify(h.paths)
	if err == nil && len(h.record.Edits()) > 0 && !exists(path) {
		err = fs.ErrNotExist
	}
	if err != nil && !errors.Is(err, disk.ErrFormat) {
		return fmt.Errorf("%s is damaged (%w); run `lacode install` again, which makes it anew", h.short(path), err)
	}
	return err
}
