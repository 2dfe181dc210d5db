package session

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/session/sessiontest"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A world is one session of an agent that lives until kill is called.
type world struct {
	Handle
	t       *testing.T
	desktop *sessiontest.Desktop
	kill    func()

	mu    sync.Mutex // guards the rest
	given []string
	stops int
}

func newWorld(t *testing.T) *world {
	agent := exec.Command("sleep", "600")
	must(t, agent.Start())
	process, err := running.Find(agent.Process.Pid)
	must(t, err)
	w := &world{t: t, desktop: &sessiontest.Desktop{}, kill: func() {
		_ = agent.Process.Kill()
		_ = agent.Wait()
	}}
	t.Cleanup(w.kill)
	tracker := Tracker{Store: Store{t.TempDir()}, Sender: w.desktop, Settings: func(string) config.Config { return config.Default() }}
	w.Handle = tracker.Session(Facts{Agent: "pi", Key: "one", Title: "Fix it", Process: process})
	w.Open(t.Context())
	return w
}

// attend takes messages with send, after noting them, until the returned function is called.
func (w *world) attend(send func(context.Context) error) (leave func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	var attending sync.WaitGroup
	attending.Go(func() {
		_ = w.Attend(ctx, Controls{
			Send: func(ctx context.Context, text string) error {
				w.mu.Lock()
				w.given = append(w.given, text)
				w.mu.Unlock()
				return send(ctx)
			},
			Stop: func(ctx context.Context) error {
				w.mu.Lock()
				w.stops++
				w.mu.Unlock()
				w.Interrupt(ctx)
				return nil
			},
		})
	})
	leave = func() {
		cancel()
		attending.Wait()
	}
	w.t.Cleanup(leave)
	w.await("an attendant", func() bool { return w.tracker.Store.box(w.ID()).Attended() && len(w.now().Can) > 0 })
	return leave
}

func (w *world) beginTurn(ctx context.Context) error {
	w.Begin(ctx, time.Time{})
	return nil
}

func (w *world) messages() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.given)
}

func (w *world) do(verb, text string) (Response, error) {
	return w.tracker.Store.Do(w.t.Context(), Request{ID: wire.NewID(16), Verb: verb, Session: w.ID(), Text: text})
}

func (w *world) now() Session {
	r, _ := w.Record()
	return r.Session()
}

func (w *world) stored() bool {
	_, stored := w.Record()
	return stored
}

// age moves all the record's times into the past.
func (w *world) age(by time.Duration) {
	r, _ := w.Record()
	r.Since = r.Since.Add(-by)
	for i := range r.Messages {
		r.Messages[i].Queued = r.Messages[i].Queued.Add(-by)
		if !r.Messages[i].Handed.IsZero() {
			r.Messages[i].Handed = r.Messages[i].Handed.Add(-by)
		}
	}
	must(w.t, w.tracker.Store.edit(w.t.Context(), w.ID(), leaveIt, func(stored *Record) error {
		*stored = r
		return nil
	}))
}

func (w *world) titles() (titles []string) {
	for _, p := range w.desktop.Popups() {
		titles = append(titles, p.Title)
	}
	return titles
}

func (w *world) await(what string, holds func() bool) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
	defer cancel()
	if wait.Until(ctx, holds) != nil {
		w.t.Fatalf("gave up waiting for %s: %+v", what, w.now())
	}
}

func (w *world) makeStoreUnwritable() {
	must(w.t, os.RemoveAll(w.tracker.Store.Dir))
	must(w.t, os.WriteFile(w.tracker.Store.Dir, nil, 0o600))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
