package macos_test

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/lacode-dev/lacode/internal/platform"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/receiver"
	"github.com/lacode-dev/lacode/tests/macos"
	"github.com/lacode-dev/lacode/tests/rig"
)

func standInFile() string { return filepath.Join(rig.BuildDir(), "mac-standin-alone") }

var buildStandIn = sync.OnceValue(func() error { return macos.Build(standInFile()) })

// A world is a receiver on a Mac that this process plays.
type world struct {
	*testing.T
	macos.Mac
	receiver receiver.Receiver
	// jumps has HOST/SESSION for each jump.
	jumps chan string
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, Mac: macos.Mac{Home: t.TempDir()}, jumps: make(chan string, 8)}
	w.must(cmp.Or(buildStandIn(), os.MkdirAll(w.program(""), 0o755)))
	for _, name := range macos.Programs() {
		w.must(os.Symlink(standInFile(), w.program(name)))
	}
	variable, value, _ := strings.Cut(platform.PlayMac, "=")
	t.Setenv(variable, value)
	t.Setenv("HOME", w.Home)
	screen := &receiver.Mac{Lasting: true}
	w.receiver = receiver.Receiver{Dir: filepath.Join(w.Home, "inbox"), Desktop: screen, Sessions: w}
	t.Cleanup(w.endAlerters)
	t.Cleanup(screen.Close)
	return w
}

func (w *world) program(name string) string { return filepath.Join(w.Home, ".local/bin", name) }

// endAlerters ends those that this process has started, and waits, since they write in the home.
func (w *world) endAlerters() {
	for _, p := range w.Popups("") {
		w.await("an alerter to end", func() bool {
			info, err := running.Look(p.PID)
			return err != nil || info.Parent != os.Getpid() || syscall.Kill(p.PID, syscall.SIGKILL) != nil
		})
	}
}

func (w *world) Jump(_ context.Context, host, session string) error {
	w.jumps <- host + "/" + session
	return nil
}

func (w *world) Send(context.Context, string, string, string) error {
	w.Error("a Mac's popup has no text field")
	return nil
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) await(what string, holds func() bool) {
	w.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	if wait.Until(ctx, holds) != nil {
		w.Fatalf("gave up waiting for %s; the popups: %+v", what, w.Popups(""))
	}
}

// popup waits for the popup of this number, from 1, among those that hold text.
func (w *world) popup(text string, number int) macos.Popup {
	w.Helper()
	w.await("a popup with "+text, func() bool { return len(w.Popups(text)) >= number })
	return w.Popups(text)[number-1]
}

func (w *world) awaitJump(want string) {
	w.Helper()
	w.await("a jump", func() bool { return len(w.jumps) > 0 })
	if got := <-w.jumps; got != want {
		w.Errorf("it jumped to %s, not %s", got, want)
	}
}

func (w *world) notify(n wire.Notice) error {
	payload, err := wire.Encode(n)
	w.must(err)
	return w.receiver.Serve(w.Context(), "devbox", payload, strings.NewReader(""), io.Discard)
}

// An asker is the session of one prompt.
type asker struct {
	*world
	// withdraw returns when the session has ended.
	withdraw func()

	mu   sync.Mutex // guards last
	last wire.Reply
}

func (w *world) ask(n wire.Notice) *asker {
	n.ID = wire.NewID(8)
	payload, err := wire.Encode(n)
	w.must(err)
	stdin, held := io.Pipe()
	var serving sync.WaitGroup
	a := &asker{world: w, withdraw: func() {
		_ = held.Close()
		serving.Wait()
	}}
	replies := &wire.ReplyWriter{Found: func(reply wire.Reply) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.last = reply
	}}
	serving.Go(func() { _ = w.receiver.Serve(context.Background(), "devbox", payload, stdin, replies) })
	w.Cleanup(a.withdraw)
	return a
}

// reply waits until the latest one has this state.
func (a *asker) reply(state string) (last wire.Reply) {
	a.Helper()
	a.await("the reply "+state, func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		last = a.last
		return last.State == state
	})
	return last
}

func (a *asker) chose(key string) {
	a.Helper()
	if got := a.reply(wire.Answered).Choice; got != key {
		a.Errorf("the answer is %q, not %q", got, key)
	}
	a.withdraw()
}
