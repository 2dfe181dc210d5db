package session

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wire"
)

// ErrUninstalled means that lacode was uninstalled while the agent ran.
var ErrUninstalled = errors.New("lacode was uninstalled; restart the agent to unload its plugin")

// A Sender takes notices and prompts to the desktops.
type Sender interface {
	Send(context.Context, wire.Notice) error
	SendAndWait(context.Context, wire.Notice) error
	// Prompt keeps n open until ctx ends or use takes an answer. trouble is told why a desktop does
	// not show it yet.
	Prompt(ctx context.Context, n wire.Notice, use func(wire.Answer) error, trouble func(error)) error
}

// A Tracker joins the store, the settings and the desktops for one adapter.
type Tracker struct {
	Store  Store
	Sender Sender
	// Settings returns the current settings for a directory. While Enabled is false, nothing is
	// stored or sent.
	Settings func(directory string) config.Config
	// Watch, if set, makes sure that `lacode watch` runs. It is called when a session opens and when a turn begins.
	Watch func()
	// Warn, if set, tells the user inside the agent of trouble with a prompt.
	Warn func(directory, message string)
	// Log, if set, records failures to store state.
	Log *slog.Logger
}

// Session returns the handle of a root session. Each call on the handle also stores these facts.
func (t Tracker) Session(facts Facts) Handle { return Handle{t, facts} }

// A Handle takes the events of one session. It holds no state of its own, so it is safe for concurrent use.
//
// A call that announces something returns the error from sending it. A failure to store state is
// only logged, and never prevents a notice.
type Handle struct {
	tracker Tracker
	facts   Facts
}

// ID is the session's published id.
func (h Handle) ID() string { return h.facts.ID() }

// File is the path for a file of the adapter's own, which goes when the session does.
func (h Handle) File(name string) string { return h.tracker.Store.box(h.ID()).Path(name) }

// Record is the session as it is stored, or only its facts if it is not.
func (h Handle) Record() (_ Record, stored bool) {
	r, err := h.tracker.Store.Record(h.ID())
	if err != nil {
		r = Record{}
	}
	r.learn(h.facts)
	return r, err == nil
}

// A view is a record together with the settings that hold for it.
type view struct {
	Record
	settings config.Config
}

func (h Handle) view() view {
	r, _ := h.Record()
	return view{r, h.tracker.Settings(r.Directory)}
}

// How a change treats a session that is not in the store.
const createIt, leaveIt = true, false

// change edits the record and returns the result. If the store cannot be written,
// it edits a copy, so that the caller can still tell the user.
func (h Handle) change(ctx context.Context, create bool, edit func(*Record)) view {
	return h.changeWith(ctx, disk.Replace, create, edit)
}

func (h Handle) changeWith(ctx context.Context, save saver, create bool, edit func(*Record)) view {
	v := h.view()
	edited := false
	// Turning lacode off must not leave a session on the board.
	err := h.tracker.Store.editWith(ctx, save, h.ID(), create && v.settings.Enabled, func(r *Record) error {
		r.learn(h.facts)
		edit(r)
		v.Record, edited = *r, true
		if !v.settings.Enabled {
			r.Ended, r.Unseen = true, false
		}
		return nil
	})
	if !edited {
		edit(&v.Record)
	}
	if err != nil && !errors.Is(err, ErrGone) {
		h.log().Warn("cannot store a session's state", "session", h.ID(), "error", err)
	}
	return v
}

func (h Handle) log() *slog.Logger { return cmp.Or(h.tracker.Log, slog.New(slog.DiscardHandler)) }

func (h Handle) watch(v view) {
	if v.settings.Enabled && h.tracker.Watch != nil {
		h.tracker.Watch()
	}
}

// Open puts a session on the board, between turns. One that is resumed keeps its last result.
// Its facts replace those of an earlier process, and the dialogs of askers that have ended are forgotten.
func (h Handle) Open(ctx context.Context) {
	h.watch(h.change(ctx, createIt, func(r *Record) {
		r.revive(h.facts)
		r.endTurn()
		r.Background = false
		r.forgetWaits(func(w Wait) bool { return w.Asker.Ended() })
	}))
}

// revive reopens a session that had ended. It resets the pane and the verbs, which belonged to the
// old process.
func (r *Record) revive(now Facts) {
	if r.Ended {
		r.Ended, r.Pane, r.Headless, r.Verbs = false, now.Pane, now.Headless, nil
	}
}

// Describe stores the handle's facts, such as a new title, for a session that is on the board.
func (h Handle) Describe(ctx context.Context) { h.change(ctx, leaveIt, func(*Record) {}) }

// Begin starts a turn at since, or now if that is zero. During a turn it changes nothing.
func (h Handle) Begin(ctx context.Context, since time.Time) {
	h.watch(h.change(ctx, createIt, func(r *Record) {
		r.revive(h.facts)
		if r.atRest() {
			r.outdateStops()
		}
		if !r.InTurn() {
			r.Began, r.Outcome, r.Unseen, r.Headless = cmp.Or(since, time.Now()), "", false, h.facts.Headless
			r.Limit = ""
			h.tracker.Store.messageTaken(r)
		}
	}))
}

// SetBackground says whether subagents are at work outside a turn, which keeps the session working.
func (h Handle) SetBackground(ctx context.Context, atWork bool) {
	h.change(ctx, leaveIt, func(r *Record) { r.Background = atWork })
}

// Interrupt ends a turn without a notice or a result.
func (h Handle) Interrupt(ctx context.Context) { h.change(ctx, leaveIt, (*Record).endTurn) }

// Resume ends a Limit.
func (h Handle) Resume(ctx context.Context) {
	h.change(ctx, leaveIt, func(r *Record) { r.Limit = "" })
}
