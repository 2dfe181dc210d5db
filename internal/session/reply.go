package session

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lacode-dev/lacode/internal/wire"
)

// A replyLine is a line of a Markdown reply that has content, unlike a blank line, a fence or a
// rule.
type replyLine struct {
	text string
	// inBlock is true in code and in a table.
	inBlock bool
}

// Opening is the first line of prose in a Markdown reply, which is what a popup shows.
// Headings, code and tables say little alone, so they count only where there is nothing else.
func Opening(reply string) string {
	lines := replyLines(wire.Cut(reply, MaxReply))
	if len(lines) == 0 {
		return ""
	}
	chosen := slices.IndexFunc(lines, func(line replyLine) bool { return !line.inBlock && !strings.HasPrefix(line.text, "#") })
	if chosen < 0 {
		chosen = max(0, slices.IndexFunc(lines, func(line replyLine) bool { return !line.inBlock }))
	}
	return wire.Cut(lines[chosen].text, maxText)
}

func replyLines(reply string) (lines []replyLine) {
	// These patterns are compiled here because most processes never need them, and package
	// variables would slow every start.
	fenceMark := regexp.MustCompile("^(`{3,}|~{3,})([^`]*)$")
	ruleBelowHeader := regexp.MustCompile(`^\|?\s*:?-+:?\s*(\|\s*:?-+:?\s*)+\|?$`)
	listMark := regexp.MustCompile(`^([-*+]|\d+[.)]) `)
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
		case openFence == "" && ruleBelowHeader.MatchString(text) && len(lines) > 0:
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

// CleanReply caps a reply and makes it safe for a terminal. It keeps both ends of a long one. The
// first cut avoids cleaning a huge text, and the second is needed because cleaning can add bytes.
func CleanReply(reply string) string { return keepEnds(wire.Clean(keepEnds(reply))) }

func keepEnds(reply string) string {
	if len(reply) <= MaxReply {
		return reply
	}
	const gap = "\n\n(The middle is too long to send. Read it in the agent itself.)\n\n"
	half := MaxReply/2 - len(gap)
	end := len(reply) - half
	for end < len(reply) && !utf8.RuneStart(reply[end]) {
		end++
	}
	return wire.Cut(reply, half) + gap + reply[end:]
}
