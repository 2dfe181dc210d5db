package board

import (
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
)

// idleTime is how long after the last key the board may move the selection by
// itself.
const idleTime = 2 * time.Minute

// A list is the rows that the user can select.
type list struct {
	filter string
	rows   []*row
	// cursor is where the selected row is, or last was, and top is the first row on the screen.
	cursor, top int
	// pinned is a result that was unseen while it was selected. It keeps its
	// place until the user moves on, or reading it would send the cursor down the list.
	pinned subject
	// hostWidth, agentWidth and projectWidth are those of the widest of each.
	hostWidth, agentWidth, projectWidth int
}

// A subject is what an acting key would act on.
type subject struct {
	row    rowKey
	prompt promptKey
	result int
}

func (m *model) subject() subject {
	s := subject{row: m.row.key, result: m.row.Result}
	if m.prompt != nil {
		s.prompt = m.prompt.key
	}
	return s
}

// arrange makes the list from the snapshot.
func (m *model) arrange() {
	l := &m.list
	l.rows = slices.Clone(m.snapshot.rows)
	pinned := indexOf(l.rows, l.pinned.row)
	if pinned >= 0 && l.pinned.row == m.row.key && l.rows[pinned].Result == l.pinned.result && !l.rows[pinned].Unseen {
		seen := l.rows[pinned]
		asUnseen := seen.Session.Session
		asUnseen.Unseen = true
		place := slices.IndexFunc(l.rows, func(r *row) bool {
			return r == seen || r.key.kind == sessionRow && session.Compare(asUnseen, r.Session.Session) < 0
		})
		l.rows = slices.Insert(slices.Delete(l.rows, pinned, pinned+1), place, seen)
	}
	if words := strings.Fields(strings.ToLower(l.filter)); len(words) > 0 {
		l.rows = slices.DeleteFunc(l.rows, func(r *row) bool { return !r.matches(words) })
	}
	l.hostWidth, l.agentWidth, l.projectWidth = 0, 0, 0
	for _, r := range l.rows {
		l.hostWidth = max(l.hostWidth, cells(drawable(r.Host)))
		l.agentWidth = max(l.agentWidth, cells(drawable(r.Agent)))
		l.projectWidth = max(l.projectWidth, cells(drawable(r.project())))
	}
}

// show puts a row in the pane. It keeps the prompt that is shown if the row still has that.
func (m *model) show(r *row) {
	if r.key != m.row.key || r.Result != m.row.Result {
		m.pane.visit = &visit{}
	}
	shown := r.indexOf(m.prompt)
	m.row, m.prompt = r, nil
	if len(r.prompts) > 0 {
		m.prompt = r.prompts[max(shown, 0)]
	}
	if r.Unseen {
		m.list.pinned = subject{row: r.key, result: r.Result}
	} else if r.key != m.list.pinned.row {
		m.list.pinned = subject{}
	}
}

// reselect finds the selected row in a new list. If it has gone, the one in its place is selected.
func (m *model) reselect() {
	m.arrange()
	l := &m.list
	if i := indexOf(l.rows, m.row.key); i >= 0 {
		l.cursor = i
	}
	l.cursor = min(l.cursor, len(l.rows)-1)
	if l.cursor < 0 {
		l.cursor = 0
		m.show(&row{})
	} else {
		m.show(l.rows[l.cursor])
	}
}

// keepSelection updates the list after a change that the user did not make. If
// the change affects the selection, it holds back the keys that act and closes
// any menu.
func (m *model) keepSelection() {
	before, order := m.subject(), m.list.rows
	if m.editor != nil && m.editor.boundTo != toNothing {
		m.keepEditorSubject()
	} else {
		m.reselect()
		m.showFirstIfLeftAlone()
	}
	if !slices.EqualFunc(order, m.list.rows, sameTarget) {
		m.guard.shifted = m.now()
	}
	switch now := m.subject(); {
	case now == before:
		return
	case now.row != before.row:
		m.hold("Another row has just come under the cursor.")
	case now.prompt == before.prompt:
		m.hold("This session has just ended a turn.")
	case now.prompt == "":
		m.hold("The prompt has just been settled.")
	default:
		m.hold("This prompt has only just appeared.")
	}
	if m.menu != nil {
		m.menu = nil
		m.tell(attention, m.guard.why+" Nothing was done.")
	}
}

// keepEditorSubject keeps the session or prompt that an editor was opened for
// in the pane, even once it has gone.
func (m *model) keepEditorSubject() {
	m.arrange()
	if i := indexOf(m.list.rows, m.row.key); i >= 0 {
		m.list.cursor = i
	}
	live := indexOf(m.snapshot.rows, m.row.key)
	m.editor.lost = ""
	switch {
	case m.editor.boundTo == toPrompt && (live < 0 || m.snapshot.rows[live].indexOf(m.prompt) < 0):
		m.editor.lost = "This prompt has been settled or changed, so it takes no answer."
	case live < 0:
		m.editor.lost = "This session has ended, so it takes no message."
	default:
		m.show(m.snapshot.rows[live])
	}
}

// sameTarget reports whether a move to either row would bring up the same thing.
func sameTarget(a, b *row) bool {
	return a.key == b.key && slices.EqualFunc(a.prompts, b.prompts, func(a, b *prompt) bool { return a.key == b.key })
}

// showFirstIfLeftAlone makes a board that nobody uses show what needs the user most.
// It leaves a prompt, a dialog and a half-read text where they are.
func (m *model) showFirstIfLeftAlone() {
	inUse := m.now().Sub(m.lastKey) < idleTime || m.prompt != nil || m.menu != nil || m.editor != nil || m.pane.top > 0
	if !inUse && len(m.list.rows) > 0 && m.list.rows[0].needsUser() {
		m.show(m.list.rows[0])
		m.reselect()
	}
}

// moveTo selects a row at the user's wish.
func (m *model) moveTo(index int) {
	if len(m.list.rows) == 0 {
		return
	}
	m.show(m.list.rows[min(max(index, 0), len(m.list.rows)-1)])
	m.reselect()
	if m.now().Sub(m.guard.shifted) < reactionTime {
		m.hold("The rows have just moved.")
	}
}

// turnPrompt shows another of the row's prompts.
func (m *model) turnPrompt(step int) {
	if count := len(m.row.prompts); count > 0 {
		m.prompt = m.row.prompts[(m.row.indexOf(m.prompt)+step+count)%count]
	}
}

// moveToNext goes to the next prompt or unseen result, and starts again at the top after the last.
func (m *model) moveToNext() {
	if m.prompt != nil && m.row.indexOf(m.prompt) < len(m.row.prompts)-1 {
		m.turnPrompt(1)
		return
	}
	rows := m.list.rows
	for step := range rows {
		if i := (m.list.cursor + 1 + step) % len(rows); rows[i].needsUser() {
			m.prompt = nil
			m.moveTo(i)
			return
		}
	}
	m.tell(faint, "Nothing needs you.")
}

func (m *model) setFilter(filter string) {
	m.list.filter = strings.TrimSpace(filter)
	m.arrange()
	if indexOf(m.list.rows, m.row.key) < 0 {
		m.list.cursor = 0
	}
	m.reselect()
}
