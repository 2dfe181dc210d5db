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

// A placement is what is known of where a session is shown.
type placement struct {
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
			var others []placement
			for _, other := range c.roots() {
				if other != r {
					others = append(others, other.placement())
				}
			}
			if pane := r.placement().choose(terminals, others); pane.ID != "" && pane != r.pane && r.ctx.Err() == nil {
				r.pane = pane
				c.handle(r).Describe(c.ctx)
			}
		})
	})
}

func (r *root) placement() placement {
	return placement{r.thread.ID, r.thread.Name, realpath.Of(r.thread.Cwd), r.pane}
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

// choose returns the session's pane, going by the id in a terminal's title,
// then the name there, then the folder. If several still fit it returns none,
// which is better than a wrong one.
func (s placement) choose(terminals []terminal, others []placement) tmux.Pane {
	candidates := only(terminals, s.isNamedByID)
	if len(candidates) == 0 && !slices.ContainsFunc(others, func(other placement) bool { return other.name == s.name }) {
		candidates = only(terminals, s.isNamedByTitle)
	}
	if len(candidates) == 0 {
		candidates = only(terminals, func(t terminal) bool {
			showsAnother := slices.ContainsFunc(others, func(other placement) bool {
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

// eliminate narrows the candidates to the pane that the session already has.
// Failing that, it drops the panes of other sessions, but only if no other
// session in this folder lacks a pane.
func (s placement) eliminate(candidates []terminal, others []placement) []terminal {
	if own := only(candidates, s.has); len(own) > 0 {
		return own
	}
	if slices.ContainsFunc(others, func(other placement) bool { return other.directory == s.directory && other.pane.ID == "" }) {
		return candidates
	}
	return only(candidates, func(t terminal) bool {
		return !slices.ContainsFunc(others, func(other placement) bool { return other.has(t) })
	})
}

func only(terminals []terminal, wanted func(terminal) bool) []terminal {
	return slices.DeleteFunc(slices.Clone(terminals), func(t terminal) bool { return !wanted(t) })
}

func (s placement) has(t terminal) bool {
	return s.pane.ID != "" && s.pane.ID == t.pane.ID && s.pane.Socket == t.pane.Socket
}

// mayBeAt reports whether the terminal's folder fits the session. The folder in
// the title counts too, since `codex --cd` works elsewhere than it runs.
func (s placement) mayBeAt(t terminal) bool {
	return t.directory == "" || t.directory == s.directory || t.hasInTitle(filepath.Base(s.directory)+titleGap)
}

// How much of an id or a name a title is sure to keep, in characters.
const idInTitle, nameInTitle = 29, 30

// isNamedByID reports whether the terminal's title has the thread's id. That
// needs "thread-id" in the user's tui.terminal_title.
func (s placement) isNamedByID(t terminal) bool {
	return len(s.id) >= idInTitle && strings.Contains(t.title, s.id[:idInTitle])
}

func (s placement) isNamedByTitle(t terminal) bool {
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
