package jsonc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParseReadsFilesAsPeopleSaveThem(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":[1,2]}`:                            `{"a":[1,2]}`,
		bom + "{\r\n\t\"a\": [1, 2,],\r\n}\r\n":  `{"a":[1,2]}`,
		"/* x */ {\"a\": [1, // one\n2]} // end": `{"a":[1,2]}`,
		"// old Mac\r{\"a\": [1, 2]}\r":          `{"a":[1,2]}`,
		"":                                       `{}`,
		bom + " \r\n":                            `{}`,
		"// nothing yet":                         `{}`,
	} {
		root, err := Parse([]byte(text))
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		var got bytes.Buffer
		if err := json.Compact(&got, root.JSON); err != nil || got.String() != want {
			t.Errorf("%q gave %s, %v", text, &got, err)
		}
	}
}

func TestParseNamesTheCauseAndTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": 1\n\"b\": 2}":        "line 3, column 1: invalid character",
		"{\n\"a\": 1\n\n":               "line 2: the text ends too soon",
		"/* open":                       "line 1: the text ends too soon",
		"{\n// caf\xe9\n}":              "line 2: the text is not UTF-8",
		"\xff\xfe{\x00}\x00":            "UTF-16",
		strings.Repeat(" ", MaxSize+1):  "too large",
		strings.Repeat("[", MaxSize/10): "too large",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q gave %v, want %q", text, err, want)
		}
	}
}

func TestGetKnowsKeysIndexesAndLines(t *testing.T) {
	root, err := Parse([]byte("{\"slots\": 1,\n\"Slots\": [\n1,\n{\"w\":\n3}]}"))
	if err != nil {
		t.Fatal(err)
	}
	if n := root.Get("slots", "1", "w"); n == nil || n.Line != 4 || string(n.JSON) != "3" {
		t.Errorf("got %+v", n)
	}
	if n := root.Get("slots", "2", "w"); n != nil {
		t.Errorf("got %+v", n)
	}
}

func TestLoadRefusesWhatIsNoSettingsFile(t *testing.T) {
	dir := t.TempDir()
	big := filepath.Join(dir, "big.json")
	if err := os.WriteFile(big, make([]byte, MaxSize+1), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{dir: "not a regular file", big: "too large"} {
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s gave %v", path, err)
		}
	}
	if _, err := Load(filepath.Join(dir, "none")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestEditsFollowTheStyleOfTheFile(t *testing.T) {
	set := func(path ...string) func([]byte) ([]byte, error) {
		return func(text []byte) ([]byte, error) {
			text, _, err := Set(text, map[string]any{"x": "<,>", "y": 2}, path...)
			return text, err
		}
	}
	add := func(text []byte) ([]byte, error) {
		text, _, err := Append(text, 9, "a")
		return text, err
	}
	del := func(path ...string) func([]byte) ([]byte, error) {
		return func(text []byte) ([]byte, error) { return Delete(text, 0, path...) }
	}
	const value = `{"x": "<,>", "y": 2}`
	for _, c := range []struct {
		edit          func([]byte) ([]byte, error)
		before, after string
	}{
		{set("a"), "", "{\n  \"a\": " + value + "\n}\n"},
		{set("a"), "{ \"A\": /* old */ 1 }", "{ \"A\": /* old */ " + value + " }"},
		{set("a", "0"), `{"a":[1,2]}`, `{"a":[` + value + `,2]}`},
		{set("b"), "{\r\n\t\"a\": 1 // one\r\n}", "{\r\n\t\"a\": 1, // one\r\n\t\"b\": " + value + "\r\n}"},
		{add, `{"a": [1]}`, `{"a": [1, 9]}`},
		{add, "{\n    \"b\": 1,\n}", "{\n    \"b\": 1,\n    \"a\": [\n        9\n    ],\n}"},
		{del("a"), "{\n  // about a\n  \"a\": 1,\n  \"b\": 2\n}", "{\n  // about a\n  \"b\": 2\n}"},
		{del("b"), "{\n  \"a\": 1, // one\n  \"b\": 2 }", "{\n  \"a\": 1 // one\n  }"},
		{del("a", "0"), `{"a": [1, 2, 3]}`, `{"a": [2, 3]}`},
		{del("c"), `{"a": 1}`, `{"a": 1}`},
	} {
		if got, err := c.edit([]byte(c.before)); err != nil || string(got) != c.after {
			t.Errorf("%q became %q, %v; want %q", c.before, got, err, c.after)
		}
	}
	if _, err := add([]byte("{\n\"a\": 1}")); err == nil || err.Error() != "line 2: a must be a list" {
		t.Errorf("appending to a number gave %v", err)
	}
}

func TestUndoKeepsWhatTheUserAddedSince(t *testing.T) {
	ours := func(n *Node) bool { return string(n.JSON) == "9" }
	for before, after := range map[string]string{
		`{"a": [9, 1]}`:         `{"a": [1]}`,
		`{"a": [9/* mine */]}`:  `{"a": [/* mine */]}`,
		`{"a": [9], "b": true}`: `{"b": true}`,
	} {
		if got, err := Remove([]byte(before), 2, ours, "a"); err != nil || string(got) != after {
			t.Errorf("%q became %q, %v", before, got, err)
		}
	}
}

// failer is what testing.T and rapid.T share.
type failer interface{ Fatalf(string, ...any) }

// checkEdits tries each edit on a text that parses.
func checkEdits(t failer, text []byte, root *Node) {
	const mark = "the new one"
	isMark := func(n *Node) bool { return n != nil && string(n.JSON) == strconv.Quote(mark) }
	for _, path := range [][]string{{"a"}, {"new"}, {"a", "b"}, {"b", "new", "newer"}} {
		if edited, made, err := Set(text, mark, path...); err == nil {
			if !isMark(mustParse(t, edited).Get(path...)) {
				t.Fatalf("Set %q on %q gave %q", path, text, edited)
			}
			if back, err := Delete(edited, made, path...); root.Get(path...) == nil && !bytes.Equal(back, text) {
				t.Fatalf("Set and Delete %q: %q, %q, %q, %v", path, text, edited, back, err)
			}
		}
		if edited, made, err := Append(text, mark, path...); err == nil {
			if items := mustParse(t, edited).Get(path...).Items; !isMark(items[len(items)-1]) {
				t.Fatalf("Append %q on %q gave %q", path, text, edited)
			}
			if back, err := Remove(edited, made, isMark, path...); !bytes.Equal(back, text) {
				t.Fatalf("Append and Remove %q: %q, %q, %q, %v", path, text, edited, back, err)
			}
		}
	}
	var elements []any
	if root.Get("a").IsArray() && root.Get("a").Decode(&elements) == nil {
		for i := range elements {
			edited, err := Delete(text, 0, "a", strconv.Itoa(i))
			var left []any
			if err != nil || mustParse(t, edited).Get("a").Decode(&left) != nil ||
				!reflect.DeepEqual(left, slices.Delete(slices.Clone(elements), i, i+1)) {
				t.Fatalf("deleting element %d of %q gave %q, %v", i, text, edited, err)
			}
		}
	}
}

func mustParse(t failer, text []byte) *Node {
	root, err := Parse(text)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return root
}

func drawGap(t *rapid.T) string {
	gaps := []string{" ", "\t", "\n", "\r\n", "\r", "\n  ", "// c, ]\n", "// c \r\n", "/* , */", "/*\n*/"}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(gaps), 0, 3).Draw(t, "gap"), "")
}

func drawValue(t *rapid.T, depth int, kinds ...string) string {
	kind := rapid.SampledFrom(kinds).Draw(t, "kind")
	if kind != "{}" && kind != "[]" || depth == 3 {
		return drawGap(t) + kind + drawGap(t)
	}
	var items []string
	for _, key := range []string{`"a"`, `"b"`, `"c"`}[:rapid.IntRange(0, 3).Draw(t, "items")] {
		item := drawValue(t, depth+1, "[]", "{}", "1", `"// no comment"`)
		if kind == "{}" {
			item = drawGap(t) + key + ":" + item
		}
		items = append(items, item)
	}
	if len(items) == 0 || rapid.Bool().Draw(t, "trailing comma") {
		items = append(items, drawGap(t))
	}
	return drawGap(t) + kind[:1] + strings.Join(items, ",") + kind[1:] + drawGap(t)
}

func TestUS16_AnEditAndItsUndoRestoreEveryByte(t *testing.T) {
	texts := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", bom}).Draw(t, "mark") + drawValue(t, 0, "{}", "{}", "{}", "")
	})
	for seed := range 1000 {
		text := []byte(texts.Example(seed))
		checkEdits(t, text, mustParse(t, text))
	}
}

func FuzzParseAndEdit(f *testing.F) {
	for _, text := range []string{"", "// x", bom + "{\r\n\"a\": [1, /* , */ 2,], // c\r\n}", `{"a":{"b":[]},"b":{}}`} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if root, err := Parse(text); err == nil {
			checkEdits(t, text, root)
		}
	})
}
