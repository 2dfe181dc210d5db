package codex

import (
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/tmux"
)

func TestAPaneIsNamedOnlyIfSomethingSinglesItOut(t *testing.T) {
	const id = "01a2b182-5a88-7321-b0d6-c330cf2e19ab"
	at := func(pane, title, directory string) terminal { return terminal{tmux.Pane{ID: pane}, title, directory} }
	own := placement{id: id, name: "Fix it", directory: "/p/shop"}
	twin := placement{id: "other", name: "Fix it", directory: "/p/shop"}
	seatedTwin := twin
	seatedTwin.pane.ID = "%1"
	alike := []terminal{at("%1", "Fix it | shop", "/p/shop"), at("%2", "Fix it | shop", "/p/shop")}
	for name, c := range map[string]struct {
		terminals []terminal
		others    []placement
		want      string
	}{
		"no terminal":              {nil, nil, ""},
		"the only one there":       {[]terminal{at("%1", "blog", "/p/blog"), at("%2", "shop", "/p/shop")}, nil, "%2"},
		"one in another folder":    {[]terminal{at("%1", "blog", "/p/blog")}, nil, ""},
		"one started with --cd":    {[]terminal{at("%1", "shop", "/home")}, nil, "%1"},
		"its title, in a turn":     {[]terminal{at("%1", "Fix it now | shop", "/p/shop"), at("%2", "⠋ Fix it | shop", "/p/shop")}, nil, "%2"},
		"its id":                   {append(alike[:1:1], at("%2", id[:idInTitle]+"...", "/p/shop")), []placement{twin}, "%2"},
		"two alike":                {alike, []placement{twin}, ""},
		"two alike, one taken":     {alike, []placement{seatedTwin}, "%2"},
		"one that shows another":   {[]terminal{at("%1", "Tidy | shop", "/p/shop")}, []placement{{name: "Tidy", directory: "/p/shop"}}, ""},
		"one more outside of tmux": {[]terminal{at("%1", "shop", "/p/shop"), {directory: "/p/shop"}}, nil, ""},
	} {
		if got := own.choose(c.terminals, c.others).ID; got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestACommandLineTellsHowCodexRuns(t *testing.T) {
	for line, want := range map[string]struct{ Headless, Daemon bool }{
		"codex":                             {},
		"codex -m exec":                     {},
		"codex -- exec":                     {},
		"codex -c a=b exec go":              {Headless: true},
		"codex app-server":                  {},
		"codex app-server --managed-daemon": {Daemon: true},
		"codex app-server --listen unix://": {Daemon: true},
	} {
		p := program{running.Command{Args: strings.Fields(line)}}
		if p.isHeadless() != want.Headless || p.isDaemon() != want.Daemon {
			t.Errorf("%s: want %+v", line, want)
		}
	}
}
