package edits

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The edits of a line and of a block. Both keep the text's line ends and its byte order mark.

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

// A span is where a block lies in a text: from and to include its markers, start and end do not.
type span struct{ from, start, end, to int }

// findBlock returns nil if the text has no such block.
func (e Edit) findBlock(text []byte) (*span, error) {
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is UTF-16 or not text at all")
	}
	var found *span
	offset := len(text) - len(bytes.TrimPrefix(text, []byte(byteOrderMark)))
	for line := range bytes.Lines(text[offset:]) {
		switch next, content := offset+len(line), bare(line); {
		case content == e.Text && found != nil:
			return nil, fmt.Errorf("it has the line %q twice", e.Text)
		case content == e.Text:
			found = &span{from: offset, start: next}
		case content == e.Key && found != nil && found.to == 0:
			found.end, found.to = offset, next
		}
		offset += len(line)
	}
	if found != nil && found.to == 0 {
		return nil, fmt.Errorf("it has the line %q, and no %q after it", e.Text, e.Key)
	}
	return found, nil
}

// body is the block's text, as an edit stores it.
func (s span) body(text []byte) json.RawMessage {
	return quote(strings.ReplaceAll(string(text[s.start:s.end]), "\r\n", "\n"))
}

func (s span) withBody(text []byte, body json.RawMessage) []byte {
	return slices.Concat(text[:s.start], withLineEnds(text, unquote(body)), text[s.end:])
}

func (w Want) applyBlock(now state, old *Edit) (outcome, error) {
	lines := w.Text + "\n" + unquote(w.Value) + w.Key + "\n"
	if alone, err := w.findBlock([]byte(lines)); err != nil || alone == nil || alone.to != len(lines) {
		return outcome{}, errors.New("a block needs two different markers of one line each, and its text may hold neither")
	}
	block, err := w.findBlock(now.content)
	if err != nil {
		return outcome{}, err
	}
	if old != nil {
		w.Unterminated, w.Previous = old.Unterminated, old.Previous
	}
	if block == nil {
		next := now.holding(w.appendLines(now.content, lines), w.mode)
		return outcome{next: next, edit: &w.Edit}, nil
	}
	body := block.body(now.content)
	ours := old != nil && sameJSON(old.Value, body)
	switch {
	case sameJSON(body, w.Value) && old == nil && w.Manner != Adopt:
		return outcome{}, nil
	case sameJSON(body, w.Value):
		return outcome{next: now, edit: &w.Edit}, nil
	case !w.mayReplace(ours):
		return outcome{action: Skip}, nil
	case !ours && w.Manner != Adopt:
		w.Previous = body
	}
	now.content = block.withBody(now.content, w.Value)
	return outcome{next: now, edit: &w.Edit}, nil
}

func (e Edit) revertBlock(now state) (outcome, error) {
	block, err := e.findBlock(now.content)
	switch {
	case err != nil:
		return outcome{}, err
	case block == nil:
		return outcome{next: now, action: Remove}, nil
	case !sameJSON(block.body(now.content), e.Value):
		return outcome{next: now, action: Leave}, nil
	case e.Previous != nil:
		now.content = block.withBody(now.content, e.Previous)
		return outcome{next: now, action: Restore}, nil
	}
	now.content = e.withoutAddedLineEnd(slices.Concat(now.content[:block.from], now.content[block.to:]))
	return outcome{next: now, action: Remove}, nil
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

func unquote(value json.RawMessage) (text string) {
	_ = json.Unmarshal(value, &text)
	return text
}
