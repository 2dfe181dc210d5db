package opencode

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/lacode-dev/lacode/internal/wire"
)

var (
	fenceMark = regexp.MustCompile("^(`{3,}|~{3,})([^`]*)$")
	// tableRule is the line below a table's header.
	tableRule = regexp.MustCompile(`^\|?\s*:?-+:?\s*(\|\s*:?-+:?\s*)+\|?$`)
	listMark  = regexp.MustCompile(`^([-*+]|\d+[.)]) `)
)

// A replyLine is a line of a Markdown reply that says something.
type replyLine struct {
	text string
	// inBlock is true in code and in a table.
	inBlock bool
}

// gist picks the line of a reply that a popup shows: the last one, unless the reply ends
// in code or a table. Those make no sense alone, so it is then the opening prose.
func gist(reply string) string {
	lines := replyLines(reply)
	if len(lines) == 0 {
		return ""
	}
	chosen := lines[len(lines)-1]
	prose := slices.DeleteFunc(slices.Clone(lines), func(line replyLine) bool { return line.inBlock })
	if chosen.inBlock && len(prose) > 0 {
		firstBelowHeading := slices.IndexFunc(prose, func(line replyLine) bool { return !strings.HasPrefix(line.text, "#") })
		chosen = prose[max(0, firstBelowHeading)]
	}
	return wire.Cut(chosen.text, maxLine)
}

func replyLines(reply string) (lines []replyLine) {
	var openFence string
	var inTable, inList bool
	for raw := range strings.SplitSeq(reply, "\n") {
		text := strings.TrimSpace(raw)
		fence := fenceMark.FindStringSubmatch(text)
		// Four spaces start code, except below an item of a list.
		indented := strings.HasPrefix(raw, "    ") || strings.HasPrefix(raw, "\t")
		switch {
		case openFence == "" && fence != nil:
			openFence = fence[1]
		case fence != nil && fence[2] == "" && strings.HasPrefix(fence[1], openFence):
			openFence = ""
		case openFence == "" && tableRule.MatchString(text) && len(lines) > 0:
			inTable, lines[len(lines)-1].inBlock = true, true
		case text == "":
			inTable = false
		case strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Number, unicode.So) }):
			inList = listMark.MatchString(text) || inList && raw != strings.TrimLeft(raw, " \t")
			lines = append(lines, replyLine{text, openFence != "" || inTable || text[0] == '|' || indented && !inList})
		}
	}
	return lines
}
