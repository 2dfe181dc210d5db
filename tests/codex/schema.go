package codex

import (
	"encoding/json"
	"maps"
	"os"
	"path"
	"slices"
)

// A Schema is the shapes that a value may have, by a JSON Schema of Codex's. It is empty for a value that does not exist.
type Schema []shape

type shape struct {
	*node
	// file has the definitions.
	file *node
}

type node struct {
	Ref                     string `json:"$ref"`
	Type                    any
	Enum                    []any
	Required                []string
	OneOf, AnyOf, AllOf     []*node
	Items                   *node
	AdditionalProperties    *node
	Properties, Definitions map[string]*node
	// never is the schema `false`.
	never bool
}

func (n *node) UnmarshalJSON(data []byte) error {
	if word := string(data); word == "true" || word == "false" {
		n.never = word == "false"
		return nil
	}
	type plain node
	return json.Unmarshal(data, (*plain)(n))
}

// ReadSchema reads one file of `codex app-server generate-json-schema`.
func ReadSchema(name string) (Schema, error) {
	var file node
	content, err := os.ReadFile(name)
	if err == nil {
		err = json.Unmarshal(content, &file)
	}
	return shapes(&file, &file), err
}

// shapes follows references, and spreads out alternatives.
func shapes(n, file *node) (s Schema) {
	if n == nil || n.never {
		return nil
	}
	others := slices.Concat(n.OneOf, n.AnyOf, n.AllOf)
	if n.Ref != "" {
		others = append(others, file.Definitions[path.Base(n.Ref)])
	}
	if len(others) == 0 || n.Properties != nil {
		s = Schema{{n, file}}
	}
	for _, other := range others {
		s = append(s, shapes(other, file)...)
	}
	return s
}

func (s Schema) descend(step func(*node) *node) (below Schema) {
	for _, sh := range s {
		below = append(below, shapes(step(sh.node), sh.file)...)
	}
	return below
}

// At is the schema of a field, or of a field's field.
func (s Schema) At(fields ...string) Schema {
	for _, field := range fields {
		s = s.descend(func(n *node) *node { return n.Properties[field] })
	}
	return s
}

// Items is the schema of an array's elements.
func (s Schema) Items() Schema { return s.descend(func(n *node) *node { return n.Items }) }

// Where keeps the shapes in which a field has this word.
func (s Schema) Where(field, word string) Schema {
	return slices.DeleteFunc(slices.Clone(s), func(sh shape) bool { return !slices.Contains(Schema{sh}.At(field).Words(), word) })
}

// Fields lists those that any of the shapes has.
func (s Schema) Fields() (fields []string) {
	for _, sh := range s {
		fields = slices.AppendSeq(fields, maps.Keys(sh.Properties))
	}
	slices.Sort(fields)
	return fields
}

// Words lists the values of an enumeration, in order.
func (s Schema) Words() (words []string) {
	for _, sh := range s {
		for _, value := range sh.Enum {
			if word, isWord := value.(string); isWord {
				words = append(words, word)
			}
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// Has reports whether the value may be of a type, such as "string".
func (s Schema) Has(kind string) bool {
	return slices.ContainsFunc(s, func(sh shape) bool {
		kinds, _ := sh.Type.([]any)
		return sh.Type == kind || slices.Contains(kinds, any(kind))
	})
}

// Takes reports whether a value fits. Unlike a validator it refuses an unknown field, which Codex would ignore in silence.
func (s Schema) Takes(data []byte) bool {
	var value any
	return json.Unmarshal(data, &value) == nil && s.takes(value)
}

func (s Schema) takes(value any) bool {
	return slices.ContainsFunc(s, func(sh shape) bool { return sh.Type == nil || sh.takes(value) })
}

func (sh shape) takes(value any) bool {
	s := Schema{sh}
	switch value := value.(type) {
	case string:
		return s.Has("string") && (sh.Enum == nil || slices.Contains(s.Words(), value))
	case bool:
		return s.Has("boolean")
	case float64:
		return s.Has("integer")
	case []any:
		return s.Has("array") && !slices.ContainsFunc(value, func(item any) bool { return !s.Items().takes(item) })
	case object:
		for field, member := range value {
			if !append(s.At(field), shapes(sh.AdditionalProperties, sh.file)...).takes(member) {
				return false
			}
		}
		return s.Has("object") && !slices.ContainsFunc(sh.Required, func(field string) bool { return value[field] == nil })
	}
	return s.Has("null")
}
