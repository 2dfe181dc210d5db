package terminal

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/tmux"
)

func pane(id, command, path, title string) tmux.Listed {
	return tmux.Listed{Pane: tmux.Pane{ID: id, Name: "work:" + id}, Command: command, Path: path, Title: title}
}

func TestTheServiceFindsItsClientsPaneOrNone(t *testing.T) {
	const long = "Find out why the nightly build fails on arm64"
	shell, fresh, fresher := pane("0", "bash", "/p", ""), pane("3", "opencode", "/p", "OpenCode"), pane("4", "node", "/p", "OpenCode")
	one, two, twin := pane("1", "opencode", "/p", "OC | One"), pane("2", "node", "/p", "OC | Two"), pane("6", "node", "/p", "OC | Two")
	cut := pane("5", "opencode", "/p", "OC | Find out why the nightly build fails …")
	for name, c := range map[string]struct {
		query Query
		panes []tmux.Listed
		want  string
	}{
		"the only one":              {Query{}, []tmux.Listed{shell, fresh}, "3"},
		"titles turned off":         {Query{Title: "One"}, []tmux.Listed{shell, pane("1", "opencode", "/p", "devbox")}, "1"},
		"by its title":              {Query{Title: "Two"}, []tmux.Listed{shell, one, two, fresh}, "2"},
		"by a title that is cut":    {Query{Title: long}, []tmux.Listed{one, cut, fresh}, "5"},
		"a first turn":              {Query{}, []tmux.Listed{one, fresh}, "3"},
		"two start pages":           {Query{}, []tmux.Listed{fresh, fresher}, ""},
		"in no pane":                {Query{Title: "Three"}, []tmux.Listed{one, two}, ""},
		"one title twice":           {Query{Title: "Two"}, []tmux.Listed{two, twin}, ""},
		"one title twice, known":    {Query{Title: "Two", Before: Terminal{Pane: twin.Pane}}, []tmux.Listed{two, twin}, "6"},
		"in a hidden tab":           {Query{Title: "Three", Before: Terminal{Pane: one.Pane}}, []tmux.Listed{one, fresh}, "1"},
		"moved to another pane":     {Query{Title: "Two", Before: Terminal{Pane: one.Pane}}, []tmux.Listed{one, two}, "2"},
		"its pane has gone":         {Query{Title: "Three", Before: Terminal{Pane: one.Pane}}, []tmux.Listed{pane("1", "bash", "/p", "OC | Three"), fresh}, ""},
		"opened from elsewhere":     {Query{Title: "One", Directory: "/q"}, []tmux.Listed{shell, one}, "1"},
		"a start page in elsewhere": {Query{Directory: "/q"}, []tmux.Listed{fresh}, ""},
	} {
		if c.query.Directory == "" {
			c.query.Directory = "/p"
		}
		if got := c.query.choose(c.panes, nil).Pane.ID; got != c.want {
			t.Errorf("%s: got the pane %q, want %q", name, got, c.want)
		}
	}
}

func TestASessionStaysWithItsOwnClient(t *testing.T) {
	live, err := running.Find(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	ended, other := live, running.Process{PID: 1}
	ended.Start++
	// A killed opencode leaves its title behind.
	left, fresh, reopened := pane("1", "opencode", "/p", "OC | One"), pane("2", "opencode", "/p", "OpenCode"), pane("3", "opencode", "/p", "OC | One")
	in := func(p tmux.Listed) client { return client{process: live, directory: "/p", pane: p.ID} }
	outside, run := client{process: other, directory: "/p"}, client{process: other, directory: "/p", argv: []string{"opencode", "run"}}
	at := func(p tmux.Listed, clients ...running.Process) Terminal {
		return Terminal{Pane: p.Pane, Clients: clients}
	}
	gone := at(left, ended)
	for name, c := range map[string]struct {
		query   Query
		clients []client
		want    Terminal
	}{
		"the last terminal was killed":     {Query{Title: "One", Before: gone}, nil, gone},
		"a start page is left":             {Query{Title: "One", Before: gone}, []client{in(fresh)}, gone},
		"a subagent's report comes later":  {Query{Title: "One", Before: gone, InUse: true}, []client{in(fresh)}, gone},
		"opened again":                     {Query{Title: "One", Before: gone}, []client{in(reopened)}, at(reopened, live)},
		"a terminal outside tmux is left":  {Query{Title: "One", Before: gone}, []client{outside}, gone},
		"used again outside tmux":          {Query{Title: "One", Before: gone, InUse: true}, []client{in(fresh), outside}, at(tmux.Listed{}, other)},
		"new, in or outside tmux":          {Query{}, []client{in(fresh), outside}, Terminal{Clients: []running.Process{live, other}, Ambiguous: true}},
		"a run beside a start page":        {Query{}, []client{in(fresh), run}, Terminal{Clients: []running.Process{other}, Ambiguous: true}},
		"a run beside the session's own":   {Query{InUse: true, Before: at(tmux.Listed{}, live)}, []client{run}, at(tmux.Listed{}, live)},
		"a run beside another's open pane": {Query{}, []client{in(reopened), run}, at(tmux.Listed{}, other)},
	} {
		c.query.Directory = "/p"
		if got := c.query.choose([]tmux.Listed{left, fresh, reopened}, c.clients); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestIsRunAt(t *testing.T) {
	for command, want := range map[string]bool{
		"/p opencode run hi": true, "/q opencode run hi": false, "/q opencode run --dir=/p hi": true, "/p opencode serve": false,
	} {
		if words := strings.Fields(command); (client{argv: words[1:], directory: words[0]}).isRunAt("/p") != want {
			t.Errorf("%s: want %v", command, want)
		}
	}
}
