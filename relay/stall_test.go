package relay

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wire"
)

// Each notice is followed by a retry, which is the worst case. The test drives the worker itself, so it needs no time to pass.
func TestWhileNothingIsShownTrafficGrowsAsTheNoticesDo(t *testing.T) {
	for name, stalled := range map[string]wire.Reply{
		"no server":          {State: wire.Away, Until: wire.UntilDesktop, Error: "none"},
		"0.1.0 or a command": {State: wire.Away, Error: "none"},
		"a full disk":        {State: wire.Failed, Error: "full"},
	} {
		for _, count := range []int{200, 2000} {
			t.Run(fmt.Sprint(name, ", ", count), func(t *testing.T) { checkStall(newScripted(t), stalled, count) })
		}
	}
}

func checkStall(s *scripted, stalled wire.Reply, count int) {
	const size = 2000
	reply := stalled
	var bytes, sessions, read int
	logged := map[string]bool{}
	transport := func(_ context.Context, payload string, input []byte, output io.Writer) error {
		bytes, sessions = bytes+len(payload)+len(input), sessions+1
		n, _ := wire.Decode(payload)
		reply := reply
		reply.ID = n.ID
		if payload == wire.DesktopProbe {
			s.equal(stalled.Until, wire.UntilDesktop)
			if reply.State == wire.Shown {
				reply.State = wire.Ready
			}
			return reply.Write(output)
		}
		payloads := []string{payload}
		if n.Members > 0 {
			payloads = nil
		}
		for line := range strings.Lines(string(input)) {
			member, _ := wire.DecodeMember(line)
			payloads = append(payloads, member)
		}
		for _, payload := range payloads {
			n, _ := wire.Decode(payload)
			read++
			if reply.State != wire.Failed && !logged[n.Title] {
				s.equal(n.Title, fmt.Sprint(len(logged)))
				logged[n.Title] = true
			}
		}
		return reply.Write(output)
	}
	w := newNoticeWorker(Courier{Outbox: s.Outbox, Transport: transport, Log: slog.New(slog.DiscardHandler)}, &problems{})
	for i := range count {
		payload, _ := wire.Encode(Notice{ID: fmt.Sprint("n", i), Title: fmt.Sprint(i), Body: strings.Repeat("x", size)})
		s.queueUnsynced(entry{Payload: payload})
		s.equal(fmt.Sprint(w.attempt(s.t.Context())), stalled.Error)
	}
	s.t.Logf("%d notices of %d bytes: %d bytes, %d sessions, %d entries read", count, size, bytes, sessions, read)
	if bytes > 3*count*size || sessions > 3*count || read > 3*count {
		s.t.Error("that is more than three times what was sent")
	}
	if stalled.State == wire.Away {
		s.equal(len(logged), count)
	}
	reply = wire.Reply{State: wire.Shown}
	s.equal([]any{w.attempt(s.t.Context()), s.Len(), len(logged), s.Aside()}, []any{nil, 0, count, 0})
}

// queueUnsynced is add without the two syncs, which would take most of the test's time.
func (s *scripted) queueUnsynced(e entry) {
	s.equal(s.change(s.t.Context(), func(t *tally) error {
		t.Next, t.Count = t.Next+1, t.Count+1
		return disk.Overwrite(s.queued(t.Next-1), e)
	}), nil)
}
