// Package kit reads kits: folders of skills, commands, subagents and rules that are written once
// for every agent. docs/kits.md describes the format.
//
// A [Library] loads a kit from its folder, and an agent's [Dialect] turns each [Item] into the
// form that this agent reads. Package deploy writes the result, and package remote does so on a host.
package kit

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The most that a kit holds, together with the kits that it extends.
const (
	MaxFiles = 2000
	MaxBytes = 64 << 20
)

const (
	maxName = 64
	maxPath = 512
	// maxRules bounds the text of a kit's rules, all of which goes into every request to a model.
	maxRules = 1 << 20
	// SkillFile is the Markdown file in a skill's folder.
	SkillFile = "SKILL.md"
	// ReservedSkill is the name of the folder that lacode's plugin has among Claude Code's skills.
	ReservedSkill = "lacode"
)

// A Kind is one of the four sorts of item.
type Kind string

// The kinds of item.
const (
	Skill    Kind = "skill"
	Command  Kind = "command"
	Subagent Kind = "subagent"
	Rule     Kind = "rule"
)

// Kinds lists them in the order in which they are shown.
func Kinds() []Kind { return []Kind{Skill, Command, Subagent, Rule} }

// Folder is where a kit keeps the items of this kind.
func (k Kind) Folder() string {
	if k == Subagent {
		return "agents"
	}
	return string(k) + "s"
}

// An ID names an item. No two items of a kit have the same one.
type ID struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

func (id ID) String() string { return string(id.Kind) + " " + id.Name }

// Path is that of the item's Markdown file in a kit.
func (id ID) Path() string {
	if id.Kind == Skill {
		return id.Kind.Folder() + "/" + id.Name + "/" + SkillFile
	}
	return id.Kind.Folder() + "/" + id.Name + ".md"
}

// folded is the same for two names that a Mac's disk cannot tell apart.
func (id ID) folded() ID { return ID{id.Kind, strings.ToLower(id.Name)} }

// A File is one file of a kit. Its path starts at the kit's folder, and has slashes.
type File struct {
	Path       string `json:"path"`
	Executable bool   `json:"executable,omitempty"`
	Content    []byte `json:"content,omitempty"`
}

// Sum identifies the file's content.
func (f File) Sum() string { return fmt.Sprintf("%x", sha256.Sum256(f.Content)) }

// Mode is what a copy of the file gets.
func (f File) Mode() fs.FileMode {
	if f.Executable {
		return 0o755
	}
	return 0o644
}

// An Item is one skill, command, subagent or rule.
type Item struct {
	ID
	// Extras are a skill's files besides its SKILL.md.
	Extras []File
	// Digest differs between two items unless all their files are the same.
	Digest string

	document document
}

// Files lists the item's Markdown file, as [PlainText] gives it, and then its extras.
func (i Item) Files() []File {
	return append([]File{{Path: i.Path(), Content: []byte(i.document.text)}}, i.Extras...)
}

// Body is the item's text below its front matter.
func (i Item) Body() string { return strings.TrimSpace(i.document.body) }

// A Kit is a kit's own items, and those of the kits that it extends.
type Kit struct {
	Name, Description string
	// Items are sorted by kind and name.
	Items []Item
	// Ignored lists what its folders hold that looks like an item and is none.
	Ignored []string
}

// Files lists the files of all the items.
func (k Kit) Files() (files []File) {
	for _, item := range k.Items {
		files = append(files, item.Files()...)
	}
	return files
}

// Digest differs between two kits unless they have the same items.
func (k Kit) Digest() string {
	hash := sha256.New()
	for _, item := range k.Items {
		fmt.Fprintln(hash, item.Digest)
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}

// Find looks an item up.
func (k Kit) Find(id ID) (Item, bool) {
	at, found := slices.BinarySearchFunc(k.Items, id, func(item Item, id ID) int { return Compare(item.ID, id) })
	if !found {
		return Item{}, false
	}
	return k.Items[at], true
}

// Compare orders items by kind, and then by name.
func Compare(a, b ID) int {
	if a.Kind != b.Kind {
		return slices.Index(Kinds(), a.Kind) - slices.Index(Kinds(), b.Kind)
	}
	return strings.Compare(a.Name, b.Name)
}

// CheckName refuses a name of a kit or an item that is not safe as a file's name and as a command.
func CheckName(name string) error {
	const first = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if name == "" || len(name) > maxName || !strings.Contains(first, name[:1]) || strings.Trim(name, first+"._-") != "" {
		return fmt.Errorf("%.80q is not a usable name; use up to %d letters, digits and . _ -, and start with a letter or a digit", name, maxName)
	}
	return nil
}

// A Budget counts a kit's files against its limits. The zero value has counted none.
type Budget struct {
	files int
	bytes int64
}

// ErrTooLarge is the cause of every refusal by a [Budget].
var ErrTooLarge = errors.New("a kit holds at most 2,000 files and 64 MiB")

// Spend counts one more file of this size.
func (b *Budget) Spend(size int64) error {
	b.files++
	b.bytes += size
	switch {
	case b.files > MaxFiles:
		return fmt.Errorf("it has too many files: %w; take some out, or split it", ErrTooLarge)
	case b.bytes > MaxBytes:
		return fmt.Errorf("it is too large: %w; take large files out, or split it", ErrTooLarge)
	}
	return nil
}

// Assemble makes a kit of files as [Kit.Files] lists them. It checks everything, since they may come from another machine.
func Assemble(name string, files []File) (Kit, error) {
	if err := CheckName(name); err != nil {
		return Kit{}, err
	}
	items, err := assembleItems(files, "")
	if err != nil {
		return Kit{}, err
	}
	k := Kit{Name: name, Items: items}
	return k, k.checkSize()
}

func (k Kit) checkSize() error {
	var budget Budget
	var ruleBytes int
	for _, f := range k.Files() {
		if err := budget.Spend(int64(len(f.Content))); err != nil {
			return err
		}
		if strings.HasPrefix(f.Path, Rule.Folder()+"/") {
			ruleBytes += len(f.Content)
		}
	}
	if ruleBytes > maxRules {
		return errors.New("a kit's rules hold at most 1 MiB, since a model reads them all with every request; make the long ones skills")
	}
	return nil
}

// assembleItems groups files into items. folder stands before each path in an error.
func assembleItems(files []File, folder string) ([]Item, error) {
	byItem, paths := map[ID][]File{}, map[string]string{}
	for _, f := range files {
		id, err := itemOf(f.Path)
		if err != nil {
			return nil, fmt.Errorf("%s%s: %w", folder, f.Path, err)
		}
		if other, taken := paths[strings.ToLower(f.Path)]; taken {
			return nil, fmt.Errorf("%s%s and %s are one file on a disk that ignores letter case; rename one", folder, f.Path, other)
		}
		paths[strings.ToLower(f.Path)] = f.Path
		byItem[id] = append(byItem[id], f)
	}
	var items []Item
	for _, id := range slices.SortedFunc(maps.Keys(byItem), Compare) {
		item, err := newItem(id, byItem[id])
		if err != nil {
			return nil, fmt.Errorf("%s%w", folder, err)
		}
		items = append(items, item)
	}
	return items, nil
}

// CheckPath refuses a path that no file of a kit can have.
func CheckPath(path string) error {
	if _, err := itemOf(path); err != nil {
		return fmt.Errorf("%.200q: %w", path, err)
	}
	return nil
}

// itemOf says which item a path belongs to.
func itemOf(path string) (ID, error) {
	if !fs.ValidPath(path) || len(path) > maxPath || !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
		return ID{}, errors.New("this path leaves the kit, is too long or holds a control character; rename it")
	}
	folder, rest, _ := strings.Cut(path, "/")
	for _, kind := range Kinds() {
		name, fits := strings.CutSuffix(rest, ".md")
		if kind == Skill {
			name, _, fits = strings.Cut(rest, "/")
		}
		switch {
		case folder != kind.Folder() || !fits:
		case kind == Skill && strings.EqualFold(name, ReservedSkill):
			return ID{}, errors.New("lacode's own plugin has this name among Claude Code's skills; rename the skill")
		default:
			return ID{kind, name}, CheckName(name)
		}
	}
	return ID{}, errors.New("it is no part of a skill, a command, a subagent or a rule")
}

// newItem parses an item's files. Its errors start with the path of one.
func newItem(id ID, files []File) (Item, error) {
	main := slices.IndexFunc(files, func(f File) bool { return f.Path == id.Path() })
	if main < 0 {
		return Item{}, fmt.Errorf("%s is missing; every skill needs that file", id.Path())
	}
	doc, err := parseDocument(files[main].Content)
	if err == nil && id.Kind == Rule && strings.Contains(doc.body, markerOpening) {
		line := 1 + strings.Count(doc.text[:strings.LastIndex(doc.text, markerOpening)], "\n")
		err = &lineError{line, "this marks a rule that lacode wrote, so a rule cannot hold it; take it out"}
	}
	if err != nil {
		return Item{}, fmt.Errorf("%s:%w", id.Path(), err)
	}
	item := Item{ID: id, Extras: slices.Concat(files[:main], files[main+1:]), document: doc}
	slices.SortFunc(item.Extras, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	hash := sha256.New()
	for _, f := range item.Files() {
		fmt.Fprintf(hash, "%q %t %s\n", f.Path, f.Executable, f.Sum())
	}
	item.Digest = fmt.Sprintf("%.16x", hash.Sum(nil))
	return item, nil
}

// A ClashError says that two kits define one name differently.
type ClashError struct {
	ID            ID
	First, Second string
}

func (e *ClashError) Error() string {
	return fmt.Sprintf("the kits %s and %s define the %s differently", e.First, e.Second, e.ID)
}

// Union lists the items of some kits, each once. It refuses a name that two of them define differently.
func Union(kits ...Kit) ([]Item, error) {
	type definition struct{ kit, digest string }
	var items []Item
	defined := map[ID]definition{}
	for _, k := range kits {
		for _, item := range k.Items {
			first, known := defined[item.folded()]
			if !known {
				defined[item.folded()] = definition{k.Name, item.Digest}
				items = append(items, item)
			} else if first.digest != item.Digest {
				return nil, &ClashError{item.ID, first.kit, k.Name}
			}
		}
	}
	slices.SortFunc(items, func(a, b Item) int { return Compare(a.ID, b.ID) })
	return items, nil
}
