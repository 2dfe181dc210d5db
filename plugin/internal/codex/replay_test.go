package codex

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/session/sessiontest"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/codex/daemon"
)

// A recorded line is a hook's input, what a second client sent to or got from the real daemon, or a note on what the user did.
type recorded struct {
	Input, Recv json.RawMessage
	Send        *daemon.Message
}

func recording(t testing.TB, name string) (lines []recorded) {
	content, err := os.ReadFile("testdata/" + name + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for text := range bytes.Lines(content) {
		var line recorded
		if err := json.Unmarshal(text, &line); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, line)
	}
	return lines
}

// replay sends the daemon's side of a recording. Where the client answered an open request, the user gives that choice.
func (w *world) replay(name, choice string) {
	prompts := map[string]*sessiontest.Popup{}
	for _, line := range recording(w.t, name) {
		if line.Send != nil && line.Send.Result != nil && prompts[string(line.Send.ID)] != nil {
			must(w.t, prompts[string(line.Send.ID)].Answer(wire.Answer{Choice: choice}))
			await(w.t, "the recorded response", func() bool {
				return slices.ContainsFunc(w.received(""), func(m daemon.Message) bool {
					return bytes.Equal(m.ID, line.Send.ID) && approval.SameJSON(m.Result, line.Send.Result)
				})
			})
		}
		var m struct {
			ID     json.RawMessage
			Method string
			Params struct {
				RequestID json.RawMessage
				ThreadID  string
				Item      struct{ Questions []any }
			}
		}
		if json.Unmarshal(line.Recv, &m) != nil || m.Method == "" {
			continue
		}
		// Any thread but the first is its subagent.
		w.locked(func() {
			if ids := slices.Collect(maps.Keys(w.threads)); len(ids) == 1 && m.Params.ThreadID != ids[0] {
				w.thread(m.Params.ThreadID)["parentThreadId"] = ids[0]
			}
		})
		before := len(w.desktop.Popups())
		w.send(line.Recv)
		switch {
		case m.ID != nil, m.Method == "item/started" && len(m.Params.Item.Questions) > 0:
			prompts[string(m.ID)] = w.popup(before + 1)
		case m.Method == "serverRequest/resolved":
			await(w.t, "the prompt to go", prompts[string(m.Params.RequestID)].Ended)
			delete(prompts, string(m.Params.RequestID))
		}
	}
	for _, p := range prompts {
		await(w.t, "the last prompt to go", p.Ended)
	}
}

func TestRecordedSessionsOfTheDaemon(t *testing.T) {
	const done = "Done: done by mock-model"
	for _, c := range []struct {
		name, choice string
		state        session.State
		told         []string
	}{
		{"compact", "", session.Idle, nil},
		{"compact-auto", "", session.Done, []string{"Done: done by gpt-6-sol"}},
		{"error-400", "", session.Failed, []string{"Failed: Mock failure"}},
		{"error-429", "", session.Failed, []string{"Failed: exceeded retry limit, last status: 429 Too Many Requests (HTTP 429)"}},
		{"error-usage-limit", "", session.Failed, []string{"Failed: You’ve hit your usage limit. Try again later."}},
		{"esc-streaming", "", session.Idle, nil},
		{"finish-background", "", session.Done, []string{"Done: Started it."}},
		{"patch", "once", session.Done, []string{"Permission: edit: /home/dev/outside.txt (+1 −0 lines)", done}},
		{"permission-code-mode", "once", session.Done, []string{"Permission: shell: touch c1", "Done: done by gpt-6-sol"}},
		{"permission-parallel", "once", session.Done, []string{"Permission: shell: touch p1", "Permission: shell: touch p2", done}},
		{"permission-server-decline", "reject", session.Done, []string{"Permission: shell: touch x5", done}},
		{"permission-terminal-esc", "", session.Idle, []string{"Permission: shell: touch x4"}},
		{"permission-terminal-yes", "", session.Done, []string{"Permission: shell: touch x3; sleep 2", done}},
		{"plan", "", session.Done, []string{"Done: 1. Fix it"}},
		{"question-async-terminal", "", session.Done, []string{"Question: SQLite / Postgres", "Done: Meanwhile."}},
		{"question-server-answer", "2", session.Done, []string{"Question: SQLite / Postgres", done}},
		{"question-terminal-answer", "", session.Done, []string{"Question: SQLite / Postgres", done}},
		{"queue-dialog", "", session.Done, []string{"Permission: shell: touch q1", done, "Done: From the queue."}},
		{"stop-block", "", session.Done, []string{"Done: Carried on."}},
		{"subagent", "", session.Done, []string{"Done: Delegated."}},
		{"subagent-permission", "once", session.Done, []string{"Permission: shell: touch s2", "Done: Delegated."}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t).watch()
			w.replay(c.name, c.choice)
			w.awaitState(c.state)
			equal(t, w.told(), c.told)
			// A subscription that stayed would keep the thread loaded after its terminal has closed.
			if subscribed, left := len(w.received(subscribe)), len(w.received(unsubscribe)); left == 0 || left < subscribed {
				t.Errorf("it subscribed %d times, and unsubscribed %d times", subscribed, left)
			}
		})
	}
}

// hook gives one event to the hook, as a Codex with these arguments would.
func (w *world) hook(input []byte, args ...string) {
	w.t.Helper()
	must(w.t, hookOf(w.t.Context(), w.env, program{running.Command{PID: os.Getpid(), Args: append([]string{"codex"}, args...)}}, input))
}

func (w *world) replayHooks(name string, args ...string) {
	for _, line := range recording(w.t, name) {
		if line.Input != nil {
			w.hook(line.Input, args...)
		}
	}
}

func TestRecordedHooks(t *testing.T) {
	const done = "Done: done by mock-model"
	for _, c := range []struct {
		name, arg string
		state     session.State
		told      []string
	}{
		{"exec-finish", "exec", session.Done, []string{"Done: All done."}},
		{"exec-permission", "exec", session.Done, []string{done}},
		{"exec-error", "exec", session.Failed, []string{"Failed: codex exec ended without finishing its turn. Its own output says why."}},
		{"no-daemon", "--no-daemon", session.Done, []string{"Permission: shell: touch n1", done, "Done: Queued."}},
		{"compact-auto", "--no-daemon", session.Done, []string{"Done: done by gpt-6-sol"}},
		{"patch", "--no-daemon", session.Done, []string{"Permission: edit: /home/dev/outside.txt", done}},
		{"permission-terminal-esc", "--no-daemon", session.Idle, []string{"Permission: shell: touch x4"}},
		{"question-terminal-answer", "--no-daemon", session.Done, []string{"Question: SQLite / Postgres", done}},
		{"subagent-permission", "--no-daemon", session.Done, []string{"Done: Delegated.", "Permission: shell: touch s2"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.replayHooks(c.name, c.arg)
			equal(t, w.session().State, c.state)
			equal(t, w.told(), c.told)
			if slices.ContainsFunc(w.desktop.Popups(), func(p *sessiontest.Popup) bool { return p.IsPrompt() }) {
				t.Error("a hook offered an answer that it cannot pass on")
			}
		})
	}
}
