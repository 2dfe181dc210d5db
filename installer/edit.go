package installer

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/jsonc"
)

// The kinds of edit.
const (
	kindFile    = "file"    // a whole file
	kindLine    = "line"    // a line in the user's file
	kindSetting = "setting" // a key in the user's JSON
	kindEntry   = "entry"   // an element of an array in the user's JSON
)

// An edit is one change to one file, with all that it takes to undo it.
type edit struct {
	Owner string `json:"owner"`
	Kind  string `json:"kind"`
	Path  string `json:"path"`
	// Sum is of the file that lacode wrote, and Backup the sum of the user's, which it replaced.
	Sum    string `json:"sum,omitempty"`
	Backup string `json:"backup,omitempty"`
	// Linked means that the file was a symlink before lacode first wrote it.
	Linked bool `json:"linked,omitempty"`
	// Text is the line, or what the entry names.
	Text string `json:"text,omitempty"`
	// Key is the JSON key, or the public key by which a line is known after the user added options to it.
	Key      string          `json:"key,omitempty"`
	Value    json.RawMessage `json:"value,omitempty"`
	Previous json.RawMessage `json:"previous,omitempty"`
	// Made counts the objects and arrays that had to be made around the key.
	Made int `json:"made,omitempty"`
}

func (e edit) same(other edit) bool {
	return e.Owner == other.Owner && e.Kind == other.Kind && e.Path == other.Path && e.Text == other.Text && e.Key == other.Key
}

// A manner says what a want may replace.
type manner int

const (
	replaceAny  manner = iota
	replaceOurs        // what an install wrote, as long as the user has not changed it
	replaceNone
)

// A want is an edit that should hold.
type want struct {
	edit
	// what ends the step's line: "write PATH: what".
	what    string
	content []byte
	mode    fs.FileMode
	manner  manner
}

func sum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// apply returns the file's next content, and the edit to record if there is
// one to make. old is what the record has. current is nil for a missing file.
func (w want) apply(current []byte, old *edit, unterminated map[string]string) ([]byte, *edit, error) {
	switch w.Kind {
	case kindFile:
		return w.applyFile(current, old)
	case kindLine:
		return w.applyLine(current, old, unterminated)
	}
	root, err := jsonc.Parse(current)
	if err != nil {
		return nil, nil, err
	}
	if w.Kind == kindSetting {
		return w.applySetting(current, root.Get(w.Key), old)
	}
	if list := root.Get(w.Key); list != nil && slices.ContainsFunc(list.Items, w.namedBy) {
		return current, nil, nil
	}
	next, made, err := jsonc.Append(current, []any{w.Text, struct{}{}}, w.Key)
	w.Made = made
	return next, &w.edit, err
}

func (w want) applyFile(current []byte, old *edit) ([]byte, *edit, error) {
	w.Sum = sum(w.content)
	ours := old != nil && old.Sum == sum(current)
	switch {
	case current != nil && bytes.Equal(current, w.content) && (old == nil || ours):
		return current, nil, nil
	case current != nil && w.manner == replaceOurs && !ours:
		return current, nil, nil
	case old != nil:
		w.Backup, w.Linked = old.Backup, old.Linked
	case current != nil:
		w.Backup = sum(current)
		fallthrough
	default:
		w.Linked = isLink(w.Path)
	}
	return w.content, &w.edit, nil
}

func (w want) applyLine(current []byte, old *edit, unterminated map[string]string) ([]byte, *edit, error) {
	if listed := !bytes.Equal(w.withoutLine(current), current); listed && old != nil {
		return current, nil, nil
	} else if listed {
		return current, &w.edit, nil // an install that was killed did not get to record it
	}
	end := "\n"
	if bytes.Contains(current, []byte("\r\n")) {
		end = "\r\n"
	}
	next := slices.Clone(current)
	if len(next) > 0 && next[len(next)-1] != '\n' {
		unterminated[w.Path] = sum(current)
		next = append(next, end...)
	}
	return append(next, w.Text+end...), &w.edit, nil
}

func (e edit) withoutLine(current []byte) []byte {
	rest := []byte{}
	for line := range bytes.Lines(current) {
		text := string(bytes.TrimSpace(line))
		amended := e.Key != "" && strings.Contains(text, e.Key) && !strings.HasPrefix(text, "#")
		if text != e.Text && !amended {
			rest = append(rest, line...)
		}
	}
	return rest
}

func (w want) applySetting(current []byte, now *jsonc.Node, old *edit) ([]byte, *edit, error) {
	if now != nil {
		ours := old != nil && bytes.Equal(now.JSON, old.Value)
		if bytes.Equal(now.JSON, w.Value) || w.manner == replaceNone || w.manner == replaceOurs && !ours {
			return current, nil, nil
		}
		if w.Previous = now.JSON; ours {
			w.Previous, w.Made = old.Previous, old.Made
		}
	}
	next, made, err := jsonc.Set(current, w.Value, w.Key)
	w.Made = max(w.Made, made)
	return next, &w.edit, err
}

// namedBy takes both forms of a plugin entry: a path, and a path with options.
func (e edit) namedBy(entry *jsonc.Node) bool {
	if entry.IsArray() && len(entry.Items) > 0 {
		entry = entry.Items[0]
	}
	var name string
	return entry.Decode(&name) == nil && name == e.Text
}

// revert returns the content of a shared file without the edit.
func (e edit) revert(current []byte, unterminated map[string]string) ([]byte, error) {
	switch e.Kind {
	case kindLine:
		rest := e.withoutLine(current)
		for _, end := range []string{"\n", "\r\n"} {
			if bare := bytes.TrimSuffix(rest, []byte(end)); sum(bare) == unterminated[e.Path] {
				return bare, nil
			}
		}
		return rest, nil
	case kindEntry:
		return jsonc.Remove(current, e.Made, e.namedBy, e.Key)
	case kindSetting:
		root, err := jsonc.Parse(current)
		if err != nil {
			return nil, err
		}
		if now := root.Get(e.Key); now == nil || !bytes.Equal(now.JSON, e.Value) {
			return current, nil
		}
		if e.Previous == nil {
			return jsonc.Delete(current, e.Made, e.Key)
		}
		next, _, err := jsonc.Set(current, e.Previous, e.Key)
		return next, err
	}
	return nil, fmt.Errorf("this release cannot undo an edit of the kind %q", e.Kind)
}
