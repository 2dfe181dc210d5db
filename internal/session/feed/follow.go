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

// maxAge keeps a host's wild date from becoming one that JSON cannot hold.
const maxAge = 10 * 365 * 24 * time.Hour

// Follow keeps the mirror current and passes its requests on, until ctx or the
// stream ends. It closes the stream. Its error is one of storing what it heard.
func (m Mirror) Follow(ctx context.Context, stream io.ReadWriteCloser) error {
	ctx, cancel := context.WithCancel(ctx)
	var attending sync.WaitGroup
	defer attending.Wait()
	defer cancel()
	context.AfterFunc(ctx, func() { _ = stream.Close() })
	m.makeFolders()
	m.removeOtherReplies()
	heard := &hearing{Mirror: m, sessions: map[string]session.Session{}}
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

// A hearing is what one connection has said so far. Nothing in it is trusted.
type hearing struct {
	Mirror
	sessions map[string]session.Session
	// refused counts the sessions that came while there was no room.
	refused int
}

func (h *hearing) apply(u update) error {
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

func (h *hearing) put(u update) error {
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

// byOwnClock moves a host's time so that it has the same age here. It leaves
// out fractions of a second, which are the delay of the link and not of a clock.
func byOwnClock(then, hostNow time.Time) time.Time {
	now := time.Now()
	moved := then.Add(now.Sub(hostNow).Truncate(time.Second))
	if age := now.Sub(moved); age < 0 || age > maxAge {
		return now.Add(-min(max(hostNow.Sub(then), 0), maxAge)).Round(0)
	}
	return moved.Local()
}

// removeOtherReplies removes those of sessions that are not listed: they ended
// while the link was down, or their host never came to the end of its list.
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
