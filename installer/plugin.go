package installer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/jsonc"
	"github.com/lacode-dev/lacode/plugin"
)

// opencode is the one agent whose plugin can also be listed in its config, and that 0.1.0 set up.
const opencode = "opencode"

// Where the plugin goes in opencode's config folder. opencode 2 takes only a folder as an
// entry, and opencode 1 drops the options of a plugin that it also finds by itself.
const (
	foundShim  = "plugins/lacode.js"
	listedShim = "lacode/index.js"

	packageJSON = `{"name": "lacode", "private": true, "type": "module", "main": "index.js"}` + "\n"
	maxShim     = 4 << 20
)

// A pluginPlace is where opencode should find the plugin.
type pluginPlace struct {
	File string `json:"file"`
	// ListedIn is the config file that names the plugin, unless opencode finds it by itself.
	ListedIn string `json:"listed_in,omitempty"`
}

func (p pluginPlace) configDir() string { return filepath.Dir(filepath.Dir(p.File)) }

func (p pluginPlace) entry() edits.Want {
	value, _ := json.Marshal([]any{filepath.Dir(p.File), struct{}{}}) // a string always encodes
	w := edits.Entry(p.ListedIn, "plugin", value)
	w.Note = "list the plugin"
	return w
}

func (p pluginPlace) packageFile() edits.Want {
	return file(filepath.Join(filepath.Dir(p.File), "package.json"), "the plugin's name", []byte(packageJSON))
}

func (h *home) opencodeDir() string { return h.sites[opencode].ConfigDir }

func (h *home) pluginPlaceFile() string { return h.paths.State("opencode.json") }

// spareShim stands in for a plugin that cannot be written to opencode's folder. The user links to it.
func (h *home) spareShim() string { return h.paths.State("lacode.js") }

// installedPlugin says where the last install put the plugin. 0.1.0 left only its edits to tell by.
func (h *home) installedPlugin() (place pluginPlace, found bool) {
	if disk.Load(h.pluginPlaceFile(), &place) == nil && filepath.IsAbs(place.File) {
		return place, true
	}
	for _, e := range h.editsOf(ownerMachine, func(edits.Edit) bool { return true }) {
		if strings.HasSuffix(e.Path, "/"+listedShim) {
			place = pluginPlace{File: e.Path}
			place.ListedIn = opencodeConfig(place.configDir())
			return place, true
		} else if strings.HasSuffix(e.Path, "/"+foundShim) {
			return pluginPlace{File: e.Path}, true
		}
	}
	return pluginPlace{File: filepath.Join(h.opencodeDir(), foundShim)}, false
}

// pluginWants plans the plugin in a place where opencode looks. If there is
// none that can be written, advice says what the user has to do.
func (h *home) pluginWants(configEntry *bool, byHand map[string]string) (wants []edits.Want, advice []string) {
	shim := func(path string) edits.Want { return file(path, "the opencode plugin", plugin.Shim(h.paths.Binary())) }
	remember := func(place pluginPlace) edits.Want {
		return stateFile(h.pluginPlaceFile(), "where the plugin is", place)
	}

	earlier, _ := h.installedPlugin()
	place := pluginPlace{File: filepath.Join(h.opencodeDir(), listedShim), ListedIn: opencodeConfig(h.opencodeDir())}
	if or(configEntry, earlier.ListedIn != "") && !h.blocked(ownerMachine, shim(place.File)) {
		byHand[place.ListedIn] = fmt.Sprintf(`add %s to the list "plugin" in it`, place.entry().Value)
		return []edits.Want{shim(place.File), place.packageFile(), place.entry(), remember(place)}, nil
	}
	place = pluginPlace{File: filepath.Join(h.opencodeDir(), foundShim)}
	linked := edits.SameTarget(place.File, h.spareShim())
	if !linked {
		if !h.blocked(ownerMachine, shim(place.File)) {
			return []edits.Want{shim(place.File), remember(place)}, nil
		}
		advice = append(advice, fmt.Sprintf("%s cannot be written, so opencode sends no notices yet; make it a symlink to %s, which each install keeps current",
			h.short(place.File), h.short(h.spareShim())))
	}
	standIn := shim(h.spareShim())
	standIn.Manner = edits.Adopt
	stuck := h.kept(ownerMachine, func(e edits.Edit) bool { return e.Path == place.File && !linked })
	return append(stuck, standIn, remember(place)), advice
}

// opencodeConfig picks the file whose plugin list counts: among the global
// files, a later list replaces an earlier one.
func opencodeConfig(dir string) string {
	existing := ""
	for _, name := range []string{"opencode.jsonc", "opencode.json", "config.json"} {
		path := filepath.Join(dir, name)
		root, err := jsonc.Load(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil || root.Get("plugin") != nil {
			return path
		}
		if existing == "" && name != "config.json" {
			existing = path
		}
	}
	if existing == "" {
		return filepath.Join(dir, "opencode.json")
	}
	return existing
}

// CheckPlugin says what is wrong with the install on this machine, if anything is:
// its record, its identity, its binary or, if opencode is set up, the plugin in the place where it was put.
func (in Installer) CheckPlugin() error {
	h, err := in.readHome()
	if err == nil {
		err = h.checkState()
	}
	if err == nil {
		err = h.checkAgent(opencode)
	}
	switch {
	case err != nil:
		return err
	case !exists(h.paths.Binary()):
		return fmt.Errorf("%s, which the agents run, is missing", h.short(h.paths.Binary()))
	case len(h.record.Edits()) == 0:
		return errors.New("this machine has no record of an install")
	}
	return nil
}

func (h *home) checkPlugin() error {
	place, _ := h.installedPlugin()
	if place.ListedIn != "" {
		goal := edits.Goal{Owner: "check", Wants: []edits.Want{place.entry()}}
		if len(h.record.Plan(goal)) > 0 {
			return fmt.Errorf("%s does not list the plugin", h.short(place.ListedIn))
		}
	}
	content, err := disk.Read(place.File, maxShim)
	switch current := bytes.Equal(content, plugin.Shim(h.paths.Binary())); {
	case !current && slices.ContainsFunc(h.record.Edits(), func(e edits.Edit) bool { return e.Path == h.spareShim() }):
		return fmt.Errorf("%s cannot be written by lacode; make it a symlink to %s", h.short(place.File), h.short(h.spareShim()))
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is missing", h.short(place.File))
	case !current:
		return fmt.Errorf("%s is not the one of this release", h.short(place.File))
	}
	return nil
}
