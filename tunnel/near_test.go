package tunnel

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A watchedNear runs on the fake clock of synctest.
type watchedNear struct {
	mu     sync.Mutex
	dials  []time.Duration
	alerts []time.Duration
	state  State
	sleep  time.Duration
	retry  chan struct{}
	log    tail
}

func startNear(t *testing.T, dial func() (io.ReadWriteCloser, error)) *watchedNear {
	return startNearWith(t, func(context.Context) (io.ReadWriteCloser, error) { return dial() })
}

func startNearWith(t *testing.T, dial func(context.Context) (io.ReadWriteCloser, error)) *watchedNear {
	// yamux pools timers, which must not pass from one fake clock to the next. Two collections empty a pool.
	runtime.GC()
	runtime.GC()
	w, start, done := &watchedNear{retry: make(chan struct{})}, time.Now(), make(chan struct{})
	t.Cleanup(func() { <-done })
	near := Near{
		Dial: func(ctx context.Context) (io.ReadWriteCloser, error) {
			w.with(func() { w.dials = append(w.dials, time.Since(start)) })
			return dial(ctx)
		},
		Serve:  func(stream net.Conn) { _, _ = io.Copy(stream, stream) },
		Report: func(s State) { w.with(func() { w.state = s }) },
		Alert:  func(error) { w.with(func() { w.alerts = append(w.alerts, time.Since(start)) }) },
		Retry:  w.retry,
		Log:    slog.New(slog.NewTextHandler(&w.log, nil)),
		slept: func(time.Time) (slept time.Duration) {
			w.with(func() { slept, w.sleep = w.sleep, 0 })
			return slept
		},
	}
	go func() {
		defer close(done)
		near.Run(t.Context())
	}()
	return w
}

func (w *watchedNear) with(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *watchedNear) after(d time.Duration, check func()) {
	time.Sleep(d)
	synctest.Wait()
	w.with(check)
}

func TestAnUnreachableHostIsTriedForEverAndMentionedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startNear(t, func() (io.ReadWriteCloser, error) { return nil, errors.New("unreachable") })
		w.after(2*time.Hour, func() {
			pauses := map[time.Duration]bool{}
			for i := 1; i < len(w.dials); i++ {
				pause := w.dials[i] - w.dials[i-1]
				if pauses[pause] = true; pause < time.Second || pause > 30*time.Second || w.dials[i] > 10*time.Minute && pause < 20*time.Second {
					t.Fatalf("at %v the pause is %v", w.dials[i], pause)
				}
			}
			if len(pauses) < 100 || w.dials[len(w.dials)-1] < 119*time.Minute {
				t.Errorf("%d different pauses, until %v", len(pauses), w.dials[len(w.dials)-1])
			}
			if len(w.alerts) != 1 || w.alerts[0].Round(time.Minute) != 10*time.Minute {
				t.Errorf("alerts at %v", w.alerts)
			}
			w.dials, w.sleep = nil, time.Hour
		})
		w.after(pingEvery+3*time.Second, func() {
			if len(w.dials) < 3 {
				t.Errorf("after waking it dialled at %v", w.dials)
			}
		})
	})
}

func TestARefusedLoginIsMentionedAtOnceAndTriedAfterMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startNear(t, func() (io.ReadWriteCloser, error) { return nil, &LoginError{Cause: "refused", Lasting: true} })
		w.after(4*time.Minute, func() {
			if len(w.dials) != 2 || w.dials[1] < 2*time.Minute || len(w.alerts) != 1 || w.alerts[0] != 0 {
				t.Errorf("dials at %v, alerts at %v", w.dials, w.alerts)
			}
		})
		w.retry <- struct{}{}
		w.after(0, func() {
			if len(w.dials) != 3 {
				t.Errorf("after a retry, dials at %v", w.dials)
			}
		})
	})
}

// A cuttable line swallows what is written once it is cut.
type cuttable struct {
	net.Conn
	cut *atomic.Bool
}

func (c cuttable) Write(p []byte) (int, error) {
	if c.cut.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestALinkCarriesStreamsAndHealthUntilItFallsSilentOrTheMachineSleeps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cut atomic.Bool
		fars := make(chan *Far, 100)
		w := startNear(t, func() (io.ReadWriteCloser, error) {
			if cut.Load() {
				return nil, errors.New("unreachable")
			}
			near, far := net.Pipe()
			go func() {
				if _, f, err := NewFar(t.Context(), cuttable{far, &cut}); err == nil {
					fars <- f
				}
			}()
			return near, nil
		})
		far := <-fars
		stream, err := far.Open(t.Context())
		echo := []byte("hello")
		if err == nil {
			_, err = stream.Write(echo)
		}
		if _, failed := io.ReadFull(stream, echo); errors.Join(err, failed, stream.Close()) != nil {
			t.Fatal(err, failed)
		}
		far.Tell(func(h *Health) { h.Problem = "no key" })
		w.after(time.Hour, func() {
			if !w.state.Up || w.state.Far.Problem != "no key" || len(w.dials) != 1 || len(w.alerts) != 1 {
				t.Errorf("an idle link: %+v, dials at %v, alerts at %v", w.state, w.dials, w.alerts)
			}
			w.sleep = time.Hour
		})
		w.after(pingEvery, func() {
			if !w.state.Up || len(w.dials) != 2 {
				t.Errorf("after waking: %+v, dials at %v", w.state, w.dials)
			}
		})
		cut.Store(true)
		w.after(deadAfter, func() {
			if w.state.Up || deadAfter > 15*time.Second {
				t.Errorf("after a cut: %+v", w.state)
			}
		})
	})
}

// A trickling line writes 8 KiB a second.
type trickling struct{ net.Conn }

func (l trickling) Write(p []byte) (int, error) {
	for piece := range slices.Chunk(p, 1<<10) {
		time.Sleep(time.Second / 8)
		if _, err := l.Conn.Write(piece); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func TestASlowLinkThatIsBusyIsNotDead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startNear(t, func() (io.ReadWriteCloser, error) {
			near, far := net.Pipe()
			go func() {
				if _, f, err := NewFar(t.Context(), trickling{far}); err == nil {
					stream, _ := f.Open(t.Context())
					_, _ = stream.Write(make([]byte, 250<<10))
				}
			}()
			return near, nil
		})
		for range 45 {
			w.after(time.Second, func() {
				if !w.state.Up || len(w.dials) != 1 || time.Since(w.state.Heard) > deadAfter {
					t.Fatalf("%+v, dials at %v", w.state, w.dials)
				}
			})
		}
	})
}
