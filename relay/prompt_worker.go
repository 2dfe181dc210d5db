package relay

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	// rightOfWay is the longest that plain notices wait for a new prompt to show.
	rightOfWay = 5 * time.Second
	// replyPatience is how long a prompt may go without a reply from the receiver before its asker
	// is told.
	replyPatience = 15 * time.Second
)

// A promptWorker takes one prompt to the desktop and its answer back, and then tells the desktop how it ended.
type promptWorker struct {
	Courier
	ask      ask
	problems *problems
	started  time.Time

	// asking ends when the asker is gone.
	asking   context.Context
	withdraw context.CancelFunc

	// taken is closed by markTaken, once the receiver has replied to the prompt or an attempt has
	// failed. earlier is the previous prompt's taken. This one waits for it, because concurrent
	// sessions lose their order.
	taken     chan struct{}
	earlier   <-chan struct{}
	markTaken func()

	finished atomic.Bool
	// mu guards problem, heard and undeliver. It is taken before problems.mu. problem says why the
	// desktop does not have the prompt, and heard is set once there is any result.
	mu      sync.Mutex
	problem string
	heard   bool
	// undeliver releases the ask's delivered lock. It is set while the desktop has the prompt.
	undeliver func()
}

// newPromptWorker makes the worker for a prompt. before is the previous prompt's worker, or nil.
// changed is poked when the receiver has taken the prompt.
func newPromptWorker(ctx context.Context, c Courier, a ask, before *promptWorker, changed wait.Signal, p *problems) *promptWorker {
	w := &promptWorker{Courier: c, ask: a, problems: p, started: time.Now(), taken: make(chan struct{})}
	w.asking, w.withdraw = context.WithCancel(ctx)
	w.markTaken = sync.OnceFunc(func() {
		close(w.taken)
		changed.Poke()
	})
	if before != nil {
		w.earlier = before.taken
	}
	return w
}

// hasRightOfWay reports whether plain notices should still wait for this prompt.
func (w *promptWorker) hasRightOfWay() bool {
	select {
	case <-w.taken:
		return false
	default:
		return time.Since(w.started) < rightOfWay
	}
}

func (w *promptWorker) run(ctx context.Context) {
	defer w.finished.Store(true)
	defer w.withdraw()
	w.ask.SetProblem("") // clear what an earlier courier left
	e, err := w.read(ctx)
	// A transport waits in silence while it cannot reach the receiver.
	defer time.AfterFunc(replyPatience, w.reportSilence).Stop()
	if w.earlier != nil {
		select {
		case <-w.earlier:
		case <-ctx.Done():
		}
	}
	switch {
	case err != nil && !disk.Missing(err):
		w.setProblem("its file cannot be read: " + err.Error())
	case err == nil && w.ask.Attended():
		w.show(e)
	}
	w.markTaken()
	if errors.Is(err, disk.ErrFormat) {
		<-ctx.Done() // leave the prompt for the release that wrote it
		return
	}
	<-w.asking.Done()
	w.setProblem("")
	if ctx.Err() != nil {
		return
	}
	if err == nil {
		if settled := w.settle(ctx, e); !settled {
			return
		}
	}
	_ = w.ask.remove()
}

// read loads the prompt. It tries again after a transient failure, as when the process is out of
// descriptors.
func (w *promptWorker) read(ctx context.Context) (e entry, err error) {
	_ = wait.Until(ctx, func() bool {
		e, err = w.ask.load()
		return disk.Missing(err) || !isTransient(err)
	})
	return e, err
}

// show keeps a session open until it brings an answer or the asker is gone.
func (w *promptWorker) show(e entry) {
	backoff := wait.Backoff{Limit: longestRetry}
	for {
		var last wire.Reply
		var unstored error
		err := w.session(w.asking, e.notice(), nil, func(r wire.Reply) {
			last = r
			if r.State == wire.Answered {
				unstored = w.ask.passOn(w.asking, storedAnswer{Answer: Answer{Choice: r.Choice, Reason: r.Reason}})
			} else {
				w.setProblem(r.Problem())
			}
			w.setDelivered(r.State == wire.Shown || r.Until == wire.UntilTurn)
			w.markTaken()
		})
		w.setDelivered(false)
		w.markTaken()
		switch {
		case w.asking.Err() != nil:
			return
		case last.State == wire.Answered && (unstored == nil || errors.Is(unstored, errAnswered)):
			w.setProblem("")
			return
		case last.State == wire.Answered:
			w.setProblem("its answer cannot be stored on the host: " + unstored.Error())
		case last.State == wire.Foreign:
			w.setProblem(errForeign.Error())
		case last.State == "":
			w.setProblem(cmp.Or(err, errNoReply).Error())
		case last.Problem() == "":
			w.Log.Warn("a prompt's session ended without an answer, and will be opened again", "id", last.ID, "cause", err)
		}
		if !wait.Sleep(w.asking, backoff.Next()) {
			return
		}
	}
}

// setProblem tells the asker, the laptop and the log why the prompt is not on the desktop. "" means that it is.
func (w *promptWorker) setProblem(problem string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.heard = true
	w.publish(wire.Cut(wire.CleanLine(problem), 400))
}

// setDelivered tells Outbox.Undelivered whether the desktop has the prompt, on the screen or waiting for its turn.
func (w *promptWorker) setDelivered(delivered bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case delivered && w.undeliver == nil:
		w.undeliver = w.ask.holdDelivered(w.asking)
	case !delivered && w.undeliver != nil:
		w.undeliver()
		w.undeliver = nil
	}
}

func (w *promptWorker) reportSilence() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.heard {
		w.publish("the laptop does not take it; run `lacode doctor` there")
	}
}

// publish stores, reports and logs a changed problem. The caller must hold mu.
func (w *promptWorker) publish(problem string) {
	if problem == w.problem {
		return
	}
	w.problem = problem
	w.ask.SetProblem(problem)
	w.ask.Ring()
	if problem == "" {
		w.problems.set(w, nil)
		return
	}
	w.problems.set(w, promptError(problem))
	w.Log.Warn("cannot deliver a prompt, and will try again", "id", w.ask.id(), "cause", problem)
}

// settle tells the desktop how the prompt ended, and tries until it has. It returns false if ctx
// ends first.
func (w *promptWorker) settle(ctx context.Context, e entry) bool {
	backoff := wait.Backoff{Limit: longestRetry}
	for first := true; ; first = false {
		n := w.ask.settlement(e.notice())
		reply, err := w.exchange(ctx, n, nil)
		if reply.State == wire.Settled || reply.State == wire.Refused {
			return true
		}
		if first && ctx.Err() == nil {
			w.Log.Warn("cannot tell the desktop that a prompt has ended, and will try again", "id", n.ID, "cause", cmp.Or(err, errors.New(reply.Error)))
		}
		if !wait.Sleep(ctx, backoff.Next()) {
			return false
		}
	}
}
