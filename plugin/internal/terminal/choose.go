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

// A seat is a client of the service, with its pane if it has one.
type seat struct {
	client
	shown tmux.Listed
}

// choose finds the terminal of one of the service's sessions. It prefers no pane to a wrong one.
func (q Query) choose(panes []tmux.Listed, clients []client) Terminal {
	seats := seatsOf(clients, panes)
	if len(seats) == 0 && len(q.Before.Clients) == 0 {
		seats = seatsFromPanes(panes)
	}
	here := only(seats, func(s seat) bool { return s.directory == q.Directory || s.isRunAt(q.Directory) })
	possible := only(here, q.isShownAt)
	if len(possible) == 0 {
		possible = only(seats, q.isShownAt) // a terminal can open the session of another directory
	}
	if len(possible) == 1 {
		return terminalOf(possible)
	}
	if len(possible) == 0 {
		possible = only(here, q.mayBeShownAt)
	}
	hasMoved := q.InUse && q.Before.Gone() && len(possible) > 0
	if before, known := q.Before.among(seats); known && !hasMoved {
		return before
	}
	if len(possible) == 1 {
		return terminalOf(possible)
	}
	// A run's session must not stay for as long as a terminal in the same directory does.
	if runs := only(possible, func(s seat) bool { return s.isRunAt(q.Directory) }); len(runs) > 0 {
		possible = runs
	} else if len(possible) == 0 {
		possible = here // it is in a tab that is hidden
	}
	inPanes := slices.ContainsFunc(here, func(s seat) bool { return s.shown.ID != "" })
	return Terminal{Clients: processes(possible), Ambiguous: inPanes}
}

func seatsOf(clients []client, panes []tmux.Listed) (seats []seat) {
	for _, c := range clients {
		s := seat{client: c}
		if i := slices.IndexFunc(panes, func(p tmux.Listed) bool { return c.isIn(p.Pane) }); i >= 0 {
			s.shown = panes[i]
		}
		seats = append(seats, s)
	}
	return seats
}

// seatsFromPanes guesses the clients from the panes' commands and titles, for
// when the process table cannot be read. Under npm's launcher a pane's command
// is node.
func seatsFromPanes(panes []tmux.Listed) (seats []seat) {
	for _, p := range panes {
		if strings.Contains(p.Command, "opencode") || p.Command == "node" && (p.Title == untitled || strings.HasPrefix(p.Title, titlePrefix)) {
			seats = append(seats, seat{client{directory: p.Path}, p})
		}
	}
	return seats
}

// isShownAt reports whether the seat's pane has the session's title. opencode
// cuts a title of over 40 UTF-16 units to 37 and an ellipsis.
func (q Query) isShownAt(s seat) bool {
	const longest, kept = 40, 37
	title := q.Title
	if units := utf16.Encode([]rune(title)); len(units) > longest {
		title = string(utf16.Decode(units[:kept])) + "…"
	}
	return title != "" && s.shown.Title == titlePrefix+title
}

// mayBeShownAt is true of a seat whose pane does not rule the session out by its title.
func (q Query) mayBeShownAt(s seat) bool {
	if s.isRunAt(q.Directory) {
		return true // a run sets no title, so its pane may have an old one
	}
	return !strings.HasPrefix(s.shown.Title, titlePrefix) && (q.Title == "" || s.shown.Title != untitled)
}

func terminalOf(one []seat) Terminal {
	return Terminal{Pane: one[0].shown.Pane, Clients: processes(one)}
}

// among finds t among the seats, and returns it with its pane's present name.
// known is false if t was known only by a pane that has gone.
func (t Terminal) among(seats []seat) (_ Terminal, known bool) {
	for _, s := range seats {
		if t.Pane.ID != "" && s.shown.Socket == t.Pane.Socket && s.shown.ID == t.Pane.ID {
			t.Pane = s.shown.Pane
			return t, true
		}
	}
	return t, len(t.Clients) > 0
}

func processes(seats []seat) (list []running.Process) {
	for _, s := range seats {
		if s.process.PID != 0 {
			list = append(list, s.process)
		}
	}
	return list
}

func only[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}
