package feed

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode"

	"github.com/lacode-dev/lacode/internal/session"
)

// hear plays a host that sends these lines and then stays silent.
func (w *world) hear(lines func(out io.Writer, send func(update))) {
	w.t.Helper()
	w.connectTo(func(_ context.Context, stream net.Conn) {
		out := bufio.NewWriter(stream)
		send := func(u update) { _ = json.NewEncoder(out).Encode(u) }
		lines(out, send)
		send(update{Whole: &whole{}})
		_ = out.Flush()
	})
	w.await("the whole list", w.mirror.Live)
}

func listed(key string) *session.Session {
	return &session.Session{ID: session.ID("pi", key), Title: key, State: session.Working}
}

func TestAFloodOfSessionsIsCapped(t *testing.T) {
	w := newWorld(t)
	w.hear(func(out io.Writer, _ func(update)) {
		for i := range 100_000 {
			fmt.Fprintf(out, `{"session":{"id":%q},"reply":"x"}`+"\n", session.ID("pi", fmt.Sprint(i)))
		}
	})
	replies, _ := os.ReadDir(w.mirror.box().Path(repliesDir))
	same(t, "sessions, replies and omitted", []int{len(w.list().Sessions), len(replies), w.list().Omitted}, []int{500, 500, 99_500})
}

func TestAHostThatNeverEndsItsListCannotFillTheDisk(t *testing.T) {
	w := newWorld(t)
	for i := range 3 {
		near, far := net.Pipe()
		go func() {
			_ = json.NewEncoder(far).Encode(update{Session: listed(fmt.Sprint(i)), Reply: new("x")})
			_ = far.Close()
		}()
		same(t, "the error", w.mirror.Follow(t.Context(), near), nil)
	}
	replies, _ := os.ReadDir(w.mirror.box().Path(repliesDir))
	same(t, "the replies", len(replies), 1)
}

func TestAnHonestHostPastTheCapKeepsWhatNeedsTheUser(t *testing.T) {
	w := newWorld(t)
	for i := range MaxSessions + 1 {
		w.session(fmt.Sprint(i)).Open(t.Context())
	}
	w.connect()
	if err := w.session("urgent").Fail(t.Context(), "It broke."); err != nil {
		t.Fatal(err)
	}
	w.await("the failure", func() bool { return w.list().Sessions[0].State == session.Failed })
	same(t, "sessions and omitted", []int{len(w.list().Sessions), w.list().Omitted}, []int{500, 2})
}

func expectClean(t *testing.T, m Mirror) {
	t.Helper()
	list, _ := m.List()
	for _, s := range list.Sessions {
		text := strings.Join(append(s.Can, s.ID, s.Agent, s.Title, s.Project, s.Branch, s.Pane, s.Text, string(s.State)), "")
		reply := strings.NewReplacer("\n", "", "\t", "").Replace(m.Reply(s.ID))
		unsafe := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
		if !session.IsID(s.ID) || len(text) > 1000 || len(reply) > session.MaxReply || strings.ContainsFunc(text+reply, unsafe) || s.Since.After(time.Now()) {
			t.Fatalf("not capped and cleaned: %+v with %.80q", s, reply)
		}
	}
}

func TestHugeFieldsEscapesAndJunkAreCleaned(t *testing.T) {
	w := newWorld(t)
	evil := strings.Repeat("\x1b]0;title\a\x1b[2J\u009b\u202e\r\n", 300)
	reply := "start" + strings.Repeat(evil, 8) + "end"
	w.hear(func(out io.Writer, send func(update)) {
		fmt.Fprintf(out, "junk\n[]\n%s\n"+`{"later":"release"}`+"\n", strings.Repeat("x", 8<<20))
		send(update{Session: &session.Session{ID: "../../ab"}, Reply: &reply})
		send(update{Gone: "../list"})
		send(update{Reply: &reply, Now: time.Now(), Session: &session.Session{
			ID: "abcdefgh", Agent: evil, Title: evil, Project: evil, Branch: evil, Pane: evil, Text: evil, State: session.State(evil),
			Can: []string{evil, "jump", "jump"}, Queued: 1 << 40, Since: time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC),
		}})
		send(update{Whole: &whole{Outcome: &outcome{ID: "../../planted"}}})
	})
	expectClean(t, w.mirror)
	sessions := w.list().Sessions
	same(t, "what is listed", []any{len(sessions), sessions[0].Can, sessions[0].Queued}, []any{1, []string{"jump"}, session.MaxQueued})
	kept := w.mirror.Reply("abcdefgh")
	same(t, "the reply's ends", []bool{strings.HasPrefix(kept, "start"), strings.HasSuffix(kept, "end")}, []bool{true, true})
	beside, _ := filepath.Glob(filepath.Join(filepath.Dir(w.mirror.Dir), "*.*"))
	same(t, "files outside the mirror", beside, nil)
}

func TestAgesComeFromTheHostsOwnClock(t *testing.T) {
	for _, offset := range []time.Duration{0, 9 * time.Hour, -400 * 24 * time.Hour} {
		w, s, hostNow := newWorld(t), listed("a"), time.Now().Add(offset)
		s.Since = hostNow.Add(-time.Hour)
		w.hear(func(_ io.Writer, send func(update)) { send(update{Session: s, Now: hostNow}) })
		same(t, fmt.Sprint("the age at ", offset), time.Since(w.list().Sessions[0].Since).Round(10*time.Minute), time.Hour)
	}
}

// attended opens an idle session, and counts the messages that its agent is given.
func (w *world) attended(key string) (id string, given *atomic.Int32) {
	h, given, ended := w.session(key), new(atomic.Int32), make(chan struct{})
	h.Open(w.t.Context())
	go func() {
		defer close(ended)
		_ = h.Attend(w.t.Context(), session.Controls{Send: func(context.Context, string) error {
			given.Add(1)
			return nil
		}})
	}()
	w.t.Cleanup(func() { <-ended })
	w.await("an attendant", func() bool {
		r, _ := h.Record()
		return len(r.Verbs) > 0
	})
	return h.ID(), given
}

func TestARetryAfterACutNeverDoublesAMessage(t *testing.T) {
	for _, hadArrived := range []bool{true, false} {
		w := newWorld(t)
		id, given := w.attended("a")
		reached := make(chan struct{})
		w.publisher.Do = func(ctx context.Context, q session.Request) (response session.Response, err error) {
			if hadArrived {
				response, err = w.tracker.Store.Do(ctx, q)
			}
			close(reached)
			<-ctx.Done()
			return response, err
		}
		w.connect()
		send := func() (session.Response, error) {
			return w.mirror.Do(t.Context(), session.Request{Verb: session.Send, Session: id, Text: "go on"})
		}
		first := make(chan error)
		go func() {
			_, err := send()
			first <- err
		}()
		<-reached
		w.cut()
		same(t, "the sender is left in doubt", errors.Is(<-first, ErrUnconfirmed), true)
		_, err := send()
		same(t, "a retry with the link down sends nothing", errors.Is(err, ErrNotSent), true)

		w.publisher.Do = w.tracker.Store.Do
		w.connect()
		response, err := send()
		same(t, "the retry", []any{response.Repeated, err}, []any{hadArrived, nil})
		w.await("the message", func() bool { return given.Load() == 1 })
		same(t, "the queue", w.list().Sessions[0].Queued, 0)
		response, err = send()
		same(t, "the same text once more, on purpose", []any{response, err}, []any{session.Response{Position: 1}, nil})
	}
}

func TestAnOutcomeThatCameTooLateIsNotTakenForThatOfTheNextSend(t *testing.T) {
	for _, failure := range []error{nil, errors.New("pi is not listening")} {
		w := newWorld(t)
		ctx, giveUp := context.WithCancel(t.Context())
		gaveUp := make(chan struct{})
		var tries atomic.Int32
		w.publisher.Do = func(context.Context, session.Request) (session.Response, error) {
			if tries.Add(1) > 1 {
				return session.Response{Position: 1}, nil
			}
			giveUp()
			<-gaveUp
			return session.Response{}, failure
		}
		w.connect()
		message := session.Request{Verb: session.Send, Session: "aaaaaaaa", Text: "go on"}
		_, err := w.mirror.Do(ctx, message)
		close(gaveUp)
		same(t, "the sender is left in doubt", errors.Is(err, ErrUnconfirmed), true)
		w.await("the late outcome", func() bool {
			late, _ := filepath.Glob(w.mirror.requestFile("[a-z2-7]*", outcomeSuffix))
			return len(late) == 1
		})
		want := session.Response{Position: 1}
		if failure == nil {
			want = session.Response{Repeated: true}
		}
		response, err := w.mirror.Do(t.Context(), message)
		same(t, "the same text again", []any{response, err}, []any{want, nil})
	}
}

func TestTheLongestMessageCrossesAndAHostsErrorIsCleaned(t *testing.T) {
	w := newWorld(t)
	w.publisher.Do = func(_ context.Context, q session.Request) (session.Response, error) {
		return session.Response{}, fmt.Errorf("%d bytes\x1b%s", len(q.Text), strings.Repeat("x", 9000))
	}
	w.connect()
	_, err := w.mirror.Do(t.Context(), session.Request{Verb: session.Send, Text: strings.Repeat("\x01", session.MaxMessage)})
	if text := fmt.Sprint(err); !strings.HasPrefix(text, "65536 bytes") || strings.Contains(text, "\x1b") || len(text) > 600 {
		t.Errorf("got %.100q, of %d bytes", text, len(text))
	}
}

func TestAReadOnlyLinkOffersNoSend(t *testing.T) {
	w := newWorld(t)
	w.attended("a")
	for readOnly, want := range map[bool]int{false: 1, true: 0} {
		w.publisher.ReadOnly = readOnly
		w.connect()
		same(t, "the number of verbs", len(w.list().Sessions[0].Can), want)
	}
}

func TestACopyThatCannotBeStoredIsNeverLive(t *testing.T) {
	m := newWorld(t).mirror
	m.Dir = filepath.Join(m.Dir, "uninstalled", "sessions")
	err := m.Follow(t.Context(), heardBytes{strings.NewReader(`{"whole":{}}` + "\n")})
	same(t, "an error, and live", []bool{errors.Is(err, os.ErrNotExist), m.Live()}, []bool{true, false})
}

type heardBytes struct{ io.Reader }

func (heardBytes) Write(p []byte) (int, error) { return len(p), nil }
func (heardBytes) Close() error                { return nil }

func FuzzFollow(f *testing.F) {
	f.Add([]byte(`{"session":{"id":"abcdefgh","title":"\u001b[2J","since":"0001-01-01T00:00:00+23:59"},"now":"9999-01-01T00:00:00Z","reply":"\u202e"}`))
	f.Add([]byte(`{"session":{"id":"abcdefgh"}}` + "\n" + `{"gone":"abcdefgh"}`))
	f.Fuzz(func(t *testing.T, lines []byte) {
		m := newWorld(t).mirror
		if err := m.Follow(t.Context(), heardBytes{io.MultiReader(bytes.NewReader(lines), strings.NewReader("\n"+`{"whole":{}}`+"\n"))}); err != nil {
			t.Fatal(err)
		}
		expectClean(t, m)
	})
}
