// Package edits changes a user's files in ways that can be undone.
//
// A caller says what each owner wants: whole files, folders, modes, lines,
// marked blocks, and settings and entries in JSON. [Record.Converge] makes the
// files match, and takes back what the owner wanted before and wants no more.
// Several owners may want the same thing, which stays until the last has gone.
//
// What is about to be written goes on record first, so that after a kill or a
// power cut the next [Open] finishes the change or clears it away.
package edits

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// A Kind says what part of a file an edit is about.
type Kind string

// The kinds of edit.
const (
	KindFile    Kind = "file"    // a whole file
	KindFolder  Kind = "folder"  // a folder, even an empty one
	KindMode    Kind = "mode"    // the permissions of a file or folder of the user's
	KindLine    Kind = "line"    // a line in the user's text
	KindBlock   Kind = "block"   // the lines between two markers in the user's text
	KindSetting Kind = "setting" // a key in the user's JSON
	KindEntry   Kind = "entry"   // an element of an array in the user's JSON
)

// An Edit is one owner's change to one file, with all that it takes to undo it.
type Edit struct {
	Owner string `json:"owner"`
	Kind  Kind   `json:"kind"`
	Path  string `json:"path"`
	// Sum is the SHA-256 of the whole file that was written, and Backup that of the user's file
	// that it replaced.
	Sum    string `json:"sum,omitempty"`
	Backup string `json:"backup,omitempty"`
	// Linked means that Path was a symlink before the first write.
	Linked bool `json:"linked,omitempty"`
	// Mode is what a mode edit set. PreviousMode is what the user's file had.
	Mode         fs.FileMode  `json:"mode,omitempty"`
	PreviousMode *fs.FileMode `json:"previous_mode,omitempty"`
	// Text is a line, the name of an entry, or the marker that opens a block.
	Text string `json:"text,omitempty"`
	// Key is a JSON key, the marker that closes a block, or the part by which a
	// line is still known after the user has added to it.
	Key string `json:"key,omitempty"`
	// Under lists the keys of the objects around Key, outermost first.
	Under []string `json:"under,omitempty"`
	// Value is a setting, an entry or a block's text. Previous is the user's, which it replaced.
	Value    json.RawMessage `json:"value,omitempty"`
	Previous json.RawMessage `json:"previous,omitempty"`
	// Made counts the objects and arrays that had to be made around the value.
	Made int `json:"made,omitempty"`
	// Unterminated is the sum of the text before the edit, if its last line had no line end.
	Unterminated string `json:"unterminated,omitempty"`
}

// samePart reports whether two edits of one file are about the same part of it.
func (e Edit) samePart(other Edit) bool {
	return e.Kind == other.Kind && e.Text == other.Text && e.Key == other.Key && slices.Equal(e.Under, other.Under)
}

// sameResult reports whether two edits of one part put the same thing there.
func (e Edit) sameResult(other Edit) bool {
	return e.Sum == other.Sum && e.Mode == other.Mode && (e.Kind == KindEntry || sameJSON(e.Value, other.Value))
}

// A Manner says what happens when a want finds something else in its place.
type Manner int

const (
	// Replace puts the want there, and keeps what it found for the undo.
	Replace Manner = iota
	// ReplaceOwn replaces only what an edit wrote and the user has not changed since.
	ReplaceOwn
	// ReplaceNothing only fills a gap.
	ReplaceNothing
	// Adopt treats what it finds as the owner's own, as after the record was lost. The undo removes
	// it.
	Adopt
)

// A Want is an edit that should hold. The functions below make one.
type Want struct {
	Edit
	Manner Manner
	// Note is the caller's, and comes back in the want's Step.
	Note string

	content []byte
	// mode is for a file or folder that has to be made.
	mode fs.FileMode
	keep bool
}

// Keep wants an edit that is on record to stay as it is, whatever has become of its file.
func Keep(e Edit) Want { return Want{Edit: e, keep: true} }

// File wants a whole file. A file that is there keeps its mode, unless it differs in being executable.
func File(path string, content []byte, mode fs.FileMode) Want {
	return Want{Edit: Edit{Kind: KindFile, Path: path, Sum: sum(content)}, content: content, mode: mode}
}

// Folder wants a folder. The undo removes it if it was made and is empty.
func Folder(path string, mode fs.FileMode) Want {
	return Want{Edit: Edit{Kind: KindFolder, Path: path}, mode: mode}
}

// Mode wants a file or folder that exists to have these permissions.
func Mode(path string, mode fs.FileMode) Want {
	return Want{Edit: Edit{Kind: KindMode, Path: path, Mode: mode.Perm()}}
}

// Line wants a line. Unless key is empty, any line that holds key and is no # comment counts as this one.
func Line(path, text, key string) Want {
	return Want{Edit: Edit{Kind: KindLine, Path: path, Text: text, Key: key}, mode: 0o600}
}

// Block wants text between the lines begin and end, which the caller words as comments of that file.
func Block(path, begin, end, text string) Want {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return Want{Edit: Edit{Kind: KindBlock, Path: path, Text: begin, Key: end, Value: quote(text)}, mode: 0o600}
}

// Setting wants a key of a JSON file to have a value. under names the objects around it.
func Setting(path, key string, value json.RawMessage, under ...string) Want {
	return Want{Edit: Edit{Kind: KindSetting, Path: path, Key: key, Under: under, Value: value}, mode: 0o600}
}

// Entry wants an element in the array at key. A string, and an array that starts with that
// string, count as the same element, so the user may add options to it.
func Entry(path, key string, value json.RawMessage, under ...string) Want {
	return Want{Edit: Edit{Kind: KindEntry, Path: path, Key: key, Under: under, Text: entryName(value), Value: value}, mode: 0o600}
}

// A Goal is all that one owner wants. With no wants, the owner goes.
type Goal struct {
	Owner string
	Wants []Want
}

// An Action is what a step does.
type Action int

const (
	// Write puts a want in place.
	Write Action = iota
	// Skip leaves a want out, because its Manner keeps what is there.
	Skip
	// Remove takes an edit out.
	Remove
	// Restore puts back what an edit replaced.
	Restore
	// Leave forgets an edit that the user has changed since, and keeps the user's version.
	Leave
)

// A Step is one change that the user can see, or one that was not made.
type Step struct {
	Edit
	Action Action
	Note   string
	// Saved, unless empty, is where the file that this step replaces is kept.
	Saved string
	// Blocked says why the step cannot be taken. The other steps go on without it.
	Blocked error
}

// ErrConflict blocks a want that contradicts another owner's.
var ErrConflict = errors.New("another owner wants something else there")

// A FileError is a failed read or write. Path is the user's file, never a temporary one.
type FileError struct {
	Path string
	Err  error
}

func (e *FileError) Error() string { return fmt.Sprintf("cannot change %s: %v", e.Path, e.Err) }
func (e *FileError) Unwrap() error { return e.Err }

func sum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }
