package terminal

import (
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/tmux"
)

func pane(id, name, command, path, title string) tmux.Listed {
	return tmux.Listed{Pane: tmux.Pane{ID: id, Name: name}, Command: command, Path: path, Title: title}
}

func TestTheServiceFindsItsClientsPaneOrNone(t *testing.T) {
	shell := pane("%0", "a:0", "bash", "/p", "")
	one, two := pane("%1", "a:1", "opencode", "/p", "OC | One"), pane("%2", "a:2", "node", "/p", "OC | Two")
	for _, c := range []struct {
		directory, title string
		panes            []tmux.Listed
		want             string
	}{
		{"/p", "", []tmux.Listed{shell, one}, "a:1"},
		{"/p", "Two", []tmux.Listed{shell, one, two}, "a:2"},
		{"/p", "Three", []tmux.Listed{one, two}, ""},
		{"/q", "One", []tmux.Listed{shell, one}, ""},
	} {
		if got := (Query{Directory: c.directory, Title: c.title, Pane: "%0", Service: true}).choose(c.panes).Name; got != c.want {
			t.Errorf("%s %q: got %q, want %q", c.directory, c.title, got, c.want)
		}
	}
}

func TestIsRunAt(t *testing.T) {
	for command, want := range map[string]bool{
		"/p opencode run hi": true, "/q opencode run hi": false, "/q opencode run --dir=/p hi": true, "/p opencode serve": false,
	} {
		if words := strings.Fields(command); isRunAt(words[1:], words[0], "/p") != want {
			t.Errorf("%s: want %v", command, want)
		}
	}
}
