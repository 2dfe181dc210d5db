package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A scripted receiver answers each session as a test wants.
type scripted struct {
	Outbox
	t      *testing.T
	mu     sync.Mutex
	titles []string
}

func newScripted(t *testing.T) *scripted {
	t.Parallel()
	return &scripted{Outbox: Outbox{Dir: t.TempDir()}, t: t}
}

func (s *scripted) send(titles ...string) {
	s.t.Helper()
	for _, title := range titles {
		if err := s.Sender().Send(s.t.Context(), Notice{Title: title}); err != nil {
			s.t.Fatal(err)
		}
	}
}

func (s *scripted) run(report func(error), answer func(n Notice, output io.Writer) error) {
	done := make(chan struct{})
	s.t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		_ = Courier{Outbox: s.Outbox, Report: report, Transport: func(_ context.Context, payload string, _ []byte, output io.Writer) error {
			n, _ := wire.Decode(payload)
			s.mu.Lock()
			s.titles = append(s.titles, n.Title)
			s.mu.Unlock()
			return answer(n, output)
		}}.Run(s.t.Context())
	}()
}

func (s *scripted) await(done func() bool) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	if err := wait.Until(ctx, done); err != nil {
		s.t.Fatal(err)
	}
}

func (s *scripted) last() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.titles[len(s.titles)-1]
}

func (s *scripted) drainsAs(want ...string) {
	s.t.Helper()
	s.await(func() bool { return s.Len() == 0 })
	s.mu.Lock()
	defer s.mu.Unlock()
	if diff := cmp.Diff(want, s.titles); diff != "" {
		s.t.Error(diff)
	}
}

func shown(n Notice, output io.Writer) error {
	return wire.Reply{ID: n.ID, State: wire.Shown}.Write(output)
}

func TestUpToFiveGoSinglyAndMoreAsOneSummary(t *testing.T) {
	for count, want := range map[int][]string{5: {"1", "2", "3", "4", "5"}, 6: {"6 notices"}} {
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			s := newScripted(t)
			s.send([]string{"1", "2", "3", "4", "5", "6"}[:count]...)
			s.run(nil, shown)
			s.drainsAs(want...)
		})
	}
}

func TestAnEntryLeavesOnlyOnItsOwnReply(t *testing.T) {
	s := newScripted(t)
	s.send("a", "b")
	sessions := 0
	s.run(nil, func(n Notice, output io.Writer) error {
		switch sessions++; sessions {
		case 1:
			n.ID = "another"
			return errors.Join(shown(n, output), errors.New("the link broke"))
		case 2:
			return wire.Reply{ID: n.ID, State: wire.Failed, Error: "disk full"}.Write(output)
		}
		return shown(n, output)
	})
	s.drainsAs("a", "a", "a", "b")
}

func TestAnEntryThatKeepsFailingIsSetAside(t *testing.T) {
	s := newScripted(t)
	s.run(nil, func(n Notice, output io.Writer) error {
		switch n.Title {
		case "poison":
			return nil // the receiver died of it
		case wire.Probe:
			return wire.Reply{State: wire.Ready}.Write(output)
		}
		return shown(n, output)
	})
	err := s.Sender().SendAndWait(t.Context(), Notice{Title: "poison"})
	if err == nil || !strings.Contains(err.Error(), "aside") || s.Aside() != 1 {
		t.Errorf("got %v, and %d aside", err, s.Aside())
	}
	s.await(func() bool { return s.Len() == 0 && s.last() != wire.Probe })
	s.drainsAs("poison", wire.Probe, "poison", wire.Probe, "poison", wire.Probe, "A notice could not be shown")
}

func TestAReceiverThatFailsForAllCostsNoEntry(t *testing.T) {
	s := newScripted(t)
	s.send("a")
	failures := 0
	s.run(func(error) { failures++ }, func(n Notice, output io.Writer) error {
		if failures < maxStrikes {
			return nil
		}
		return shown(n, output)
	})
	s.drainsAs("a", wire.Probe, "a", wire.Probe, "a", wire.Probe, "a")
}

func TestAnOutboxAdoptsAnothersNoticesInOrder(t *testing.T) {
	s, earlier := newScripted(t), &scripted{Outbox: Outbox{Dir: t.TempDir()}, t: t}
	earlier.send("a", "b")
	if err := s.Adopt(t.Context(), earlier.Outbox); err != nil || earlier.Len() != 0 {
		t.Fatalf("%v, and %d left", err, earlier.Len())
	}
	s.run(nil, shown)
	s.drainsAs("a", "b")
}

func TestOneThatTheDesktopRejectsBlocksNoOther(t *testing.T) {
	s := newScripted(t)
	s.send("rejected", "next")
	s.run(nil, func(n Notice, output io.Writer) error {
		if n.Title == "rejected" {
			return wire.Reply{ID: n.ID, State: wire.Away, Error: "no"}.Write(output)
		}
		return shown(n, output)
	})
	s.await(func() bool { return s.Len() == 1 })
	if n, _, err := s.read(1); n.Title != "rejected" {
		t.Errorf("left: %+v, %v", n, err)
	}
}

func TestAReplyOfAnotherFormatKeepsTheOutbox(t *testing.T) {
	s := newScripted(t)
	s.send("a")
	reports := make(chan error, 100)
	s.run(func(err error) { reports <- err }, func(n Notice, output io.Writer) error {
		_, err := fmt.Fprintf(output, "lacode/2 {\"id\":%q,\"state\":\"shown\"}\n", n.ID)
		return err
	})
	if err := <-reports; !errors.Is(err, disk.ErrFormat) || s.Len() != 1 {
		t.Errorf("got %v, and %d queued", err, s.Len())
	}
}

// In a home shared over NFS, a sender on another machine rings a bell that nobody hears.
func TestTheCourierAlsoPolls(t *testing.T) {
	s := newScripted(t)
	s.run(nil, shown)
	s.send("first")
	s.await(func() bool { return s.Len() == 0 })
	if err := os.Remove(s.path("bell")); err != nil {
		t.Fatal(err)
	}
	s.send("unheard")
	s.drainsAs("first", "unheard")
}

func TestPastItsSizeTheOutboxDropsTheOldest(t *testing.T) {
	s := newScripted(t)
	const count, size = 1100, 63_000
	for range count {
		if _, err := s.add(t.Context(), entry{Payload: strings.Repeat("x", size)}); err != nil {
			t.Fatal(err)
		}
	}
	seqs, dropped, err := s.backlog(t.Context())
	if kept := len(seqs) * size; err != nil || kept > maxBytes || kept < maxBytes-3*size || dropped != count-len(seqs) || seqs[0] != uint64(dropped+1) {
		t.Errorf("kept %d from %d on, dropped %d, %v", len(seqs), seqs[0], dropped, err)
	}
	if err := s.awaitDelivery(t.Context(), 1); err == nil {
		t.Error("a dropped notice counts as shown")
	}
}
