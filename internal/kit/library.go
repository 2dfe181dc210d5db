package kit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/jsonc"
)

const manifestFile = "kit.json"

// ErrUnknown means that a library has no kit of a name.
var ErrUnknown = errors.New("there is no kit")

// A Library is the kits of one user, and those that ship with lacode.
type Library struct {
	// Dir has a folder for each of the user's kits, and Shown is how messages name it.
	Dir, Shown string
	// Bundled has a folder for each kit that ships with lacode. A kit of the user's hides one of the same name.
	Bundled fs.FS
	// Agents are the names that an item may have under "targets".
	Agents []string
}

// Names lists the kits in alphabetical order.
func (l Library) Names() (names []string) {
	own, _ := os.ReadDir(l.Dir)
	bundled, _ := fs.ReadDir(l.Bundled, ".")
	for _, entry := range slices.Concat(own, bundled) {
		if !strings.HasPrefix(entry.Name(), ".") && !entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// IsOwn reports whether the user has a kit of this name.
func (l Library) IsOwn(name string) bool { return !disk.Gone(filepath.Join(l.Dir, name)) }

// Load reads a kit and those that it extends, and checks all of it.
func (l Library) Load(name string) (Kit, error) {
	var parts []Kit
	if err := l.collect(name, nil, &parts); err != nil {
		return Kit{}, err
	}
	items, err := Union(parts...)
	if err != nil {
		return Kit{}, fmt.Errorf("%w, and %s holds both; rename one of the two, or make them the same", err, name)
	}
	whole := Kit{Name: name, Description: parts[len(parts)-1].Description, Items: items}
	if len(parts) > 1 {
		name += ", with the kits that it extends"
	}
	if err := whole.checkSize(); err != nil {
		return Kit{}, fmt.Errorf("%s: %w", name, err)
	}
	for _, part := range parts {
		whole.Ignored = append(whole.Ignored, part.Ignored...)
	}
	return whole, nil
}

// collect adds a kit to parts, after the kits that it extends. chain has the kits that led to it.
func (l Library) collect(name string, chain []string, parts *[]Kit) error {
	if slices.Contains(chain, name) {
		return fmt.Errorf("kits extend each other in a circle: %s; take one of them out of `extends` in %s", strings.Join(append(chain, name), " → "), manifestFile)
	}
	if slices.ContainsFunc(*parts, func(k Kit) bool { return k.Name == name }) {
		return nil
	}
	f, err := l.open(name)
	if err != nil && len(chain) > 0 {
		return fmt.Errorf("%s extends a kit that cannot be used: %v", chain[len(chain)-1], err)
	} else if err != nil {
		return err
	}
	own, extends, err := l.read(name, f)
	if err != nil {
		return err
	}
	for _, base := range extends {
		if err := l.collect(base, append(chain, name), parts); err != nil {
			return err
		}
	}
	*parts = append(*parts, own)
	return nil
}

func (l Library) open(name string) (*folder, error) {
	if err := CheckName(name); err != nil {
		return nil, fmt.Errorf("a kit is named after its folder in %s, and %w", l.Shown, err)
	}
	if l.IsOwn(name) {
		return openFolder(filepath.Join(l.Dir, name), l.Shown+"/"+name)
	}
	if _, err := fs.Stat(l.Bundled, name); err != nil {
		return nil, fmt.Errorf("%w %s in %s; `lacode kit list` shows those that there are", ErrUnknown, name, l.Shown)
	}
	files, err := fs.Sub(l.Bundled, name)
	return &folder{files: files, shown: name + "/"}, err
}

// read reads a kit's own folder, and returns the names of the kits that it extends.
func (l Library) read(name string, f *folder) (own Kit, extends []string, err error) {
	own.Name = name
	children, err := f.list(".")
	if err != nil {
		return own, nil, err
	}
	var files []File
	for _, child := range children {
		if strings.EqualFold(child, manifestFile) {
			own.Description, extends, err = readManifest(f, child)
		} else if kind, holdsItems := kindOfFolder(child); holdsItems {
			var more []File
			var ignored []string
			more, ignored, err = f.readKind(kind, child)
			files, own.Ignored = append(files, more...), append(own.Ignored, ignored...)
		} else if looksLikeItems(child) {
			own.Ignored = append(own.Ignored, f.shown+child)
		}
		if err != nil {
			return own, nil, err
		}
	}
	own.Items, err = assembleItems(files, f.shown)
	return own, extends, cmp.Or(err, l.checkTargets(own.Items, f.shown))
}

// kindOfFolder also takes the singular, which opencode's users know from its own folders.
func kindOfFolder(name string) (Kind, bool) {
	for _, kind := range Kinds() {
		if strings.EqualFold(name, kind.Folder()) || strings.EqualFold(name+"s", kind.Folder()) {
			return kind, true
		}
	}
	return "", false
}

// looksLikeItems picks out what people may expect a kit to use, as opposed to a README or a licence.
func looksLikeItems(name string) bool {
	return slices.Contains([]string{"agents.md", "claude.md", "skill.md", "prompts", "subagents", "hooks"}, strings.ToLower(name))
}

// checkTargets refuses a misspelt agent, whose fields would otherwise reach no agent.
func (l Library) checkTargets(items []Item, shown string) error {
	for _, item := range items {
		for agent, t := range item.document.targets {
			if !slices.Contains(l.Agents, agent) {
				return fmt.Errorf("%s%s:%d: lacode knows no agent %q; use %s", shown, item.Path(), t.line, agent, strings.Join(l.Agents, ", "))
			}
		}
	}
	return nil
}

func readManifest(f *folder, name string) (description string, extends []string, err error) {
	info, err := f.stat(name)
	if err != nil {
		return "", nil, err
	}
	file, err := f.read(name, info)
	if err != nil {
		return "", nil, err
	}
	f.budget.files-- // the limit is on the items' files
	description, extends, err = parseManifest(file.Content)
	if err != nil {
		return "", nil, f.fail(name, err)
	}
	return description, extends, nil
}

func parseManifest(content []byte) (description string, extends []string, err error) {
	const example = `write it like {"description": "Our conventions", "extends": ["team"]}`
	if strings.TrimSpace(PlainText(content)) == "" {
		return "", nil, nil
	}
	root, err := jsonc.Parse(content)
	if err != nil {
		return "", nil, fmt.Errorf("%w; %s", err, example)
	}
	if !root.IsObject() {
		return "", nil, errors.New("it is no JSON object; " + example)
	}
	for _, entry := range root.Items {
		var single string
		switch key := strings.ToLower(entry.Key); {
		case key == "description":
			err = entry.Decode(&description)
		case key == "extends" && entry.Decode(&single) == nil && single != "":
			extends = []string{single}
		case key == "extends":
			err = entry.Decode(&extends)
		case key != "$schema":
			return "", nil, fmt.Errorf("lacode knows no key %q; %s", entry.Key, example)
		}
		if err != nil {
			return "", nil, fmt.Errorf("%q has the wrong type; %s", entry.Key, example)
		}
	}
	return description, extends, nil
}

// CheckNew refuses a name that a new kit cannot have.
func (l Library) CheckNew(name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	if slices.Contains(l.Names(), name) || l.IsOwn(name) {
		return fmt.Errorf("there is a kit %s already; choose another name", name)
	}
	return nil
}

// Create stores a new kit. Its folder appears in one step, with all its files.
func (l Library) Create(k Kit) error {
	if err := l.CheckNew(k.Name); err != nil {
		return err
	}
	if err := l.create(k); err != nil {
		return fmt.Errorf("cannot write %s/%s (%w); mend that and try again", l.Shown, k.Name, cause(err))
	}
	return nil
}

func (l Library) create(k Kit) error {
	// The name is fixed, so that the next try clears away what a killed one left.
	unfinished := filepath.Join(l.Dir, ".new-"+k.Name)
	if err := os.RemoveAll(unfinished); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(unfinished) }()
	for _, f := range k.Files() {
		if err := disk.Write(filepath.Join(unfinished, f.Path), f.Content, f.Mode()); err != nil {
			return err
		}
	}
	if err := os.Rename(unfinished, filepath.Join(l.Dir, k.Name)); err != nil {
		return err
	}
	return disk.Sync(l.Dir)
}
