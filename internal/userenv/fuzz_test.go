package userenv

import (
	"maps"
	"strings"
	"testing"
)

// A variable comes back from a real shell as it is, whatever it holds and whatever the shell prints first.
func FuzzReportOfAShell(f *testing.F) {
	f.Add("/usr/bin:/bin", "Welcome\n")
	f.Add("a b\n'c' \"$HOME\" \\000 %s *\n", "\x1b[1m\xff")
	f.Add("", "-n")
	f.Fuzz(func(t *testing.T, value, greeting string) {
		if strings.Contains(value+greeting, "\x00") || len(value+greeting) > 32<<10 {
			t.Skip("no environment can hold that")
		}
		s := shell{program: "/bin/sh", names: []string{"VALUE", "UNSET", "GREETING"}, env: []string{"PATH=/usr/bin:/bin", "VALUE=" + value, "GREETING=" + greeting}}
		got, _, err := s.run(t.Context(), "", "-c", `printf %s "$GREETING"; `+reportCommand)
		if want := map[string]string{"VALUE": value, "UNSET": "", "GREETING": greeting}; err != nil || !maps.Equal(got, want) {
			t.Errorf("the report is %q (%v), want %q", got, err, want)
		}
	})
}
