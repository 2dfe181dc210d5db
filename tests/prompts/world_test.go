// Package prompts tests the relay and the receiver against fake notification servers, which
// play on a real bus what was measured of GNOME, Plasma, mako and dunst. Each session is a
// process of its own, as under sshd, so that a test can kill it.
package prompts

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/receiver"
	"github.com/lacode-dev/lacode/relay"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv("RECEIVER_DIR"); dir != "" {
		remind, _ := time.ParseDuration(os.Getenv("RECEIVER_REMIND"))
		desktop := &receiver.DBus{Addresses: func() []string { return []string{os.Getenv("RECEIVER_BUS")} }}
		r := receiverIn(dir)
		r.Desktop, r.Remind, r.Handover = desktop, remind, handoverIn(dir)
		_ = r.Serve(context.Background(), os.Getenv("RECEIVER_HOST"), os.Getenv("RECEIVER_PAYLOAD"), os.Stdin, os.Stdout)
		desktop.Close()
		return
	}
	os.Exit(m.Run())
}

// A world is a laptop with one server, and a host named box.
type world struct {
	*server
	t      *testing.T
	bus    string
	inbox  receiver.Receiver
	outbox relay.Outbox
	remind time.Duration

	running sync.WaitGroup
	// mu guards sessions.
	mu       sync.Mutex
	sessions map[*exec.Cmd]context.CancelFunc
}

// onEach runs a test in parallel for the named kinds of server, or for all.
func onEach(t *testing.T, test func(*world), names ...string) {
	t.Parallel()
	for name, k := range kinds() {
		if len(names) == 0 || slices.Contains(names, name) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(newWorld(t, k))
			})
		}
	}
}

func newWorld(t *testing.T, k kind) *world {
	w := &world{t: t, bus: startBus(t), server: &server{kind: k}, sessions: map[*exec.Cmd]context.CancelFunc{}}
	w.inbox, w.outbox = receiverIn(t.TempDir()), relay.Outbox{Dir: t.TempDir()}
	w.must(w.start(w.bus))
	t.Cleanup(func() {
		w.running.Wait()
		w.stop()
	})
	w.running.Go(func() { _ = relay.Courier{Outbox: w.outbox, Transport: w.transport("box")}.Run(t.Context()) })
	return w
}

// startBus starts a bus that can activate nothing.
func startBus(t *testing.T) (address string) {
	if _, err := exec.LookPath("dbus-daemon"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("left out: it needs dbus-daemon")
	}
	config := filepath.Join(t.TempDir(), "bus.conf")
	err := os.WriteFile(config, []byte(`<busconfig><type>session</type><listen>unix:tmpdir=/tmp</listen>
		<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`), 0o600)
	daemon := exec.Command("dbus-daemon", "--nofork", "--print-address", "--config-file", config)
	out, unpiped := daemon.StdoutPipe()
	if err = errors.Join(err, unpiped, daemon.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = daemon.Process.Signal(os.Interrupt)
		_ = daemon.Wait()
	})
	address, err = bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(address)
}

func (w *world) transport(host string) relay.Transport {
	return func(ctx context.Context, payload string, input []byte, output io.Writer) error {
		ctx, cut := context.WithCancel(ctx)
		defer cut()
		cmd := exec.Command(os.Args[0])
		cmd.Env = []string{
			"RECEIVER_DIR=" + w.inbox.Dir, "RECEIVER_BUS=" + w.bus, "RECEIVER_HOST=" + host, "RECEIVER_PAYLOAD=" + payload,
			"RECEIVER_REMIND=" + w.remind.String(), "GORACE=atexit_sleep_ms=0",
		}
		var stderr strings.Builder
		cmd.Stdout, cmd.Stderr = cutWriter{ctx, output}, &stderr
		stdin, err := cmd.StdinPipe()
		if err = errors.Join(err, cmd.Start()); err != nil {
			return err
		}
		w.mu.Lock()
		w.sessions[cmd] = cut
		w.mu.Unlock()
		context.AfterFunc(ctx, func() { _ = stdin.Close() })
		_, _ = stdin.Write(input)
		err = cmd.Wait()
		w.mu.Lock()
		delete(w.sessions, cmd)
		w.mu.Unlock()
		if stderr.Len() > 0 {
			w.t.Errorf("the receiver said:\n%s", &stderr)
		}
		return errors.Join(err, ctx.Err())
	}
}

// A cutWriter loses what is written after a cut.
type cutWriter struct {
	link context.Context
	io.Writer
}

func (c cutWriter) Write(p []byte) (int, error) {
	if c.link.Err() != nil {
		return len(p), nil
	}
	return c.Writer.Write(p)
}

// cut breaks every session. With kill, the receivers die on the spot.
func (w *world) cut(kill bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for cmd, cut := range w.sessions {
		if kill {
			_ = cmd.Process.Kill()
		}
		cut()
	}
}

// An asker waits for the answer to one prompt.
type asker struct {
	title    string
	withdraw context.CancelFunc
	done     chan struct{}
	answer   wire.Answer
}

func (a *asker) ended() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

func (w *world) newAsker(title string, ask func(context.Context, *asker)) *asker {
	ctx, withdraw := context.WithCancel(w.t.Context())
	a := &asker{title: title, withdraw: withdraw, done: make(chan struct{})}
	w.running.Go(func() {
		defer close(a.done)
		ask(ctx, a)
	})
	return a
}

func permission(title, request string) wire.Notice {
	return wire.Notice{Kind: wire.KindPermission, Title: title, Heading: true, Place: "shop", Body: request, Choices: []wire.Choice{
		{Key: "once", Label: "Allow"}, {Key: "reject", Label: "Reject", Refuses: true, TakesReason: true},
	}}
}

// ask returns once the laptop has the prompt.
func (w *world) ask(n wire.Notice) *asker {
	w.t.Helper()
	a := w.newAsker(n.Title, func(ctx context.Context, a *asker) {
		_ = w.outbox.Sender().Prompt(ctx, n, func(answer wire.Answer) error {
			a.answer = answer
			return nil
		}, nil)
	})
	w.await("the prompt to arrive", func() bool { return w.isWaiting(n.Title) })
	return a
}

// askAsStockClient sends a prompt in one session, with the id that it has.
func (w *world) askAsStockClient(host string, n wire.Notice) *asker {
	payload, err := wire.Encode(n)
	w.must(err)
	return w.newAsker(n.Title, func(ctx context.Context, a *asker) {
		_ = w.transport(host)(ctx, payload, nil, &wire.ReplyWriter{Found: func(r wire.Reply) { a.answer.Choice = r.Choice }})
	})
}

func (w *world) isWaiting(title string) bool {
	return slices.ContainsFunc(w.inbox.Waiting(), func(p receiver.Prompt) bool { return p.Title == title && p.Connected })
}

func (w *world) notice(n wire.Notice) {
	w.t.Helper()
	w.must(w.outbox.Sender().SendAndWait(w.t.Context(), n))
}

func titled(popups []popup, title string) []popup {
	return slices.DeleteFunc(popups, func(p popup) bool { return !strings.HasSuffix(p.title, " "+title) })
}

// see waits until a popup with this title is in sight.
func (w *world) see(title string) popup { return w.seeAfter(popup{}, title) }

// seeAfter waits for a newer popup than earlier.
func (w *world) seeAfter(earlier popup, title string) (found popup) {
	w.t.Helper()
	w.await(title+" in sight", func() bool {
		for _, p := range titled(w.screen(), title) {
			found = p
		}
		return found.id > earlier.id
	})
	return found
}

// press presses a button of the prompt as it is in sight now.
func (w *world) press(title, label string) {
	w.t.Helper()
	w.await("the press of "+label, func() bool {
		p := w.see(title)
		return slices.Contains(p.labels, label) && w.invoke(p, p.keys[slices.Index(p.labels, label)])
	})
}

func (w *world) got(a *asker, want wire.Answer) {
	w.t.Helper()
	w.await("the answer to "+a.title, a.ended)
	w.equal(a.answer, want)
}

func (w *world) await(what string, holds func() bool) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), 90*time.Second)
	defer cancel()
	if wait.Until(ctx, holds) != nil {
		var screen []string
		for _, p := range w.screen() {
			screen = append(screen, fmt.Sprintf("%d %q %q", p.id, p.title, p.labels))
		}
		w.t.Fatalf("gave up waiting for %s; in sight: %s", what, screen)
	}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) equal(got, want any) {
	w.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Fatal(diff)
	}
}
