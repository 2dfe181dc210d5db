package wire

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clean makes text safe for a desktop and a terminal. Line breaks and tabs
// stay. Invalid UTF-8, other control characters and direction overrides become
// visible replacements.
func Clean(text string) string {
	const controlPictures, deletePicture = 0x2400, 0x2421
	// Map also turns each invalid byte into U+FFFD.
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r < ' ':
			return controlPictures + r
		case r == 0x7f:
			return deletePicture
		case unicode.IsControl(r) || isOverride(r) || unicode.In(r, unicode.Zl, unicode.Zp):
			return utf8.RuneError
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// isOverride reports whether r overrides or isolates the text's direction. It leaves out the plain
// direction marks, which right-to-left prose needs.
func isOverride(r rune) bool { return r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069 }

// StripColours removes the codes with which programs colour their output and mark links in it.
// Other escapes stay, and Clean makes them visible.
func StripColours(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return regexp.MustCompile(`\x1b(\[[0-9;:]*m|\[0?K|\(B|\]8;[^\a\x1b\n]*(\a|\x1b\\))`).ReplaceAllString(text, "")
}

// CleanLine is Clean for one line: it draws line breaks as ⏎.
func CleanLine(text string) string { return strings.ReplaceAll(Clean(text), "\n", "⏎") }

// Cut shortens text to at most limit bytes, ending it with … if anything went.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:max(0, limit-len("…"))], "") + "…"
}
