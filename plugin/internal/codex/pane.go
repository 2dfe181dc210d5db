package codex

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/tmux"
	"github.com/lacode-dev/lacode/plugin/internal/realpath"
)

// The daemon does not say which terminal shows a thread, so that is worked out from the terminals' titles and folders.

// A terminal is a terminal interface of Codex's. Outside tmux it has only a directory.
type terminal struct {
	pane             tmux.Pane
	title, directory string
}

// A seat is what is known of where a session is shown.
type seat struct {
	id, name, directory string
	pane                tmux.Pane
}

// locate looks for the session's pane, off the client's goroutine.
func (c *client) locate(r *root) {
	if r.locating {
		return
	}
	r.locating = true
	c.helpers.Go(func() {
		terminals := c.terminals(c.ctx)
		c.post(func() {
			r.locating = false
			var others []seat
			for _, other := range c.roots() {
				if other != r {
					others = append(others, other.seat())
				}
			}
			if pane := r.seat().choose(terminals, others); pane.ID != "" && pane != r.pane && r.ctx.Err() == nil {
				r.pane = pane
				c.handle(r).Describe(c.ctx)
			}
		})
	})
}

func (r *root) seat() seat {
	return seat{r.thread.ID, r.thread.Name, realpath.Of(r.thread.Cwd), r.pane}
}

func findTerminals(ctx context.Context) (terminals []terminal) {
	servers := map[string][]tmux.Listed{}
	for _, command := range running.Commands(name) {
		if !(program{command}).isTerminal() || slices.Contains(command.Args, "--no-daemon") {
			continue
		}
		socket := tmux.Socket(command.Getenv("TMUX"))
		if _, listed := servers[socket]; !listed {
			servers[socket] = tmux.List(ctx, socket)
		}
		found := terminal{directory: command.Directory}
		for _, p := range servers[socket] {
			if command.RunsAt(p.TTY) {
				found = terminal{p.Pane, p.Title, cmp.Or(command.Directory, p.Path)}
			}
		}
		terminals = append(terminals, found)
	}
	return terminals
}

// choose gives the pane that something singles out, and prefers none to a wrong one.
func (s seat) choose(terminals []terminal, others []seat) tmux.Pane {
	candidates := only(terminals, s.isNamedByID)
	if len(candidates) == 0 && !slices.ContainsFunc(others, func(other seat) bool { return other.name == s.name }) {
		candidates = only(terminals, s.isNamedByTitle)
	}
	if len(candidates) == 0 {
		candidates = only(terminals, func(t terminal) bool {
			showsAnother := slices.ContainsFunc(others, func(other seat) bool {
				return other.isNamedByID(t) || other.name != s.name && other.isNamedByTitle(t)
			})
			return s.mayBeAt(t) && !showsAnother
		})
	}
	if len(candidates) > 1 {
		candidates = only(candidates, s.mayBeAt)
	}
	if len(candidates) > 1 {
		candidates = s.eliminate(candidates, others)
	}
	if len(candidates) != 1 {
		return tmux.Pane{}
	}
	return candidates[0].pane
}

// eliminate keeps the pane that the session has, or else those that no other has, if it alone lacks one in its folder.
func (s seat) eliminate(candidates []terminal, others []seat) []terminal {
	if own := only(candidates, s.has); len(own) > 0 {
		return own
	}
	if slices.ContainsFunc(others, func(other seat) bool { return other.directory == s.directory && other.pane.ID == "" }) {
		return candidates
	}
	return only(candidates, func(t terminal) bool {
		return !slices.ContainsFunc(others, func(other seat) bool { return other.has(t) })
	})
}

func only(terminals []terminal, wanted func(terminal) bool) []terminal {
	return slices.DeleteFunc(slices.Clone(terminals), func(t terminal) bool { return !wanted(t) })
}

func (s seat) has(t terminal) bool {
	return s.pane.ID != "" && s.pane.ID == t.pane.ID && s.pane.Socket == t.pane.Socket
}

// mayBeAt also goes by the folder in the title, since `codex --cd` works elsewhere than it runs.
func (s seat) mayBeAt(t terminal) bool {
	return t.directory == "" || t.directory == s.directory || t.hasInTitle(filepath.Base(s.directory)+titleGap)
}

// How much of an id or a name a title is sure to keep, in characters.
const idInTitle, nameInTitle = 29, 30

// isNamedByID needs "thread-id" in the user's tui.terminal_title.
func (s seat) isNamedByID(t terminal) bool {
	return len(s.id) >= idInTitle && strings.Contains(t.title, s.id[:idInTitle])
}

func (s seat) isNamedByTitle(t terminal) bool {
	if characters := []rune(s.name); len(characters) > nameInTitle {
		return t.hasInTitle(string(characters[:nameInTitle]))
	}
	return s.name != "" && t.hasInTitle(s.name+titleGap)
}

// titleGap is between the parts of a title, such as "Fix the login | shop".
const titleGap = " | "

// hasInTitle reports whether a part of the title starts with text. During a turn a spinner comes first.
func (t terminal) hasInTitle(text string) bool {
	title := strings.TrimLeftFunc(t.title, func(r rune) bool { return r == ' ' || unicode.Is(unicode.Braille, r) })
	return strings.Contains(titleGap+title+titleGap, titleGap+text)
}
