package tunnel

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/lacode-dev/lacode/internal/wait"
)

// A Far is the far end of one connection. Its process should exit when the
// connection ends: a read of stdin cannot be interrupted.
type Far struct {
	// Log, if set before Publish or Accept is called, records what they drop or retry.
	Log *slog.Logger

	session *yamux.Session

	mu      sync.Mutex // guards health and control
	health  Health
	control *json.Encoder
}

// NewFar starts multiplexing. The context that it returns ends with the link.
func NewFar(ctx context.Context, line io.ReadWriter) (context.Context, *Far, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	session, err := yamux.Client(watch(line, func() { cancel(errSilent) }), muxConfig())
	var control net.Conn
	if err == nil {
		control, err = session.Open()
	}
	if err != nil {
		cancel(err)
		return ctx, nil, err
	}
	go func() {
		select {
		case <-session.CloseChan():
			cancel(errHungUp)
		case <-ctx.Done():
			_ = session.Close()
		}
	}()
	return ctx, &Far{session: session, control: json.NewEncoder(control)}, nil
}

// Open makes a stream to the near end.
func (f *Far) Open(context.Context) (net.Conn, error) { return open(f.session) }

// Accept handles the streams that the near end opens, until the link ends. Each is closed when handle returns.
func (f *Far) Accept(handle func(net.Conn)) {
	serve(f.session, maxNearStreams, &dropLog{log: orDiscard(f.Log)}, func(stream net.Conn) { handle(closing{stream}) })
}

// Tell changes the Health that the near end knows.
func (f *Far) Tell(change func(*Health)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.health
	change(&f.health)
	if f.health != before {
		_ = f.control.Encode(f.health) // it fails only when the link has ended
	}
}

// Publish turns connections to a loopback port into streams, until ctx ends.
// It reports each attempt to bind, and goes on trying until one works.
func (f *Far) Publish(ctx context.Context, port int, report func(error)) {
	log := orDiscard(f.Log)
	unbound := &dropLog{log: log}
	defer unbound.flush()
	for backoff := (wait.Backoff{Limit: 10 * time.Second}); ctx.Err() == nil; wait.Sleep(ctx, backoff.Next()) {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", port))
		report(err)
		if err != nil {
			unbound.note("cannot publish the port, and will try again", "error", err)
			continue
		}
		stop := context.AfterFunc(ctx, func() { _ = listener.Close() })
		// Any user of the host can connect, so they get only some of the streams.
		serve(listener, maxStreams/2, &dropLog{log: log}, func(conn net.Conn) {
			stream, err := f.Open(ctx)
			if err != nil {
				log.Warn("dropped a connection to the published port", "error", err)
				return
			}
			Join(conn, stream)
		})
		stop()
		_ = listener.Close()
	}
}

// serve handles at most limit connections at once, and closes the rest.
func serve(listener net.Listener, limit int, drops *dropLog, handle func(net.Conn)) {
	defer drops.flush()
	seats := make(chan struct{}, limit)
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		select {
		case seats <- struct{}{}:
			go func() {
				handle(conn)
				_ = conn.Close()
				<-seats
			}()
		default:
			drops.note("refused a stream past the cap", "cap", limit)
			_ = conn.Close()
		}
	}
}

// Join copies both ways until either side ends, and closes both.
func Join(a, b net.Conn) {
	var copying sync.WaitGroup
	for _, pair := range [][2]net.Conn{{a, b}, {b, a}} {
		copying.Go(func() {
			_, _ = io.Copy(pair[0], pair[1])
			_ = pair[0].Close()
		})
	}
	copying.Wait()
}
