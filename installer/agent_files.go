package installer

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/edits"
)

// This file installs and checks the files that lacode keeps in an agent's
// settings folder. opencode's plugin can be installed in more ways, which are
// in plugin.go.

func (a agent) path(f adapter.File) string { return filepath.Join(a.site.ConfigDir, f.Path) }

// filesOf lists the files by agent. One that two agents share is listed for the first.
func filesOf(agents []agent) map[string][]adapter.File {
	files, taken := map[string][]adapter.File{}, map[string]bool{}
	for _, a := range agents {
		if a.Files == nil {
			continue
		}
		for _, f := range a.Files(a.site) {
			target, err := edits.Target(a.path(f))
			if err != nil || !taken[target] {
				files[a.Name], taken[target] = append(files[a.Name], f), true
			}
		}
	}
	return files
}

// spare returns where lacode keeps its copy of an agent's file if the agent's
// folder cannot be written. The user makes a symlink to it.
func (h *home) spare(a agent, path string) string { return h.paths.State("spare", a.Name, path) }

// fileWants plans an agent's files in its folder, but never over one of the
// user's. Nothing that is wrong with that folder stops an install: advice says
// what the user has to do about it.
func (h *home) fileWants(a agent, files []adapter.File) (wants []edits.Want, advice []string) {
	var unwritable bool
	for _, f := range files {
		w := file(a.path(f), "for "+a.Title, f.Content)
		w.Manner = edits.ReplaceOwn
		if edits.SameTarget(w.Path, h.spare(a, f.Path)) {
			wants = append(wants, ownFile(h.spare(a, f.Path), w.Note, f.Content))
			continue
		}
		switch step := h.stepFor(ownerMachine, w); {
		case edits.IsReadOnly(step.Blocked):
			unwritable = true
			wants = append(wants, ownFile(h.spare(a, f.Path), w.Note, f.Content))
		case step.Blocked != nil:
			advice = append(advice, a.Title+" is not fully set up: "+h.trouble(w.Path, step.Blocked).Error())
		case step.Action == edits.Skip:
			advice = append(advice, fmt.Sprintf("%s is yours or has your changes, so it stays as it is; to set %s up fully, move it away and install again", h.short(w.Path), a.Title))
		default:
			wants = append(wants, w)
			continue
		}
		wants = append(wants, h.kept(ownerMachine, func(e edits.Edit) bool { return e.Path == w.Path })...)
	}
	if unwritable {
		path := commonPath(files)
		advice = append(advice, fmt.Sprintf("%s cannot be written, so %s is not fully set up; make it a symlink to %s, which each install keeps current",
			h.short(filepath.Join(a.site.ConfigDir, path)), a.Title, h.short(h.spare(a, path))))
	}
	return wants, advice
}

// commonPath is the only file, or the deepest folder that holds them all.
func commonPath(files []adapter.File) string {
	path := files[0].Path
	for _, f := range files[1:] {
		for path != "." && !strings.HasPrefix(f.Path, path+"/") {
			path = filepath.Dir(path)
		}
	}
	return path
}

// foundAgentFiles returns the files of the agents other than opencode that are
// still as an install wrote them.
func (h *home) foundAgentFiles() (wants []edits.Want) {
	agents := h.agentsAt(adapter.Sites{Agents: h.sites})
	files := filesOf(agents)
	for _, a := range agents {
		for _, f := range files[a.Name] {
			content, mode := plainFile(a.path(f), maxShim)
			if a.Name != opencode && (bytes.Equal(content, f.Content) || isIntactShim(content)) {
				wants = append(wants, edits.File(a.path(f), content, mode))
			}
		}
	}
	return wants
}

// CheckAgent says what is wrong with the files of an agent that the last install on this machine set up.
func (in Installer) CheckAgent(name string) error {
	h, err := in.readHome()
	if err != nil {
		return err
	}
	return h.checkAgent(name)
}

func (h *home) checkAgent(name string) error {
	sites, _ := h.remainingSites() // checkState reports it
	agents := h.agentsAt(sites)
	i := slices.IndexFunc(agents, func(a agent) bool { return a.Name == name })
	if i < 0 {
		return nil
	} else if name == opencode {
		return h.checkPlugin()
	}
	files := filesOf(agents)[name]
	for _, f := range files {
		a := agents[i]
		content, err := disk.Read(a.path(f), maxShim)
		w := file(a.path(f), "", f.Content)
		w.Manner = edits.ReplaceOwn
		switch {
		case bytes.Equal(content, f.Content):
		case exists(h.spare(a, f.Path)) && !edits.SameTarget(w.Path, h.spare(a, f.Path)):
			path := commonPath(files)
			return fmt.Errorf("%s cannot be written by lacode; make it a symlink to %s", h.short(filepath.Join(a.site.ConfigDir, path)), h.short(h.spare(a, path)))
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("%s is missing", h.short(w.Path))
		case err != nil:
			return fmt.Errorf("cannot read %s (%w); mend it, and run `lacode install` again", h.short(w.Path), err)
		case !edits.SameTarget(w.Path, h.spare(a, f.Path)) && h.stepFor(ownerMachine, w).Action == edits.Skip:
			return fmt.Errorf("%s is yours or has your changes; move it away, and run `lacode install` again", h.short(w.Path))
		default:
			return fmt.Errorf("%s is not the one of this release", h.short(w.Path))
		}
	}
	return nil
}
