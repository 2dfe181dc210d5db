// Package jsonc reads and edits settings files as people save them: JSON with
// comments, trailing commas, a byte order mark and any line ends.
//
// A path is a list of object keys and decimal array indexes. As in
// encoding/json, letter case is ignored and the last of two equal keys counts.
package jsonc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

// MaxSize is the longest text that is read.
const MaxSize = 1 << 20

// maxBrackets bounds the depth of the recursive parser.
const maxBrackets = 50_000

const (
	bom    = "\ufeff"
	blanks = " \t\r\n"
)

// A Node is one value of a file.
type Node struct {
	// Key is its name in the object that holds it, as the file spells it.
	Key string
	// Line counts from 1.
	Line int
	// JSON is the value as standard JSON.
	JSON json.RawMessage
	// Items are the members of an object or the elements of an array.
	Items []*Node

	// Offsets in the text. from includes the key; comma is 0 if none follows.
	from, start, end, comma int
}

// IsObject reports whether the node is an object. A nil node is not.
func (n *Node) IsObject() bool { return n != nil && n.JSON[0] == '{' }

// IsArray reports whether the node is an array. A nil node is not.
func (n *Node) IsArray() bool { return n != nil && n.JSON[0] == '[' }

// Decode is json.Unmarshal of the node.
func (n *Node) Decode(value any) error { return json.Unmarshal(n.JSON, value) }

// Get returns the node at a path, or nil.
func (n *Node) Get(path ...string) *Node {
	if n == nil || len(path) == 0 {
		return n
	}
	for i, item := range slices.Backward(n.Items) {
		if n.IsArray() && strconv.Itoa(i) == path[0] || n.IsObject() && strings.EqualFold(item.Key, path[0]) {
			return item.Get(path[1:]...)
		}
	}
	return nil
}

// ReadFile is os.ReadFile that refuses a device, a pipe and more than MaxSize.
func ReadFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > MaxSize:
		return nil, fmt.Errorf("%s: %w", path, errTooLarge)
	}
	return os.ReadFile(path)
}

// Load reads and parses a file. Its errors name the file; a missing one is fs.ErrNotExist.
func Load(path string) (*Node, error) {
	text, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	root, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return root, nil
}

// LoadOptional is Load for a file that the user need not have: it returns nil
// if there is none. A link that leads nowhere is an error, since the user has a
// file and it cannot be read.
func LoadOptional(path string) (*Node, error) {
	root, err := Load(path)
	if !errors.Is(err, os.ErrNotExist) {
		return root, err
	}
	for _, link := range []string{path, filepath.Dir(path)} {
		target, notLink := os.Readlink(link)
		if _, missing := os.Stat(link); notLink == nil && missing != nil {
			return nil, fmt.Errorf("%s is a link to %s, which does not exist", link, target)
		}
	}
	return nil, nil
}

var errTooLarge = errors.New("it is too large for a settings file (the limits are 1 MiB and 50,000 brackets)")

// Parse reads a text. One that holds no value, only blanks or comments, is an empty object.
func Parse(text []byte) (*Node, error) {
	if err := checkText(text); err != nil {
		return nil, err
	}
	plain := forParser(text)
	value, err := hujson.Parse(plain)
	if errors.Is(err, io.ErrUnexpectedEOF) && value.Value == nil && value.StartOffset == len(plain) {
		return &Node{Line: 1, JSON: []byte("{}")}, nil
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("line %d: the text ends too soon; close the last quote, bracket or comment", lineAt(plain, len(bytes.TrimRight(plain, blanks))))
	}
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	// This keeps every offset. Value.Clone would not: it drops trailing commas.
	standard, err := hujson.Standardize(bytes.Clone(plain))
	if err != nil {
		return nil, err
	}
	tree := builder{text: standard, line: 1}
	return tree.node(value, value.StartOffset), nil
}

func checkText(text []byte) error {
	if len(text) > MaxSize || bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets {
		return errTooLarge
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return errors.New("it is UTF-16 or not text at all; save it as UTF-8")
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) {
			return fmt.Errorf("line %d: the text is not UTF-8; save the file as UTF-8", number)
		}
	}
	return nil
}

// forParser adapts a text for hujson without changing any offset: it blanks the byte order mark,
// and makes sure that a line feed ends each comment.
func forParser(text []byte) []byte {
	plain := append(bytes.Clone(text), '\n')
	if bytes.HasPrefix(plain, []byte(bom)) {
		copy(plain, "   ")
	}
	for i := range text {
		if plain[i] == '\r' && plain[i+1] != '\n' {
			plain[i] = '\n'
		}
	}
	return plain
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

// A builder counts lines as it passes through the text.
type builder struct {
	text       []byte
	line, seen int
}

func (b *builder) node(value hujson.Value, from int) *Node {
	b.line += bytes.Count(b.text[b.seen:from], []byte("\n"))
	b.seen = from
	n := &Node{Line: b.line, from: from, start: value.StartOffset, end: value.EndOffset}
	n.JSON = b.text[n.start:n.end:n.end]
	add := func(key string, from int, value hujson.Value, last bool) {
		item := b.node(value, from)
		item.Key = key
		// hujson marks a trailing comma by a non-nil AfterExtra.
		if !last || value.AfterExtra != nil {
			item.comma = value.EndOffset + len(value.AfterExtra)
		}
		n.Items = append(n.Items, item)
	}
	switch v := value.Value.(type) {
	case *hujson.Object:
		for i, member := range v.Members {
			add(member.Name.Value.(hujson.Literal).String(), member.Name.StartOffset, member.Value, i == len(v.Members)-1)
		}
	case *hujson.Array:
		for i, element := range v.Elements {
			add("", element.StartOffset, element, i == len(v.Elements)-1)
		}
	}
	return n
}
