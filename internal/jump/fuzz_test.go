package jump

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/session"
)

// A destination is a word of the command line, and neither an option's value nor the remote command changes it.
func FuzzCommandLineOfALogin(f *testing.F) {
	f.Add("-p\x0022\x00dev@devbox\x00-t\x00tmux")
	f.Add("-NfL8080:localhost:80\x00--\x00-devbox")
	f.Add("-# --ssh=ssh -p 22 devbox -- tmux |\x00\x00-")
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, "\x00")
		if to, _ := destination("ssh", append([]string{"ssh"}, args...)); to != "" && !slices.Contains(args, to) {
			t.Errorf("ssh goes to %q", to)
		}
		if to, _ := destination("mosh-client", append([]string{"mosh-client"}, args...)); !strings.Contains(args[0], to) || strings.HasPrefix(to, "-") {
			t.Errorf("mosh goes to %q", to)
		}
		whole := append([]string{"ssh", "-o", args[0], "-i./" + args[0], "dev@DevBox", "run"}, args...)
		if to, hasTerminal := destination("ssh", whole); hostOf(to) != "devbox" || !hasTerminal {
			t.Errorf("%q goes to %q, with a terminal: %v", whole, to, hasTerminal)
		}
	})
}

// Whatever a laptop says of its logins, each is paired with at most one terminal, which has its port or its size.
func FuzzLoginsOfALaptop(f *testing.F) {
	f.Add(`[{"port":50122,"age":61,"columns":80,"rows":24},{"age":30.5,"columns":120,"rows":40}]`)
	f.Add(`[{"port":50122,"age":1e308},{"port":50122,"age":-1e308},{"port":50122,"age":60},null]`)
	host := []Login{
		{TTY: "a", Login: session.Login{Port: 50122, Age: 60, Columns: 80, Rows: 24}},
		{TTY: "b", Login: session.Login{Port: 50122, Age: 30, Columns: 120, Rows: 40}},
		{TTY: "c", Login: session.Login{Age: 29, Columns: 120, Rows: 40}},
	}
	f.Fuzz(func(t *testing.T, said string) {
		var laptop []session.Login
		_ = json.Unmarshal([]byte(said), &laptop) // what was read before an error is input too
		paired, taken := pair(laptop, host), map[int]bool{}
		for _, here := range host {
			number, isPaired := paired[here.TTY]
			if !isPaired {
				continue
			}
			if number < 1 || number > min(len(laptop), maxLogins) || taken[number] {
				t.Fatalf("the pairs are %v", paired)
			}
			taken[number] = true
			there := laptop[number-1]
			if (there.Port == 0 || there.Port != here.Port) && (there.Columns != here.Columns || there.Rows != here.Rows) {
				t.Errorf("%+v is paired with %+v", there, here)
			}
		}
	})
}
