// Package bridge is one agent process as the plugin's features see it through
// the shim: its events, its requests, calls into it, and its sessions.
package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// callTimeout bounds a call whose context has no deadline.
const callTimeout = 30 * time.Second

// A Sender takes notices to the desktop.
type Sender interface {
	// Expect says that a notice is likely to follow, so that the way can be made ready.
	Expect()
	Send(context.Context, wire.Notice) error
	SendAndWait(context.Context, wire.Notice) error
	Ask(ctx context.Context, n wire.Notice, use func(answer string) error) error
}

// A promptSender is a Sender that also passes on the reason for a refusal, and trouble with a prompt.
type promptSender interface {
	Prompt(ctx context.Context, n wire.Notice, use func(wire.Answer) error, trouble func(error)) error
}

// Env holds what the plugin needs from its process.
type Env struct {
	Paths  paths.Paths
	Getenv func(string) string
	Sender Sender
	Log    *slog.Logger
}

// A Bridge is safe for concurrent use. Handlers are registered while features
// attach, before the first event.
type Bridge struct {
	Env
	// Name is the agent's program, and Generation its major version.
	Name       string
	Generation int
	// service is set for opencode 2's background service, which serves many terminals.
	service bool
	// headless is set for an agent that says that nobody sits at it.
	headless bool
	// shimFile is the plugin as the agent loaded it. An older shim does not say.
	shimFile string
	// verbs are those that the shim carries out.
	verbs   []string
	process running.Process
	tracker session.Tracker

	ctx     context.Context
	workers sync.WaitGroup

	events    map[string][]func(json.RawMessage) error
	requests  map[string]func(context.Context, json.RawMessage) (any, error)
	onTurnEnd []func(Turn)
	onClose   []func(ctx context.Context, directory string)
	onEnd     []func(died bool)
	tasks     chan func()

	// writeMu guards out. It is never held together with mu.
	writeMu sync.Mutex
	out     io.Writer

	// mu guards the fields from here to warned, and each sessionState.
	mu        sync.Mutex
	lastCall  int64
	calls     map[int64]chan frame
	instances map[string]instance
	sessions  map[string]*sessionState
	warned    map[string]bool

	// reports queues the calls that write to the session store and the outbox.
	reports Queue
}

// On handles an event. Handlers run one at a time, in the order of events and
// then of registration, after the session tree has taken the event in. They
// must not block: use [Bridge.Go] for slow work.
func On[Event any](b *Bridge, name string, handle func(Event)) {
	b.events[name] = append(b.events[name], func(data json.RawMessage) error {
		var event Event
		if err := json.Unmarshal(data, &event); err != nil {
			return err
		}
		handle(event)
		return nil
	})
}

// Handle answers a request, in a goroutine of its own, after all earlier
// events. On an error, or after a second, the shim falls through.
func Handle[In, Out any](b *Bridge, name string, answer func(context.Context, In) (Out, error)) {
	b.requests[name] = func(ctx context.Context, data json.RawMessage) (any, error) {
		var in In
		if err := json.Unmarshal(data, &in); err != nil {
			return nil, err
		}
		return answer(ctx, in)
	}
}

// OnClose runs when opencode unloads a directory, as at the end of `opencode
// run`. opencode waits for it until ctx ends.
func (b *Bridge) OnClose(handle func(ctx context.Context, directory string)) {
	b.onClose = append(b.onClose, handle)
}

// OnEnd runs once, like a handler of [On], after the last event. died means that
// the agent went without a goodbye. What it reports is still stored and sent.
func (b *Bridge) OnEnd(handle func(died bool)) { b.onEnd = append(b.onEnd, handle) }

// Go starts work whose context ends with opencode. The process waits for it to
// return, so it can clean up.
func (b *Bridge) Go(work func(context.Context)) { b.workers.Go(func() { work(b.ctx) }) }

// Do runs a task between two events, like a handler of [On], and returns once it has begun.
// If the agent ends first, the task does not run. A handler must not call it.
func (b *Bridge) Do(task func()) {
	select {
	case b.tasks <- task:
	case <-b.ctx.Done():
	}
}

// After is [Bridge.Do] after a pause. It returns at once.
func (b *Bridge) After(pause time.Duration, task func()) {
	b.Go(func(ctx context.Context) {
		if wait.Sleep(ctx, pause) {
			b.Do(task)
		}
	})
}

// Call runs a handler of the shim's instance in directory, and decodes its
// result into out unless that is nil. Without a deadline in ctx, it has 30 s.
func (b *Bridge) Call(ctx context.Context, directory, name string, in, out any) error {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, callTimeout)
		defer cancel()
	}
	data, err := json.Marshal(in)
	if err != nil {
		return err
	}
	result := make(chan frame, 1)
	b.mu.Lock()
	b.lastCall++
	id := b.lastCall
	b.calls[id] = result
	b.mu.Unlock()
	defer b.takeCall(id)

	b.write(frame{Type: "call", ID: id, Name: name, Directory: directory, Data: data})
	select {
	case f := <-result:
		if f.Error != "" {
			return fmt.Errorf("%s refused %s: %s", b.Name, name, f.Error)
		}
		if out == nil || f.Data == nil {
			return nil
		}
		return json.Unmarshal(f.Data, out)
	case <-ctx.Done():
		return fmt.Errorf("%s did not answer %s: %w", b.Name, name, ctx.Err())
	case <-b.ctx.Done():
		return errors.New(b.Name + " has ended")
	}
}

func (b *Bridge) takeCall(id int64) chan frame {
	b.mu.Lock()
	defer b.mu.Unlock()
	result := b.calls[id]
	delete(b.calls, id)
	return result
}

// Warn puts a message in opencode's own log, and in opencode 1 on its screen.
// The same message is given once.
func (b *Bridge) Warn(directory, message string) {
	isFirst := b.noteWarning(message)
	if isFirst {
		b.Go(func(ctx context.Context) {
			_ = b.Call(ctx, directory, "warn", map[string]string{"message": wire.CleanLine(message)}, nil) // there is nowhere else to say it
		})
	}
}

// noteWarning records a warning, and reports whether it is the first with this text.
func (b *Bridge) noteWarning(message string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	first := !b.warned[message]
	b.warned[message] = true
	return first
}

// write sends a frame to the shim. It ignores errors, since a closed pipe also
// ends the reading, which ends the process.
func (b *Bridge) write(f frame) {
	b.writeMu.Lock()
	defer b.writeMu.Unlock()
	_ = writeFrame(b.out, f)
}
