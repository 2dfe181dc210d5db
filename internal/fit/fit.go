// Package fit estimates how many lines a text takes in a box on the screen.
//
// A notification server never says how much of a text it drew, so lacode wraps
// the text itself, by Unicode's rules for line breaks as Pango and Qt do. Every
// estimate is on the high side, so that a text that fits here is on the screen whole.
package fit

import (
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// A Width is in hundredths of an em.
type Width int

// Column is the width of one character of a monospaced font.
const Column Width = 60

// A Font is the sort of font that a server draws with.
type Font int

// The fonts. AnyFont takes each character at the wider of the other two.
const (
	Proportional Font = iota
	Monospaced
	AnyFont
)

// A Box is where a server draws a text. The zero Box holds any text.
type Box struct {
	Width Width
	Lines int
	Font  Font
	// ClipsWords means that a word wider than the box is cut off, not wrapped.
	ClipsWords bool
}

// Holds reports whether all of text shows.
func (b Box) Holds(text string) bool { return b.Width == 0 || b.Count(text) <= b.Lines }

// Count is the number of lines that text needs. It is over b.Lines for a text that would be clipped.
func (b Box) Count(text string) (lines int) {
	for paragraph := range strings.SplitSeq(text, "\n") {
		lines += b.wrap(paragraph)
	}
	// Other fonts make their lines higher, by up to a half, and servers limit a box by its height.
	if strings.ContainsFunc(text, isTall) {
		lines += lines / 2
	}
	return lines
}

func (b Box) wrap(paragraph string) (lines int) {
	lines = 1
	used := Width(0)
	for state := -1; paragraph != ""; {
		var word string
		word, paragraph, _, state = uniseg.FirstLineSegmentInString(paragraph, state)
		width := b.Measure(word)
		if used > 0 && used+width > b.Width {
			lines, used = lines+1, 0
		}
		if width <= b.Width {
			used += width
			continue
		}
		if b.ClipsWords {
			return b.Lines + 1
		}
		// A long word is broken anywhere, and Pango adds a hyphen.
		for _, r := range word {
			if used > 0 && used+b.widthOf(r)+b.widthOf('-') > b.Width {
				lines, used = lines+1, 0
			}
			used += b.widthOf(r)
		}
	}
	return lines
}

// Measure is the width of text on one line.
func (b Box) Measure(text string) (width Width) {
	for _, r := range text {
		width += b.widthOf(r)
	}
	return width
}

func (b Box) widthOf(r rune) Width {
	switch {
	case r == '\t':
		return 8 * Column
	case b.Font == Monospaced && !isTall(r):
		return Column
	case b.Font == AnyFont:
		return max(Column, Box{}.widthOf(r))
	case r >= ' ' && r <= '~':
		return asciiWidths[r-' ']
	case unicode.In(r, unicode.Mn, unicode.Cf):
		return Column // no width on its letter, but a whole cell where a font lacks it
	case isAlphabetic(r) || isMark(r):
		return 100
	case r == '⸺' || r == '⸻' || r >= 0xfb50 && r <= 0xfdff || r >= 0x10000 && r < 0x1f000:
		return 1200 // long dashes, ligatures of whole phrases, and ancient scripts
	case r >= 0xb80 && r <= 0x1cff || r >= 0xa800 && r <= 0xabff:
		return 300 // the widest letters of Tamil, Myanmar, Javanese and their like
	}
	return 150
}

// asciiWidths has, from the space on, the greater of each character's widths in Cantarell and in Noto Sans.
var asciiWidths = [...]Width{
	26, 27, 42, 65, 58, 99, 73, 24, 30, 30, 55, 58, 27, 42, 27, 37, //  !"#$%&'()*+,-./
	61, 57, 57, 57, 60, 57, 58, 57, 58, 58, 27, 27, 58, 58, 58, 43, // 0123456789:;<=>?
	100, 64, 65, 65, 73, 58, 56, 73, 74, 34, 40, 62, 52, 91, 76, 78, // @ABCDEFGHIJKLMNO
	61, 78, 62, 55, 57, 73, 60, 98, 60, 58, 64, 35, 37, 35, 58, 50, // PQRSTUVWXYZ[\]^_
	50, 56, 62, 48, 62, 56, 34, 62, 62, 26, 26, 53, 28, 94, 62, 61, // `abcdefghijklmno
	62, 62, 41, 48, 36, 62, 51, 79, 53, 51, 47, 38, 55, 38, 58, // pqrstuvwxyz{|}~
}

// isAlphabetic is true for the Latin, Greek and Cyrillic that every desktop's own font has.
func isAlphabetic(r rune) bool { return r >= 0xa0 && r < 0x17f || r >= 0x370 && r < 0x460 }

// isMark is true for the signs that lacode itself puts in a popup, and for common punctuation.
func isMark(r rune) bool { return strings.ContainsRune("⏎⇥…−→–—‘’“”•", r) }

func isTall(r rune) bool { return r > '~' && !isAlphabetic(r) && !isMark(r) }

// Shorten returns the longest start of text, ended with …, for which fits is true. It may be only the ….
func Shorten(text string, fits func(string) bool) string {
	if fits(text) {
		return text
	}
	runes := []rune(text)
	start := func(length int) string { return strings.TrimRightFunc(string(runes[:length]), unicode.IsSpace) + "…" }
	longest, tooLong := 0, len(runes)
	for tooLong-longest > 1 {
		if middle := (longest + tooLong) / 2; fits(start(middle)) {
			longest = middle
		} else {
			tooLong = middle
		}
	}
	return start(longest)
}
