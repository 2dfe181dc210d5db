package jsonc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Set gives the value at a path, and touches no other byte. It creates the
// objects on the way, and made counts them, the outermost one of an empty file
// included. For a new key, Delete with that count restores the text exactly.
func Set(text []byte, value any, path ...string) (edited []byte, made int, err error) {
	encoded, err := encode(value)
	if err != nil {
		return nil, 0, err
	}
	if len(path) == 0 {
		return nil, 0, errors.New("no key to set")
	}
	text, parent, made, err := reach(text, "{}", path[:len(path)-1])
	if err != nil {
		return nil, 0, err
	}
	key := path[len(path)-1]
	if old := parent.Get(key); old != nil {
		return splice(text, old.start, old.end, encoded), 0, nil
	}
	if !parent.IsObject() {
		return nil, 0, wrongKind(parent, "an object")
	}
	return insert(text, parent, member(key, encoded)), made, nil
}

// Append adds an element to the array at a path. It creates the array and the
// objects on the way, and made counts them. Remove with that count restores
// the text exactly.
func Append(text []byte, value any, path ...string) (edited []byte, made int, err error) {
	encoded, err := encode(value)
	if err != nil {
		return nil, 0, err
	}
	text, array, made, err := reach(text, "[]", path)
	if err != nil {
		return nil, 0, err
	}
	if !array.IsArray() {
		return nil, 0, wrongKind(array, "a list")
	}
	return insert(text, array, encoded), made, nil
}

// Delete takes out the key or element at a path, if it is there. Up to made
// containers around it go too, if they hold nothing else. Comments beside it stay.
func Delete(text []byte, made int, path ...string) ([]byte, error) {
	root, err := Parse(text)
	if err != nil {
		return nil, err
	}
	item := root.Get(path...)
	if item == nil {
		return text, nil
	}
	if len(path) == 0 {
		return splice(text, root.start, root.end+len(lineEndAt(text, root.end)), ""), nil
	}
	path = path[:len(path)-1]
	parent := root.Get(path...)
	edited := cut(text, parent, item)
	inside := edited[parent.start+1 : parent.end-1-(len(text)-len(edited))]
	if made > 0 && len(bytes.Trim(inside, blanks)) == 0 {
		return Delete(edited, made-1, path...)
	}
	return edited, nil
}

// Remove is Delete of the last element that match accepts in the array at a path.
func Remove(text []byte, made int, match func(element *Node) bool, path ...string) ([]byte, error) {
	root, err := Parse(text)
	if err != nil {
		return nil, err
	}
	if array := root.Get(path...); array.IsArray() {
		for i, element := range slices.Backward(array.Items) {
			if match(element) {
				return Delete(text, made, append(slices.Clone(path), strconv.Itoa(i))...)
			}
		}
	}
	return text, nil
}

// reach finds the node at a path, and adds what is missing: objects, and at the end the given brackets.
func reach(text []byte, brackets string, path []string) (edited []byte, n *Node, made int, err error) {
	for ; ; made++ {
		n, err = Parse(text)
		if err != nil {
			return nil, nil, 0, err
		}
		if n.end == 0 {
			text = addRoot(text)
			continue
		}
		rest := path
		for ; len(rest) > 0 && n.Get(rest[0]) != nil; rest = rest[1:] {
			n = n.Get(rest[0])
		}
		if len(rest) == 0 {
			return text, n, made, nil
		}
		if !n.IsObject() {
			return nil, nil, 0, wrongKind(n, "an object")
		}
		pair := "{}"
		if len(rest) == 1 {
			pair = brackets
		}
		_, newLine := nextLine(text, n)
		text = insert(text, n, member(rest[0], pair[:1]+newLine+pair[1:]))
	}
}

// addRoot puts an object below the comments of a file that has no value, or
// above them if their last line is open.
func addRoot(text []byte) []byte {
	at, end := len(text), "\n"
	if bytes.Contains(text, []byte("\r\n")) {
		end = "\r\n"
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		at -= len(bytes.TrimPrefix(text, []byte(bom)))
	}
	return splice(text, at, at, "{"+end+"}"+end)
}

// insert adds a last item in the container's own style.
func insert(text []byte, container *Node, item string) []byte {
	at, newLine := nextLine(text, container)
	if len(container.Items) == 0 {
		if newLine == "" {
			at = container.start + 1
		}
		return splice(text, at, at, newLine+item)
	}
	last := container.Items[len(container.Items)-1]
	switch {
	case newLine == "":
		return splice(text, last.end, last.end, ", "+item)
	case last.comma > 0:
		return splice(text, at, at, newLine+item+",")
	}
	return splice(splice(text, at, at, newLine+item), last.end, last.end, ",")
}

// nextLine says where a further line of a container goes, and how it starts.
// There is none unless the closing bracket begins its line.
func nextLine(text []byte, container *Node) (at int, newLine string) {
	closing := container.end - 1
	for at = len(bytes.TrimRight(text[:closing], blanks)); at < closing; at++ {
		end := lineEndAt(text, at)
		if end == "" {
			continue
		}
		for _, item := range slices.Backward(container.Items) {
			if indent, begins := indentBefore(text, item.from); begins {
				return at, end + indent
			}
		}
		indent, _ := indentBefore(text, closing)
		return at, end + indent + indentStep(text)
	}
	return 0, ""
}

// indentStep is the indentation of the first indented key.
func indentStep(text []byte) string {
	for line := range bytes.Lines(text) {
		if rest := bytes.TrimLeft(line, " \t"); len(rest) < len(line) && bytes.HasPrefix(rest, []byte(`"`)) {
			return string(line[:len(line)-len(rest)])
		}
	}
	return "  "
}

// cut is the inverse of insert, for an item in any position.
func cut(text []byte, container, item *Node) []byte {
	i := slices.Index(container.Items, item)
	last := i == len(container.Items)-1
	if last && i > 0 {
		if comma := container.Items[i-1].comma; len(bytes.Trim(text[comma+1:item.from], " \t")) == 0 {
			return splice(text, comma, item.end, "")
		}
	}
	if item.comma > 0 {
		text = splice(text, item.comma, item.comma+1, "")
	}
	from, to := item.from, item.end
	next := len(text) - len(bytes.TrimLeft(text[to:], " \t"))
	indent, begins := indentBefore(text, from)
	if begins && lineEndAt(text, next) != "" {
		from, to = len(bytes.TrimSuffix(text[:from-len(indent)-1], []byte("\r"))), next
	} else if begins || !last {
		to = next
	}
	text = splice(text, from, to, "")
	if item.comma == 0 && i > 0 {
		comma := container.Items[i-1].comma
		text = splice(text, comma, comma+1, "")
	}
	return text
}

// indentBefore returns the blanks before an offset, and whether they begin a line.
func indentBefore(text []byte, offset int) (indent string, begins bool) {
	before := bytes.TrimRight(text[:offset], " \t")
	return string(text[len(before):offset]), bytes.HasSuffix(before, []byte("\n"))
}

func lineEndAt(text []byte, offset int) string {
	for _, end := range []string{"\r\n", "\n"} {
		if bytes.HasPrefix(text[offset:], []byte(end)) {
			return end
		}
	}
	return ""
}

func splice(text []byte, from, to int, with string) []byte {
	return slices.Concat(text[:from], []byte(with), text[to:])
}

// encode writes a value on one line, with a space after each colon and comma.
func encode(value any) (string, error) {
	var lines strings.Builder
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "\t")
	err := encoder.Encode(value)
	return strings.NewReplacer(",\n", ", ", "\n", "", "\t", "").Replace(lines.String()), err
}

func member(key, value string) string {
	name, _ := encode(key) // a string always encodes
	return name + ": " + value
}

func wrongKind(n *Node, wanted string) error {
	return fmt.Errorf("line %d: %s must be %s", n.Line, cmp.Or(n.Key, "the value"), wanted)
}
