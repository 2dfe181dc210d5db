package board

import (
	"fmt"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/rivo/uniseg"
)

// A binding says what an editor's text is for. That stays in the pane while the editor is open.
type binding int

const (
	toNothing binding = iota
	toSession
	toPrompt
)

// An editor takes text. Only the user can close it, because the rest of their
// typing would otherwise be read as commands.
type editor struct {
	title string
	// verb is what enter does, for the help line.
	verb string
	// before and after are the text on each side of the cursor.
	before, after string
	// limit is in bytes.
	limit     int
	multiline bool

	boundTo binding
	// lost says why the text can no longer go where it was meant to.
	lost string

	// submit gets the text once the editor has closed. After an error the editor opens again.
	submit func(text string) (tea.Cmd, error)
	cancel func(text string)
	// changed, if set, is called after each edit.
	changed func(text string)
}

func (e *editor) text() string { return e.before + e.after }

func (m *model) openEditor(e *editor) { m.menu, m.editor = nil, e }

// editorKey handles a key in the editor. inBurst means that the key came
// together with others, as in a paste, so that enter is a line break and does
// not submit.
func (m *model) editorKey(key tea.KeyPressMsg, inBurst bool) tea.Cmd {
	e := m.editor
	switch name := key.String(); {
	case name == "enter" && !inBurst:
		return m.submit()
	case name == "esc" || name == "ctrl+c":
		m.editor = nil
		e.cancel(e.text())
		m.keepSelection()
	case name == "enter" || name == "ctrl+j" || name == "alt+enter" || name == "shift+enter":
		m.insert("\n")
	case name == "tab":
		m.insert("\t")
	case name == "pgup" || name == "pgdown":
		lines, _ := m.scrollStep(name)
		m.scroll(lines)
	case key.Text != "":
		m.insert(key.Text)
	default:
		e.edit(name)
		e.report()
	}
	return nil
}

func (m *model) submit() tea.Cmd {
	e := m.editor
	if e.lost != "" || m.tooSmall() {
		return nil
	}
	m.editor = nil
	cmd, err := e.submit(e.text())
	if err != nil {
		m.editor = e
		m.tell(bad, err.Error())
	}
	m.keepSelection()
	return cmd
}

func (m *model) insert(text string) {
	e := m.editor
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(strings.ToValidUTF8(text, "\ufffd"))
	if !e.multiline {
		text = strings.ReplaceAll(text, "\n", " ")
	}
	if size := len(e.before) + len(e.after) + len(text); size > e.limit {
		m.tell(bad, fmt.Sprintf("That would make %d bytes, and this holds %d. Nothing was added.", size, e.limit))
		return
	}
	e.before += text
	e.report()
}

func (e *editor) report() {
	if e.changed != nil {
		e.changed(e.text())
	}
}

// edit moves or deletes, with the keys of readline.
func (e *editor) edit(key string) {
	text, cursor := e.text(), len(e.before)
	lineStart := strings.LastIndexByte(e.before, '\n') + 1
	restOfLine, _, _ := strings.Cut(e.after, "\n")
	lineEnd := cursor + len(restOfLine)
	next, _, _, _ := uniseg.FirstGraphemeClusterInString(e.after, -1)
	inWord := func(r rune) bool { return !unicode.IsSpace(r) }
	wordStart := len(strings.TrimRightFunc(strings.TrimRightFunc(e.before, unicode.IsSpace), inWord))
	wordEnd := len(text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(e.after, unicode.IsSpace), inWord))
	_, column := fitting(e.before[lineStart:], e.limit)

	// The text from start to end goes, and the cursor takes its place.
	start, end := cursor, cursor
	moveTo := func(offset int) { start, end = offset, offset }
	moveToColumn := func(lineStart int) {
		l, _, _ := strings.Cut(text[lineStart:], "\n")
		length, _ := fitting(l, column)
		moveTo(lineStart + length)
	}
	switch key {
	case "left", "ctrl+b":
		moveTo(lastCluster(e.before))
	case "right", "ctrl+f":
		moveTo(cursor + len(next))
	case "alt+b", "alt+left", "ctrl+left":
		moveTo(wordStart)
	case "alt+f", "alt+right", "ctrl+right":
		moveTo(wordEnd)
	case "home", "ctrl+a":
		moveTo(lineStart)
	case "end", "ctrl+e":
		moveTo(lineEnd)
	case "up", "ctrl+p":
		moveToColumn(strings.LastIndexByte(text[:max(lineStart-1, 0)], '\n') + 1)
	case "down", "ctrl+n":
		moveToColumn(min(lineEnd+1, len(text)))
	case "backspace", "ctrl+h", "shift+backspace":
		start = lastCluster(e.before)
	case "delete", "ctrl+d":
		end += len(next)
	case "ctrl+w", "alt+backspace", "ctrl+backspace":
		start = wordStart
	case "ctrl+u":
		start = min(lineStart, lastCluster(e.before))
	case "ctrl+k":
		end = lineEnd
	}
	e.before, e.after = text[:start], text[end:]
}

// lastCluster is where the last character of text starts, as the user sees characters.
func lastCluster(text string) (start int) {
	for state, rest := -1, text[strings.LastIndexByte(text[:max(len(text)-1, 0)], '\n')+1:]; rest != ""; {
		start = len(text) - len(rest)
		_, rest, _, state = uniseg.FirstGraphemeClusterInString(rest, state)
	}
	return start
}

// draw returns at most height rows around the cursor, and where in them that is.
func (e *editor) draw(width, height int) (rows []line, cursor tea.Position) {
	above := strings.Split(e.before, "\n")
	below := strings.SplitN(e.after, "\n", height+1)
	head := drawable(above[len(above)-1])
	sources := append(above[max(len(above)-height, 0):len(above)-1:len(above)-1], head+drawable(below[0]))
	cursorLine := len(sources) - 1
	for i, source := range append(sources, below[1:min(len(below), height)]...) {
		l, start := line{say(plain, source)}, 0
		// The last cell is kept free for the cursor.
		for _, end := range breaks(l.String(), width-1, width-1) {
			if i == cursorLine && start <= len(head) {
				cursor = tea.Position{X: min(cells(head[start:]), width-1), Y: len(rows)}
			}
			rows, start = append(rows, l.slice(start, end)), end
		}
	}
	top := max(cursor.Y-height+1, 0)
	cursor.Y -= top
	return rows[top:min(top+height, len(rows))], cursor
}
