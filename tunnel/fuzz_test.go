package tunnel

import (
	"slices"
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

// Every file of a config is one that ssh named, none is read twice as a root, and each option is a line that ssh printed.
func FuzzWhatSSHSaysOfItsConfig(f *testing.F) {
	f.Add("debug1: Reading configuration data /etc/ssh/ssh_config\r\n" +
		"debug3: /etc/ssh/ssh_config line 19: Including file /etc/ssh/a b.conf depth 0\r\n" +
		"debug1: Reading configuration data /etc/ssh/a b.conf\r\ndebug1: Reading configuration data /etc/ssh/ssh_config\r\n")
	f.Add("debug1: x line 99999999999999999999: include y matched no files\nx: line 3: Bad configuration option: hots")
	f.Add("hostname devbox\r\nproxyjump a,dev@[::1]:22\n\n \nuser")
	f.Fuzz(func(t *testing.T, said string) {
		config, complaints := parseTrace(said)
		for _, found := range append(config.files(), complaints...) {
			if !strings.Contains(said, found) || strings.Contains(found, "\n") {
				t.Errorf("it found %q", found)
			}
		}
		if distinct := slices.Compact(slices.Sorted(slices.Values(config.roots))); len(distinct) != len(config.roots) {
			t.Errorf("the roots are %q", config.roots)
		}
		for name, value := range parseOptions([]byte(said)) {
			if !strings.Contains(said, strings.TrimSuffix(name+" "+value, " ")) || strings.Contains(name+value, "\n") {
				t.Errorf("%q is %q", name, value)
			}
		}
	})
}
