package feed

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lacode-dev/lacode/internal/bell"
	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/sessiontest"
	"github.com/lacode-dev/lacode/internal/wait"
)

// A world is a host and a laptop, whose link is a pipe.
type world struct {
	t         *testing.T
	tracker   session.Tracker
	publisher Publisher
	mirror    Mirror
	// cut ends the link, and returns once the laptop knows.
	cut func()
}

func newWorld(t *testing.T) *world {
	store, laptop := session.Store{Dir: t.TempDir()}, t.TempDir()
	w := &world{
		t: t, cut: func() {},
		tracker:   session.Tracker{Store: store, Sender: &sessiontest.Desktop{}, Settings: func(string) config.Config { return config.Default() }},
		publisher: Publisher{Store: store, Do: store.Do},
		mirror:    Mirror{Dir: filepath.Join(laptop, "sessions"), Tower: bell.Tower(filepath.Join(laptop, "bells"))},
	}
	t.Cleanup(func() { w.cut() })
	return w
}

func (w *world) session(key string) session.Handle {
	self, _ := running.Find(os.Getpid())
	return w.tracker.Session(session.Facts{Agent: "pi", Key: key, Title: key, Process: self})
}

// connectTo links the laptop to whatever host does with its end of the stream.
func (w *world) connectTo(host func(context.Context, net.Conn)) {
	w.cut()
	near, far := net.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	var ends sync.WaitGroup
	ends.Go(func() { host(ctx, far) })
	ends.Go(func() {
		if err := w.mirror.Follow(ctx, near); err != nil {
			w.t.Error(err)
		}
	})
	w.cut = func() {
		cancel()
		ends.Wait()
	}
}

func (w *world) connect() {
	w.t.Helper()
	publisher := w.publisher
	w.connectTo(func(ctx context.Context, stream net.Conn) { publisher.Serve(ctx, stream) })
	w.await("the link", w.mirror.Live)
}

func (w *world) await(what string, holds func() bool) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
	defer cancel()
	if wait.Until(ctx, holds) != nil {
		w.t.Fatalf("gave up waiting for %s; the laptop has %+v", what, w.list())
	}
}

func (w *world) list() List {
	w.t.Helper()
	list, err := w.mirror.List()
	if err != nil {
		w.t.Fatal(err)
	}
	return list
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
