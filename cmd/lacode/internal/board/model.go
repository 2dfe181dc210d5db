package board

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"
)

// noteLife is how long a note stays. One of a failure stays until the next key.
const noteLife = 6 * time.Second

// A model is the board's state. Only Bubble Tea's own goroutine touches it; commands get copies of what they need.
type model struct {
	ctx context.Context
	src source
	// refresh asks for a new snapshot.
	refresh func()
	// now and after are the clock.
	now   func() time.Time
	after func(time.Duration, tea.Msg) tea.Cmd

	width, height int
	theme         theme
	// blurred means that the terminal has said that it lost the focus.
	blurred bool
	// lastKey is when the board last got a key, or else when it opened.
	lastKey time.Time

	snapshot snapshot
	list     list
	// row is the one that the pane shows and the keys act on. It is never nil, and has the zero key on an empty board.
	row *row
	// prompt is the row's that the pane shows, or nil.
	prompt *prompt
	pane   pane
	// zoomed hides the list, and helping puts the help in the pane.
	zoomed, helping bool

	keys  keyQueue
	guard guard
	// At most one of menu and editor is open.
	menu   *menu
	editor *editor
	note   note

	// progress is kept for each open prompt that has been shown.
	progress map[promptKey]*progress
	// outboxes is kept for each session that has a message on its way or not sent.
	outboxes map[rowKey]*outbox

	view tea.View
}

func newModel(ctx context.Context, src source, refresh func()) *model {
	return &model{
		ctx: ctx, src: src, refresh: refresh, now: time.Now, theme: newTheme(nil, false), row: &row{},
		after: func(d time.Duration, msg tea.Msg) tea.Cmd {
			return tea.Tick(d, func(time.Time) tea.Msg { return msg })
		},
		progress: map[promptKey]*progress{}, outboxes: map[rowKey]*outbox{},
		pane: pane{visit: &visit{}}, view: tea.View{AltScreen: true},
	}
}

// An event is a message that carries its own handling, such as the end of a command.
type event func(*model) tea.Cmd

func (m *model) Init() tea.Cmd { return tea.RequestBackgroundColor }

func (m *model) View() tea.View { return m.view }

// Update handles a message and then draws the next frame. The drawing is done
// here because it decides how much of a request counts as read.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		m.lastKey = m.now()
		return m, m.queueKey(msg)
	case tea.PasteMsg:
		cmd = m.handleKeys()
		m.paste(msg.Content)
	case snapshot:
		m.take(msg)
	case event:
		cmd = msg(m)
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		m.theme = newTheme(msg.Color, msg.IsDark())
	case tea.BlurMsg:
		m.blurred = true
	case tea.FocusMsg:
		// The user may have changed the terminal's colours meanwhile.
		m.blurred, cmd = false, tea.RequestBackgroundColor
	case tea.ResumeMsg:
		m.hold("The board has just come back.")
	default:
		return m, nil
	}
	cmd = tea.Batch(cmd, m.loadReply(), m.expireNote())
	m.draw()
	return m, cmd
}

// take replaces the board's snapshot with a newer one.
func (m *model) take(next snapshot) {
	first := m.snapshot.taken.IsZero()
	if first {
		m.lastKey = m.now()
	}
	m.snapshot = next
	m.forgetSettled()
	m.keepSelection()
	if first {
		m.hold("The board has just opened.")
	}
}

// A note is the line at the bottom of the board that tells the user what has
// just happened.
type note struct {
	text string
	tone tone
	// timed means that the timer that clears it has been started, and serial
	// tells it from earlier notes.
	timed  bool
	serial int
}

func (m *model) tell(t tone, text string) {
	m.note = note{text: text, tone: t, serial: m.note.serial + 1}
}

func (m *model) expireNote() tea.Cmd {
	if m.note.text == "" || m.note.tone == bad || m.note.timed {
		return nil
	}
	m.note.timed = true
	serial := m.note.serial
	return m.after(noteLife, event(func(m *model) tea.Cmd {
		if m.note.serial == serial {
			m.tell(plain, "")
		}
		return nil
	}))
}

// report runs slow work off the screen's goroutine, and then tells what came of it.
func (m *model) report(about string, work func(context.Context) (string, error)) tea.Cmd {
	ctx := m.ctx
	return func() tea.Msg {
		words, err := work(ctx)
		return event(func(m *model) tea.Cmd {
			if err != nil {
				m.tell(bad, about+": "+err.Error())
			} else {
				m.tell(good, about+": "+words)
			}
			m.refresh()
			return nil
		})
	}
}
