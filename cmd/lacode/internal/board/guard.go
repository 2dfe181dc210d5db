package board

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
)

const (
	// reactionTime is how long a person needs to notice a change, and to stop a
	// key press that has begun.
	reactionTime = 600 * time.Millisecond
	// keyGap is less than the time between two keys of a person's. Keys that come faster were pasted, or had piled up.
	keyGap = 15 * time.Millisecond
)

// A guard ignores the keys that answer, send, stop or jump for a short time
// after the screen has changed, so that a key meant for one row cannot act on
// another.
type guard struct {
	until time.Time
	why   string
	// typing means that the user seems to be writing for another window, so that no letter is a command.
	typing bool
	// shifted is when the order of the rows, or their prompts, last changed.
	shifted time.Time
}

// hold makes the board refuse the keys that act for the next reactionTime. why
// is shown if one is pressed.
func (m *model) hold(why string) {
	m.guard.typing = m.guard.typing && m.held()
	m.guard.until, m.guard.why = m.now().Add(reactionTime), why
}

func (m *model) held() bool { return m.now().Before(m.guard.until) }

// refuse tells the user why a key did nothing. It also restarts the hold, so
// that a run of keys never outlasts it.
func (m *model) refuse() {
	m.hold(m.guard.why)
	m.tell(attention, m.guard.why+" Wait a moment, then press the key again.")
}

// ignoreText discards input that was not meant as commands. It also clears an
// open menu's choice, which that text may have made.
func (m *model) ignoreText(why string) {
	m.hold(why)
	m.guard.typing = true
	m.tell(attention, why)
	if m.menu != nil {
		m.menu.cursor = noOption
	}
}

// expectText is called after a key that failed to open an editor. It keeps the
// words that were meant for the editor from being read as commands.
func (m *model) expectText() {
	if !m.held() {
		m.hold("No editor is open, so what you type is ignored.")
	}
	m.guard.typing = true
}

const pasted = "Text that is pasted or typed ahead is ignored here."

// A keyQueue delays each key by keyGap. Only then is it known whether the key came alone:
// not every terminal marks a paste, and none marks keys that were typed ahead.
type keyQueue struct {
	waiting []tea.KeyPressMsg
	// last is when the latest key came, and continues says that the first that waits came right after another.
	last      time.Time
	continues bool
}

func (m *model) queueKey(key tea.KeyPressMsg) tea.Cmd {
	q, now := &m.keys, m.now()
	var cmd tea.Cmd
	if len(q.waiting) == 0 {
		q.continues, cmd = now.Sub(q.last) < keyGap, m.after(keyGap, event((*model).handleKeys))
	}
	q.waiting, q.last = append(q.waiting, key), now
	return cmd
}

// handleKeys handles the queued keys. Keys that came in a burst are ignored,
// unless an editor is open or they are an arrow key that is being held down.
func (m *model) handleKeys() tea.Cmd {
	keys := m.keys.waiting
	if len(keys) == 0 {
		return nil
	}
	m.keys.waiting = nil
	inBurst := len(keys) > 1 || m.keys.continues
	m.tell(plain, "")
	var cmds []tea.Cmd
	for _, key := range keys {
		switch {
		case m.editor != nil:
			cmds = append(cmds, m.editorKey(key, inBurst))
		case !inBurst, key.String() == "ctrl+c", movesCursor(key) && !slices.ContainsFunc(keys, isTextOtherThan(key)):
			cmds = append(cmds, m.press(key))
		default:
			m.ignoreText(pasted)
		}
	}
	return tea.Batch(append(cmds, m.watchResult())...)
}

func movesCursor(key tea.KeyPressMsg) bool {
	return slices.Contains([]string{"up", "down", "j", "k"}, key.String())
}

func isTextOtherThan(key tea.KeyPressMsg) func(tea.KeyPressMsg) bool {
	return func(other tea.KeyPressMsg) bool { return other.Text != "" && other.Text != key.Text }
}

func (m *model) paste(text string) {
	if m.editor != nil {
		m.insert(text)
	} else {
		m.ignoreText(pasted)
	}
}
