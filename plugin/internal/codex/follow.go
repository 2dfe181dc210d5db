package codex

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/plugin/internal/codex/daemon"
)

// A pace holds the watcher's intervals and timeouts.
type pace struct {
	// look is the time between two looks for the daemon.
	look time.Duration
	// lag is how long the details may trail a change of a thread's status.
	lag time.Duration
	// limit is how long a turn may wait on a rate limit of unknown length, and outage on any other retry.
	// Codex's own pauses between retries are well under limit, so a longer one is the provider's.
	limit, outage time.Duration
}

func usualPace() pace {
	return pace{look: 500 * time.Millisecond, lag: 2 * time.Second, limit: 10 * time.Second, outage: session.LongWait}
}

// A watcher follows one daemon after another.
type watcher struct {
	adapter.Env
	home   daemon.Home
	pace   pace
	memory memory
	// terminals lists Codex's terminal interfaces on this machine.
	terminals func(context.Context) []terminal
}

func follow(ctx context.Context, env adapter.Env, site adapter.Site) {
	w := &watcher{Env: env, home: daemon.Home(site.ConfigDir), pace: usualPace(), terminals: findTerminals}
	w.run(ctx)
}

// run is a client of the daemon whenever one is in use, until ctx ends.
func (w *watcher) run(ctx context.Context) {
	w.memory = loadMemory(w.Paths)
	w.memory.Watcher, _ = running.Find(os.Getpid())
	if w.memory.Since.IsZero() {
		w.memory.Since = time.Now()
		w.saveMemory()
	}
	defer w.leave(ctx)
	for ctx.Err() == nil {
		started := w.home.Started()
		if w.home.Used() {
			if err := w.followDaemon(ctx, started); err != nil {
				w.awaitAnother(ctx, started)
			}
		}
		wait.Sleep(ctx, w.pace.look)
	}
}

// awaitAnother leaves a dead or refusing daemon alone until the next one starts, or for a while.
func (w *watcher) awaitAnother(ctx context.Context, started time.Time) {
	const looks = 20
	for range looks {
		if !wait.Sleep(ctx, w.pace.look) {
			return
		}
		if !w.home.Started().Equal(started) {
			return
		}
	}
}

// followDaemon follows the daemon for as long as one connection lasts. An error
// means that it could not.
func (w *watcher) followDaemon(ctx context.Context, started time.Time) error {
	conn, err := w.home.Dial(ctx, unwanted())
	if refusal, refused := errors.AsType[daemon.Refusal](err); refused && ctx.Err() == nil {
		w.refused(refusal)
	}
	if err != nil {
		return err
	}
	w.memory.useDaemon(conn.Process)
	w.saveMemory()
	err = newClient(w, conn, started).run(ctx)
	if err != nil {
		w.refused(daemon.Refusal{Process: conn.Process, Err: err})
	}
	return err
}

// refused records that the daemon cannot be followed, so that the hooks report
// its sessions instead.
func (w *watcher) refused(refusal daemon.Refusal) {
	w.memory.useDaemon(refusal.Process)
	w.memory.Refusal = refusal.Error()
	w.saveMemory()
}

// saveMemory writes the watcher's memory to disk. A failure, as on a full disk,
// is only logged, and the next watcher may then announce a turn again.
func (w *watcher) saveMemory() {
	if err := disk.Replace(memoryFile(w.Paths), w.memory); err != nil && !disk.Missing(err) {
		w.Log.Warn("cannot store what was announced of Codex", "error", err)
	}
}

// leave takes Codex off the board if lacode was turned off, so that turning it on again brings no old news.
func (w *watcher) leave(ctx context.Context) {
	if w.Tracker.Settings("").Enabled {
		return
	}
	_ = disk.Remove(memoryFile(w.Paths))
	for _, r := range w.Tracker.Store.Records() {
		if r.Agent == name && r.Process == w.memory.Daemon {
			w.Tracker.Session(r.Facts).Describe(ctx)
		}
	}
}
