package board

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/lacode-dev/lacode/internal/wire"
)

// A span is text in one tone. Make one with [say], so that no text reaches the screen uncleaned.
type span struct {
	text string
	tone tone
	// selected puts it on the background of the selected row.
	selected bool
}

// A line is one row of the screen, or a part of one.
type line []span

// say makes a span from any text, which it cleans for the screen.
func say(t tone, text string) span { return span{text: drawable(text), tone: t} }

func spaces(count int) span { return span{text: strings.Repeat(" ", max(count, 0))} }

func (s span) with(text string) span {
	s.text = text
	return s
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// drawable turns any text into one line without control characters. It drops
// characters that take no cell, since they would join whatever is drawn before
// them.
func drawable(text string) string {
	if isASCII(text) {
		return text
	}
	var out strings.Builder
	for text = strings.ReplaceAll(wire.CleanLine(text), "\t", "    "); text != ""; {
		cluster, width := firstCluster(text)
		if width > 0 {
			out.WriteString(cluster)
		}
		text = text[len(cluster):]
	}
	return out.String()
}

// firstCluster returns the first character as the user sees it, and its cells. Terminals measure
// emoji in two ways, and the greater width keeps either from pushing text off the screen.
func firstCluster(text string) (cluster string, width int) {
	if isASCII(text[:min(2, len(text))]) {
		return text[:1], 1
	}
	cluster, width = ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
	_, byRunes := ansi.FirstGraphemeCluster(cluster, ansi.WcWidth)
	return cluster, max(width, byRunes)
}

// fitting returns how many bytes of a drawable text fit in room cells, and the cells that they take.
func fitting(text string, room int) (length, used int) {
	for length < len(text) {
		cluster, width := firstCluster(text[length:])
		if used+width > room {
			break
		}
		length, used = length+len(cluster), used+width
	}
	return length, used
}

// cells returns the width of a drawable text on the screen.
func cells(text string) int {
	if isASCII(text) {
		return len(text)
	}
	_, used := fitting(text, 2*len(text))
	return used
}

func (l line) width() (width int) {
	for _, s := range l {
		width += cells(s.text)
	}
	return width
}

func (l line) String() string {
	var text strings.Builder
	for _, s := range l {
		text.WriteString(s.text)
	}
	return text.String()
}

// slice keeps the bytes of String from start to end.
func (l line) slice(start, end int) (part line) {
	for _, s := range l {
		if from, to := max(start, 0), min(end, len(s.text)); from < to {
			part = append(part, s.with(s.text[from:to]))
		}
		start, end = start-len(s.text), end-len(s.text)
	}
	return part
}

// fit cuts or pads the line to exactly width cells.
func (l line) fit(width int) line {
	if used := l.width(); used <= width {
		return append(l[:len(l):len(l)], spaces(width-used))
	}
	if width <= 0 {
		return nil
	}
	var cut line
	room := width - 1
	for _, s := range l {
		length, used := fitting(s.text, room)
		cut, room = append(cut, s.with(s.text[:length])), room-used
		if length < len(s.text) {
			cut = append(cut, s.with("…"))
			break
		}
	}
	return append(cut, spaces(room))
}

// apart puts left and right at the two ends of width cells. right gets at most two thirds of them, unless left needs less.
func apart(left, right line, width int) line {
	room := min(right.width(), max(2*width/3, width-left.width()-1))
	if room <= 0 {
		return left.fit(width)
	}
	return append(append(left.fit(width-room-1), spaces(1)), right.fit(room)...)
}

// joined puts a dot between the parts that are not empty.
func joined(parts ...span) (l line) {
	for _, part := range parts {
		if part.text != "" && l != nil {
			l = append(l, say(faint, " · "))
		}
		if part.text != "" {
			l = append(l, part)
		}
	}
	return l
}

// breaks returns where each row of a drawable text ends, when the first has first cells and the others rest.
// It breaks after a space where it can, and drops nothing.
func breaks(text string, first, rest int) (ends []int) {
	for start, room := 0, first; ; room = rest {
		length, _ := fitting(text[start:], room)
		if start+length == len(text) {
			return append(ends, len(text))
		}
		indent := len(text[start:]) - len(strings.TrimLeft(text[start:], " "))
		if space := strings.LastIndexByte(text[start:start+length], ' '); space > indent && space >= length/3 {
			length = space + 1
		}
		if length == 0 {
			cluster, _ := firstCluster(text[start:])
			length = len(cluster)
		}
		start += length
		if start == len(text) {
			return append(ends, start)
		}
		ends = append(ends, start)
	}
}

// wrap breaks the line into at most limit rows, and cuts the last if there is more.
func (l line) wrap(width, limit int) (rows []line) {
	start, text := 0, l.String()
	for _, end := range breaks(text, width, width) {
		if len(rows) >= limit-1 {
			return append(rows, l.slice(start, len(text)).fit(width))[:max(limit, 0)]
		}
		rows, start = append(rows, l.slice(start, end)), end
	}
	return rows
}
