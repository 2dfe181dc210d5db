package codex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/plugin/internal/codex/daemon"
)

// deathLag is how long the end of the daemon's process may trail the closing of its socket.
const deathLag = time.Second

// A client follows the threads of the daemon over one connection.
//
// All its state, and the watcher's memory, belong to the goroutine in run. Others hand it work through post.
type client struct {
	*watcher
	conn *daemon.Conn
	// ctx ends with the connection, and end ends it.
	ctx context.Context
	end context.CancelFunc
	// refusal is why the client gave up on this daemon, if it did.
	refusal error
	posted  chan func()
	helpers sync.WaitGroup

	// newsSince is the time after which a turn that ended unheard is still announced.
	newsSince time.Time
	threads   map[string]*thread
	// asked counts the prompts, to give each a key of its own.
	asked int
}

func newClient(w *watcher, conn *daemon.Conn, started time.Time) *client {
	c := &client{watcher: w, conn: conn, posted: make(chan func()), newsSince: w.memory.Since, threads: map[string]*thread{}}
	if started.After(c.newsSince) {
		c.newsSince = started
	}
	return c
}

// run follows the daemon's threads until ctx or the connection ends. An error
// means that the daemon lacks a method that lacode cannot do without.
func (c *client) run(ctx context.Context) error {
	c.ctx, c.end = context.WithCancel(ctx)
	c.helpers.Go(c.read)
	c.probe()
	c.catchUp()
	for c.ctx.Err() == nil {
		select {
		case work := <-c.posted:
			work()
		case <-c.ctx.Done():
		}
	}
	c.conn.Close()
	for _, r := range c.roots() {
		r.release()
	}
	c.helpers.Wait()
	c.reportDeath(ctx)
	return c.refusal
}

func (c *client) read() {
	defer c.end()
	for {
		m, err := c.conn.Next(c.ctx)
		if err != nil {
			return
		}
		c.post(func() { c.receive(m) })
	}
}

// reportDeath ends the sessions of a daemon that has died. One that only dropped the connection keeps them.
func (c *client) reportDeath(ctx context.Context) {
	lagging, cancel := context.WithTimeout(ctx, deathLag)
	defer cancel()
	if wait.Until(lagging, c.conn.Process.Ended) != nil {
		return
	}
	for _, r := range c.roots() {
		c.report(c.handle(r).Die(ctx, time.Time{}))
	}
}

// post hands work to the goroutine in run, unless the connection ends first. It
// must not be called from that goroutine.
func (c *client) post(work func()) {
	select {
	case c.posted <- work:
	case <-c.ctx.Done():
	}
}

// after does the work later, if the thread is still followed then.
func (c *client) after(d time.Duration, t *thread, work func()) {
	time.AfterFunc(d, func() {
		c.post(func() {
			if c.threads[t.ID] == t {
				work()
			}
		})
	})
}

type params = map[string]any

// call sends a request without waiting. The goroutine in run later decodes the
// response into result and calls then. If the request cannot be sent, the
// connection is closed and then is never called.
func (c *client) call(method string, p params, result any, then func(error)) {
	_ = c.conn.Call(c.ctx, method, p, func(response json.RawMessage, err error) {
		if err == nil && result != nil {
			err = decode(response, result)
		}
		then(err)
	})
}

// await sends a request from any goroutine but run's, and waits for the response.
func (c *client) await(ctx context.Context, method string, p params) error {
	done := make(chan error, 1)
	err := c.conn.Call(ctx, method, p, func(_ json.RawMessage, err error) {
		c.noteChange(method, err)
		done <- err
	})
	if err != nil {
		return err
	}
	select {
	case err = <-done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("its daemon did not answer: %w", ctx.Err())
	}
}

// decode is json.Unmarshal, except that a field whose type has changed is left
// empty and is no error.
func decode(data json.RawMessage, into any) error {
	err := json.Unmarshal(data, into)
	if _, changed := errors.AsType[*json.UnmarshalTypeError](err); changed {
		return nil
	}
	return err
}

// probe finds out whether the daemon still has the methods behind `send` and `stop`. A call that names no thread does nothing.
func (c *client) probe() {
	for _, method := range []string{startTurn, steerTurn, stopTurn} {
		c.call(method, params{}, nil, func(err error) {
			if refusal, refused := errors.AsType[*daemon.Error](err); refused && refusal.UnknownMethod() {
				c.noteChange(method, err)
			}
		})
	}
}

// noteChange records an error that shows the protocol to have changed, and takes away the verbs that need the method.
func (c *client) noteChange(method string, err error) {
	refusal, refused := errors.AsType[*daemon.Error](err)
	if !refused || !refusal.NotUnderstood() || c.lacks(method) {
		return
	}
	const maxError = 100 // the daemon goes on to list every method that it has
	c.memory.Changed[method] = fmt.Sprintf("%.*s", maxError, refusal.Message)
	c.saveMemory()
	// This may be the response to a message, whose attendant must first report it.
	for _, r := range c.roots() {
		c.after(c.pace.lag, r.thread, func() { c.restartAttendant(r) })
	}
}

func (c *client) lacks(method string) bool {
	_, changed := c.memory.Changed[method]
	return changed
}

// giveUp ends a connection over which nothing can be announced.
func (c *client) giveUp(method string, err error) {
	c.refusal = fmt.Errorf("%s: %.100s", method, err)
	c.end()
}

func (c *client) report(err error) {
	if err != nil {
		c.Log.Warn("cannot send a notification", "agent", name, "error", err)
	}
}
