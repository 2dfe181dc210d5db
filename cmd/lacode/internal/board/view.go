package board

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/lacode-dev/lacode/internal/session"
)

const (
	// Below minWidth or minHeight the board only gives its counts, and nothing can be done on it.
	minWidth, minHeight = 28, 6
	// From sideBySide columns on, the list is beside the pane.
	sideBySide = 110
)

func (m *model) tooSmall() bool { return m.width < minWidth || m.height < minHeight }

// draw makes the frame that View returns.
func (m *model) draw() {
	var lines []line
	var cursor *tea.Position
	switch {
	case m.snapshot.taken.IsZero():
	case m.tooSmall():
		lines = append(m.counts().wrap(m.width, m.height), line{say(faint, "Too small; q quits.")})
	default:
		lines, cursor = m.body(m.height - 1 - len(m.footer()))
		// The footer is made again, since only now is it known whether the text scrolls.
		lines = slices.Concat([]line{m.header()}, lines, m.footer())
	}
	var screen strings.Builder
	for i, l := range lines[:min(len(lines), max(m.height, 0))] {
		if i > 0 {
			screen.WriteByte('\n')
		}
		m.theme.render(&screen, l.fit(m.width))
	}
	m.view = tea.View{
		Content: screen.String(), AltScreen: true, ReportFocus: true,
		WindowTitle: strings.TrimSuffix("lacode: "+m.snapshot.summary, ": "),
	}
	if cursor != nil {
		m.view.Cursor = tea.NewCursor(cursor.X, cursor.Y+1)
	}
}

// body returns height lines with the list and the pane, as the screen has room for them.
func (m *model) body(height int) (lines []line, cursor *tea.Position) {
	listWidth, hasList := 0, len(m.list.rows) > 0 && !m.zoomed && !m.helping
	if height >= 6 {
		lines = []line{{dashes(m.width)}}
	}
	switch {
	case hasList && m.width >= sideBySide && height >= 6:
		listWidth = min(m.width*2/5, 64)
		lines[0] = line{dashes(listWidth), say(frame, "┬"), dashes(m.width - listWidth - 1)}
	case hasList && height >= 9:
		share := (m.height - 3) / 3
		if m.pane.visit.scrolled {
			share = min(share, 3)
		}
		table := m.drawRows(m.list.window(share), m.width, m.oneLine)
		lines = slices.Concat(lines, table, []line{rule(span{}, m.list.hiddenMark(len(table)), m.width)})
	}
	height -= len(lines)
	left := make([]line, height)
	if listWidth > 0 {
		copy(left, m.drawCards(listWidth, height))
		for i, l := range left {
			left[i] = append(l.fit(listWidth), say(frame, "│"))
		}
	}
	indent := left[0].width() + 1
	pane, cursor := m.drawPane(m.width-indent-1, height)
	if cursor != nil {
		cursor.X, cursor.Y = cursor.X+indent, cursor.Y+len(lines)
	}
	for i, l := range pane {
		lines = append(lines, slices.Concat(left[i], line{spaces(1)}, l))
	}
	return lines, cursor
}

func dashes(count int) span { return span{text: strings.Repeat("─", max(count, 0)), tone: frame} }

func (m *model) header() line {
	var right []span
	if m.list.filter != "" {
		right = append(right, say(hotkey, "/"+m.list.filter))
	}
	var troubled []string
	for _, host := range m.snapshot.hosts {
		if !host.Live {
			troubled = append(troubled, host.Name)
		}
	}
	if len(troubled) == 1 {
		right = append(right, say(bad, troubled[0]+" down"))
	} else if len(troubled) > 1 {
		right = append(right, say(bad, counted(len(troubled), "host")+" down"))
	}
	right = append(right, say(special, m.muteWords()))
	if count := len(m.list.rows); count > 1 {
		right = append(right, say(faint, fmt.Sprintf("%d/%d", m.list.cursor+1, count)))
	}
	left, marks := m.counts(), joined(right...)
	if named := append(line{say(strong, "lacode"), spaces(2)}, left...); named.width()+marks.width()+3 <= m.width {
		left = named
	}
	return append(line{spaces(1)}, apart(left, marks, m.width-2)...)
}

// counts is the summary, with each count in the tone of its state.
func (m *model) counts() line {
	var parts []span
	for part := range strings.SplitSeq(cmp.Or(m.snapshot.summary, "nothing needs you"), " · ") {
		_, state, _ := strings.Cut(part, " ")
		_, t := markOf(session.State(state))
		parts = append(parts, say(t, part))
	}
	return joined(parts...)
}

// footer is the note, if there is one, and the help line. The smallest screens have room for only one of them.
func (m *model) footer() (lines []line) {
	note := say(m.note.tone, m.note.text)
	if note.text == "" {
		note = say(bad, m.snapshot.problem)
	}
	if note.text != "" {
		lines = line{note}.wrap(m.width-2, min(m.height/6, 3))
	}
	if lines == nil || m.height >= 12 {
		lines = append(lines, m.helpLine())
	}
	for i, l := range lines {
		lines[i] = append(line{spaces(1)}, l...)
	}
	return lines
}

// A hint is a key and what it does now.
type hint struct{ key, does string }

// helpLine returns as many hints as fit. The last one, which says how to leave
// or get help, is always kept.
func (m *model) helpLine() (l line) {
	for hints := m.hints(); ; hints = slices.Delete(hints, len(hints)-2, len(hints)-1) {
		l = nil
		for _, h := range hints {
			l = append(l, say(hotkey, h.key), say(faint, " "+h.does), spaces(2))
		}
		l = l[:len(l)-1]
		if l.width() <= m.width-2 || len(hints) == 1 {
			return l
		}
	}
}

func (m *model) hints() (hints []hint) {
	add := func(offered bool, key, does string) {
		if offered {
			hints = append(hints, hint{key, does})
		}
	}
	r, e, u, scrolls := m.row, m.editor, m.menu, len(m.pane.rows) > m.pane.height
	switch {
	case m.helping:
		add(scrolls, "space", "scroll")
		add(true, "esc", "back")
	case e != nil:
		add(e.lost == "", "enter", e.verb)
		add(e.multiline, "ctrl+j", "new line")
		add(scrolls, "PgUp PgDn", "scroll")
		add(e.boundTo == toNothing, "esc", "clear")
		add(e.boundTo != toNothing, "esc", "close")
	case u != nil:
		add(true, "enter", u.verb)
		add(u.toggles, u.digits()+" space", "tick")
		add(!u.toggles && len(u.options) > 1, u.digits()+" ↑↓", "pick")
		add(scrolls && u.toggles, "PgDn", "scroll")
		add(scrolls && !u.toggles, "space", "scroll")
		add(u.back != nil, "backspace", "back")
		add(true, "esc", "cancel")
	default:
		if m.prompt != nil {
			add(true, form{model: m, prompt: m.prompt}.options().digits(), "answer")
		}
		add(scrolls, "space", "scroll")
		add(len(r.prompts) > 1, "←→", "prompts")
		add(m.list.filter != "", "esc", "show all")
		add(r.can(session.Send), "s", "send")
		add(r.can(session.Stop) && r.busy(), "x", "stop")
		add(r.can(session.Jump), "o", "jump")
		add(true, "m", "mute")
		add(len(m.list.rows) > 0, "/", "filter")
		add(len(m.list.rows) > 1, "tab", "next")
		add(true, "q", "quit")
		add(true, "?", "help")
	}
	return hints
}
