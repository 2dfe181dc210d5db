package terminal

import (
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/tmux"
)

// opencode gives its pane the title of the session that it shows, after titlePrefix, or else untitled.
const titlePrefix, untitled = "OC | ", "OpenCode"

// choose finds the terminal of one of the service's sessions. It prefers no pane to a wrong one.
func (q Query) choose(panes []tmux.Listed, clients []client) Terminal {
	panes = only(panes, func(p tmux.Listed) bool { return runsOpencode(p, clients) })
	here := only(panes, func(p tmux.Listed) bool { return p.Path == q.Directory })
	showsIt := func(p tmux.Listed) bool { return q.Title != "" && showsTitle(p.Title, q.Title) }
	candidates := only(here, showsIt)
	if len(candidates) == 0 {
		candidates = only(panes, showsIt) // a terminal can open the session of another directory
	}
	if len(candidates) != 1 && (q.Before.Pane.ID != "" || q.Before.Gone()) {
		return q.Before.renamed(panes)
	}
	if len(candidates) == 0 {
		candidates = only(here, func(p tmux.Listed) bool { return !strings.HasPrefix(p.Title, titlePrefix) })
	}
	if len(candidates) == 1 {
		pane := candidates[0].Pane
		return Terminal{Pane: pane, Clients: processes(only(clients, func(c client) bool { return c.isIn(pane) }))}
	}
	inDirectory := only(clients, func(c client) bool { return c.directory == q.Directory })
	return Terminal{Clients: processes(inDirectory), Ambiguous: len(here) > 0}
}

// runsOpencode goes by the pane's looks where there is no process table. Under npm's launcher the command is node.
func runsOpencode(p tmux.Listed, clients []client) bool {
	if len(clients) > 0 {
		return slices.ContainsFunc(clients, func(c client) bool { return c.isIn(p.Pane) })
	}
	return strings.Contains(p.Command, "opencode") || p.Title == untitled || strings.HasPrefix(p.Title, titlePrefix)
}

// showsTitle knows that opencode cuts a title of over 40 UTF-16 units to 37 and an ellipsis.
func showsTitle(paneTitle, title string) bool {
	const longest, kept = 40, 37
	if units := utf16.Encode([]rune(title)); len(units) > longest {
		title = string(utf16.Decode(units[:kept])) + "…"
	}
	return paneTitle == titlePrefix+title
}

// renamed is the terminal under the name that its pane has now.
func (t Terminal) renamed(panes []tmux.Listed) Terminal {
	for _, p := range panes {
		if p.Socket == t.Pane.Socket && p.ID == t.Pane.ID {
			t.Pane = p.Pane
		}
	}
	return t
}

func processes(clients []client) (list []running.Process) {
	for _, c := range clients {
		list = append(list, c.process)
	}
	return list
}

func only[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}
