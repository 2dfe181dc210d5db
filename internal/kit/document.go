package kit

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const maxFrontMatter = 64 << 10

// A document is an item's Markdown file.
type document struct {
	// text is the whole file, as PlainText gives it. body is what follows its front matter.
	text, body string
	// fields are those of the front matter, but for "targets".
	fields  Fields
	targets map[string]target
}

// A target is one agent's entry under "targets".
type target struct {
	// excluded means that the entry is false.
	excluded bool
	fields   Fields
	line     int
}

// A lineError is a mistake in a document. The caller puts the file's path and a colon before it.
type lineError struct {
	line    int
	problem string
}

func (e *lineError) Error() string { return fmt.Sprintf("%d: %s", e.line, e.problem) }

// PlainText gives a file's text without what differs between editors: it has no byte order mark,
// Unix line ends, and exactly one of those after its last word.
func PlainText(content []byte) string {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimLeft(string(content), "\ufeff"))
	return strings.TrimRight(text, " \t\n") + "\n"
}

func parseDocument(content []byte) (document, error) {
	doc := document{text: PlainText(content)}
	if err := checkText(doc.text); err != nil {
		return doc, err
	}
	head, body, err := splitFrontMatter(doc.text)
	if err != nil {
		return doc, err
	}
	doc.body = body
	doc.fields, err = parseFrontMatter(head)
	if err != nil {
		return doc, err
	}
	if at := doc.fields.index("targets"); at >= 0 {
		doc.targets, err = parseTargets(doc.fields[at].Value)
		doc.fields = slices.Delete(doc.fields, at, at+1)
	}
	return doc, err
}

func checkText(text string) error {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return &lineError{number, "this is not UTF-8 text; save the file as UTF-8"}
		}
	}
	return nil
}

// splitFrontMatter cuts a text at the line that closes its front matter. head keeps the opening
// line, which is valid YAML, so that the parser's line numbers are those of the file.
func splitFrontMatter(text string) (head, body string, err error) {
	offset, opened := 0, 0
	for line := range strings.Lines(text) {
		isFence := strings.TrimRight(line, " \t\n") == "---"
		switch {
		case opened > 0 && isFence && offset > maxFrontMatter:
			return "", "", &lineError{opened, "the front matter is longer than 64 KiB; shorten it"}
		case opened > 0 && isFence:
			return text[:offset], text[offset+len(line):], nil
		case isFence:
			opened = 1 + strings.Count(text[:offset], "\n")
		case opened == 0 && strings.TrimSpace(line) != "":
			return "", text, nil
		}
		offset += len(line)
	}
	if opened > 0 {
		return "", "", &lineError{opened, "the front matter that starts here never ends; close it with a line of ---"}
	}
	return "", text, nil
}

func parseFrontMatter(head string) (Fields, error) {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(head), &root); err != nil {
		return nil, syntaxError(err, head)
	}
	if len(root.Content) == 0 || isNull(root.Content[0]) {
		return nil, nil
	}
	top := root.Content[0]
	if top.Kind != yaml.MappingNode {
		return nil, &lineError{top.Line, "the front matter must be lines of `key: value`"}
	}
	return fieldsOf(top), checkNode(top)
}

// syntaxError gives an error of the YAML parser its line and a next step. The parser's own number
// is often that of the place where the enclosing block began, so this finds the first line after
// which the text fails in the same way.
func syntaxError(err error, head string) error {
	problem := func(err error) string {
		text := strings.TrimPrefix(err.Error(), "yaml: ")
		if number, rest, found := strings.Cut(strings.TrimPrefix(text, "line "), ": "); found {
			if _, err := strconv.Atoi(number); err == nil {
				return rest
			}
		}
		return text
	}
	lines := slices.Collect(strings.Lines(head))
	line := sort.Search(len(lines), func(i int) bool {
		failed := yaml.Unmarshal([]byte(strings.Join(lines[:i+1], "")), new(yaml.Node))
		return failed != nil && problem(failed) == problem(err)
	})
	return &lineError{line + 1, "the front matter is not valid YAML (" + problem(err) + "); indent with spaces, and put a value in quotes if it holds a colon or starts with a bracket"}
}

// checkNode refuses a repeated key, and an alias, whose anchor may be in a field that an agent does not get.
func checkNode(node *yaml.Node) error {
	if node.Kind == yaml.AliasNode {
		return &lineError{node.Line, "lacode does not follow YAML aliases; write the value out, or put it in quotes"}
	}
	seen := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if child.Kind != yaml.ScalarNode || seen[child.Value] {
				return &lineError{child.Line, fmt.Sprintf("the key %q is repeated, or is not plain text; keep one, or put the value in quotes", child.Value)}
			}
			seen[child.Value] = true
		}
		if err := checkNode(child); err != nil {
			return err
		}
	}
	return nil
}

func parseTargets(node *yaml.Node) (map[string]target, error) {
	const shape = "under `targets`, give each agent's name with that agent's own fields, or with false to leave the item out"
	if node.Kind != yaml.MappingNode && !isNull(node) {
		return nil, &lineError{node.Line, shape}
	}
	targets := map[string]target{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		t := target{fields: fieldsOf(value), line: key.Line}
		if value.Kind != yaml.MappingNode && !isNull(value) {
			var included bool
			if err := value.Decode(&included); err != nil {
				return nil, &lineError{key.Line, shape}
			}
			t.excluded = !included
		}
		targets[strings.ToLower(key.Value)] = t
	}
	return targets, nil
}

// Markdown joins front matter and a body into a file's text.
func Markdown(fields Fields, body string) ([]byte, error) {
	if len(fields) == 0 {
		return []byte(body), nil
	}
	var text strings.Builder
	text.WriteString("---\n")
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(fields.node()), encoder.Close()); err != nil {
		return nil, fmt.Errorf("its front matter cannot be written: %w", err)
	}
	return []byte(text.String() + "---\n" + body), nil
}
