package fit

import (
	"strings"
	"testing"
)

func TestLinesAreCountedAsTheyWrap(t *testing.T) {
	ten := Box{Width: 10 * Column, Lines: 2, Font: Monospaced}
	gnome := Box{Width: 2800, Lines: 6}
	for _, c := range []struct {
		box   Box
		text  string
		lines int
	}{
		{ten, "", 1},
		{ten, "0123456789", 1},
		{ten, "a\n\nb", 3},
		{ten, "aaaaaa bbbbbb cccccc", 3},
		{ten, "aaaaa/bbbbbb/ccccc", 3},
		{ten, "x aaaaa ./bbb", 2},               // no break comes before a full stop
		{ten, strings.Repeat("a", 19), 3},       // each broken line ends in a hyphen
		{ten, "你好你好\n你", 3},                     // two tall lines take the room of three
		{gnome, strings.Repeat("i", 100), 1},    // narrow letters
		{gnome, strings.Repeat("W", 100), 4},    // wide ones
		{gnome, strings.Repeat("\ufdfd", 9), 7}, // a phrase in one character
		{Box{Width: 10 * Column, Lines: 2, ClipsWords: true}, strings.Repeat("a", 12), 3},
		{Box{Width: 10 * Column, Font: AnyFont}, strings.Repeat("i", 11), 2},
	} {
		if got := c.box.Count(c.text); got != c.lines {
			t.Errorf("%q takes %d lines, want %d", c.text, got, c.lines)
		}
	}
}

func TestShortenKeepsAsMuchAsFits(t *testing.T) {
	box := Box{Width: 10 * Column, Lines: 1, Font: Monospaced}
	for text, want := range map[string]string{"0123456789": "0123456789", "0123456789a": "012345678…", "ab\ncd": "ab…", "éééééééééééé": "ééééééééé…"} {
		if got := Shorten(text, box.Holds); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
