package terminal

import (
	"os"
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

func TestASessionWhoseClientHasEndedIsNotGivenToAnother(t *testing.T) {
	live, err := running.Find(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	ended := live
	ended.Start++
	clients := []client{{process: live, directory: "/p", pane: "2"}}
	left := pane("1", "bash", "/p", "OC | One") // a killed opencode leaves its title behind
	q := Query{Directory: "/p", Title: "One", Before: Terminal{Pane: left.Pane, Clients: []running.Process{ended}}}
	if got := q.choose([]tmux.Listed{left, pane("2", "opencode", "/p", "OpenCode")}, clients); !got.Gone() {
		t.Errorf("beside a start page: got %+v", got)
	}
	if got := q.choose([]tmux.Listed{left, pane("2", "opencode", "/p", "OC | One")}, clients); got.Gone() || got.Pane.ID != "2" {
		t.Errorf("opened again: got %+v", got)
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
