package codex

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/sessiontest"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A world is a watcher between a fake daemon and a fake desktop.
type world struct {
	*fakeDaemon
	env     adapter.Env
	desktop *sessiontest.Desktop
	// pace has timers that never run out, unless a test shortens them before watch.
	pace pace
	quit func()
}

func newWorld(t *testing.T) *world {
	w := &world{fakeDaemon: startDaemon(t), desktop: &sessiontest.Desktop{}}
	w.pace = pace{look: time.Millisecond, lag: time.Hour, limit: time.Hour, outage: time.Hour}
	p := paths.Paths{Home: t.TempDir()}
	must(t, os.MkdirAll(p.State(), 0o700))
	w.env = adapter.Env{Paths: p, Getenv: func(string) string { return "" }, Log: slog.New(slog.DiscardHandler), Tracker: session.Tracker{
		Store: session.StoreOf(p), Sender: w.desktop, Settings: func(string) config.Config { return config.Default() },
	}}
	return w
}

// launch runs a watcher until quit, or the test's end.
func (w *world) launch() {
	ctx, cancel := context.WithCancel(w.t.Context())
	var watching sync.WaitGroup
	watcher := &watcher{Env: w.env, home: w.home, pace: w.pace, terminals: func(context.Context) []terminal { return nil }}
	watching.Go(func() { watcher.run(ctx) })
	w.quit = func() {
		cancel()
		watching.Wait()
	}
	w.t.Cleanup(w.quit)
}

// watch launches a watcher, and waits until it has caught up.
func (w *world) watch() *world {
	w.t.Helper()
	before := len(w.received(listLoaded))
	w.launch()
	await(w.t, "the watcher", func() bool { return len(w.received(listLoaded)) > before })
	w.settle()
	return w
}

// notify sends a notification about the thread "root".
func (w *world) notify(method string, p params) {
	w.t.Helper()
	p["threadId"] = "root"
	w.send(encode(params{"method": method, "params": p}))
}

func (w *world) status(kind string, flags ...string) {
	w.t.Helper()
	w.notify("thread/status/changed", params{"status": params{"type": kind, "activeFlags": flags}})
}

// begin starts the turn "turn".
func (w *world) begin() {
	w.t.Helper()
	w.status("active")
	w.notify("turn/started", params{"turn": params{"id": "turn", "status": inProgress}})
}

func finished(reply string) params {
	return params{"id": "turn", "status": completed, "completedAt": time.Now().Unix() + 1, "items": []params{{"type": "agentMessage", "text": reply}}}
}

func (w *world) finish(reply string) {
	w.t.Helper()
	w.status("idle")
	w.notify("turn/completed", params{"turn": finished(reply)})
}

func (w *world) request(method string, p params) {
	w.t.Helper()
	p["threadId"], p["turnId"] = "root", "turn"
	w.send(encode(params{"id": 7, "method": method, "params": p}))
}

// popup waits for the nth popup, counted from 1.
func (w *world) popup(n int) *sessiontest.Popup {
	w.t.Helper()
	await(w.t, "a popup", func() bool { return len(w.desktop.Popups()) >= n })
	return w.desktop.Popups()[n-1]
}

// told lists each popup as the first word of its title and the last line of its body.
func (w *world) told() (told []string) {
	for _, p := range w.desktop.Popups() {
		word, _, _ := strings.Cut(p.Title, ":")
		told = append(told, word+": "+strings.TrimSpace(p.Body[strings.LastIndex(p.Body, "\n")+1:]))
	}
	return told
}

// session is the only one on the board, or zero.
func (w *world) session() session.Session {
	if records := w.env.Tracker.Store.Records(); len(records) == 1 {
		return records[0].Session()
	}
	return session.Session{}
}

func (w *world) awaitState(want session.State) {
	w.t.Helper()
	await(w.t, "the state "+string(want), func() bool { return w.session().State == want })
}

func (w *world) awaitVerbs(want ...string) {
	w.t.Helper()
	await(w.t, "the verbs "+strings.Join(want, ", "), func() bool { return slices.Equal(w.session().Can, want) })
}

func (w *world) do(verb, text string) error {
	_, err := w.env.Tracker.Store.Do(w.t.Context(), session.Request{ID: wire.NewID(16), Verb: verb, Session: w.session().ID, Text: text})
	return err
}

func (w *world) site() adapter.Site {
	return adapter.Site{ConfigDir: string(w.home), Binary: "/home/o'hara/.local/bin/lacode"}
}

// doctorSays checks that doctor has one finding, which holds the text.
func (w *world) doctorSays(text string) adapter.Problem {
	w.t.Helper()
	problems := check(w.t.Context(), w.env, w.site())
	if len(problems) != 1 || !strings.Contains(problems[0].Detail, text) || problems[0].Fix == "" {
		w.t.Fatalf("want one finding with %q and a fix, got %+v", text, problems)
	}
	return problems[0]
}

func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if wait.Until(ctx, holds) != nil {
		t.Fatal("gave up waiting for", what)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
