package board

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/lacode-dev/lacode/cmd/lacode/internal/app"
	"github.com/lacode-dev/lacode/internal/session"
)

func finished(id string, unseen bool) app.Session {
	s := listed(id, session.Done)
	s.Result, s.Unseen = 1, unseen
	return s
}

func TestStopAsksFirstAndJumpDoesNot(t *testing.T) {
	w := open(t, listed("one", session.Working), listed("two", session.Working))
	w.press("j", "x", "esc", "x")
	w.did()
	w.press("enter", "k", "o")
	w.did("stop two", "jump one")
}

func TestAMuteHasAScopeAndALength(t *testing.T) {
	w := open(t, listed("one", session.Working))
	w.press("m", "1", "2", "enter")
	w.did("mute devbox/one 2h0m0s")
	w.change()
	w.shows("muted", "1 mute")
	w.press("m", "1", "enter")
	w.change()
	w.press("m", "3", "4", "enter")
	w.change()
	w.did("unmute devbox/one", "mute / 0s")
	w.shows("all muted")
}

func TestAFilterTakesWordsFromAnyField(t *testing.T) {
	other := listed("Gamma", session.Working)
	other.Host = "gpubox"
	w := open(t, listed("Alpha", session.Working), listed("Beta", session.Idle), other)
	w.write("/WORK gpu")
	w.press("enter")
	w.shows("Gamma", "/WORK gpu", "2 working")
	w.hides("Alpha")
	w.press("/", "z", "enter")
	w.shows("Nothing matches")
	w.press("esc")
	w.shows("Alpha", "Beta", "Gamma")
}

func TestMessagesGoOneAtATimeAndAreKeptWhenOneFails(t *testing.T) {
	w := open(t, listed("one", session.Idle))
	w.slow = true
	w.press("s", "a", "enter", "s", "b", "enter", "q")
	w.shows("still on its way")
	w.press("esc")
	w.slow, w.failure = false, errors.New("the link is down")
	w.finish()
	w.shows("2 not sent", "the link is down")
	w.failure = nil
	w.press("s", "enter", "s", "enter")
	w.did("send one a", "send one b")
}

func TestAMessageStaysWithItsSession(t *testing.T) {
	w := open(t, listed("one", session.Idle), listed("two", session.Idle))
	w.press("s", "h")
	w.become(listed("two", session.Waiting, permission("p", "rm x")), listed("one", session.Idle))
	w.press("i", "enter")
	w.did("send one hi")

	w.press("s", "b")
	w.become(w.sessions[0])
	w.pass(time.Second)
	w.press("1", "enter")
	w.shows("This session has ended")
	w.did()
	var out strings.Builder
	w.model.printUnsent(&out)
	if want := "Not sent to “one” on devbox:\nb1\n"; out.String() != want {
		t.Errorf("it left %q, want %q", out.String(), want)
	}
}

func TestTheEditor(t *testing.T) {
	for name, c := range map[string]struct {
		input func(*world)
		want  string
	}{
		"a paste's line ends": {func(w *world) { w.update(tea.PasteMsg{Content: "\ufeffa\r\nb\rc"}) }, "a\nb\nc"},
		"an unmarked paste":   {func(w *world) { w.burst("a", "enter", "b") }, "a\nb"},
		"whole characters":    {func(w *world) { w.press("a", "👩‍👩‍👧", "日", "left", "backspace") }, "a日"},
		"words":               {func(w *world) { w.write("one two"); w.press("ctrl+w", "ctrl+a", "x") }, "xone"},
		"lines":               {func(w *world) { w.press("a", "b", "ctrl+j", "c", "up", "ctrl+k", "down", "d") }, "a\ncd"},
		"a draft":             {func(w *world) { w.press("a", "esc"); w.shows("draft"); w.press("s", "b") }, "ab"},
		"a paste past the limit": {func(w *world) {
			w.press("a")
			w.update(tea.PasteMsg{Content: strings.Repeat("x", session.MaxMessage)})
			w.shows("Nothing was added")
		}, "a"},
	} {
		t.Run(name, func(t *testing.T) {
			w := open(t, listed("one", session.Idle))
			w.press("s")
			c.input(w)
			w.press("enter")
			w.did("send one " + c.want)
		})
	}
}

func TestAResultIsSeenOnlyWhenSomeoneStaysOnIt(t *testing.T) {
	w := open(t, finished("one", true), finished("two", true), finished("won", true), listed("works", session.Working))
	w.pass(time.Minute)
	w.press("j", "j")
	w.pass(time.Minute)
	if !slices.Equal(w.seen, []string{"won"}) {
		t.Fatalf("it marked %q", w.seen)
	}
	// The row keeps its place, although it now sorts last.
	w.become(w.sessions[0], w.sessions[1], w.sessions[3], finished("won", false))
	w.shows("3/4")
}

func TestAResultThatWasReadWhileStaleIsSeenOnceTheLinkIsBack(t *testing.T) {
	stale := finished("one", true)
	stale.Stale = true
	w := open(t, stale)
	w.press("j")
	w.pass(time.Minute)
	w.seen = nil // with the link down, the host hears nothing
	w.become(finished("one", true))
	w.press("j")
	w.pass(time.Minute)
	if !slices.Equal(w.seen, []string{"one"}) {
		t.Fatalf("it marked %q", w.seen)
	}
}

// A session that is resumed counts its results from 1 again.
func TestAResumedSessionNeverShowsTheReplyOfItsEarlierLife(t *testing.T) {
	w := open(t)
	for _, reply := range []string{"The first life.", "The second life."} {
		s := finished("one", true)
		s.Since, w.replies["one"] = w.now, reply
		w.become(s)
		w.shows(reply)
		w.become()
		w.pass(time.Minute)
	}
}

func TestTabGoesThroughAllThatNeedsTheUser(t *testing.T) {
	w := open(t, listed("asks", session.Waiting, permission("a", "make a"), permission("b", "make b")), finished("ends", true), listed("works", session.Working))
	w.replies["ends"] = "All is well."
	for _, next := range []string{"make b", "All is well.", "make a"} {
		w.press("tab")
		w.shows(next)
	}
}

func TestABoardThatIsLeftAloneShowsWhatWaits(t *testing.T) {
	w := open(t, listed("works", session.Working))
	w.become(listed("asks", session.Waiting, permission("p", "rm x")), w.sessions[0])
	w.hides("Allow once")
	w.pass(idleTime)
	w.change()
	w.shows("Allow once")
	w.press("1", "enter")
	w.did()
}

func TestAHostThatIsDownIsSaidToBe(t *testing.T) {
	w := open(t, listed("one", session.Working))
	w.sessions[0].Stale, w.hosts = true, []app.HostView{{Name: "devbox", Problem: "the link is down: no route"}}
	w.change()
	w.shows("devbox down", "1 stale", "the last that was heard")
	w.press("j")
	w.shows("no route", "doctor devbox")
}

func TestTheListGivesEachRowAsMuchRoomAsThereIs(t *testing.T) {
	var sessions []app.Session
	for _, title := range numbered("task", 10) {
		s := finished(title, true)
		s.Text = "It **ends** " + title
		sessions = append(sessions, s)
	}
	w := open(t, sessions...)
	w.shows("It ends task-7.", "─ ↓ 3 ─")
	w.press("G")
	w.shows("─ ↑ 3 ─")
	w.resize(120, 40)
	w.shows("It ends task-1.", "│")
	w.resize(120, 24)
	w.shows("task-1.", "task-10.")
	w.hides("It ends task-1.")
	w.resize(80, 24)
	w.press("?")
	w.hides("space scroll")
}
