package opencode

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/session/sessiontest"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
)

type object = map[string]any

// A world plays the shim to this feature, on a fake clock that starts at
// midnight UTC. It has the root session "root", its child and its grandchild.
type world struct {
	sessiontest.Desktop
	t         *testing.T
	shim      *io.PipeWriter
	bridge    *bridge.Bridge
	interrupt func()
	env       map[string]string

	mu    sync.Mutex // guards the rest
	calls []string
	// replyError is what opencode says to each call but a warning.
	replyError string
}

func inWorld(t *testing.T, settings string, test func(*testing.T, *world)) {
	p := paths.Paths{Home: t.TempDir(), ConfigHome: t.TempDir()}
	if err := disk.Write(p.Config("config.json"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		in, shim := io.Pipe()
		fromGo, out := io.Pipe()
		ctx, interrupt := context.WithCancel(t.Context())
		w := &world{t: t, shim: shim, interrupt: interrupt}
		defer time.Sleep(time.Minute) // the bridge stores the sessions' ends after the shim has gone
		defer func() { _ = shim.Close() }()
		go func() {
			env := bridge.Env{Paths: p, Getenv: func(name string) string { return w.env[name] }, Sender: w, Log: slog.New(slog.DiscardHandler)}
			_ = out.CloseWithError(bridge.Serve(ctx, in, out, env, Attach, func(b *bridge.Bridge) { w.bridge = b }))
		}()
		go w.serveCalls(json.NewDecoder(fromGo))
		w.send(object{"type": "hello", "format": bridge.Format, "generation": 1})
		w.emit("instance", "", object{"project": "/src/shop"})
		w.emit("session", "root", object{"title": "Fix the build"})
		w.emit("session", "child", object{"title": "Look", "parent": "root"})
		w.emit("session", "grandchild", object{"title": "Dig", "parent": "child"})
		test(t, w)
	})
}

func (w *world) serveCalls(frames *json.Decoder) {
	for {
		var call struct {
			ID   int
			Name string
			Data json.RawMessage
		}
		if frames.Decode(&call) != nil {
			return
		}
		w.mu.Lock()
		w.calls = append(w.calls, call.Name+" "+string(call.Data))
		result := object{"type": "result", "id": call.ID}
		if call.Name != "warn" {
			result["error"] = w.replyError
		}
		w.mu.Unlock()
		w.send(result)
	}
}

func (w *world) failReplies(message string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.replyError = message
}

// takeCalls returns the calls of one name, and forgets all.
func (w *world) takeCalls(name string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	calls := slices.DeleteFunc(w.calls, func(call string) bool { return !strings.HasPrefix(call, name+" ") })
	w.calls = nil
	return calls
}

func (w *world) send(frame object) { _ = json.NewEncoder(w.shim).Encode(frame) }

// emit returns when the event has had all its effects.
func (w *world) emit(name, session string, fields ...object) {
	data := object{"session": session, "directory": "/src/shop/web", "since": time.Now().UnixMilli()}
	for _, more := range fields {
		for key, value := range more {
			data[key] = value
		}
	}
	w.send(object{"type": "event", "name": name, "data": data})
	settle()
}

// settle waits for the bridge, whose goroutines sleep briefly while another holds a session's lock.
func settle() {
	time.Sleep(2 * time.Millisecond)
	synctest.Wait()
}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	settle()
}

func (w *world) finishTurn(session string, took time.Duration, reply string) {
	w.emit("busy", session)
	w.pass(took)
	w.emit("reply", session, object{"text": reply})
	w.emit("step", session, object{"final": true})
	w.emit("idle", session)
}

func (w *world) failTurn(session string) {
	w.emit("busy", session)
	w.emit("failed", session, object{"message": "Invalid API key", "status": 401})
	w.emit("idle", session)
}

func (w *world) park(session string, wait time.Duration) {
	w.emit("retry", session, object{"message": "Rate limit exceeded", "at": time.Now().Add(wait).UnixMilli()})
}

func (w *world) askCommand(session, id, command string) {
	call := object{"tool": "bash", "input": object{"command": command}}
	w.emit("asked", session, object{"id": id, "permission": object{"type": "bash", "patterns": []string{command}, "calls": []object{call}, "always": []string{"rm *"}}})
}

func (w *world) askQuestion(id string) {
	q := object{"text": "Which database?", "custom": true, "options": []object{{"label": "Postgres"}, {"label": "SQLite"}}}
	w.emit("asked", "root", object{"id": id, "answerable": true, "questions": []object{q}})
}

func (w *world) answer(popup int, answer string) {
	w.t.Helper()
	if err := w.Popups()[popup].Answer(wire.Answer{Choice: answer}); err != nil {
		w.t.Fatal(err)
	}
	settle()
}

// expect checks every popup so far, as "title|body".
func (w *world) expect(want ...string) {
	w.t.Helper()
	var got []string
	for _, p := range w.Popups() {
		got = append(got, p.Title+"|"+p.Body)
	}
	same(w.t, got, want)
}

func (w *world) expectCalls(want ...string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	same(w.t, w.calls, want)
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
