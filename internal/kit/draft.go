package kit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/wire"
)

// maxDescription is the length of a description that is made from an item's first line.
const maxDescription = 200

// A Draft is an item on its way to one agent. The agent's file gets only the fields that its dialect
// takes or adds, and those that the author gave this agent under "targets", which count as taken.
type Draft struct {
	ID
	Body string
	// Role is the subagent that a command names as its "agent", if the kit has it.
	Role *Draft

	fields []draftField
	notes  []string
	source document
	// absence is why the agent does not get a Role.
	absence   error
	restricts func(Field) bool
}

type draftField struct {
	Field
	taken bool
}

func (d *Draft) index(key string) int {
	return slices.IndexFunc(d.fields, func(f draftField) bool { return f.Is(key) })
}

// Field finds a field, taken or not. If there is none, its Value is nil.
func (d *Draft) Field(key string) Field {
	if at := d.index(key); at >= 0 {
		return d.fields[at].Field
	}
	return Field{Key: key}
}

// Take passes fields on to the agent as they are, if the item has them.
func (d *Draft) Take(keys ...string) {
	for _, key := range keys {
		if at := d.index(key); at >= 0 {
			d.fields[at].Key, d.fields[at].taken = key, true
		}
	}
}

// Drop removes fields that the dialect has dealt with in another way.
func (d *Draft) Drop(keys ...string) {
	d.fields = slices.DeleteFunc(d.fields, func(f draftField) bool { return slices.ContainsFunc(keys, f.Is) })
}

// Set gives a field a value, in place of any that it has.
func (d *Draft) Set(key string, value any) { d.put(draftField{NewField(key, value), true}) }

// Add is Set for a field that carries limits. It fails where the agent has that field already, since one would undo the other.
func (d *Draft) Add(key string, value any) error {
	if d.index(key) >= 0 {
		return fmt.Errorf("lacode cannot join its `%s` with its other limits", key)
	}
	d.Set(key, value)
	return nil
}

func (d *Draft) put(f draftField) {
	if at := d.index(f.Key); at >= 0 {
		d.fields[at] = f
	} else {
		d.fields = append(d.fields, f)
	}
}

// Note tells the user of a part of the item that the agent does not get.
func (d *Draft) Note(text string) { d.notes = append(d.notes, text) }

// Description is the author's, or else the first line of the body.
func (d *Draft) Description() string {
	first, _, _ := strings.Cut(strings.TrimLeft(d.Body, "# \t\n"), "\n")
	return cmp.Or(d.Field("description").Text(), wire.Cut(strings.TrimSpace(first), maxDescription), d.Name)
}

// TakeDescription takes the description, or makes one, for the kinds that agents refuse without it.
func (d *Draft) TakeDescription() {
	if d.Field("description").Text() == "" {
		d.Set("description", d.Description())
	}
	d.Take("description")
}

// TakeName makes "name" that of the item's file, so that the item has one name in all agents.
func (d *Draft) TakeName() {
	written := d.Field("name").Text()
	if written != d.Name {
		d.Set("name", d.Name)
	}
	if written != d.Name && written != "" {
		d.Note("its `name` gives way to that of its file")
	}
	d.Take("name")
}

// TakeSkill takes a skill's front matter, which all agents read alike. It leaves the restrictions to the dialect.
func (d *Draft) TakeSkill() {
	d.TakeName()
	d.TakeDescription()
	for i, f := range d.fields {
		d.fields[i].taken = f.taken || !d.restricts(f.Field)
	}
}

// TakeLimits reads and removes those of "tools", "disallowedTools", "permission" and "ask" that have not
// been taken. The dialect must express all of the result, or fail.
func (d *Draft) TakeLimits() (limits Limits, err error) {
	pending := func(f draftField) bool { return !f.taken && isLimit(f.Field) }
	for _, f := range d.fields {
		if pending(f) {
			err = cmp.Or(err, limits.add(f.Field))
		}
	}
	d.fields = slices.DeleteFunc(d.fields, pending)
	limits.Ask = slices.DeleteFunc(limits.Ask, func(a Ask) bool { return !limits.Allows(a.Tool) })
	return limits, err
}

// NoteOtherTools names the tools in Only that are not among the usual ones, for an agent that does not get them.
func (d *Draft) NoteOtherTools(limits Limits) {
	for _, tool := range limits.Only {
		if !slices.Contains(Tools(), tool) {
			d.Note(fmt.Sprintf("it goes without the tool %q, for which lacode knows no name in this agent", tool))
		}
	}
}

// ErrPrimary is why an agent that has only subagents does not get one that leads a session.
var ErrPrimary = errors.New("it leads a session, so here its prompt is part of each command that names it")

// IsPrimary reports whether a subagent's file is for an agent that leads a session, as opencode has them.
func (d *Draft) IsPrimary() bool { return strings.EqualFold(d.Field("mode").Text(), "primary") }

// NeedRole fails if the agent does not get the subagent that the command names.
func (d *Draft) NeedRole() error {
	if d.Role.absence != nil {
		return fmt.Errorf("it runs the subagent %s, which is left out", d.Role.Name)
	}
	return nil
}

// BecomeRole makes a command carry its role's prompt and restrictions, for an agent that cannot switch to that role.
func (d *Draft) BecomeRole() error {
	d.Drop("agent")
	d.Body = strings.TrimSpace(d.Role.Body) + "\n\n" + strings.TrimLeft(d.Body, "\n")
	for _, f := range d.Role.fields {
		if !d.Role.restricts(f.Field) {
			continue
		}
		if d.index(f.Key) >= 0 {
			return fmt.Errorf("both it and %s have `%s`, and lacode cannot join the two", d.Role.Name, f.Key)
		}
		d.fields = append(d.fields, draftField{Field: f.Field})
	}
	return nil
}

// SpellOutPaths moves a rule's "paths" into its text, for an agent that reads every rule always.
func (d *Draft) SpellOutPaths() {
	if paths := d.Field("paths").List(); len(paths) > 0 {
		d.Body = "The following applies only to files that match `" + strings.Join(paths, "` or `") + "`.\n\n" + strings.TrimLeft(d.Body, "\n")
	}
	d.Drop("paths")
}

// asText prepares a rule for a place where it has no front matter. Its description is only for people.
func (d *Draft) asText() {
	d.SpellOutPaths()
	d.Drop("description")
	for i := range d.fields {
		d.fields[i].taken = false
	}
}

func (d *Draft) taken() (fields Fields) {
	for _, f := range d.fields {
		if f.taken {
			fields = append(fields, f.Field)
		}
	}
	return fields
}

// isAsWritten reports whether the agent can have the author's own text, with its comments and spacing.
func (d *Draft) isAsWritten() bool {
	return d.source.targets == nil && d.Body == d.source.body && slices.Equal(d.taken(), d.source.fields)
}
