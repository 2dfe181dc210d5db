package tunnel

import (
	"strings"
	"testing"
)

// A login URL is one that ssh printed, is safe to show, and never comes from the banner before a login that worked.
func FuzzLoginURL(f *testing.F) {
	f.Add("# To authenticate, visit: https://login.example.com/a/1f2e.\n")
	f.Add("Sign in at <http://example.com/\x1b[2J> or 'https://example.com/b')")
	f.Add("visit https://example.com\nAuthenticated to devbox\nhttps://example.com/news")
	f.Fuzz(func(t *testing.T, said string) {
		url := loginURL(said)
		isUnsafe := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"'<>`, r) }
		if url != "" && (!strings.HasPrefix(url, "http") || !strings.Contains(said, url) || strings.ContainsFunc(url, isUnsafe)) {
			t.Errorf("the URL is %q", url)
		}
		if url := loginURL(said + "\nAuthenticated to devbox.\n"); url != "" {
			t.Errorf("the banner gave %q", url)
		}
	})
}
