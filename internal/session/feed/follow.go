package feed

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/session"
)

// maxAge caps a session's age, so that a wild date from a host cannot become one that JSON cannot
// hold.
const maxAge = 10 * 365 * 24 * time.Hour

// Follow keeps the mirror current and passes its requests on, until ctx or the stream ends. It
// closes the stream. It returns an error only if it cannot store what it received.
func (m Mirror) Follow(ctx context.Context, stream io.ReadWriteCloser) error {
	ctx, cancel := context.WithCancel(ctx)
	var attending sync.WaitGroup
	defer attending.Wait()
	defer cancel()
	context.AfterFunc(ctx, func() { _ = stream.Close() })
	m.makeFolders()
	m.removeOtherReplies()
	heard := &listing{Mirror: m, sessions: map[string]session.Session{}}
	requests := &forwarder{Mirror: m, open: map[string]time.Time{}}
	in := bufio.NewReader(stream)
	for first := true; ; {
		u, err := readLine[update](in)
		if err != nil {
			return nil
		}
		if err := heard.apply(u); err != nil {
			return fmt.Errorf("this machine cannot store the host's sessions: %w", err)
		}
		if u.Whole == nil {
			continue
		}
		if first {
			first = false
			m.removeOtherReplies()
			m.box().SetProblem("")
			attending.Go(func() {
				defer cancel()
				requests.attend(ctx, stream)
			})
		}
		requests.conclude(u.Whole.Outcome)
		m.Tower.Ring()
	}
}

// A listing holds the sessions that one connection has sent so far. Nothing in it is trusted.
type listing struct {
	Mirror
	sessions map[string]session.Session
	// refused counts the sessions that came while there was no room.
	refused int
}

func (h *listing) apply(u update) error {
	switch {
	case u.Session != nil:
		return h.put(u)
	case session.IsID(u.Gone):
		delete(h.sessions, u.Gone)
		_ = os.Remove(h.replyFile(u.Gone))
	case u.Whole != nil:
		return disk.Cache(h.box().Path(listFile), List{
			Sessions: slices.SortedFunc(maps.Values(h.sessions), session.Compare),
			Omitted:  h.refused + min(max(u.Whole.Omitted, 0), 1<<30),
		})
	}
	return nil
}

func (h *listing) put(u update) error {
	s, usable := u.Session.Clean()
	if !usable {
		return nil
	}
	if _, known := h.sessions[s.ID]; !known && len(h.sessions) >= MaxSessions {
		h.refused++
		return nil
	}
	s.Since = byOwnClock(s.Since, u.Now)
	h.sessions[s.ID] = s
	if u.Reply == nil {
		return nil
	}
	return disk.Cache(h.replyFile(s.ID), storedReply{session.CleanReply(*u.Reply)})
}

// byOwnClock converts a host's time to this machine's clock, keeping its age. It ignores
// differences of under a second, which come from the link's delay rather than from a clock.
func byOwnClock(then, hostNow time.Time) time.Time {
	now := time.Now()
	moved := then.Add(now.Sub(hostNow).Truncate(time.Second))
	if age := now.Sub(moved); age < 0 || age > maxAge {
		return now.Add(-min(max(hostNow.Sub(then), 0), maxAge)).Round(0)
	}
	return moved.Local()
}

// removeOtherReplies removes the replies of sessions that are not listed. Those ended while the
// link was down, or their host never finished its list.
func (m Mirror) removeOtherReplies() {
	list, err := m.List()
	if err != nil {
		return
	}
	files, _ := os.ReadDir(m.box().Path(repliesDir))
	for _, file := range files {
		id := strings.TrimSuffix(file.Name(), ".json")
		if !slices.ContainsFunc(list.Sessions, func(s session.Session) bool { return s.ID == id }) {
			_ = os.Remove(m.box().Path(repliesDir, file.Name()))
		}
	}
}
