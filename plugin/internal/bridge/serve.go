package bridge

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/lacode-dev/lacode/internal/wait"
)

// signalLag is how long a signal from the shim may trail the end of its input.
const signalLag = 250 * time.Millisecond

// Serve attaches the features and dispatches to them until the shim says
// goodbye, in ends or ctx does.
func Serve(ctx context.Context, in io.Reader, out io.Writer, env Env, features ...func(*Bridge)) error {
	if env.Getenv == nil {
		env.Getenv = func(string) string { return "" }
	}
	ctx, cancel := context.WithCancel(ctx)
	b := &Bridge{
		Env: env, ctx: ctx, out: out,
		events:    map[string][]func(json.RawMessage) error{},
		requests:  map[string]func(context.Context, json.RawMessage) (any, error){},
		calls:     map[int64]chan frame{},
		instances: map[string]instance{},
		sessions:  map[string]*sessionState{},
		warned:    map[string]bool{},
		tasks:     make(chan func()),
	}
	defer b.workers.Wait()
	defer cancel()
	died := false
	defer func() {
		for _, handle := range b.onEnd {
			handle(died)
		}
	}()

	frames := make(chan frame, 1024)
	go b.read(bufio.NewReader(in), frames)
	for {
		select {
		case <-ctx.Done():
			return nil
		case task := <-b.tasks:
			task()
		case f, alive := <-frames:
			switch {
			case !alive:
				died = b.diedInTurn()
				return nil
			case f.Type == "bye":
				return nil
			case b.Generation != 0:
				b.dispatch(f)
			default:
				if err := b.greet(f, features); err != nil {
					b.write(frame{Type: "fatal", Error: err.Error()})
					return err
				}
			}
		}
	}
}

// diedInTurn reports whether the end of the input means that the agent died
// during a turn. It first waits a moment for the signal by which the shim
// passes on a Ctrl-C, which is not a death.
func (b *Bridge) diedInTurn() bool {
	if len(b.BusySessions()) == 0 {
		return false
	}
	return wait.Sleep(b.ctx, signalLag)
}

// greet checks the shim's first frame, and attaches the features.
func (b *Bridge) greet(hello frame, features []func(*Bridge)) error {
	if hello.Type != "hello" || hello.Generation < 1 {
		return errors.New("only lacode.js runs this command, from inside an agent")
	}
	b.Name, b.verbs, b.headless = cmp.Or(hello.Agent, "opencode"), hello.Can, hello.Headless
	if hello.Format != Format {
		return fmt.Errorf("lacode.js has format %d and this lacode has %d; run `lacode install` again, then restart %s", hello.Format, Format, b.Name)
	}
	b.Generation, b.service, b.shimFile = hello.Generation, hello.Service, hello.File
	b.tracker, b.Sender = b.newTracker(b.Sender), installedSender{b.Sender, b}
	b.trackInstances()
	b.registerAgent(hello)
	b.trackSessions()
	for _, attach := range features {
		attach(b)
	}
	return nil
}

// read passes the shim's frames to the channel. It delivers the results of
// calls itself, so that a result never waits behind a handler.
func (b *Bridge) read(in *bufio.Reader, frames chan<- frame) {
	defer close(frames)
	for {
		f, err := readFrame(in)
		switch {
		case errors.Is(err, errBadFrame):
			b.Log.Warn(err.Error())
		case err != nil:
			return
		case f.Type == "result":
			if result := b.takeCall(f.ID); result != nil {
				result <- f
			}
		default:
			select {
			case frames <- f:
			case <-b.ctx.Done():
				return
			}
		}
	}
}

func (b *Bridge) dispatch(f frame) {
	switch f.Type {
	case "ping":
		b.write(frame{Type: "result", ID: f.ID})
	case "request":
		b.Go(func(ctx context.Context) { b.write(b.answer(ctx, f)) })
	case "event":
		for _, handle := range b.events[f.Name] {
			if err := handle(f.Data); err != nil {
				b.Log.Warn("skipped an event", "name", f.Name, "error", err)
			}
		}
	}
}

func (b *Bridge) answer(ctx context.Context, request frame) frame {
	result := frame{Type: "result", ID: request.ID}
	answer, known := b.requests[request.Name]
	if !known {
		result.Error = "unknown request"
		return result
	}
	out, err := answer(ctx, request.Data)
	if err == nil {
		result.Data, err = json.Marshal(out)
	}
	if err != nil {
		b.Log.Warn("a request failed", "name", request.Name, "error", err)
		result.Error = err.Error()
	}
	return result
}
