package claude

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A recorded line is one thing that Claude Code 2.1.358 did, or a hook's output that it obeyed.
type recorded struct {
	Hook    object
	File    object `json:"session_file"`
	Sigterm bool
	Reply   json.RawMessage
}

func recording(t testing.TB, path string) (lines []recorded) {
	data, err := os.ReadFile(path)
	must(t, err)
	for text := range bytes.Lines(data) {
		var line recorded
		must(t, json.Unmarshal(text, &line))
		lines = append(lines, line)
	}
	return lines
}

func recordings(t testing.TB) []string {
	paths, _ := filepath.Glob("testdata/*.jsonl")
	if len(paths) == 0 {
		t.Fatal("there are no recordings")
	}
	return paths
}

// replay gives the answer where a hook replied, and checks that the output is the one that worked.
func (w *world) replay(lines []recorded, answer wire.Answer) {
	for _, line := range lines {
		if line.Hook != nil && w.key == "one" {
			w.key = line.Hook["session_id"].(string)
		}
	}
	var holds []*run
	for _, line := range lines {
		switch {
		case line.Hook["hook_event_name"] == permissionRequest:
			holds = append(holds, w.fire(line.Hook))
		case line.Hook != nil:
			w.fire(line.Hook)
		case line.Sigterm:
			holds[len(holds)-1].terminate()
			<-holds[len(holds)-1].done
		case line.Reply != nil:
			must(w.t, w.lastPopup().Answer(answer))
			last := holds[len(holds)-1]
			w.await("the hook's end", last.ended)
			if !approval.SameJSON(last.stdout.Bytes(), line.Reply) {
				w.t.Errorf("the hook printed %s\nwant %s", &last.stdout, line.Reply)
			}
			last.stdout.Reset()
		default:
			w.setStatus(line.File)
		}
	}
	for _, hold := range holds {
		w.await("each hook's end", hold.ended)
		if hold.stdout.Len() > 0 {
			w.t.Errorf("a hook that got no answer printed %s", &hold.stdout)
		}
	}
}

func TestRecordedSessions(t *testing.T) {
	const done, asked = "Done: done by claude-opus-5-6", "?Question: SQLite / Postgres"
	once := wire.Answer{Choice: "once"}
	cases := map[string]struct {
		answer wire.Answer
		state  string
		popups []string
	}{
		"clear":                          {state: "idle"},
		"compact-auto":                   {state: "done", popups: []string{done}},
		"error-400":                      {state: "failed", popups: []string{"Failed: API Error: 400 Mock failure"}},
		"error-401":                      {state: "failed", popups: []string{"Failed: Please run /login · API Error: 401 Mock failure"}},
		"error-429":                      {state: "limited", popups: []string{"Rate limited: API Error: Request rejected (429) · Mock failure"}},
		"error-500":                      {state: "failed", popups: []string{"Failed: API Error: 500 Mock failure. …"}},
		"esc-tool":                       {state: "idle"},
		"exit":                           {},
		"finish":                         {state: "done", popups: []string{"Done: All done."}},
		"finish-background":              {state: "done", popups: []string{done}},
		"hangup":                         {state: "failed", popups: []string{"?Permission: Bash: touch k", "Cut off: claude ended in the middle of a turn"}},
		"headless-finish":                {state: "done", popups: []string{"Done: All done."}},
		"headless-permission":            {state: "done", popups: []string{done}},
		"permission-hook-allow":          {once, "done", []string{"?Permission: Bash: touch x1", done}},
		"permission-hook-always":         {wire.Answer{Choice: "always"}, "done", []string{"?Permission: Bash: git tag v1", done}},
		"permission-hook-deny":           {wire.Answer{Choice: "reject", Reason: "Rejected from the desktop"}, "done", []string{"?Permission: Bash: touch x5", done}},
		"permission-parallel-bash":       {once, "done", []string{"?Permission: Bash: touch p1", "?Permission: Bash: touch p2", done}},
		"permission-terminal-esc":        {state: "idle", popups: []string{"?Permission: Bash: touch x4"}},
		"permission-terminal-no-comment": {state: "done", popups: []string{"?Permission: Bash: touch x7", done}},
		"permission-terminal-yes":        {state: "done", popups: []string{"?Permission: Bash: touch x2; sleep 4", done}},
		"plan-hook-allow":                {once, "done", []string{"?Plan: plan: 1. Fix it", done}},
		"question-hook-answer":           {wire.Answer{Choice: "2"}, "done", []string{asked, done}},
		"question-terminal-answer":       {state: "done", popups: []string{asked, done}},
		"question-two-free-text":         {wire.Answer{Choice: "keep both\n1,2"}, "done", []string{"?Question: Docs / Tests", done}},
		"rename":                         {state: "done", popups: []string{"Done: ok"}},
		"subagent":                       {state: "done", popups: []string{done}},
		"subagent-permission-esc":        {state: "done", popups: []string{"Permission: Bash: touch s3", done}},
	}
	for _, path := range recordings(t) {
		name := strings.TrimSuffix(filepath.Base(path), ".jsonl")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			if strings.HasPrefix(name, "headless") {
				w.vars["CLAUDE_CODE_ENTRYPOINT"] = "sdk-cli"
			}
			w.replay(recording(t, path), cases[name].answer)
			w.watch(10 * time.Second)
			w.expect(cases[name].state, cases[name].popups...)
		})
	}
}
