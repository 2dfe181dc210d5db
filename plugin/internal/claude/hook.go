package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/tmux"
	"github.com/lacode-dev/lacode/internal/wire"
)

// The hooks that lacode installs.
const (
	sessionStart      = "SessionStart"
	sessionEnd        = "SessionEnd"
	promptSubmit      = "UserPromptSubmit"
	stop              = "Stop"
	stopFailure       = "StopFailure"
	interrupt         = "Interrupt"
	permissionRequest = "PermissionRequest"
	toolDone          = "PostToolUse"
	toolFailed        = "PostToolUseFailure"
)

// maxEvent bounds a hook's input, which may hold a whole file.
const maxEvent = 32 << 20

// An event is a hook's input. Each hook has only some of the fields.
type event struct {
	Name       string `json:"hook_event_name"`
	Session    string `json:"session_id"`
	Directory  string `json:"cwd"`
	Transcript string `json:"transcript_path"`
	Title      string `json:"session_title"`
	Prompt     string `json:"prompt"`
	// Source says why a session starts, and Reason why it ends.
	Source string `json:"source"`
	Reason string `json:"reason"`

	call
	Suggestions json.RawMessage `json:"permission_suggestions"`

	Reply string `json:"last_assistant_message"`
	Error string `json:"error"`
	Tasks []task `json:"background_tasks"`
}

// A caller is the Claude Code that runs a hook, and the session that the hook is about.
type caller struct {
	env    adapter.Env
	facts  session.Facts
	file   statusFile
	status status
	// pane is the session's, even when this hook has not asked tmux.
	pane tmux.Pane
}

func (c caller) handle() session.Handle { return c.env.Tracker.Session(c.facts) }

// hook serves `lacode hook claude`, with "pulse PID" from hold.sh and "attend" from the mod.
func hook(ctx context.Context, env adapter.Env, args []string, stdin io.Reader, stdout io.Writer) error {
	if slices.Equal(args, []string{"attend"}) {
		return attend(ctx, env, stdin, stdout)
	}
	heard := time.Now()
	e, err := readEvent(stdin)
	if err != nil {
		return err
	}
	// This follows every tool call, and mostly has nothing to say.
	if e.Name == toolDone || e.Name == toolFailed {
		settleCall(ctx, env.Tracker.Session(session.Facts{Agent: name, Key: e.Session}), e.call, heard)
		return nil
	}
	// A subagent's error, too, is a StopFailure, but only its dialogs concern the session.
	if e.Subagent != "" && e.Name != permissionRequest {
		return nil
	}
	// A compaction may come in the middle of a turn, and changes nothing.
	if e.Name == sessionStart && e.Source == "compact" {
		return nil
	}
	c := identify(ctx, env, e)
	switch h := c.handle(); e.Name {
	case sessionStart:
		return c.start(ctx, e)
	case promptSubmit:
		takeEnding(h)
		h.Begin(ctx, time.Time{})
	case permissionRequest:
		return c.ask(ctx, e, pulseOf(args), stdout)
	case stop, stopFailure:
		return c.turnEnded(ctx, e)
	case interrupt:
		takeEnding(h)
		settleOwn(ctx, h)
		h.Interrupt(ctx)
	case sessionEnd:
		return c.end(ctx, e)
	}
	return nil
}

func readEvent(stdin io.Reader) (e event, err error) {
	data, err := io.ReadAll(io.LimitReader(stdin, maxEvent))
	if err != nil {
		return e, err
	}
	if len(data) == maxEvent {
		_, _ = io.Copy(io.Discard, stdin) // Claude Code reports a hook that does not read its input
		return e, errors.New("a hook's input can hold at most 32 MiB")
	}
	// A field whose type has changed is left empty, and the rest still makes a notice.
	err = json.Unmarshal(data, &e)
	if err != nil && !errors.As(err, new(*json.UnmarshalTypeError)) {
		return e, fmt.Errorf("cannot read the hook's input: %w", err)
	}
	if e.Session == "" {
		return e, errors.New("the hook's input names no session")
	}
	return e, nil
}

// identify works out which Claude Code and which session an event comes from.
func identify(ctx context.Context, env adapter.Env, e event) caller {
	process, file := claudeOf(env)
	s, _ := file.read(e.Session) // doctor reports a file that cannot be read
	c := caller{env: env, file: file, status: s, facts: session.Facts{
		Agent: name, Key: e.Session, Title: cmp.Or(e.Title, s.title()), Process: process,
		Directory: cmp.Or(env.Getenv("CLAUDE_PROJECT_DIR"), e.Directory),
		Headless:  isHeadless(env.Getenv, s),
	}}
	r, stored := c.handle().Record()
	if r.Title == "" {
		c.facts.Title = titleFrom(e.Prompt)
	}
	// Asking tmux takes milliseconds, which only events that announce nothing can spare.
	if !stored || e.Name == sessionStart || e.Name == promptSubmit {
		c.facts.Pane = tmux.Here(ctx, env.Getenv)
	}
	c.pane = cmp.Or(c.facts.Pane, r.Pane)
	return c
}

// isHeadless reports whether Claude Code runs under `claude -p` or an SDK,
// whatever the caller names as its entry point. A session of `claude --bg` is
// unattended too, but does not count, since it keeps its dialogs for whoever
// attaches.
func isHeadless(getenv func(string) string, s status) bool {
	return strings.HasPrefix(getenv("CLAUDE_CODE_ENTRYPOINT"), "sdk") || getenv("CLAUDE_CODE_SESSION_ATTENDED") == "0" && s.Kind != detached
}

// titleFrom names a session after its first prompt, until Claude Code has a title for it.
func titleFrom(prompt string) string {
	const maxTitle = 60
	first, _, _ := strings.Cut(strings.TrimSpace(prompt), "\n")
	if strings.HasPrefix(first, "<") {
		return "" // Claude Code wrote it, as for a task that has ended
	}
	return wire.Cut(first, maxTitle)
}

// claudeOf finds the Claude Code that started this process, and its session file.
func claudeOf(env adapter.Env) (running.Process, statusFile) {
	pid, _ := strconv.Atoi(env.Getenv("CLAUDE_PID"))
	process, _ := running.Find(pid) // if it has ended, the record keeps what it knew
	return process, ownStatusFile(env.Getenv, env.Paths.Home, pid)
}

// sessions lists those of Claude Code that have not ended.
func sessions(store session.Store) []session.Record {
	return slices.DeleteFunc(store.Records(), func(r session.Record) bool { return r.Agent != name || r.Ended })
}

func (c caller) start(ctx context.Context, e event) (err error) {
	if e.Source == "clear" || e.Source == "resume" {
		// The hook that ends the conversation before this one has little time, and may have been killed.
		for _, r := range sessions(c.env.Tracker.Store) {
			if r.Key != e.Session && r.Process == c.facts.Process && r.Process.Alive() {
				err = errors.Join(err, c.env.Tracker.Session(r.Facts).Close(ctx))
			}
		}
	}
	takeEnding(c.handle())
	c.handle().Open(ctx)
	return err
}
