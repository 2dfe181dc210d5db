package board

import (
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
)

// lookTime is how long a result must stay on the screen after a key to count as seen.
const lookTime = time.Second

// A pane shows the selected row's text.
type pane struct {
	// shows is what rows were made from.
	shows contents
	rows  []wrapped
	// top is the first row on the screen, and height the number that were last drawn.
	top, height int
	// visit is replaced whenever another row or result is shown.
	visit *visit

	// reply is the text of the result replyOf, and wanted is the result that was last asked for.
	reply           string
	replyOf, wanted subject
	// wantedAt is the session's Since at that time, because one that is resumed counts its results anew.
	wantedAt time.Time
}

// A visit is the unbroken time for which one row, with one result, is in the pane.
type visit struct {
	// scrolled means that the user reads on in a long text, for which a list above it makes room.
	scrolled bool
	// seen means that the result's host has been told.
	seen bool
}

// contents is all that the pane's rows depend on. Wrapping a long reply for each frame would be slow.
type contents struct {
	subject subject
	helping bool
	facts   string
	reply   string
	width   int
}

func (m *model) result() subject { return subject{row: m.row.key, result: m.row.Result} }

// loadReply fetches the selected session's last result, if the pane does not have it.
func (m *model) loadReply() tea.Cmd {
	wanted, src, s := m.result(), m.src, m.row.Session
	if wanted == m.pane.wanted && s.Since.Equal(m.pane.wantedAt) || wanted.result == 0 {
		return nil
	}
	m.pane.wanted, m.pane.wantedAt = wanted, s.Since
	return func() tea.Msg {
		reply := src.Reply(s)
		return event(func(m *model) tea.Cmd {
			if m.pane.wanted == wanted && m.pane.wantedAt.Equal(s.Since) {
				m.pane.reply, m.pane.replyOf = reply, wanted
			}
			return nil
		})
	}
}

// watchResult is called after each key. It marks the shown result as seen if
// that then stays on the screen for lookTime. A board that nobody touches
// therefore marks nothing as seen.
func (m *model) watchResult() tea.Cmd {
	if !m.row.Unseen || m.guard.typing && m.held() {
		return nil
	}
	visit := m.pane.visit
	return m.after(lookTime, event(func(m *model) tea.Cmd {
		drawn := !m.helping && !m.tooSmall() && m.pane.replyOf == m.result()
		if m.pane.visit != visit || visit.seen || !drawn || m.blurred || !m.row.Unseen || m.row.Stale {
			return nil
		}
		visit.seen = true
		ctx, src, s := m.ctx, m.src, m.row.Session
		return func() tea.Msg {
			src.See(ctx, s)
			return nil
		}
	}))
}

func (m *model) scroll(lines int) {
	m.pane.top += lines
	m.pane.visit.scrolled = m.pane.visit.scrolled || len(m.pane.rows) > m.pane.height
}

// fill wraps the pane's text anew if that has changed. The same text stays at the same place.
func (m *model) fill(width int) {
	p, r := &m.pane, m.row
	next := contents{subject: m.subject(), helping: m.helping, width: width}
	if m.prompt == nil {
		next.facts = fmt.Sprintln(r.Title, r.State, r.Text, r.Place(), m.list.filter, len(m.snapshot.hosts))
		if p.replyOf == m.result() {
			next.reply = p.reply
		}
	}
	if next == p.shows {
		return
	}
	place := 0
	if next.subject == p.shows.subject && next.helping == p.shows.helping && len(p.rows) > 0 {
		place = p.rows[min(max(p.top, 0), len(p.rows)-1)].start
	}
	p.shows, p.rows = next, m.document(next.reply).wrap(width)
	p.top = slices.IndexFunc(p.rows, func(w wrapped) bool { return w.end > place })
}

func (m *model) document(reply string) document {
	switch {
	case m.helping:
		return helpDocument()
	case m.prompt != nil:
		return promptDocument(m.prompt)
	case m.row.key.kind == hostRow:
		return hostDocument(m.row)
	case m.row.key.kind == noRow:
		return emptyDocument(m.list.filter, len(m.snapshot.hosts))
	}
	return sessionDocument(m.row, reply)
}

// drawText returns height rows of the text, and notes how much of a request has now been drawn without a gap.
func (m *model) drawText(width, height int) []line {
	m.fill(width)
	p := &m.pane
	p.height, p.top = height, max(min(p.top, len(p.rows)-max(height, 1)), 0)
	drawn, rows := p.rows[p.top:min(p.top+height, len(p.rows))], make([]line, height)
	for i, w := range drawn {
		rows[i] = w.line
	}
	if m.prompt != nil && !m.helping && len(drawn) > 0 {
		progress := m.progressOf(m.prompt)
		if drawn[0].start <= progress.read {
			progress.read = max(progress.read, drawn[len(drawn)-1].end)
		}
		progress.whole = progress.read >= p.rows[len(p.rows)-1].end
	}
	return rows
}

// drawPane returns the text, a rule, and below that the remarks and the dialog. cursor is the editor's.
func (m *model) drawPane(width, height int) (rows []line, cursor *tea.Position) {
	// The text keeps at least one row, and the rule one.
	room := max(min(height/2, height-2), 1)
	var title span
	var dialog []line
	u := m.menu
	switch {
	case m.helping:
	case m.editor != nil:
		title, cursor = say(hotkey, m.editor.title), new(tea.Position)
		dialog, *cursor = m.editor.draw(width, room)
	case u == nil && m.prompt != nil && m.progressOf(m.prompt).answering:
		dialog = []line{{say(faint, "Answered.")}}
	case u == nil && m.prompt != nil:
		u = form{model: m, prompt: m.prompt}.options()
	}
	if u != nil {
		title, dialog = say(hotkey, u.title), u.draw(width, room, false)
	}
	remarks := m.remarks(width, min(room, height-len(dialog)-3))
	rows = m.drawText(width, max(height-1-len(remarks)-len(dialog), 0))
	if u != nil {
		// Only now is it known whether this frame completes the request.
		dialog = u.draw(width, room, !m.wasRead())
	}
	if title.text == "" && len(m.row.prompts) > 1 && !m.helping {
		title = say(attention, fmt.Sprintf("Prompt %d of %d", m.row.indexOf(m.prompt)+1, len(m.row.prompts)))
	}
	rows = append(append(rows, rule(title, m.scrollMark(), width)), remarks...)
	if cursor != nil {
		cursor.Y += len(rows)
	}
	return append(rows, dialog...), cursor
}

func (m *model) scrollMark() span {
	p := &m.pane
	below, unread := len(p.rows)-p.top-p.height, m.prompt != nil && !m.helping && !m.wasRead()
	switch {
	case unread && p.top > 0 && p.rows[p.top].start > m.progressOf(m.prompt).read:
		return say(urgent, "↑ lines to read")
	case unread && below > 0:
		return say(urgent, "↓ "+counted(below, "line")+" to read")
	case below > 0:
		return say(faint, "↓ "+counted(below, "more line"))
	case p.top > 0:
		return say(faint, "↑ "+counted(p.top, "line"))
	}
	return span{}
}

// remarks are what the user should know of the selected row before acting on it, in at most limit rows.
func (m *model) remarks(width, limit int) (rows []line) {
	add := func(t tone, text string) {
		rows = append(rows, line{say(t, text)}.wrap(width, min(limit-len(rows), 2))...)
	}
	r, box := m.row, m.outboxes[m.row.key]
	switch {
	case m.helping:
		return nil
	case m.editor != nil && m.editor.lost != "":
		add(bad, m.editor.lost)
	case m.prompt != nil && !m.prompt.Connected:
		add(attention, "The link to "+r.Host+" is down. An answer is kept until it is back.")
	case r.Stale:
		add(attention, "Stale: this is the last that was heard from "+r.Host+".")
	case m.editor != nil && m.editor.boundTo == toSession && r.busy():
		add(faint, "It is "+string(r.State)+", so the message will queue.")
	}
	if box != nil && box.failure != "" && len(box.drafts) > 0 && m.note.tone != bad {
		add(bad, "Not sent: "+box.failure)
	}
	return rows
}

// rule is a horizontal line with a title at its start and a mark at its end. Either may be empty.
func rule(title, mark span, width int) line {
	var left, right line
	if mark.text != "" {
		right = line{spaces(1), mark, say(frame, " ─")}
	}
	if title.text != "" {
		left = line{say(frame, "─ "), title, spaces(1)}
	}
	if room := width - right.width(); left.width() > room {
		left = left.fit(room)
	}
	return slices.Concat(left, line{dashes(width - left.width() - right.width())}, right)
}

func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
