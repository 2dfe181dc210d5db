package jump

import (
	"maps"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/session"
)

func TestTheHostTellsWhichLoginsAreTheLaptops(t *testing.T) {
	const week = 7 * 24 * 3600
	at := func(port int, age float64) session.Login {
		return session.Login{Port: port, Age: age, Columns: 80, Rows: 24}
	}
	wide := at(9, 99.8)
	wide.Columns = 200
	for _, c := range []struct {
		name         string
		laptop, host []session.Login
		// want has the laptop's login for the host's first, second and third, which are "a", "b" and "c".
		want map[string]int
	}{
		{"the port wins over a likelier start", []session.Login{at(1, 100)}, []session.Login{at(9, 99.9), at(1, 90)}, map[string]int{"b": 1}},
		{"NAT", []session.Login{at(1, 50), at(2, 100)}, []session.Login{at(8, 99.5), at(9, 49.5)}, map[string]int{"a": 2, "b": 1}},
		{"a password that took a minute", []session.Login{at(0, 100)}, []session.Login{at(9, 40)}, map[string]int{"a": 1}},
		{"a slow request", []session.Login{at(0, 100)}, []session.Login{at(9, 102)}, map[string]int{"a": 1}},
		{"clocks that drifted for a week", []session.Login{at(0, week)}, []session.Login{at(9, week+30)}, map[string]int{"a": 1}},
		{"a ControlMaster", []session.Login{at(0, 98), at(1, 100), at(0, 99)}, []session.Login{at(1, 99.5), at(1, 98.9), at(1, 97.9)}, map[string]int{"a": 2, "b": 3, "c": 1}},
		{"a ControlMaster and a slow request", []session.Login{at(1, 100), at(0, 99), at(0, 98)}, []session.Login{at(1, 100.2), at(1, 99.7), at(1, 98.7)}, map[string]int{"a": 1, "b": 2, "c": 3}},
		{"two that began together", []session.Login{at(1, 100), at(2, 99.9)}, []session.Login{at(8, 99.5), at(9, 99.4)}, map[string]int{"a": 1, "b": 2}},
		{"one that overtook a password", []session.Login{at(1, 100), at(2, 70)}, []session.Login{at(8, 69.5), at(9, 40)}, map[string]int{"a": 2, "b": 1}},
		{"an ssh that never got in", []session.Login{at(1, 100), at(2, 70)}, []session.Login{at(8, 69.5)}, map[string]int{"a": 2}},
		{"a slow request, and another laptop a minute later", []session.Login{at(0, 100)}, []session.Login{at(8, 100.3), at(9, 40)}, map[string]int{"a": 1}},
		{"a client whose ssh died in a sleep", []session.Login{at(2, 100)}, []session.Login{at(1, 5000), at(9, 99)}, map[string]int{"b": 1}},
		{"a port that was used again", []session.Login{at(1, 100)}, []session.Login{at(1, 5000)}, nil},
		{"another laptop just before and after", []session.Login{at(1, 100)}, []session.Login{at(7, 101), at(8, 99.5), at(9, 99)}, map[string]int{"b": 1}},
		{"another laptop with another size", []session.Login{at(1, 100)}, []session.Login{wide, at(8, 99.5)}, map[string]int{"b": 1}},
		{"another laptop much later", []session.Login{at(1, 1000)}, []session.Login{at(9, 100)}, nil},
		{"no login", nil, []session.Login{at(9, 100)}, nil},
	} {
		var host []Login
		for i, l := range c.host {
			host = append(host, Login{Login: l, TTY: "abc"[i : i+1]})
		}
		if got := pair(c.laptop, host); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestACommandLineSaysWhereALoginGoes(t *testing.T) {
	// want is empty for an ssh that has no terminal.
	for line, want := range map[string]string{
		"ssh devbox": "devbox",
		"ssh -At -p 22 -ikey dev@DevBox tmux a -t x": "devbox",
		"ssh -J devbox gpubox":                       "gpubox",
		"ssh -tJ devbox gpubox":                      "gpubox",
		"ssh -oControlPath=/tmp/fNT devbox -t ls -n": "devbox",
		"ssh -- devbox":                              "devbox",
		"ssh ssh://dev@devbox:22":                    "devbox",
		"ssh -W [gpubox]:22 devbox":                  "",
		"ssh devbox -NL 80:localhost:80":             "",
		"ssh -p":                                     "",
		"ssh":                                        "",
	} {
		to, hasTerminal := destination("ssh", strings.Fields(line))
		if got := hostOf(to); hasTerminal && got != want || !hasTerminal && want != "" {
			t.Errorf("%s: goes to %q, with a terminal: %v", line, got, hasTerminal)
		}
	}
	for _, typed := range []string{"devbox", "dev@devbox tmux attach", "devbox -- tmux a", "-p 60001 devbox", "--ssh=ssh -p 2222 devbox -- tmux a", "-- devbox tmux a"} {
		if to, _ := destination("mosh-client", []string{"mosh-client", "-# " + typed + " |", "192.0.2.1", "60001"}); hostOf(to) != "devbox" {
			t.Errorf("mosh %s: goes to %q", typed, to)
		}
	}
}
