package host

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/lacode-dev/lacode/internal/wait"
)

const signalLag = 250 * time.Millisecond

// Serve attaches the features and dispatches to them until the shim says
// goodbye, in ends or ctx does.
func Serve(ctx context.Context, in io.Reader, out io.Writer, env Env, features ...func(*Host)) error {
	if env.Getenv == nil {
		env.Getenv = func(string) string { return "" }
	}
	ctx, cancel := context.WithCancel(ctx)
	h := &Host{
		Env: env, ctx: ctx, out: out,
		events:    map[string][]func(json.RawMessage) error{},
		requests:  map[string]func(context.Context, json.RawMessage) (any, error){},
		calls:     map[int64]chan frame{},
		instances: map[string]instance{},
		sessions:  map[string]*session{},
		warned:    map[string]bool{},
	}
	defer h.workers.Wait()
	defer cancel()

	frames := make(chan frame, 1024)
	go h.read(bufio.NewReader(in), frames)
	for {
		select {
		case <-ctx.Done():
			return nil
		case f, alive := <-frames:
			switch {
			case !alive:
				h.mourn()
				return nil
			case f.Type == "bye":
				return nil
			case h.Generation != 0:
				h.dispatch(f)
			default:
				if err := h.greet(f, features); err != nil {
					h.write(frame{Type: "fatal", Error: err.Error()})
					return err
				}
			}
		}
	}
}

// mourn waits a moment for the signal by which the shim passes on a Ctrl-C, which is no death.
func (h *Host) mourn() {
	if len(h.BusySessions()) == 0 || !wait.Sleep(h.ctx, signalLag) {
		return
	}
	for _, handle := range h.onDeath {
		handle()
	}
}

func (h *Host) greet(hello frame, features []func(*Host)) error {
	if hello.Type != "hello" || hello.Generation < 1 {
		return errors.New("only opencode's lacode.js runs this command")
	}
	if hello.Format != Format {
		return fmt.Errorf("lacode.js has format %d and this lacode has %d; run `lacode install` again, then restart opencode", hello.Format, Format)
	}
	h.Generation, h.service, h.shimFile = hello.Generation, hello.Service, hello.File
	h.Sender = installedSender{h.Sender, h}
	h.trackInstances()
	h.registerAgent(hello)
	h.trackSessions()
	for _, attach := range features {
		attach(h)
	}
	return nil
}

// read settles calls itself, so that a result never waits behind a handler.
func (h *Host) read(in *bufio.Reader, frames chan<- frame) {
	defer close(frames)
	for {
		f, err := readFrame(in)
		switch {
		case errors.Is(err, errBadFrame):
			h.Log.Warn(err.Error())
		case err != nil:
			return
		case f.Type == "result":
			if result := h.takeCall(f.ID); result != nil {
				result <- f
			}
		default:
			select {
			case frames <- f:
			case <-h.ctx.Done():
				return
			}
		}
	}
}

func (h *Host) dispatch(f frame) {
	switch f.Type {
	case "ping":
		h.write(frame{Type: "result", ID: f.ID})
	case "request":
		h.Go(func(ctx context.Context) { h.write(h.answer(ctx, f)) })
	case "event":
		for _, handle := range h.events[f.Name] {
			if err := handle(f.Data); err != nil {
				h.Log.Warn("skipped an event", "name", f.Name, "error", err)
			}
		}
	}
}

func (h *Host) answer(ctx context.Context, request frame) frame {
	result := frame{Type: "result", ID: request.ID}
	answer, known := h.requests[request.Name]
	if !known {
		result.Error = "unknown request"
		return result
	}
	out, err := answer(ctx, request.Data)
	if err == nil {
		result.Data, err = json.Marshal(out)
	}
	if err != nil {
		h.Log.Warn("a request failed", "name", request.Name, "error", err)
		result.Error = err.Error()
	}
	return result
}
