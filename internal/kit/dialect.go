package kit

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/lacode-dev/lacode/internal/disk"
)

// A Dialect is how one agent keeps items. Each adapter has one.
type Dialect struct {
	// Layout says where the agent reads each kind of item.
	Layout func(Place) Layout
	// Adapt takes those of a draft's fields that the agent knows, and adds what it needs.
	// An error keeps the item from the agent, and tells the user why. It gets no rule that goes into the instruction file.
	Adapt func(*Draft) error
	// Restricts reports whether a field is one of this agent's that takes something away.
	// An agent that does not take such a field does not get the item. It may be nil.
	Restricts func(Kind, Field) bool
	// Subagents, unless it is nil, is the agent's own format for a subagent, in place of Markdown.
	Subagents *Format
	// Reload says how a running agent comes to see changed items.
	Reload string
}

// A Format is a way to store an item other than as Markdown with front matter.
type Format struct {
	Extension string
	Encode    func(fields Fields, body string) ([]byte, error)
	// Decode gives the fields and the body that the item has in a kit.
	Decode func(content []byte) (fields Fields, body string, err error)
}

// Markdown gives the text that a file in this format has in a kit.
func (f *Format) Markdown(content []byte) ([]byte, error) {
	fields, body, err := f.Decode(content)
	if err != nil {
		return nil, err
	}
	return Markdown(fields, body)
}

// A Place is what a layout is for: all of a user's projects, or one.
type Place struct {
	Home, ConfigDir string
	// Project is the project's folder, or empty.
	Project string
}

// Dir is the agent's settings folder or, for a project, the folder of this name in it.
func (p Place) Dir(inProject string) string {
	if p.Project == "" {
		return p.ConfigDir
	}
	return filepath.Join(p.Project, inProject)
}

// SharedSkills is the folder of skills that most agents read besides their own.
func (p Place) SharedSkills() string {
	return filepath.Join(cmp.Or(p.Project, p.Home), ".agents", "skills")
}

// A Layout is where an agent reads items.
type Layout struct {
	// Folders has, for each kind, the folders that the agent reads. A kit's items go to the first,
	// which only this agent should read, and `kit import` looks at them all.
	Folders map[Kind][]string
	// Instructions is the file of the user's own instructions. If the agent has no folder for rules, they go in there.
	Instructions string
	// Fallbacks are files that the agent reads only while Instructions does not exist.
	Fallbacks []string
}

// FirstExisting is the first of some files in dir that exists, or else the last of them.
func FirstExisting(dir string, names ...string) (path string) {
	for _, name := range names {
		path = filepath.Join(dir, name)
		if !disk.Gone(path) {
			break
		}
	}
	return path
}

// An Agent is a dialect with the names of its agent.
type Agent struct {
	Name, Title string
	Dialect
}

// A Rendering is an item as one agent reads it.
type Rendering struct {
	// Files have their full paths. A rule that goes into the instruction file has Block instead.
	Files []File
	Block *Block
	// Notes say what the agent has no place for, short of the whole item.
	Notes []string
}

// A Renderer makes renderings for one agent in one place.
type Renderer struct {
	Agent  Agent
	Layout Layout
	// All are the agents that lacode knows, whose restrictions an item may have.
	All []Agent
}

// ErrExcluded is why an agent does not get an item whose author has said so.
var ErrExcluded = errors.New("`targets` says so")

// Render gives one of a kit's items its form. An error says why the agent does not get it.
func (r Renderer) Render(k Kit, item Item) (Rendering, error) {
	folders := r.Layout.Folders[item.Kind]
	if len(folders) == 0 && item.Kind != Rule {
		return Rendering{}, fmt.Errorf("%s has no place for a %s", r.Agent.Title, item.Kind)
	}
	d, err := r.adapt(k, item)
	if err != nil {
		return Rendering{}, err
	}
	rendering := Rendering{Notes: d.notes}
	if len(folders) == 0 {
		rendering.Block = ruleBlock(r.Layout.Instructions, item.Name, d.Body)
		return rendering, nil
	}
	for _, f := range item.Files() {
		f.Path = filepath.Join(folders[0], strings.TrimPrefix(f.Path, item.Kind.Folder()+"/"))
		rendering.Files = append(rendering.Files, f)
	}
	main := &rendering.Files[0]
	switch format := r.Agent.Subagents; {
	case item.Kind == Subagent && format != nil:
		main.Path = filepath.Join(folders[0], item.Name+format.Extension)
		main.Content, err = format.Encode(d.taken(), d.Body)
	case !d.isAsWritten():
		main.Content, err = Markdown(d.taken(), d.Body)
	}
	return rendering, err
}

// IsSource reports whether a file of the agent's says all that an item's Markdown does, as the file that it was imported from would.
func (r Renderer) IsSource(content []byte, item Item) bool {
	if item.Kind == Subagent && r.Agent.Subagents != nil {
		content, _ = r.Agent.Subagents.Markdown(content) // a file that cannot be read is the source of nothing
	}
	return PlainText(content) == item.document.text
}

// adapt lets the agent's dialect work on an item, and then accounts for the fields that it has not taken.
func (r Renderer) adapt(k Kit, item Item) (*Draft, error) {
	if item.document.targets[r.Agent.Name].excluded {
		return nil, ErrExcluded
	}
	d := r.draft(item)
	if role, found := k.Find(ID{Subagent, d.Field("agent").Text()}); found && item.Kind == Command {
		d.Role = r.draft(role)
		_, d.Role.absence = r.Render(k, role)
	}
	if item.Kind == Rule && len(r.Layout.Folders[Rule]) == 0 {
		d.asText()
	} else if err := r.Agent.Adapt(d); err != nil {
		return nil, err
	}
	var unused []string
	for _, f := range d.fields {
		switch {
		case f.taken || f.Is("name"):
		case d.restricts(f.Field):
			return nil, fmt.Errorf("%s cannot express its `%s`", r.Agent.Title, f.Key)
		default:
			unused = append(unused, "`"+f.Key+"`")
		}
	}
	if len(unused) > 0 {
		d.Note(r.Agent.Title + " has no use for " + strings.Join(unused, ", "))
	}
	return d, nil
}

func (r Renderer) restricts(kind Kind, f Field) bool {
	if isLimit(f) {
		var l Limits
		return l.add(f) != nil || l.LimitsTools() || len(l.Ask) > 0
	}
	for _, agent := range r.All {
		if agent.Restricts != nil && agent.Restricts(kind, f) {
			return true
		}
	}
	return false
}

// draft lays the agent's entry under "targets" over the item's other fields.
func (r Renderer) draft(item Item) *Draft {
	d := &Draft{ID: item.ID, Body: item.document.body, source: item.document}
	d.restricts = func(f Field) bool { return r.restricts(item.Kind, f) }
	for _, f := range item.document.fields {
		d.fields = append(d.fields, draftField{Field: f})
	}
	for _, own := range item.document.targets[r.Agent.Name].fields {
		if isNull(own.Value) {
			d.Drop(own.Key)
		} else {
			// No agent knows "ask", so it is translated even here.
			d.put(draftField{Field: own, taken: !own.Is("ask")})
		}
	}
	return d
}
