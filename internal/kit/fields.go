package kit

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Field is one key of front matter, with its value as the author wrote it.
type Field struct {
	Key   string
	Value *yaml.Node
}

// Fields are the keys of one mapping, in order. The order matters, because it is that of opencode's rules.
type Fields []Field

// NewField makes a field of [Fields] or of any plain Go value.
func NewField(key string, value any) Field {
	if nested, isFields := value.(Fields); isFields {
		return Field{key, nested.node()}
	}
	var node yaml.Node
	_ = node.Encode(value) // only channels and functions fail, and callers pass neither
	return Field{key, &node}
}

// Is reports whether the field has this key, in any letter case.
func (f Field) Is(key string) bool { return strings.EqualFold(f.Key, key) }

// Text is the value, if that is a single word or text. A field that was not found has none.
func (f Field) Text() string {
	if f.Value == nil || f.Value.Kind != yaml.ScalarNode || isNull(f.Value) {
		return ""
	}
	return f.Value.Value
}

// IsTrue reports whether the value is true.
func (f Field) IsTrue() (value bool) {
	return f.Value != nil && f.Value.Decode(&value) == nil && value
}

// IsMapping reports whether the value has keys of its own.
func (f Field) IsMapping() bool { return f.Value != nil && f.Value.Kind == yaml.MappingNode }

// Fields are the value's own keys, if it has any.
func (f Field) Fields() Fields { return fieldsOf(f.Value) }

// List reads a list, or a text whose parts are separated by commas. A comma in brackets separates nothing.
func (f Field) List() (parts []string) {
	if f.Value != nil && f.Value.Kind == yaml.SequenceNode {
		for _, element := range f.Value.Content {
			parts = append(parts, element.Value)
		}
		return parts
	}
	text, depth, start := f.Text()+",", 0, 0
	for i, c := range text {
		switch {
		case c == '(' || c == '{':
			depth++
		case c == ')' || c == '}':
			depth--
		case c == ',' && (depth <= 0 || i == len(text)-1):
			if part := strings.TrimSpace(text[start:i]); part != "" {
				parts = append(parts, part)
			}
			start = i + 1
		}
	}
	return parts
}

func (fields Fields) index(key string) int {
	return slices.IndexFunc(fields, func(f Field) bool { return f.Is(key) })
}

func (fields Fields) node() *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for _, f := range fields {
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: f.Key}, f.Value)
	}
	return node
}

func fieldsOf(node *yaml.Node) (fields Fields) {
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		fields = append(fields, Field{node.Content[i].Value, node.Content[i+1]})
	}
	return fields
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }
