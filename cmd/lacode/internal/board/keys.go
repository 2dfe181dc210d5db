package board

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/lacode-dev/lacode/internal/session"
)

// press handles a key outside the editor.
func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	switch {
	case name == "ctrl+c":
		return tea.Quit
	case name == "ctrl+z":
		return tea.Suspend
	case name == "ctrl+l":
		return tea.ClearScreen
	case m.guard.typing && m.held() && key.Text != "":
		m.ignoreText(m.guard.why)
		return nil
	case m.menu != nil && m.menu.toggles && name == "space":
		return m.menuKey(key)
	}
	if lines, scrolls := m.scrollStep(name); scrolls {
		m.scroll(lines)
		return nil
	}
	switch {
	case m.helping:
		m.helping = false
		return nil
	case name == "z":
		m.zoomed = !m.zoomed
		return nil
	case m.menu != nil:
		return m.menuKey(key)
	}
	return m.listKey(key)
}

// scrollStep says how far a key scrolls the pane. A page keeps one line of the last.
func (m *model) scrollStep(name string) (lines int, scrolls bool) {
	page := max(m.pane.height-1, 1)
	switch name {
	case "space", "pgdown", "ctrl+f":
		return page, true
	case "b", "pgup", "ctrl+b":
		return -page, true
	case "ctrl+d":
		return (page + 1) / 2, true
	case "ctrl+u":
		return -(page + 1) / 2, true
	case "J", "shift+down":
		return 1, true
	case "K", "shift+up":
		return -1, true
	}
	return 0, false
}

func (m *model) listKey(key tea.KeyPressMsg) tea.Cmd {
	switch name := key.String(); name {
	case "up", "k":
		m.moveTo(m.list.cursor - 1)
	case "down", "j":
		m.moveTo(m.list.cursor + 1)
	case "home", "g":
		m.moveTo(0)
	case "end", "G":
		m.moveTo(len(m.list.rows))
	case "tab":
		m.moveToNext()
	case "left", "h":
		m.turnPrompt(-1)
	case "right", "l":
		m.turnPrompt(1)
	case "/":
		m.openFilter()
	case "esc":
		m.zoomed = false
		m.setFilter("")
	case "?":
		m.helping = true
	case "q":
		return m.quit()
	case "s", "enter":
		cmd := m.act(key)
		if m.editor == nil && m.menu == nil {
			m.expectText()
		}
		return cmd
	case "a", "x", "o", "m", "1", "2", "3", "4", "5", "6", "7", "8", "9":
		return m.act(key)
	default:
		m.strayKey(key)
	}
	return nil
}

func (m *model) strayKey(key tea.KeyPressMsg) {
	if key.Text != "" {
		m.ignoreText("That is no key of the board's; ? lists them.")
	}
}

// act handles a key that does something to the selected row, or opens a dialog for that.
func (m *model) act(key tea.KeyPressMsg) tea.Cmd {
	switch name := key.String(); {
	case m.tooSmall():
	case m.held():
		m.refuse()
	case name == "m":
		m.openMute()
	case m.row.key.kind == noRow:
	case name == "s" || name == "enter" && m.prompt == nil:
		m.openMessage()
	case name == "x":
		m.openStop()
	case name == "o":
		return m.jump()
	case m.prompt == nil:
		m.tell(attention, "There is nothing to answer here; tab goes to what needs you.")
	default:
		m.openAnswer()
		if m.menu != nil && name != "enter" && name != "a" {
			return m.menuKey(key)
		}
	}
	return nil
}

// checkCan reports whether the selected row supports a verb. If it does not,
// the user is told why.
func (m *model) checkCan(verb, what string) bool {
	switch r := m.row; {
	case r.key.kind != sessionRow:
		m.tell(attention, "This row is no session, so it "+what+".")
	case !r.can(verb):
		m.tell(attention, "This session "+what+" from here: it has ended, or its agent or its link does not allow that.")
	default:
		return true
	}
	return false
}

func (m *model) openStop() {
	canStop := m.checkCan(session.Stop, "takes no stop")
	if !canStop {
		return
	}
	r, src := m.row, m.src
	m.menu = &menu{title: "Stop " + r.name() + "?", verb: "stop", options: []option{{label: "Stop its turn", choose: func() tea.Cmd {
		m.tell(faint, "Stopping "+r.name()+"…")
		return m.report(r.name(), func(ctx context.Context) (string, error) {
			response, err := src.Stop(ctx, r.Session)
			return response.Words(session.Stop), err
		})
	}}}}
}

func (m *model) openFilter() {
	m.openEditor(&editor{
		title: "Filter", verb: "keep", limit: 200, changed: m.setFilter, before: m.list.filter,
		submit: func(string) (tea.Cmd, error) { return nil, nil },
		cancel: func(string) { m.setFilter("") },
	})
}

// quit ends the board, but asks first if a message is still being sent.
func (m *model) quit() tea.Cmd {
	for _, box := range m.outboxes {
		if len(box.queue) > 0 {
			m.menu = &menu{title: "A message is still on its way.", verb: "quit", options: []option{{label: "Quit anyway", choose: func() tea.Cmd { return tea.Quit }}}}
			return nil
		}
	}
	return tea.Quit
}
