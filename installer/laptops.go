package installer

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/session"
)

// This file removes a host's links to laptops, and lacode itself with the last
// of them.

// UninstallLaptops plans, on a host, to drop the links of laptops that will not come back.
// Each is given by its machine name, or by the start of its id.
func (in Installer) UninstallLaptops(_ context.Context, names []string) (*Plan, error) {
	h, err := in.withOutputs().readHome()
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, name := range names {
		id, err := h.findLaptop(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return &Plan{Steps: h.describeLaptopRemoval(ids), apply: func(ctx context.Context) error {
		if err := h.begin(ctx); err != nil {
			return err
		}
		ctx = context.WithoutCancel(ctx)
		err := h.reclaim(nil)
		if err == nil {
			err = h.removeLaptops(ctx, ids)
		}
		tidied := h.tidyLaptops(ctx, true)
		return cmp.Or(err, tidied, h.end())
	}}, nil
}

func (h *home) findLaptop(name string) (id string, err error) {
	names := map[string]string{}
	markers, _ := link.Markers(h.paths)
	for _, m := range markers {
		names[m.Laptop] = m.Name
	}
	var all, found []string
	for _, id := range h.laptops() {
		all = append(all, strings.TrimSpace(names[id]+" "+id))
		if name != "" && (strings.EqualFold(names[id], name) || strings.HasPrefix(id, strings.ToLower(name))) {
			found = append(found, id)
		}
	}
	switch {
	case len(all) == 0:
		return "", fmt.Errorf("no laptop is linked to this machine; on a laptop, use `lacode uninstall --remote HOST`")
	case len(found) == 0:
		return "", fmt.Errorf("no laptop here is called %q; give one of: %s", name, strings.Join(all, ", "))
	case len(found) > 1:
		return "", fmt.Errorf("%q fits %d laptops; give one of their ids, which `lacode status` explains: %s", name, len(found), strings.Join(found, ", "))
	}
	return found[0], nil
}

// folders lists the ids that have a folder in "hosts" or "laptops".
func (h *home) folders(parent string) (ids []string) {
	entries, _ := os.ReadDir(h.paths.State(parent))
	for _, entry := range entries {
		if link.CheckID(entry.Name()) == nil {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

// links divides the ids that have a folder or an owner into confirmed links, and what is left of others.
func (h *home) links(parent, ownerPrefix string) (confirmed, leftovers []string) {
	ids := slices.Concat(h.folders(parent), h.owners(ownerPrefix))
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if link.CheckID(id) != nil {
			continue
		}
		record := h.paths.State(parent, id, link.RecordFile)
		recorded := h.editsOf(ownerPrefix+id, func(e edits.Edit) bool { return e.Path == record })
		if (exists(record) || len(recorded) > 0) && !exists(h.paths.State(parent, id, unconfirmedFile)) {
			confirmed = append(confirmed, id)
		} else {
			leftovers = append(leftovers, id)
		}
	}
	return confirmed, leftovers
}

func (h *home) laptops() []string {
	confirmed, _ := h.links("laptops", ownerLaptop)
	return confirmed
}

// isLaptop reports whether `lacode install` was run on this machine itself.
func (h *home) isLaptop() bool {
	return slices.Contains(h.record.Owners(), ownerDesktop) || exists(link.DesktopFile(h.paths))
}

func undelivered(count int) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf(", with %d notices that were not delivered", count)
}

func (h *home) describeLaptopRemoval(ids []string) (lines []string) {
	for _, id := range ids {
		marker := link.Marker{Laptop: id}
		more, _ := h.describeAll(dropping(ownerLaptop + id)) // the removal itself reports what it cannot do
		lines = append(lines, more...)
		if exists(marker.File(h.paths, "")) {
			lines = append(lines, "remove "+h.short(marker.File(h.paths, ""))+undelivered(marker.Outbox(h.paths).Len()))
		}
	}
	if h.isLaptop() || slices.ContainsFunc(h.laptops(), func(id string) bool { return !slices.Contains(ids, id) }) {
		return lines
	}
	more, _ := h.describeAll(dropping(slices.DeleteFunc(h.record.Owners(), func(owner string) bool {
		return slices.Contains(ids, strings.TrimPrefix(owner, ownerLaptop))
	})...))
	lines = slices.Concat(lines, h.describeKits(), more)
	if h.hasState() {
		lines = append(lines, "remove "+h.short(h.paths.State()))
	}
	return lines
}

func (h *home) removeLaptops(ctx context.Context, ids []string) (err error) {
	linked := h.laptops()
	for _, id := range ids {
		lost := link.Marker{Laptop: id}.Outbox(h.paths).Len()
		failed := h.dropLink(ctx, ownerLaptop+id, h.paths.State("laptops", id))
		err = cmp.Or(err, failed)
		if failed == nil && slices.Contains(linked, id) {
			h.say("the link to laptop " + id + " is removed" + undelivered(lost))
		}
	}
	return err
}

// dropLink undoes the edits of a link's owner, and removes its folder. No rollback brings it back.
func (h *home) dropLink(ctx context.Context, owner, folder string) error {
	_, err := h.converge(ctx, dropping(owner))
	h.keep()
	if !exists(folder) {
		return err
	}
	// The mark of a link that was never confirmed has to outlast its record.
	removed := cmp.Or(h.removeAll(folder+"/"+link.RecordFile), h.removeAll(folder))
	if removed == nil {
		h.detail("remove " + h.short(folder))
	}
	return cmp.Or(err, removed)
}

// tidyLaptops ends each run on a host. It removes what killed runs left of their links and, if nobody
// needs it then, lacode. Unless thorough, it spares what was in the state folder before any install.
func (h *home) tidyLaptops(ctx context.Context, thorough bool) (err error) {
	confirmed, leftovers := h.links("laptops", ownerLaptop)
	for _, id := range leftovers {
		err = cmp.Or(err, h.dropLink(ctx, ownerLaptop+id, h.paths.State("laptops", id)))
	}
	if len(confirmed) > 0 || h.isLaptop() {
		return err
	}
	if !thorough {
		_, failed := h.converge(ctx, dropping(h.record.Owners()...))
		return cmp.Or(err, failed)
	}
	return cmp.Or(err, h.removeLacode(ctx))
}

// removeLacode undoes every edit, whoever owns it, and empties the state folder but for the log and the named files.
func (h *home) removeLacode(ctx context.Context, kept ...string) error {
	restarts := h.restartAdvice()
	if err := h.turnKitsOff(ctx); err != nil {
		return err
	}
	steps, err := h.converge(ctx, dropping(h.record.Owners()...))
	h.keep()
	if err != nil {
		return err
	}
	for _, step := range steps {
		if step.Action == edits.Leave && !strings.HasPrefix(step.Path, h.paths.State()+"/") {
			h.warn(h.short(step.Path) + " keeps what you changed in it")
		}
	}
	if err := h.clearState(append(kept, inboxFolder)...); err != nil {
		return err
	}
	if len(steps) > 0 {
		h.say("lacode is removed, and your files are back as they were")
	}
	for _, line := range restarts {
		h.warn(line)
	}
	return nil
}

// restartAdvice names the running agents that have loaded lacode's files, as far as they can be seen.
// One that only calls hooks is known by its sessions.
func (h *home) restartAdvice() (lines []string) {
	agents, _ := running.Agents(h.paths)
	for _, r := range session.StoreOf(h.paths).Records() {
		if r.Process.Alive() && !slices.ContainsFunc(agents, func(a running.Agent) bool { return a.Process == r.Process }) {
			agents = append(agents, running.Agent{Name: r.Agent, Process: r.Process})
		}
	}
	for _, ad := range h.adapters {
		for _, a := range agents {
			if a.Name == ad.Name && ad.Files != nil {
				lines = append(lines, fmt.Sprintf("%s (process %d) still has the plugin loaded; restart it", ad.Title, a.PID))
			}
		}
	}
	return lines
}
