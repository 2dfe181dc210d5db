package deploy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/kit"
)

// A collector gathers the items that the user's agents have, for a new kit.
type collector struct {
	machine Machine
	// project, unless it is empty, is the folder that no symlink may lead out of.
	project string
	// written has the files that kits wrote, which are in a kit already.
	written map[string]bool
	// seen has the files and folders that were read, without symlinks, since agents share some.
	seen map[string]bool
	// found has each item with the place that it came from, by its path in lower case.
	found    map[string]foundItem
	budget   kit.Budget
	warnings []string
}

type foundItem struct {
	kit.Item
	from string
}

// collect reads the agents' own folders, or those of a project. What cannot go into a kit is named, and left out.
func (m Machine) collect(ctx context.Context, q Request) (Report, error) {
	r, err := m.readRecord()
	if err != nil {
		return Report{}, err
	}
	configDirs, warnings := m.findAgents(ctx)
	c := &collector{machine: m, project: q.Project, written: map[string]bool{}, seen: map[string]bool{}, found: map[string]foundItem{}, warnings: warnings}
	for _, e := range r.Edits() {
		c.written[e.Path] = e.Kind == edits.KindFile
	}
	for _, renderer := range m.renderers(configDirs, q.Project) {
		if err := c.collectAgent(ctx, renderer); err != nil {
			return Report{}, err
		}
	}
	var files []kit.File
	for _, item := range c.found {
		files = append(files, item.Files()...)
	}
	found, err := kit.Assemble("imported", files)
	return Report{Found: found, Warnings: c.warnings}, err
}

func (c *collector) collectAgent(ctx context.Context, r kit.Renderer) error {
	for _, kind := range kit.Kinds() {
		for _, dir := range r.Layout.Folders[kind] {
			entries, _ := os.ReadDir(dir) // an agent makes few of its folders
			for _, entry := range entries {
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				path := filepath.Join(dir, entry.Name())
				if err := c.add(path, func() ([]kit.File, error) { return c.readItem(r.Agent, kind, path) }); err != nil {
					return err
				}
			}
		}
	}
	return c.add(r.Layout.Instructions, func() ([]kit.File, error) { return readInstructions(r) })
}

// add takes the item that read finds at path, if there is one. It fails only once the kit has grown too large.
func (c *collector) add(path string, read func() ([]kit.File, error)) error {
	target, _ := edits.Target(path)
	if c.seen[target] || strings.HasPrefix(filepath.Base(path), ".") {
		return nil
	}
	c.seen[target] = true
	files, err := read()
	if err == nil && len(files) == 0 {
		return nil
	}
	if leaves(c.project, target) {
		err = errors.New("a symlink takes it out of the project")
	}
	var single kit.Kit
	if err == nil {
		single, err = kit.Assemble("imported", files)
	}
	if err != nil {
		c.warnings = append(c.warnings, fmt.Sprintf("%s is left out: %v", c.machine.short(path), err))
		return nil
	}
	item := foundItem{single.Items[0], c.machine.short(path)}
	if earlier, taken := c.found[strings.ToLower(item.Path())]; taken {
		if earlier.Digest != item.Digest {
			c.warnings = append(c.warnings, fmt.Sprintf("%s is left out: the kit has the %s from %s, which differs", item.from, item.ID, earlier.from))
		}
		return nil
	}
	// People keep one text in the instruction files of several agents.
	for _, other := range c.found {
		if item.Kind == kit.Rule && other.Kind == kit.Rule && other.Body() == item.Body() {
			return nil
		}
	}
	c.found[strings.ToLower(item.Path())] = item
	for _, f := range files {
		if err := c.budget.Spend(int64(len(f.Content))); err != nil {
			return fmt.Errorf("all that the agents have does not fit into one kit: %w; copy what you need into a kit by hand", kit.ErrTooLarge)
		}
	}
	return nil
}

// readItem reads one entry of an agent's folder, and gives its files the paths that they have in a kit.
func (c *collector) readItem(agent kit.Agent, kind kit.Kind, path string) ([]kit.File, error) {
	info, err := os.Stat(path)
	name, isMarkdown := kit.MarkdownName(filepath.Base(path))
	format := agent.Subagents
	isOwnFormat := kind == kit.Subagent && format != nil && strings.EqualFold(filepath.Ext(path), format.Extension)
	switch {
	case c.written[path] || c.written[filepath.Join(path, kit.SkillFile)] || kind == kit.Skill && info != nil && info.Name() == kit.ReservedSkill:
		return nil, nil
	case err != nil:
		return nil, errors.New("it cannot be read, or is a symlink that leads nowhere")
	case kind == kit.Skill && info.IsDir():
		return kit.ReadSkill(path, c.machine.short(path))
	case info.IsDir():
		return nil, fmt.Errorf("a kit keeps no %s in a folder of its own", kind)
	case kind == kit.Skill || !isMarkdown && !isOwnFormat:
		return nil, nil
	}
	content, err := disk.Read(path, kit.MaxBytes)
	if err == nil && isOwnFormat {
		content, err = format.Markdown(content)
	}
	return []kit.File{{Path: kit.ID{Kind: kind, Name: name}.Path(), Content: content}}, err
}

// readInstructions makes a rule of the user's own part of an agent's instruction file.
func readInstructions(r kit.Renderer) ([]kit.File, error) {
	content, err := disk.Read(r.Layout.Instructions, maxInstructions)
	text := kit.WithoutBlocks(content)
	if disk.Missing(err) || err == nil && text == "" {
		return nil, nil
	}
	id := kit.ID{Kind: kit.Rule, Name: r.Agent.Name + "-instructions"}
	return []kit.File{{Path: id.Path(), Content: []byte(text + "\n")}}, err
}

// Merge joins what several machines have found. Where two differ, the earlier one's item stays, and a warning says so.
func Merge(into *kit.Kit, more kit.Kit) (warnings []string, err error) {
	files := into.Files()
	for _, item := range more.Items {
		at := slices.IndexFunc(into.Items, func(other kit.Item) bool { return strings.EqualFold(other.Path(), item.Path()) })
		if at < 0 {
			files = append(files, item.Files()...)
		} else if into.Items[at].Digest != item.Digest {
			warnings = append(warnings, fmt.Sprintf("its %s is left out: the kit has that of another machine, which differs", item.ID))
		}
	}
	*into, err = kit.Assemble(into.Name, files)
	return warnings, err
}
