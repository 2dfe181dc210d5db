package briefing

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/presence"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A world is both ends, on synctest's clock. Its fields are changed only through change.
type world struct {
	t      *testing.T
	host   Host
	laptop Laptop

	mu                  sync.Mutex
	setup               phone.Setup
	unreadable, refusal error
	mutes               mute.List
	reading             presence.Reading
	command             bool
	reads, tests        int
}

func locked[T any](w *world, get func() T) T {
	w.mu.Lock()
	defer w.mu.Unlock()
	return get()
}

func (w *world) Read(context.Context) presence.Reading {
	return locked(w, func() presence.Reading {
		w.reads++
		return w.reading
	})
}

func (*world) Close() {}

func newWorld(t *testing.T) *world {
	w, dir := &world{t: t}, t.TempDir()
	w.host = Host{
		Settings: phone.Store{Dir: dir}, Mutes: mute.Store{Dir: dir}, Presence: presence.Word{Dir: dir}, Changed: func() {},
		HasCommand: func() bool { return locked(w, func() bool { return w.command }) },
		SendTest: func(context.Context, phone.Settings) error {
			return locked(w, func() error {
				w.tests++
				return w.refusal
			})
		},
	}
	w.laptop = Laptop{
		Settings: func() (phone.Settings, error) { return w.settings(), locked(w, func() error { return w.unreadable }) },
		Mutes:    func() mute.List { return locked(w, func() mute.List { return w.mutes }) },
		Sensor:   w, Changed: wait.NewSignal(), Receipt: ReceiptFile(filepath.Join(t.TempDir(), "receipt")),
	}
	return w
}

func (w *world) settings() phone.Settings {
	return locked(w, func() phone.Settings { return w.setup.For("id", "box", config.Default()) })
}

func (w *world) stored() phone.Settings { return w.host.Settings.Load(config.Default().Phone) }

// connect returns once both ends have nothing more to say.
func (w *world) connect() (cut func()) {
	near, far := net.Pipe()
	var ends sync.WaitGroup
	ends.Go(func() { w.laptop.Tell(w.t.Context(), near) })
	ends.Go(func() { w.host.Listen(w.t.Context(), far) })
	w.t.Cleanup(ends.Wait)
	synctest.Wait()
	return func() {
		_ = near.Close()
		ends.Wait()
	}
}

func (w *world) change(change func()) {
	w.mu.Lock()
	change()
	w.mu.Unlock()
	w.laptop.Changed.Poke()
	synctest.Wait()
}

func (w *world) setUp(account phone.Account) { w.change(func() { w.setup = w.setup.With(account) }) }

func (w *world) want(what string, holds bool) {
	w.t.Helper()
	if !holds {
		w.t.Fatalf("want %s; the host has %+v, and the receipt is %+v", what, w.stored(), w.laptop.Receipt.Load())
	}
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) { test(newWorld(t)) })
}

func server() phone.Account {
	return phone.Account{Server: "https://ntfy.example.com", Token: "secret"}
}

func TestTheSensorIsReadOnlyWhileTheHostHasAWayToThePhone(t *testing.T) {
	inWorld(t, func(w *world) {
		w.reading.Locked = true
		w.connect()
		pass(time.Hour)
		files, _ := os.ReadDir(w.host.Settings.Dir)
		w.want("no reading and no file", w.reads == 0 && len(files) == 0 && w.laptop.Receipt.Load() == Receipt{})

		w.mu.Lock()
		w.command = true
		w.mu.Unlock()
		pass(recheckEvery)
		w.want("the name and the presence, for phone.command", w.stored().Host == "box" && w.host.Presence.State(time.Now()) == presence.Locked)

		w.change(func() { w.command = false })
		pass(recheckEvery + 2*lookEvery)
		reads := w.reads
		pass(time.Hour)
		w.want("no more readings", w.reads == reads)
	})
}

func TestPresenceStaysFreshUntilTheLinkIsCut(t *testing.T) {
	inWorld(t, func(w *world) {
		w.reading.IdleKnown = true
		w.setUp(server())
		cut := w.connect()
		for range 200 {
			pass(time.Second)
			w.want("present", w.host.Presence.State(time.Now()) == presence.Present)
		}
		w.change(func() { w.reading.Locked = true })
		w.want("locked at once", w.host.Presence.State(time.Now()) == presence.Locked)
		cut()
		pass(presence.OldAfter + time.Second)
		w.want("unknown", w.host.Presence.State(time.Now()) == presence.Unknown)
	})
}

func TestEachSetupIsTestedOnceAndAHostThatWasAwayCatchesUp(t *testing.T) {
	inWorld(t, func(w *world) {
		w.setUp(server())
		w.connect()()
		cut := w.connect()
		w.want("one test", w.tests == 1 && w.stored().Token == "secret" && w.laptop.Receipt.Load().HasSettings(w.settings()))

		w.change(func() { w.refusal = errors.New("no \x1b[2Jroute") })
		w.setUp(server())
		w.want("a second test, and its cause as text", w.tests == 2 && w.laptop.Receipt.Load().TestProblem == "no ␛[2Jroute")

		w.change(func() { w.setup, w.unreadable = phone.Setup{}, errors.New("damaged") })
		w.want("a damaged record to turn nothing off", w.stored().Server != "")

		cut()
		w.change(func() { w.unreadable = nil })
		w.want("the laptop to know that the host still rings", !w.laptop.Receipt.Load().HasSettings(w.settings()))
		w.connect()
		w.want("off", w.stored().Token == "" && w.laptop.Receipt.Load() == Receipt{})
	})
}

func TestAHostThatCannotStoreSaysSoAndTriesAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.want("the folder to go", os.Remove(w.host.Settings.Dir) == nil)
		w.setUp(server())
		w.connect()
		receipt := w.laptop.Receipt.Load()
		w.want("a refusal", !receipt.HasSettings(w.settings()) && receipt.Refusal(w.settings()) != "")
		w.want("nothing to come back after an uninstall", os.Mkdir(w.host.Settings.Dir, 0o700) == nil)
		pass(recheckEvery)
		w.want("the settings", w.laptop.Receipt.Load().HasSettings(w.settings()) && w.tests == 1)
	})
}

// A script is the other end of a stream: it says its lines, and hears nothing.
type script struct{ io.Reader }

func (script) Write(p []byte) (int, error) { return len(p), nil }
func (script) Close() error                { return nil }

func TestAMuteEndsOnTimeByTheHostsClockWithTheLinkDown(t *testing.T) {
	inWorld(t, func(w *world) {
		w.host.Listen(w.t.Context(), script{strings.NewReader(
			`{"brief":{"number":1,"now":"2031-01-01T10:00:00Z","mutes":[{"until":"2031-01-01T10:45:00Z"},{"session":"k3xq7w2m"}]}}` + "\n")})
		pass(45*time.Minute - time.Second)
		w.want("everything muted", w.host.Mutes.List().Covers("", "other"))
		pass(time.Second)
		w.want("one session muted", !w.host.Mutes.List().Covers("", "other") && w.host.Mutes.List().Covers("", "k3xq7w2m"))
		w.want("an older laptop to leave none", w.host.Forget() == nil && len(w.host.Mutes.List()) == 0)
	})
}

func FuzzWhatALaptopSays(f *testing.F) {
	const topics = `"topic":"lacode-ask-a","answer_topic":"lacode-answer-a"`
	f.Add([]byte(`{"brief":{"number":1,"settings":{"server":"https://a",` + topics + `,"command":["sh"],"Command":["sh"]}},"presence":"locked"}`))
	f.Add([]byte(`{"brief":{"number":1,"settings":{"server":"https://a","topic":"../v1/account","answer_topic":"lacode-answer-a"}}}`))
	f.Add([]byte(`{"brief":{"number":1,"settings":{"server":"https://a","token":"a\r\nb",` + topics + `}}}`))
	f.Fuzz(func(t *testing.T, said []byte) {
		w := newWorld(t)
		w.host.Listen(t.Context(), script{bytes.NewReader(said)})
		s := w.stored()
		w.want("no command, and nothing that leaves its place in a request",
			s.Command == nil && (s.Server == "" || !strings.ContainsAny(s.Topic+s.AnswerTopic, "/?.") && !strings.ContainsAny(s.Token, "\r\n")))
	})
}

func FuzzWhatAHostSays(f *testing.F) {
	f.Add([]byte(`{"number":1,"problem":"\u001b]0;x\u0007\n` + strings.Repeat("a", 2*maxProblem) + `","test_problem":"\r"}`))
	f.Add([]byte("junk\n" + `{"number":7}`))
	f.Fuzz(func(t *testing.T, said []byte) {
		w := newWorld(t)
		w.setup = w.setup.With(server())
		w.laptop.Tell(t.Context(), script{bytes.NewReader(said)})
		receipt := w.laptop.Receipt.Load()
		words := receipt.Problem + receipt.TestProblem
		w.want("short, clean words", receipt.MayRing && len(words) <= 2*maxProblem && words == wire.CleanLine(words))
	})
}
