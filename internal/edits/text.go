package edits

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// The edit of a line. It keeps the text's line ends and its byte order mark.

const byteOrderMark = "\ufeff"

// bare is a line without its line end, its blanks and a byte order mark.
func bare(line []byte) string {
	return strings.TrimSpace(strings.TrimPrefix(string(line), byteOrderMark))
}

// withLineEnds gives lines the line ends that text has.
func withLineEnds(text []byte, lines string) []byte {
	if bytes.Contains(text, []byte("\r\n")) {
		lines = strings.ReplaceAll(lines, "\n", "\r\n")
	}
	return []byte(lines)
}

// appendLines adds lines at the end, and notes in the edit if the last line had to be ended first.
func (e *Edit) appendLines(text []byte, lines string) []byte {
	if len(text) > 0 && text[len(text)-1] != '\n' {
		e.Unterminated, lines = sum(text), "\n"+lines
	}
	return slices.Concat(text, withLineEnds(text, lines))
}

// withoutAddedLineEnd takes back the line end that appendLines added, if the text is otherwise as it was.
func (e Edit) withoutAddedLineEnd(text []byte) []byte {
	for _, end := range []string{"\n", "\r\n"} {
		if shorter := bytes.TrimSuffix(text, []byte(end)); sum(shorter) == e.Unterminated {
			return shorter
		}
	}
	return text
}

func (w Want) applyLine(now state, old *Edit) (outcome, error) {
	if w.Text == "" || w.Text != bare([]byte(w.Text)) || strings.ContainsAny(w.Text, "\r\n") {
		return outcome{}, fmt.Errorf("%q is not one line", w.Text)
	}
	if old != nil {
		w.Unterminated = old.Unterminated
	}
	switch listed := len(w.withoutLine(now.content)) != len(now.content); {
	case !listed:
		now = now.holding(w.appendLines(now.content, w.Text+"\n"), w.mode)
	case old == nil && w.Manner != Adopt:
		return outcome{}, nil
	}
	return outcome{next: now, edit: &w.Edit}, nil
}

func (e Edit) withoutLine(text []byte) (rest []byte) {
	for line := range bytes.Lines(text) {
		content := bare(line)
		amended := e.Key != "" && strings.Contains(content, e.Key) && !strings.HasPrefix(content, "#")
		if content != e.Text && !amended {
			rest = append(rest, line...)
		} else if bytes.HasPrefix(line, []byte(byteOrderMark)) {
			rest = append(rest, byteOrderMark...)
		}
	}
	return rest
}

func (e Edit) revertLine(now state) outcome {
	now.content = e.withoutAddedLineEnd(e.withoutLine(now.content))
	return outcome{next: now, action: Remove}
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
