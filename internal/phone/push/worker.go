package push

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/wait"
)

const (
	// lookEvery is how often a worker checks what rings no bell: the clock, the screen lock, a
	// mute, the death of an asker.
	lookEvery = time.Second
	// dozeEvery takes its place while every notice is muted or has been seen, and no prompt is open.
	dozeEvery = 5 * time.Second
)

// A worker serves one route while that has work. One goroutine owns all of it:
// requests and the stream of presses run beside that, and hand their results back through events.
type worker struct {
	Pusher
	route
	ledger
	settings phone.Settings
	open     map[*prompt]*openPrompt

	events  chan func()
	helpers sync.WaitGroup
	// requesting is set while a request is under way, and stopListening while the stream of presses is wanted.
	requesting    bool
	stopListening context.CancelFunc
	// saved and reported are what was last written to the ledger's file and to the trouble file.
	saved    []byte
	reported *string
}

// work runs a worker until the route has nothing left to do or is turned off. It returns at once if
// it cannot lock or read the route's files.
func (p Pusher) work(ctx context.Context, r route, changed wait.Signal) {
	if r.create() != nil {
		return
	}
	unlock, err := disk.LockExisting(ctx, r.path(lockFile))
	if err != nil {
		return
	}
	defer unlock()
	w := &worker{Pusher: p, route: r, events: make(chan func())}
	w.ledger, err = r.loadLedger()
	if err != nil {
		return
	}
	defer w.helpers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for w.look(ctx) {
		select {
		case <-ctx.Done():
		case event := <-w.events:
			event()
		case <-changed:
		case <-time.After(w.pause()):
		}
	}
}

// look brings the ledger up to date and starts what is due. It reports whether there is more to do.
func (w *worker) look(ctx context.Context) bool {
	w.settings = w.Settings()
	if !w.on(w.settings) || ctx.Err() != nil {
		return false
	}
	if target := w.way.Target(w.settings); target != w.Target {
		w.retarget(target)
		w.endListening()
	}
	files := w.takeIn()
	now := w.Now()
	w.followPrompts(now)
	w.judge(ctx, now)
	w.trim(now)
	request := w.nextRequest(now)
	w.requesting = w.requesting || request != nil
	w.listenIfNeeded(ctx, now)
	// Save first, so that a button's secret is on the disk before it is sent.
	w.save()
	for _, file := range files {
		_ = disk.Remove(file) // at worst, its notice goes twice
	}
	if request != nil {
		w.start(ctx, request)
	}
	return w.requesting || !w.empty()
}

func (w *worker) pause() time.Duration {
	active := slices.ContainsFunc(w.Notices, func(n *waitingNotice) bool { return !n.muted && (n.Due || !n.Seen) })
	if active || len(w.Prompts)+len(w.Clears) > 0 {
		return lookEvery
	}
	return dozeEvery
}

// post hands an event to the worker's own goroutine, unless ctx ends first.
func (w *worker) post(ctx context.Context, event func()) {
	select {
	case w.events <- event:
	case <-ctx.Done():
	}
}

// save writes the ledger if it has changed. It only logs a failure, since a full disk must not keep
// the phone silent.
func (w *worker) save() {
	w.reportTrouble()
	data, _ := disk.Marshal(w.ledger)
	if bytes.Equal(data, w.saved) {
		return
	}
	w.saved = data
	if err := disk.Replace(w.path(ledgerFile), w.ledger); err != nil {
		w.Log.Warn("cannot store what has gone to the phone", "error", err)
		_ = disk.Remove(w.path(ledgerFile)) // an old one would send its notices again
	}
}
