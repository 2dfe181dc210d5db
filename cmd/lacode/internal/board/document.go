package board

import (
	"strings"

	"github.com/lacode-dev/lacode/internal/wire"
)

// A document is the text of the pane, before it is wrapped.
type document []paragraph

// A paragraph is one line of the source.
type paragraph struct {
	line
	// hanging starts each further row that it wraps to.
	hanging span
}

// A wrapped is one row of a document on the screen.
type wrapped struct {
	line
	// start and end place it in the document. They mean the same at any width.
	start, end int
}

func (d document) wrap(width int) (rows []wrapped) {
	offset := 0
	for _, p := range d {
		hanging := p.hanging
		if cells(hanging.text) > width/3 {
			hanging = span{}
		}
		start := 0
		for _, end := range breaks(p.String(), width, width-cells(hanging.text)) {
			l := p.slice(start, end)
			if start > 0 {
				l = append(line{hanging}, l...)
			}
			rows, start = append(rows, wrapped{l, offset + start, offset + end}), end
		}
		// The line's end counts too, so that an empty line has a place of its own.
		rows[len(rows)-1].end++
		offset += start + 1
	}
	return rows
}

func sourceLines(text string) []string {
	text = strings.TrimRight(wire.Clean(text), "\n")
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

func (d *document) add(l ...span) { *d = append(*d, paragraph{line: l}) }

// gap adds an empty line, unless there is one.
func (d *document) gap() {
	if len(*d) > 0 && len((*d)[len(*d)-1].line) > 0 {
		d.add()
	}
}

func (d *document) addText(t tone, text string) {
	for _, source := range sourceLines(text) {
		s := say(t, source)
		*d = append(*d, paragraph{line{s}, spaces(indentOf(s.text))})
	}
}

// addCode adds a command or a diff. Line breaks matter in code, so each row
// that only continues a wrapped line is marked.
func (d *document) addCode(text string) {
	inDiff := false
	lines := sourceLines(text)
	for i, source := range lines {
		t := plain
		switch {
		case isFileHeader(lines, i):
			t, inDiff = faint, true
		case strings.HasPrefix(source, "@@"):
			t, inDiff = accent, true
		case inDiff:
			t, inDiff = diffTone(source), source == "" || strings.ContainsAny(source[:1], `+- \`)
		}
		d.addCodeLine(t, source)
	}
}

func (d *document) addCodeLine(t tone, source string) {
	*d = append(*d, paragraph{line{say(t, source)}, say(faint, "↪ ")})
}

// isFileHeader reports whether line i is part of a diff's file header. It looks
// at the lines around it, since a removed "-- comment" also starts with "--- ".
func isFileHeader(lines []string, i int) bool {
	starts := func(offset int, prefix string) bool {
		return i+offset >= 0 && i+offset < len(lines) && strings.HasPrefix(lines[i+offset], prefix)
	}
	for at := -1; at <= 2; at++ {
		if starts(at, "--- ") && starts(at+1, "+++ ") && starts(at+2, "@@") {
			return at <= 0 || starts(0, "Index: ") || starts(0, "====") || starts(0, "diff ") || starts(0, "index ")
		}
	}
	return false
}

func diffTone(source string) tone {
	switch {
	case strings.HasPrefix(source, "+"):
		return good
	case strings.HasPrefix(source, "-"):
		return bad
	}
	return plain
}

// addMarkdown adds a reply or a plan. It removes only the marks of bold text,
// so that formatting cannot hide any of the content.
func (d *document) addMarkdown(text string) {
	fence, isDiff := "", false
	for _, source := range sourceLines(text) {
		trimmed := strings.TrimSpace(source)
		switch {
		case fence == "" && (strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~")):
			fence, isDiff = trimmed[:3], strings.HasSuffix(trimmed, "diff")
			d.addText(faint, source)
		case fence != "" && strings.HasPrefix(trimmed, fence):
			fence = ""
			d.addText(faint, source)
		case fence != "" && isDiff:
			d.addCodeLine(diffTone(source), source)
		case fence != "":
			d.addCodeLine(special, source)
		case strings.HasPrefix(trimmed, "#"):
			d.addText(hotkey, source)
		default:
			*d = append(*d, paragraph{inline(source), spaces(indentOf(drawable(source)))})
		}
	}
}

// inline marks `code` and **bold** text.
func inline(source string) (l line) {
	for source != "" {
		start := strings.IndexAny(source, "`*")
		if start < 0 {
			break
		}
		before, rest := source[:start], source[start:]
		code, afterCode, isCode := enclosed(rest, "`")
		bold, afterBold, isBold := enclosed(rest, "**")
		switch {
		case isCode:
			l, source = append(l, say(plain, before), say(special, "`"+code+"`")), afterCode
		// A path such as **/build/** keeps its stars.
		case isBold && (before == "" || strings.HasSuffix(before, " ")) && !strings.ContainsAny(bold[:1], " /.*"):
			l, source = append(l, say(plain, before), say(strong, bold)), afterBold
		default:
			l, source = append(l, say(plain, source[:start+1])), source[start+1:]
		}
	}
	if source != "" {
		l = append(l, say(plain, source))
	}
	return l
}

// enclosed splits text that starts with mark into what lies before the next
// mark and what follows that.
func enclosed(text, mark string) (inside, after string, found bool) {
	text, found = strings.CutPrefix(text, mark)
	if found {
		inside, after, found = strings.Cut(text, mark)
	}
	return inside, after, found && inside != ""
}

// indentOf is where the text of a line starts, after its spaces and the mark of a list's item.
func indentOf(text string) int {
	rest := strings.TrimLeft(text, " ")
	for _, mark := range []string{"- ", "* ", ". ", ") "} {
		if item, isItem := strings.CutPrefix(strings.TrimLeft(rest, "0123456789"), mark); isItem {
			return len(text) - len(item)
		}
	}
	return len(text) - len(rest)
}
