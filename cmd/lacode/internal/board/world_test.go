package board

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A world is a board with a clock of its own, and the source behind it.
type world struct {
	t     *testing.T
	model *model

	now    time.Time
	timers []timer
	// slow keeps the board's commands in started, until finish runs them.
	slow    bool
	started []tea.Cmd
	quit    bool
	// drawn, if set, hears of each frame.
	drawn func()

	sessions []app.Session
	loose    []app.Prompt
	hosts    []app.HostView
	replies  map[string]string
	mutes    mute.List
	// failure is the error of each answer, message and stop.
	failure error
	// acts are the calls that had an effect, such as "stop ID". seen has the ids of the results that were marked.
	acts, seen []string
}

type timer struct {
	due time.Time
	msg tea.Msg
}

// open shows the sessions at 80x24, for long enough that keys act.
func open(t *testing.T, sessions ...app.Session) *world {
	w := &world{t: t, now: time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC), sessions: sessions, replies: map[string]string{}}
	w.model = newModel(t.Context(), w, func() {})
	w.model.now = func() time.Time { return w.now }
	w.model.after = func(d time.Duration, msg tea.Msg) tea.Cmd {
		w.timers = append(w.timers, timer{w.now.Add(d), msg})
		return nil
	}
	w.resize(80, 24)
	w.change()
	w.pass(time.Second)
	return w
}

// listed is a session on devbox, whose title is its id.
func listed(id string, state session.State, prompts ...app.Prompt) app.Session {
	return app.Session{Host: "devbox", Prompts: prompts, Session: session.Session{
		ID: id, Title: id, Agent: "claude", Project: "shop", State: state, Can: []string{session.Send, session.Stop, session.Jump},
	}}
}

func asked(id string, n wire.Notice) app.Prompt {
	n.ID = id
	return app.Prompt{Notice: n, Host: "devbox", Connected: true}
}

// permission asks to run a command.
func permission(id, command string, always ...string) app.Prompt {
	input := fmt.Appendf(nil, `{"command":%q}`, command)
	request := approval.Request{Type: "bash", Always: always, Calls: []approval.Call{{Tool: "bash", Subject: "command", Input: input}}}
	return asked(id, request.Notice("Permission", 1))
}

// numbered is count lines that can each be told from all others.
func numbered(name string, count int) (lines []string) {
	for i := range count {
		lines = append(lines, fmt.Sprintf("%s-%d.", name, i+1))
	}
	return lines
}

func (w *world) update(msg tea.Msg) {
	_, cmd := w.model.Update(msg)
	if w.drawn != nil {
		w.drawn()
	}
	w.started = append(w.started, cmd)
	if !w.slow {
		w.finish()
	}
}

func (w *world) finish() {
	for len(w.started) > 0 {
		cmd := w.started[0]
		if w.started = w.started[1:]; cmd == nil {
			continue
		}
		switch msg := cmd().(type) {
		case tea.BatchMsg:
			w.started = append(w.started, msg...)
		case tea.QuitMsg:
			w.quit = true
		default:
			w.update(msg)
		}
	}
}

// pass moves the clock, and fires the timers on the way.
func (w *world) pass(d time.Duration) {
	end := w.now.Add(d)
	for {
		slices.SortStableFunc(w.timers, func(a, b timer) int { return a.due.Compare(b.due) })
		if len(w.timers) == 0 || w.timers[0].due.After(end) {
			w.now = end
			return
		}
		next := w.timers[0]
		w.now, w.timers = next.due, w.timers[1:]
		w.update(next.msg)
	}
}

// change lets the board see the source as it is now.
func (w *world) change() { w.update(takeSnapshot(w, w.now)) }

// become replaces the sessions.
func (w *world) become(sessions ...app.Session) {
	w.sessions = sessions
	w.change()
}

func (w *world) resize(width, height int) { w.update(tea.WindowSizeMsg{Width: width, Height: height}) }

func keyNamed(name string) tea.KeyPressMsg {
	special := map[string]rune{
		"enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "backspace": tea.KeyBackspace, "pgdown": tea.KeyPgDown,
		"up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight,
	}
	if letter, isControl := strings.CutPrefix(name, "ctrl+"); isControl {
		return tea.KeyPressMsg{Code: rune(letter[0]), Mod: tea.ModCtrl}
	}
	if code, isSpecial := special[name]; isSpecial {
		return tea.KeyPressMsg{Code: code}
	}
	return tea.KeyPressMsg{Code: []rune(name)[0], Text: name}
}

// press presses keys at a quick typist's pace.
func (w *world) press(names ...string) {
	for _, name := range names {
		w.update(keyNamed(name))
		w.pass(80 * time.Millisecond)
	}
}

func (w *world) write(text string) { w.press(strings.Split(text, "")...) }

// burst sends keys all at once, as a terminal does that marks no paste.
func (w *world) burst(names ...string) {
	for _, name := range names {
		w.update(keyNamed(name))
	}
	w.pass(80 * time.Millisecond)
}

func (w *world) screen() string { return ansi.Strip(w.model.View().Content) }

func (w *world) shows(parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(w.screen(), part) {
			w.t.Fatalf("%q is missing from:\n%s", part, w.screen())
		}
	}
}

func (w *world) hides(part string) {
	w.t.Helper()
	if strings.Contains(w.screen(), part) {
		w.t.Fatalf("%q is in:\n%s", part, w.screen())
	}
}

// did wants exactly these acts since it was last called.
func (w *world) did(want ...string) {
	w.t.Helper()
	if diff := cmp.Diff(want, w.acts); diff != "" {
		w.t.Fatalf("the acts (-want +got):\n%s\n%s", diff, w.screen())
	}
	w.acts = nil
}

func (w *world) record(words ...string) error {
	if w.failure == nil {
		w.acts = append(w.acts, strings.TrimSpace(strings.Join(words, " ")))
	}
	return w.failure
}

func (w *world) Overview() (app.Overview, error) {
	return app.Overview{Sessions: slices.Clone(w.sessions), Loose: w.loose, Hosts: w.hosts}, nil
}

func (w *world) Reply(s app.Session) string           { return w.replies[s.ID] }
func (w *world) MarkRead(...app.Prompt)               {}
func (w *world) See(_ context.Context, s app.Session) { w.seen = append(w.seen, s.ID) }
func (w *world) Mutes() mute.List                     { return w.mutes }

func (w *world) Answer(_ context.Context, p app.Prompt, words []string, reason string) error {
	answer, err := p.Resolve(wire.Answer{Choice: p.Join(words), Reason: reason})
	if err != nil {
		return err
	}
	return w.record("answer", p.ID, answer.Choice, answer.Reason)
}

func (w *world) Send(_ context.Context, s app.Session, text string) (session.Response, error) {
	return session.Response{}, w.record("send", s.ID, text)
}

func (w *world) Stop(_ context.Context, s app.Session) (session.Response, error) {
	return session.Response{}, w.record("stop", s.ID)
}

func (w *world) Jump(_ context.Context, s app.Session) (app.Jumped, error) {
	return app.Jumped{Words: "Jumped."}, w.record("jump", s.ID)
}

func (w *world) Mute(scope mute.Scope, length time.Duration) error {
	w.mutes = append(slices.Clip(w.mutes), mute.Mute{Scope: scope})
	return w.record("mute", scope.Host+"/"+scope.Session, length.String())
}

func (w *world) Unmute(scope mute.Scope) error {
	w.mutes = nil
	return w.record("unmute", scope.Host+"/"+scope.Session)
}
