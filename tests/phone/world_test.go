package phone_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lacode-dev/lacode/internal/bell"
	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/phone/push"
	"github.com/lacode-dev/lacode/internal/presence"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/receiver"
	"github.com/lacode-dev/lacode/relay"
	server "github.com/lacode-dev/lacode/tests/phone"
	"github.com/lacode-dev/lacode/tests/rig"
)

// A host has the real sender and pusher, a clock that stands nearly still unless the test moves it, and laptops whose links are down.
type host struct {
	t    *testing.T
	ntfy *server.Server
	push.Pusher
	// laptop is the first, and the only one with a phone.
	*laptop
	laptops []*laptop

	settings atomic.Pointer[phone.Settings]
	elapsed  atomic.Int64
	looks    atomic.Int64
	// kill ends the pusher, until start.
	kill func()
}

// A laptop is the real receiver, with a desktop that only records.
type laptop struct {
	dir    string
	outbox relay.Outbox
	inbox  receiver.Receiver
	state  atomic.Value

	mu     sync.Mutex // guards popups
	popups map[string]func(label string)
}

func newHost(t *testing.T, ntfy *server.Server, change ...func(*phone.Settings)) *host {
	h, began, dir := &host{t: t, ntfy: ntfy, laptops: []*laptop{newLaptop(t)}}, time.Now(), t.TempDir()
	h.laptop = h.laptops[0]
	settings := phone.Setup{Account: phone.Account{Server: ntfy.URL, Answers: true}, Seed: rand.Text()}.For("id", "devbox", config.Default())
	settings.After = config.Duration(1000 * time.Hour)
	h.settings.Store(&settings)
	h.set(change...)
	h.Pusher = push.Pusher{
		Recipients: h.recipients, Sessions: session.Store{Dir: filepath.Join(dir, "sessions")}, Bell: filepath.Join(dir, "bell"),
		Start: func() {}, Now: func() time.Time { return began.Add(time.Duration(h.elapsed.Add(1))) }, Log: slog.New(slog.DiscardHandler),
	}
	h.start()
	return h
}

func titlesOnly(s *phone.Settings) { s.Answers = false }

func (h *host) set(changes ...func(*phone.Settings)) {
	settings := *h.settings.Load()
	for _, change := range changes {
		change(&settings)
	}
	h.settings.Store(&settings)
}

func (h *host) start() { h.kill = background(h.t, h.Run) }

// background runs work until stop, or the end of the test.
func background(t *testing.T, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func (h *host) recipients() (all []push.Recipient) {
	for _, l := range h.laptops {
		all = append(all, push.Recipient{
			Dir: l.dir, Desktop: l.outbox,
			Presence: func(context.Context) presence.State { return l.state.Load().(presence.State) },
			Settings: func() (none phone.Settings) {
				if l != h.laptop {
					return none
				}
				return *h.settings.Load()
			},
			Mutes: func() mute.List {
				h.looks.Add(1)
				return mute.Store{Dir: l.dir}.List()
			},
		})
	}
	return all
}

func (h *host) sender() *relay.Sender {
	return h.Sender(func() (all []relay.Outbox, _ error) {
		for _, l := range h.laptops {
			all = append(all, l.outbox)
		}
		return all, nil
	})
}

func (h *host) send(notices ...wire.Notice) {
	h.t.Helper()
	for _, n := range notices {
		must(h.t, h.sender().Send(h.t.Context(), n))
	}
}

// An asker waits for the answer to one prompt.
type asker struct {
	h        *host
	withdraw func()
	mu       sync.Mutex // guards used
	used     []string
}

func (h *host) ask(n wire.Notice, failures ...error) *asker {
	a := &asker{h: h}
	a.withdraw = background(h.t, func(ctx context.Context) {
		_ = h.sender().Ask(ctx, n, func(answer string) error {
			a.mu.Lock()
			defer a.mu.Unlock()
			if a.used = append(a.used, answer); len(a.used) <= len(failures) {
				return failures[len(a.used)-1]
			}
			return nil
		})
	})
	h.await("the prompt to be asked", func() bool {
		last := h.laptops[len(h.laptops)-1].outbox
		return slices.ContainsFunc(last.Prompts(), func(p relay.OpenPrompt) bool { return p.Notice.Title == n.Title })
	})
	return a
}

// answers waits for that many, and lists all that the asker has had.
func (a *asker) answers(count int) (used []string) {
	a.h.t.Helper()
	a.h.await("an answer", func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		used = slices.Clone(a.used)
		return len(used) >= count
	})
	return used
}

// permission is an agent's request to run a command.
func permission(title, command string) wire.Notice {
	input := []byte(`{"command":"` + command + `"}`)
	return approval.Request{Type: "bash", Calls: []approval.Call{{Tool: "bash", Input: input, Subject: "command"}}}.Notice(title, 1)
}

func (h *host) await(what string, holds func() bool) {
	h.t.Helper()
	await(h.t, what, func() bool {
		bell.Ring(h.Bell) // it spares the wait for the next look
		return holds()
	})
}

func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	if wait.Until(ctx, holds) != nil {
		t.Fatalf("gave up waiting for %s", what)
	}
}

// look returns once the pusher has seen things as they are now.
func (h *host) look() {
	h.t.Helper()
	before := h.looks.Load()
	h.await("a look", func() bool { return h.looks.Load() >= before+3 || !h.Busy() })
}

// pass moves the clock on, between two looks.
func (h *host) pass(d time.Duration) {
	h.t.Helper()
	h.look()
	h.elapsed.Add(int64(d))
	h.look()
}

// passUntil moves the clock on in steps until a condition holds.
func (h *host) passUntil(what string, step time.Duration, holds func() bool) {
	h.t.Helper()
	h.await(what, func() bool {
		h.elapsed.Add(int64(step))
		return holds()
	})
}

func (h *host) awaitRest() {
	h.t.Helper()
	h.await("the pusher to have nothing left to do", func() bool { return !h.Busy() })
}

func (h *host) pushes() []server.Push { return h.ntfy.Pushes(h.settings.Load().Topic) }

func (h *host) titles() (titles []string) {
	for _, p := range h.pushes() {
		titles = append(titles, strings.TrimPrefix(p.Title, "[devbox] "))
	}
	return titles
}

func (h *host) has(title string) func() bool {
	return func() bool { return slices.Contains(h.titles(), title) }
}

// awaitPush waits for the push with this title, while the clock stands still.
func (h *host) awaitPush(title string) server.Push {
	h.t.Helper()
	h.await("the push "+title, h.has(title))
	return h.pushes()[slices.Index(h.titles(), title)]
}

func (h *host) awaitCleared(title string) {
	h.t.Helper()
	h.await(title+" to be cleared", func() bool { return h.awaitPush(title).Cleared })
}

// trouble is what `doctor` would say.
func (h *host) trouble() (problems string) {
	for _, t := range phone.Troubles(h.dir, *h.settings.Load()) {
		problems += t.Problem
	}
	return problems
}

func (h *host) awaitTrouble(words string) {
	h.t.Helper()
	h.await("the trouble "+words, func() bool { return strings.Contains(h.trouble(), words) })
}

func newLaptop(t *testing.T) *laptop {
	l := &laptop{dir: t.TempDir(), popups: map[string]func(string){}}
	l.outbox, l.inbox = relay.Outbox{Dir: filepath.Join(l.dir, "outbox")}, receiver.Receiver{Dir: t.TempDir(), Desktop: l}
	l.state.Store(presence.Unknown)
	return l
}

// link brings the laptop's link up, with its user in that state.
func (l *laptop) link(t *testing.T, state presence.State) (cut func()) {
	l.state.Store(state)
	return background(t, func(ctx context.Context) {
		_ = relay.Courier{Outbox: l.outbox, Transport: func(ctx context.Context, payload string, input []byte, output io.Writer) error {
			held, release := io.Pipe()
			defer func() { _ = release.Close() }()
			_ = l.inbox.Serve(ctx, "devbox", payload, io.MultiReader(bytes.NewReader(input), held), output)
			return ctx.Err()
		}}.Run(ctx)
	})
}

func (l *laptop) Show(context.Context, receiver.Popup) (string, error) { return "", nil }

func (l *laptop) Hold(ctx context.Context, p receiver.Popup, shown func(error), pressed func(int)) {
	set := func(press func(string)) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.popups[strings.TrimPrefix(p.Title, "[devbox] ")] = press
	}
	shown(nil)
	set(func(label string) { pressed(slices.Index(p.Buttons, label)) })
	<-ctx.Done()
	set(nil)
}

// popup returns what presses a button of the prompt with this title, or nil if it is not on the screen.
func (l *laptop) popup(title string) func(label string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.popups[title]
}

// awaitShown waits until the host knows that the desktop has all that was sent.
func (l *laptop) awaitShown(t *testing.T) {
	t.Helper()
	await(t, "the desktop to have everything", func() bool { return l.outbox.Undelivered() == 0 })
}

// awaitEnding returns what the laptop's log says became of a prompt.
func (l *laptop) awaitEnding(t *testing.T, title string) (ending receiver.Ending) {
	t.Helper()
	await(t, "the end of "+title+" in the log", func() bool {
		must(t, l.inbox.ReadLog(t.Context(), 0, false, func(e receiver.Entry) error {
			if e.Title == title && e.Ended != nil {
				ending = *e.Ended
			}
			return nil
		}))
		return ending.How != ""
	})
	return ending
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t testing.TB, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("want -, got +:\n%s", diff)
	}
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// A scenario has a host of its own.
type scenario func(*testing.T, *host)

// onOneServer runs scenarios side by side.
func onOneServer(t *testing.T, scenarios map[string]scenario) {
	t.Parallel()
	ntfy := server.Start(t)
	for name, run := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, newHost(t, ntfy.For(t)))
		})
	}
}

func write(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func contains(t testing.TB, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%q lacks %q", text, part)
	}
}
