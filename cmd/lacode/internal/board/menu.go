package board

import (
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"
)

// A menu offers options. One key picks an option and enter takes it, so that no single key does anything.
// It closes when the subject that it was opened for changes.
type menu struct {
	title string
	// verb is what enter does, for the help line.
	verb    string
	options []option
	cursor  int
	// toggles lets the user tick several options, which finish then gets.
	toggles bool
	finish  func(ticked []option) tea.Cmd
	// back, if set, returns to the step before.
	back func()
}

const noOption = -1

type option struct {
	label string
	// value is what a ticked option stands for.
	value  string
	ticked bool
	// grants means that the option permits something, so it can be chosen only
	// once the whole request has been drawn.
	grants bool
	// opensDialog means that it only opens another dialog, so its digit needs
	// no enter.
	opensDialog bool
	choose      func() tea.Cmd
}

func (m *model) menuKey(key tea.KeyPressMsg) tea.Cmd {
	u, count := m.menu, len(m.menu.options)
	name := key.String()
	number, _ := strconv.Atoi(name)
	switch {
	case name == "esc" || name == "q":
		m.menu = nil
	case name == "backspace" && u.back != nil:
		u.back()
	case slices.Contains([]string{"down", "j", "right", "l", "tab"}, name):
		u.cursor = (u.cursor + 1) % count
	case slices.Contains([]string{"up", "k", "left", "h", "shift+tab"}, name):
		u.cursor = (max(u.cursor, 0) + count - 1) % count
	case name != "enter" && name != "space" && (number < 1 || number > count):
		m.strayKey(key)
	case m.tooSmall():
	case m.held():
		m.refuse()
	case name == "enter":
		return m.confirm()
	case name == "space":
		return m.pick(u.cursor)
	default:
		return m.pick(number - 1)
	}
	return nil
}

// pick moves the cursor to an option, and ticks it where several can be chosen.
func (m *model) pick(index int) tea.Cmd {
	u := m.menu
	if index == noOption {
		return nil
	}
	u.cursor = index
	o := &u.options[index]
	switch {
	case o.opensDialog:
		return m.confirm()
	case u.toggles:
		o.ticked = !o.ticked
	case o.grants && !m.wasRead():
		m.tell(attention, readFirst)
	}
	return nil
}

const readFirst = "Read the request to its end first: space or PgDn scrolls."

// confirm takes the option under the menu's cursor, or the ticked ones.
func (m *model) confirm() tea.Cmd {
	u := m.menu
	ticked := u.ticked()
	var current option
	if u.cursor != noOption {
		current = u.options[u.cursor]
	}
	finishes := len(ticked) > 0 && !current.opensDialog
	switch {
	case !finishes && (u.cursor == noOption || u.toggles && !current.opensDialog):
		m.tell(attention, "Pick an option first, with its number.")
	case (finishes || current.grants) && !m.wasRead():
		m.tell(attention, readFirst)
	case finishes:
		m.menu = nil
		return u.finish(ticked)
	default:
		m.menu = nil
		return current.choose()
	}
	return nil
}

// digits names the keys that pick an option.
func (u *menu) digits() string {
	return strings.TrimSuffix("1-"+strconv.Itoa(min(len(u.options), 9)), "-1")
}

func (u *menu) ticked() []option {
	return slices.DeleteFunc(slices.Clone(u.options), func(o option) bool { return !o.ticked })
}

// draw lays the options side by side if they fit, and else below each other in at most height rows.
// locked dims those that grant.
func (u *menu) draw(width, height int, locked bool) (rows []line) {
	var all line
	for i, o := range u.options {
		number, label := say(hotkey, strconv.Itoa(i+1)), say(plain, o.label)
		if i >= 9 {
			number = say(faint, "·")
		}
		if locked && o.grants {
			number.tone, label.tone = faint, faint
		}
		switch {
		case o.ticked:
			label.text = "[x] " + label.text
		case u.toggles && !o.opensDialog:
			label.text = "[ ] " + label.text
		}
		l := line{spaces(1), number, spaces(1), label, spaces(1)}
		if i == u.cursor {
			l = line{say(chosen, "›"+l[1:].String())}
		}
		rows, all = append(rows, l), append(append(all, l...), spaces(1))
	}
	if all.width() <= width+1 {
		return []line{all[:len(all)-1]}
	}
	if len(rows) <= height {
		return rows
	}
	top := min(max(u.cursor-height/2, 0), len(rows)-height)
	hidden := len(rows) - top - height
	rows = rows[top : top+height]
	if hidden > 0 && height > 0 {
		rows[height-1] = apart(rows[height-1], line{say(faint, "↓ "+strconv.Itoa(hidden))}, width)
	}
	return rows
}
