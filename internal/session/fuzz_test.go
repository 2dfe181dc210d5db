package session

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// The opening of an agent's reply is one short line of it, and the whole reply is capped and stays as it is once clean.
func FuzzReply(f *testing.F) {
	f.Add("# Result\n\n```go\nx := 1\n```\nThe cart is fixed.")
	f.Add("a | b\n--- | ---\n1 | 2\n\n- item\n    more")
	f.Add("\x1b]0;title\a\xff\r\n~~~")
	f.Fuzz(func(t *testing.T, reply string) {
		opening := Opening(reply)
		if len(opening) > maxText || strings.Contains(opening, "\n") || !strings.Contains(reply, strings.TrimRight(opening, "…")) {
			t.Errorf("the opening is %q", opening)
		}
		clean := CleanReply(reply)
		if len(clean) > MaxReply || !utf8.ValidString(clean) || strings.ContainsAny(clean, "\x00\a\x1b\r") || CleanReply(clean) != clean {
			t.Errorf("the clean reply is %q", clean)
		}
	})
}
