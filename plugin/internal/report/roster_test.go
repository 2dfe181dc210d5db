package report

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/sessiontest"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
)

type object = map[string]any

// An agent plays a shim that takes messages, and has the session "root".
type agent struct {
	sessiontest.Desktop
	t      *testing.T
	store  session.Store
	shim   *io.PipeWriter
	served sync.WaitGroup
	// ready is closed once roster is set.
	ready  chan struct{}
	roster *roster
}

func start(t *testing.T, p paths.Paths) *agent {
	in, shim := io.Pipe()
	a := &agent{t: t, store: session.StoreOf(p), shim: shim, ready: make(chan struct{})}
	a.served.Go(func() {
		env := bridge.Env{Paths: p, Sender: a, Log: slog.New(slog.DiscardHandler)}
		_ = bridge.Serve(context.Background(), in, io.Discard, env, func(b *bridge.Bridge) {
			a.roster = attach(b, Dialect{})
			close(a.ready)
		})
	})
	t.Cleanup(a.end)
	a.send(object{"type": "hello", "format": bridge.Format, "generation": 1, "can": []string{session.Send}})
	<-a.ready
	a.emit("session")
	return a
}

func (a *agent) send(frame object) { _ = json.NewEncoder(a.shim).Encode(frame) }

func (a *agent) emit(name string) {
	a.send(object{"type": "event", "name": name, "data": object{"session": "root", "title": "Fix it", "directory": "/src/shop"}})
}

// end returns once all is stored.
func (a *agent) end() {
	_ = a.shim.Close()
	a.served.Wait()
}

func (a *agent) await(what string, holds func() bool) {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(a.t.Context(), time.Minute)
	defer cancel()
	if wait.Until(ctx, holds) != nil {
		a.t.Fatal("gave up waiting for " + what)
	}
}

func (a *agent) awaitLapse() {
	a.t.Helper()
	a.await("the listing to lapse", func() bool {
		lapsed := make(chan bool)
		a.roster.bridge.Do(func() { lapsed <- a.roster.listed["root"] != nil && a.roster.listed["root"].lapsed })
		return <-lapsed
	})
}

func (a *agent) takesMessages() bool {
	records := a.store.Records()
	return len(records) == 1 && slices.Contains(records[0].Session().Can, session.Send)
}

// other is the session as another process sees it.
func (a *agent) other() session.Handle {
	tracker := session.Tracker{Store: a.store, Sender: a, Settings: a.roster.bridge.Config}
	return tracker.Session(session.Facts{Agent: "opencode", Key: "root"})
}

// endedElsewhere starts an agent whose session another process has then ended.
func endedElsewhere(t *testing.T) *agent {
	a := start(t, paths.Paths{Home: t.TempDir(), ConfigHome: t.TempDir()})
	a.await("an attendant", a.takesMessages)
	if err := errors.Join(a.other().Finish(t.Context(), "Done.", time.Time{}), a.other().Close(t.Context())); err != nil {
		t.Fatal(err)
	}
	a.awaitLapse()
	return a
}

func TestASessionThatEndedElsewhereTakesMessagesAgainFromItsNextTurn(t *testing.T) {
	a := endedElsewhere(t)
	a.emit("busy")
	a.await("an attendant again", a.takesMessages)
}

func TestAnAgentsEndLeavesASessionThatIsNowAnothers(t *testing.T) {
	a := endedElsewhere(t)
	a.other().Open(t.Context())
	a.end()
	if r, stored := a.other().Record(); !stored || r.Ended {
		t.Fatal("the session was closed")
	}
}

func TestADeathIsAnnouncedThoughItsSessionCouldNotBeStored(t *testing.T) {
	p := paths.Paths{Home: t.TempDir(), ConfigHome: t.TempDir()}
	if err := disk.Write(session.StoreOf(p).Dir, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	a := start(t, p)
	a.awaitLapse()
	a.emit("busy")
	a.end()
	if popups := a.Popups(); len(popups) != 1 || popups[0].Title != "Cut off: Fix it" {
		t.Fatalf("the popups are %+v", popups)
	}
}
