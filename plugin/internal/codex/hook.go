package codex

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/tmux"
)

// maxHookInput is far above a reply or a tool's result.
const maxHookInput = 16 << 20

// A hookEvent is what Codex gives a hook on stdin.
type hookEvent struct {
	Name       string `json:"hook_event_name"`
	Session    string `json:"session_id"`
	Directory  string `json:"cwd"`
	Transcript string `json:"transcript_path"`
	// Subagent is set in an event of one.
	Subagent string          `json:"agent_id"`
	Source   string          `json:"source"`
	Prompt   string          `json:"prompt"`
	Reply    string          `json:"last_assistant_message"`
	Tool     string          `json:"tool_name"`
	Input    json.RawMessage `json:"tool_input"`
}

// hook serves a session that the watcher cannot follow. It never waits for the
// user and prints nothing, since Codex shows no dialog while a hook runs.
func hook(ctx context.Context, env adapter.Env, _ []string, stdin io.Reader, _ io.Writer) error {
	input, err := io.ReadAll(io.LimitReader(stdin, maxHookInput))
	if err != nil {
		return err
	}
	codex, found := caller()
	if !found {
		return errors.New("the process of Codex that runs the hook was not found")
	}
	return hookOf(ctx, env, codex, input)
}

func hookOf(ctx context.Context, env adapter.Env, codex program, input []byte) error {
	process, err := running.Find(codex.PID)
	if err != nil {
		return err
	}
	if codex.isDaemon() {
		m := loadMemory(env.Paths)
		// After a reboot, nothing else starts the watcher on a machine without a link.
		if env.Tracker.Watch != nil && !m.Watcher.Alive() && env.Tracker.Settings("").Enabled {
			env.Tracker.Watch()
		}
		if !m.cannotFollow(process) {
			return nil
		}
	}
	var e hookEvent
	if err := decode(input, &e); err != nil || e.Session == "" {
		return errors.Join(errors.New("the input is no event of a session's"), err)
	}
	facts := session.Facts{Agent: name, Key: e.Session, Process: process, Headless: codex.isHeadless()}
	stored, _ := env.Tracker.Session(facts).Record()
	if e.Subagent == "" {
		facts.Directory = e.Directory
	}
	if e.Subagent == "" && e.Name == "UserPromptSubmit" {
		facts.Title = cmp.Or(stored.Title, titleOf(e.Prompt))
		// A server has the variables of whichever terminal started it.
		if codex.subcommand() != "app-server" && env.Tracker.Settings(e.Directory).Enabled {
			facts.Pane = tmux.Here(ctx, env.Getenv)
		}
	}
	return e.report(ctx, env.Tracker.Session(facts), stored)
}

// report tells the session of the event. stored is its record from before.
func (e hookEvent) report(ctx context.Context, h session.Handle, stored session.Record) error {
	settle := func(prefix string) {
		for _, w := range stored.Waits {
			if strings.HasPrefix(w.Key, prefix) {
				h.Settle(ctx, w.Key)
			}
		}
	}
	switch e.Name {
	case "PermissionRequest", "PreToolUse":
		// `codex exec` refuses by itself.
		if p, asks := e.prompt(stored.Directory); asks && !stored.Headless {
			return h.Announce(ctx, p)
		}
		return nil
	case "PostToolUse":
		settle(e.callKey())
		return nil
	}
	// Each of the others shows that the thread's dialogs have closed.
	settle(e.threadKey())
	if e.Subagent != "" {
		return nil
	}
	switch e.Name {
	case "SessionStart":
		if e.Source != "compact" {
			h.Open(ctx)
		}
	case "UserPromptSubmit":
		h.Begin(ctx, time.Time{})
	case "Stop":
		return h.Finish(ctx, e.Reply, time.Time{})
	case "Interrupt":
		h.Interrupt(ctx)
	case "SessionEnd":
		// No hook tells of a failure, so it is a turn that has not ended.
		if stored.Headless && stored.InTurn() {
			return errors.Join(h.Fail(ctx, lastError(e.Transcript)), h.Close(ctx))
		}
		return h.Close(ctx)
	}
	return nil
}

// threadKey starts the key of each dialog of the session's own thread, or of one subagent.
func (e hookEvent) threadKey() string { return "hook/" + e.Subagent + "/" }

// callKey returns a key that is the same before and after a tool's call. It
// hashes the input without its description, since a request for a permission
// has no id and adds a description.
func (e hookEvent) callKey() string {
	sum := sha256.Sum256(object(without(approval.Fields(e.Input), "description")...))
	return fmt.Sprintf("%s%s/%x", e.threadKey(), e.Tool, sum[:8])
}

// prompt words the dialog that the event comes before, if there is one.
func (e hookEvent) prompt(directory string) (_ session.Prompt, asks bool) {
	p := session.Prompt{Key: e.callKey()}
	if e.Name == "PreToolUse" {
		p.Notice = newRequest("", e.Input).questions().notice
		return p, strings.HasSuffix(e.Tool, questionTool)
	}
	call := approval.Call{Tool: e.Tool, Input: e.Input}
	switch e.Tool {
	case "Bash":
		call.Tool, call.Subject, call.Label = "shell", "command", "description"
	case "apply_patch":
		call.Tool, call.Edit, call.Changes = "edit", []string{"command"}, patchChanges(textOf(approval.Fields(e.Input), "command"), directory)
	}
	p.Notice = approval.Request{Type: call.Tool, Calls: []approval.Call{call}}.Notice("Permission", 1)
	return p, true
}

// titleOf makes a title of a message, for a session whose own is not known.
func titleOf(prompt string) string {
	const longest = 50
	line, _, _ := strings.Cut(strings.TrimSpace(prompt), "\n")
	if short := fmt.Sprintf("%.*s", longest, line); short != line {
		return short + "…"
	}
	return strings.Clone(line) // or it would keep the whole message in memory
}
