package claude

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/tmux"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	holdPoll = 100 * time.Millisecond
	// statusLag is how long the session file may trail a dialog that follows another.
	statusLag = 300 * time.Millisecond
	// openingTimeout is how long a dialog may take to appear in the session
	// file. It may never appear, if another hook has answered it.
	openingTimeout = 5 * time.Second
	// viewerEvery is how often a hold checks whether someone looks at the pane,
	// and so how long a subagent's dialog can stay hidden from them.
	viewerEvery = 400 * time.Millisecond
	// pulseEvery is how often the hook signals hold.sh that it is alive. That
	// script gives up after five seconds without a signal.
	pulseEvery = 1500 * time.Millisecond
)

// These are the reasons for which a hold ends.
var (
	errSettled = errors.New("the dialog is settled")
	errRelease = errors.New("the dialog has to be shown")
)

// A pulse is the process id of the hold.sh that runs this hook and expects its
// signals, or 0.
type pulse int

func pulseOf(args []string) pulse {
	if len(args) != 2 || args[0] != "pulse" {
		return 0
	}
	pid, _ := strconv.Atoi(args[1])
	return pulse(pid)
}

// lost reports whether the script has gone, so that nobody would read an answer.
func (p pulse) lost() bool { return p != 0 && int(p) != os.Getppid() }

func (p pulse) beat() {
	if p != 0 && !p.lost() {
		_ = syscall.Kill(int(p), syscall.SIGUSR1)
	}
}

// ask serves a request for a permission, a question or a plan. Its answer is the hook's output.
func (c caller) ask(ctx context.Context, e event, script pulse, stdout io.Writer) error {
	settings := c.env.Tracker.Settings(c.facts.Directory)
	// A run from a program waits for this hook. If that program asks its user, the watcher announces it.
	if c.facts.Headless || !settings.Enabled {
		return nil
	}
	d := dialogOf(e, c.facts.Directory)
	announce := func(silent bool) error {
		d.notice.Silent = silent
		return c.handle().Announce(ctx, session.Prompt{Key: newKey(e.call, false).String(), Notice: d.notice})
	}
	if !c.mayHold(ctx, e, d, settings.Notify) {
		return announce(false)
	}
	h := &hold{caller: c, key: newKey(e.call, true), script: script}
	if err := h.run(ctx, d, stdout); errors.Is(err, errRelease) {
		return announce(true)
	}
	return nil
}

// mayHold reports whether the hook may wait for an answer from the desktop.
// Waiting hides a subagent's dialog in the terminal, so for a subagent it is
// allowed only while nobody looks at the pane.
func (c caller) mayHold(ctx context.Context, e event, d dialog, notify config.Notify) bool {
	switch {
	// Only the session file tells of a Yes in the terminal, and `claude --bg` is said to ignore a hook's answer.
	case !d.notice.IsPrompt() || !c.status.known() || c.status.Kind == detached:
		return false
	case e.Subagent == "":
		return true
	case d.notice.Kind == wire.KindPermission && !notify.Permission, d.notice.Kind == wire.KindQuestion && !notify.Question:
		return false
	}
	// A terminal that was opened from a pane, such as an editor's, has that pane's variables too.
	claude, _ := running.CommandOf(c.facts.Process.PID)
	return claude.RunsAt(c.pane.TTY) && unwatched(ctx, c.pane)
}

// unwatched reports whether tmux says that no client shows the pane's window.
func unwatched(ctx context.Context, pane tmux.Pane) bool {
	if pane.ID == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	viewers, err := tmux.Command(ctx, pane.Socket, "display-message", "-p", "-t", pane.ID, "#{window_active_clients}").Output()
	return err == nil && strings.TrimSpace(string(viewers)) == "0"
}

// A hold is a hook that keeps one prompt open. The session's own dialog stays usable meanwhile, but a subagent's is hidden.
type hold struct {
	caller
	key    dialogKey
	script pulse

	// troubled means that the prompt may be on no desktop.
	troubled atomic.Bool

	// The rest belongs to watch. stored means that the record had the wait at the last look.
	stored bool
	// shownUntil is when the dialog counts as closed, unless the session file says again that it is open.
	shownUntil time.Time
	// looked and pulsed are the times of the last look at the pane and the last pulse.
	looked, pulsed time.Time
}

// run shows the prompt and writes its answer to stdout. It returns why the hold
// ended.
func (h *hold) run(ctx context.Context, d dialog, stdout io.Writer) error {
	ctx, end := context.WithCancelCause(ctx)
	h.env.Tracker.Warn = func(_, message string) {
		h.env.Log.Warn(message, "session", h.facts.ID())
		h.troubled.Store(true)
	}
	var watching sync.WaitGroup
	watching.Go(func() { end(h.watch(ctx)) })
	var answering sync.Mutex // the user's answer and ask_timeout's may come together
	h.handle().Ask(ctx, session.Prompt{Key: h.key.String(), Notice: d.notice, Deliver: func(answer wire.Answer) error {
		answering.Lock()
		defer answering.Unlock()
		verdict, err := d.decide(answer)
		if err != nil || ctx.Err() != nil {
			return errors.Join(err, context.Cause(ctx))
		}
		defer end(errSettled)
		return json.NewEncoder(stdout).Encode(map[string]any{"hookSpecificOutput": map[string]any{"hookEventName": permissionRequest, "decision": verdict}})
	}})
	watching.Wait()
	return context.Cause(ctx)
}

// watch polls the session, and signals hold.sh, until the hold has to end. It
// returns the reason.
func (h *hold) watch(ctx context.Context) error {
	changed, began := wait.NewSignal(), time.Now()
	defer h.env.Tracker.Store.Listen(changed)()
	h.shownUntil, h.looked, h.pulsed = began.Add(openingTimeout), began, began
	for {
		if time.Since(h.pulsed) >= pulseEvery {
			h.script.beat()
			h.pulsed = time.Now()
		}
		if err := h.look(ctx, time.Since(began)); err != nil {
			return err
		}
		if !changed.Wait(ctx, holdPoll) {
			return ctx.Err()
		}
	}
}

// look returns the reason to end the hold, if there is one now.
func (h *hold) look(ctx context.Context, held time.Duration) error {
	wasStored := h.stored
	h.stored = h.isStored()
	if h.script.lost() || h.facts.Process.Ended() || wasStored && !h.stored {
		return errSettled
	}
	if !h.key.subagent {
		return h.lookAtStatus()
	}
	if h.troubled.Load() || !h.stored && held > openingTimeout {
		return errRelease
	}
	return h.lookAtPane(ctx)
}

func (h *hold) isStored() bool {
	r, _ := h.env.Tracker.Store.Record(h.facts.ID())
	return slices.ContainsFunc(r.Waits, func(w session.Wait) bool { return w.Key == h.key.String() })
}

func (h *hold) lookAtStatus() error {
	switch s, _ := h.file.read(h.facts.Key); {
	case s.Activity == waiting:
		h.shownUntil = time.Now().Add(statusLag)
	case s.known() && time.Now().After(h.shownUntil):
		return errSettled
	}
	return nil
}

func (h *hold) lookAtPane(ctx context.Context) error {
	if time.Since(h.looked) < viewerEvery {
		return nil
	}
	h.looked = time.Now()
	if !unwatched(ctx, h.pane) {
		return errRelease
	}
	return nil
}
