package board

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
)

const stateWidth, ageWidth = len("x waiting "), len("59m")

// window returns the rows that fit, around the cursor.
func (l *list) window(count int) []*row {
	margin := min(1, (count-1)/2)
	l.top = min(max(l.top, l.cursor+margin-count+1), l.cursor-margin)
	l.top = max(min(l.top, len(l.rows)-count), 0)
	return l.rows[l.top:min(l.top+count, len(l.rows))]
}

// hiddenMark counts the rows that lie outside a window of count rows.
func (l *list) hiddenMark(count int) span {
	var marks []string
	if l.top > 0 {
		marks = append(marks, fmt.Sprint("↑ ", l.top))
	}
	if below := len(l.rows) - l.top - count; below > 0 {
		marks = append(marks, fmt.Sprint("↓ ", below))
	}
	return say(faint, strings.Join(marks, "  "))
}

// drawRows draws each row within a margin, in which the selected one has its mark.
func (m *model) drawRows(rows []*row, width int, draw func(r *row, width int) []line) (lines []line) {
	for _, r := range rows {
		for _, l := range draw(r, width-2) {
			l = slices.Concat(line{spaces(1)}, l.fit(width-2), line{spaces(1)})
			if r.key == m.row.key {
				l[0] = say(accent, "▌")
				l = l.highlighted()
			}
			lines = append(lines, l)
		}
	}
	return lines
}

// drawCards is the list beside the pane, in at most height lines. If there is
// room for all, each row has its line of text, and gaps set the rows apart.
func (m *model) drawCards(width, height int) []line {
	rows := m.list.window(height / 2)
	var cards [][]line
	for _, r := range rows {
		cards = append(cards, m.drawRows([]*row{r}, width, m.card))
	}
	dense := slices.Concat(cards...)
	switch {
	case len(dense) > height || len(rows) < len(m.list.rows):
		return m.drawRows(rows, width, m.twoLines)
	case len(dense)+len(cards)-1 > height:
		return dense
	}
	var spaced []line
	for _, card := range cards {
		spaced = append(append(spaced, card...), nil)
	}
	return spaced
}

// oneLine is a row of a table. A narrow screen has fewer columns.
func (m *model) oneLine(r *row, width int) []line {
	l := stateOf(r).fit(stateWidth)
	column := func(s span, room int) {
		if room > 0 {
			l = append(append(l, line{s}.fit(room)...), spaces(2))
		}
	}
	if width >= 48 {
		column(say(faint, fmt.Sprintf("%*s", ageWidth, m.ageOf(r))), ageWidth)
	}
	if width >= 36 {
		column(say(faint, r.Host), min(m.list.hostWidth, width/7))
	}
	if width >= 88 {
		column(say(faint, r.Agent), min(m.list.agentWidth, len("opencode")))
	}
	if width >= 64 {
		column(say(faint, r.project()), min(m.list.projectWidth, width/5))
	}
	about, flags, room := line{titleOf(r)}, m.flagsOf(r), width-l.width()
	// A few letters of the text say nothing.
	if r.Text != "" && room-about.width()-flags.width() >= 16 {
		about = append(about, spaces(2), say(faint, r.preview()))
	}
	return []line{append(l, apart(about, flags, room)...)}
}

func (m *model) twoLines(r *row, width int) []line {
	title, where := titleOf(r), joined(say(faint, r.Host), say(faint, r.Agent), say(faint, r.project()), say(faint, r.Pane))
	if r.key.kind == hostRow {
		title, where = say(plain, r.Host), line{say(faint, r.Title)}
	}
	return []line{
		apart(append(stateOf(r).fit(stateWidth), title), line{say(faint, m.ageOf(r))}, width),
		apart(append(line{spaces(2)}, where...), m.flagsOf(r), width),
	}
}

// card is twoLines with the request, the cause or the opening of the reply between them.
func (m *model) card(r *row, width int) []line {
	lines := m.twoLines(r, width)
	switch {
	case r.Text == "":
		return lines
	case r.needsUser():
		return slices.Insert(lines, 1, line{spaces(2), say(plain, r.preview())})
	}
	return slices.Insert(lines, 1, line{spaces(2), say(faint, r.preview())})
}

// preview is the row's one line of text. A reply's is Markdown.
func (r *row) preview() string {
	if r.State == session.Done {
		return inline(r.Text).String()
	}
	return r.Text
}

func stateOf(r *row) line {
	sign, t := markOf(r.State)
	words := sign + " " + string(r.State)
	switch {
	case r.Unseen:
		words += "*"
	case r.State == session.Done || r.State == session.Failed || r.Stale && !r.needsUser():
		t = faint
	}
	return line{say(t, words)}
}

func titleOf(r *row) span {
	if r.needsUser() {
		return say(strong, r.title())
	}
	return say(plain, r.title())
}

// ageOf returns how long a row has been in its state. It never shows seconds,
// which would keep an idle board redrawing.
func (m *model) ageOf(r *row) string {
	switch age := m.now().Sub(r.Since); {
	case r.Since.IsZero():
		return ""
	case age < time.Minute:
		return "now"
	default:
		return session.Age(age)
	}
}

func (m *model) flagsOf(r *row) line {
	var flags []span
	add := func(holds bool, t tone, text string) {
		if holds {
			flags = append(flags, say(t, text))
		}
	}
	add(len(r.prompts) > 1, attention, counted(len(r.prompts), "prompt"))
	add(r.Queued > 0, accent, fmt.Sprint(r.Queued, " queued"))
	if box := m.outboxes[r.key]; box != nil {
		add(len(box.queue) > 0, accent, "sending")
		add(len(box.drafts) > 0 && box.failure == "", special, "draft")
		add(len(box.drafts) > 0 && box.failure != "", bad, fmt.Sprint(len(box.drafts), " not sent"))
	}
	add(r.Stale, attention, "stale")
	add(m.muted(r), special, "muted")
	return joined(flags...)
}
