package claude

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/sessiontest"
	"github.com/lacode-dev/lacode/internal/wait"
)

type object = map[string]any

// A world is one Claude Code, which is only a process and a session file, with the real hooks and a recording desktop.
type world struct {
	t        *testing.T
	env      adapter.Env
	vars     map[string]string
	site     adapter.Site
	desktop  *sessiontest.Desktop
	settings config.Config
	// key is the id of the conversation that the session file is about.
	key      string
	file     string
	kill     func()
	follower follower
	clock    time.Time
}

func newWorld(t *testing.T) *world {
	home, process := t.TempDir(), exec.Command("sleep", "600")
	must(t, process.Start())
	w := &world{
		t: t, desktop: &sessiontest.Desktop{}, settings: config.Default(), key: "one", clock: time.Now(),
		site: adapter.Site{ConfigDir: filepath.Join(home, configDir)},
		vars: map[string]string{"CLAUDE_PID": strconv.Itoa(process.Process.Pid), "CLAUDE_CODE_ENTRYPOINT": "cli"},
		kill: func() {
			_ = process.Process.Kill()
			_ = process.Wait()
		},
	}
	t.Cleanup(w.kill)
	w.env = adapter.Env{
		Paths: paths.Paths{Home: home}, Getenv: func(name string) string { return w.vars[name] }, Log: slog.New(slog.DiscardHandler),
		Tracker: session.Tracker{Store: session.Store{Dir: home + "/sessions"}, Sender: w.desktop, Settings: func(string) config.Config { return w.settings }},
	}
	w.follower, w.file = follower{env: w.env, site: w.site}, string(statusFileOf(w.site.ConfigDir, process.Process.Pid))
	must(t, os.MkdirAll(filepath.Dir(w.file), 0o700))
	return w
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

func (w *world) await(what string, holds func() bool) {
	w.t.Helper()
	for began := time.Now(); !holds(); wait.Sleep(w.t.Context(), 2*time.Millisecond) {
		if time.Since(began) > time.Minute {
			w.t.Fatalf("gave up waiting for %s; the popups: %q", what, w.popups())
		}
	}
}

// setStatus replaces the session file, or removes it if there are no fields.
func (w *world) setStatus(fields object) {
	if len(fields) == 0 {
		must(w.t, os.RemoveAll(w.file))
		return
	}
	fields["sessionId"] = w.key
	must(w.t, os.WriteFile(w.file+".new", encode(fields), 0o600))
	must(w.t, os.Rename(w.file+".new", w.file))
}

// A run is one hook's process.
type run struct {
	terminate func()
	done      chan struct{}
	stdout    bytes.Buffer
}

func (r *run) ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// fire runs a hook, and returns once it has ended or its prompt is on the desktop.
func (w *world) fire(input object) *run {
	w.t.Helper()
	if input["session_id"] == nil {
		input["session_id"], input["cwd"] = w.key, "/home/dev/project"
	}
	ctx, terminate := context.WithCancel(w.t.Context())
	r, before := &run{terminate: terminate, done: make(chan struct{})}, len(w.desktop.Popups())
	w.t.Cleanup(func() { <-r.done })
	go func() {
		defer close(r.done)
		if err := hook(ctx, w.env, nil, bytes.NewReader(encode(input)), &r.stdout); err != nil {
			w.t.Error(err)
		}
	}()
	w.await("the hook", func() bool {
		// A prompt is shown first, and recorded a moment later.
		shown := slices.ContainsFunc(w.desktop.Popups()[before:], func(p *sessiontest.Popup) bool { return p.IsPrompt() })
		return r.ended() || shown && strings.Contains(w.state(), "waiting")
	})
	return r
}

// watch lets the watcher look at the session once a second for that long.
func (w *world) watch(span time.Duration) {
	for end := w.clock.Add(span); w.clock.Before(end); w.clock = w.clock.Add(followEvery) {
		w.follower.look(w.t.Context(), w.clock)
	}
}

// state is that of each session on the board.
func (w *world) state() string {
	var states []string
	for _, r := range w.env.Tracker.Store.Records() {
		states = append(states, string(r.State()))
	}
	return strings.Join(states, " ")
}

// popups gives each as its first word and its last line. That of a prompt starts with a question mark.
func (w *world) popups() (lines []string) {
	for _, p := range w.desktop.Popups() {
		word, _, _ := strings.Cut(p.Title, ":")
		if p.IsPrompt() {
			word = "?" + word
		}
		body, _, _ := strings.Cut(p.Body[strings.LastIndex(p.Body, "\n")+1:], ", after ")
		lines = append(lines, word+": "+strings.TrimSpace(body))
	}
	return lines
}

func (w *world) expect(state string, popups ...string) {
	w.t.Helper()
	if w.state() != state || !slices.Equal(w.popups(), popups) {
		w.t.Fatalf("got the state %q after %q\nwant %q after %q", w.state(), w.popups(), state, popups)
	}
}

func (w *world) lastPopup() *sessiontest.Popup {
	popups := w.desktop.Popups()
	return popups[len(popups)-1]
}
