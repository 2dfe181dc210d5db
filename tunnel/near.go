package tunnel

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/lacode-dev/lacode/internal/lines"
	"github.com/lacode-dev/lacode/internal/wait"
)

const dialLimit = 30 * time.Second

// A State is what the near end knows of its link.
type State struct {
	// Up means that the far end answers. Since is when that last changed.
	Up    bool
	Since time.Time
	// Heard is when the far end was last heard, and RTT how long its last answer to a ping took.
	Heard time.Time
	RTT   time.Duration
	Far   Health
	// Err is why the last connection, begun at Tried, failed or ended.
	Err   error
	Tried time.Time
}

// A Near is the near end. It keeps one link up for as long as it runs.
type Near struct {
	// Dial starts a far end. ctx limits the dialling alone.
	Dial func(ctx context.Context) (io.ReadWriteCloser, error)
	// Serve handles one stream, which is closed when it returns.
	Serve func(net.Conn)
	// Connected, if set, runs for each connection until its ctx ends. open makes a stream to the far
	// end. Call it only if that has said that it accepts streams: one that is left waiting ends the link.
	Connected func(ctx context.Context, open func() (net.Conn, error))
	// Report is called at each change, and every few seconds to show that the near end is running.
	Report func(State)
	// Alert, if set, is called once for each problem that the user should know about.
	Alert func(error)
	// Retry cuts the pause before the next connection short.
	Retry <-chan struct{}
	// Log, if set, records each connection that failed and everything that was dropped.
	Log *slog.Logger

	// slept is the time that this machine has slept since start. Tests replace it.
	slept func(start time.Time) time.Duration
}

// sleptSince returns how long this machine has slept since start. The monotonic clock stands still
// during sleep, and the wall clock does not.
func sleptSince(start time.Time) time.Duration {
	now := time.Now()
	return now.Round(0).Sub(start.Round(0)) - now.Sub(start)
}

// Run connects, and reconnects whenever the link ends, until ctx ends.
func (n Near) Run(ctx context.Context) {
	if n.slept == nil {
		n.slept = sleptSince
	}
	n.Log = orDiscard(n.Log)
	state := State{Since: time.Now()}
	trouble := newOutage()
	changes, ended := make(chan func(*State)), make(chan error)
	ticker, pause := time.NewTicker(pingEvery), time.NewTimer(0)
	defer ticker.Stop()
	defer pause.Stop()
	var hangUp context.CancelCauseFunc // nil between connections
	var tried time.Time
	for tick, done := time.Now(), ctx.Done(); done != nil || hangUp != nil; {
		select {
		case <-pause.C:
			tried = time.Now()
			hangUp = n.start(ctx, changes, ended)
			continue
		case change := <-changes:
			change(&state)
		case err := <-ended:
			hangUp = nil
			event := "cannot connect"
			if state.Up {
				event, state.Since = "the link ended", time.Now()
			}
			state = State{Since: state.Since, Err: err, Tried: tried}
			if ctx.Err() == nil {
				next := trouble.pause(err, time.Since(tried))
				n.Log.Warn(event, "error", err, "next_attempt_in", next.Round(100*time.Millisecond))
				pause.Reset(next)
			}
		case <-n.Retry:
			if hangUp == nil {
				pause.Reset(0)
			}
		case <-ticker.C:
			if woke := n.slept(tick) > pingEvery; woke {
				trouble.restartBackoff()
				if hangUp != nil {
					hangUp(errWoke)
				} else {
					pause.Reset(0)
				}
			}
			tick = time.Now()
		case <-done:
			done = nil
			pause.Stop()
		}
		if ctx.Err() != nil {
			continue
		}
		n.Report(state)
		if err := trouble.observe(state); err != nil && n.Alert != nil {
			n.Alert(err)
		}
	}
}

var errWoke = errors.New("this machine slept")

func (n Near) start(ctx context.Context, changes chan<- func(*State), ended chan<- error) context.CancelCauseFunc {
	ctx, hangUp := context.WithCancelCause(ctx)
	go func() {
		err := n.connect(ctx, hangUp, func(change func(*State)) {
			unlessEnded := func(s *State) {
				if ctx.Err() == nil {
					change(s)
				}
			}
			select {
			case changes <- unlessEnded:
			case <-ctx.Done():
			}
		})
		hangUp(err)
		ended <- err
	}()
	return hangUp
}

// connect runs one connection to its end, and says why it ended.
func (n Near) connect(ctx context.Context, hangUp context.CancelCauseFunc, update func(func(*State))) error {
	dialling, cancel := Within(ctx, dialLimit, urlPatience, errors.New("the host did not answer within 30 s"))
	line, err := n.Dial(OnLoginURL(dialling, func(waiting *LoginError) {
		update(func(s *State) { s.Err = waiting })
	}))
	cancel()
	if err != nil {
		return err
	}
	watched := watch(line, func() { hangUp(errSilent) })
	session, err := yamux.Server(watched, muxConfig())
	if err != nil {
		return errors.Join(err, line.Close())
	}
	update(func(s *State) { *s = State{Up: true, Since: time.Now(), Heard: time.Now()} })
	go func() {
		// The first stream is the far end's own.
		if control, err := session.Accept(); err == nil {
			go readHealth(control, update, &dropLog{log: n.Log})
			serve(session, maxStreams, &dropLog{log: n.Log}, func(stream net.Conn) { n.Serve(closing{stream}) })
		}
		hangUp(errHungUp)
	}()
	go func() {
		// On a slow link a ping's answer queues behind the data, so no ping waits for the one
		// before.
		for {
			var answered atomic.Bool
			go func() {
				if rtt, err := session.Ping(); err == nil {
					answered.Store(true)
					update(func(s *State) { s.Heard, s.RTT = time.Now(), rtt })
				}
			}()
			if !wait.Sleep(ctx, pingEvery) {
				return
			}
			if heard := watched.heard.Load(); !answered.Load() && heard != 0 {
				update(func(s *State) { s.Heard = time.Unix(0, heard) })
			}
		}
	}()
	var own sync.WaitGroup
	if n.Connected != nil {
		own.Go(func() { n.Connected(ctx, func() (net.Conn, error) { return open(session) }) })
	}
	<-ctx.Done()
	// Close the line first, because yamux's Close waits for its reader.
	_ = line.Close()
	_ = session.Close()
	own.Wait()
	return context.Cause(ctx)
}

// maxHealthLine is far above what a far end has to say.
const maxHealthLine = 64 << 10

func readHealth(control io.Reader, update func(func(*State)), drops *dropLog) {
	defer drops.flush()
	for in := bufio.NewReader(control); ; {
		line, err := lines.Read(in, maxHealthLine)
		if errors.Is(err, lines.ErrTooLong) {
			drops.log.Warn("dropped an overlong health line, and reads no more on this connection")
		}
		if err != nil {
			return
		}
		var health Health
		if err := json.Unmarshal(line, &health); err != nil {
			drops.note("dropped a damaged health line", "bytes", len(line))
			continue
		}
		update(func(s *State) { s.Far = health })
	}
}
