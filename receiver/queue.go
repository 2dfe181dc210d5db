package receiver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A queue is a folder in which prompts wait, in order, for one of a number of seats.
// Tickets and seats are locks, so they count across processes and end with them.
type queue string

// desktopQueue returns the queue for room on the screen, which all hosts share.
func (r Receiver) desktopQueue() queue { return queue(filepath.Join(r.Dir, "screen")) }

// hostQueue returns the queue that enforces the cap on one host's prompts.
func (r Receiver) hostQueue(from origin) queue { return queue(r.hostFile(from.name)) }

func (q queue) path(elem ...string) string { return filepath.Join(string(q), filepath.Join(elem...)) }

// A ticket is one prompt's place in a queue.
type ticket struct {
	queue queue
	name  string
	// leave lets the next prompt go. It may be called more than once.
	leave func()
}

// join takes a ticket. Tickets are ordered by since, earliest first.
func (q queue) join(ctx context.Context, since time.Time) (ticket, error) {
	name := fmt.Sprintf("%020d-%s", since.UnixNano(), wire.NewID(6))
	path := q.path("queue", name)
	unlock, err := disk.Lock(ctx, path)
	if err != nil {
		return ticket{}, fmt.Errorf("cannot queue the prompt for the desktop: %w", err)
	}
	return ticket{queue: q, name: name, leave: sync.OnceFunc(func() {
		_ = os.Remove(path)
		unlock()
	})}, nil
}

// await blocks until the ticket is first in the queue and admit returns true, or fails when ctx
// ends. It calls waits once if it has to wait.
func (t ticket) await(ctx context.Context, waits func(), admit func() bool) error {
	waits = sync.OnceFunc(waits)
	// List the queue again only when the ticket ahead has gone. Otherwise every waiter would list
	// it at every poll.
	ahead := ""
	return wait.Until(ctx, func() bool {
		first := false
		if ahead == "" || !disk.Held(ahead) {
			ahead, first = t.findAhead()
		}
		admitted := first && admit()
		if !admitted {
			waits()
		}
		return admitted
	})
}

// findAhead returns the file of the nearest ticket ahead, unless this one is the first. It removes those whose processes have died.
func (t ticket) findAhead() (path string, first bool) {
	files, err := os.ReadDir(t.queue.path("queue"))
	if err != nil {
		return "", disk.Missing(err)
	}
	for _, file := range slices.Backward(files) {
		if file.Name() >= t.name {
			continue
		}
		path := t.queue.path("queue", file.Name())
		if disk.Held(path) {
			return path, false
		}
		_ = os.Remove(path)
	}
	return "", true
}

// A seat is the right to have one popup on the screen.
type seat struct {
	path   string
	number int
	leave  func()
}

// takeSeat takes a free one of the first count seats. It returns nil if all are taken.
func (q queue) takeSeat(count int) (*seat, error) {
	for number := range count {
		s, err := q.trySeat(number)
		if !errors.Is(err, disk.ErrLocked) {
			return s, err
		}
	}
	return nil, nil
}

func (q queue) firstSeatIsTaken() bool { return disk.Held(q.path("seats", "0")) }

func (q queue) trySeat(number int) (*seat, error) {
	path := q.path("seats", strconv.Itoa(number))
	unlock, err := disk.TryLock(path)
	if err != nil {
		return nil, err
	}
	return &seat{path: path, number: number, leave: unlock}, nil
}

// A storedPopup records the handle of a seat's popup, so that the popup can be closed if its
// process is killed.
type storedPopup struct {
	Handle string `json:"handle"`
}

const popupEnding = ".popup.json"

// note records the seat's popup, or with an empty handle that it has none.
func (s *seat) note(handle string) {
	if handle == "" {
		_ = os.Remove(s.path + popupEnding)
		now := time.Now()
		_ = os.Chtimes(s.path, now, now) // for sinceLastPopup
	} else {
		_ = disk.Overwrite(s.path+popupEnding, storedPopup{handle}) // it matters only after a kill
	}
}

// sinceLastPopup returns the time since the seat's last popup closed, or else since the seat was
// made.
func (s *seat) sinceLastPopup() time.Duration {
	info, err := os.Stat(s.path)
	if err != nil {
		return 0
	}
	return time.Since(info.ModTime()).Abs()
}

// noted returns the handle of the popup that the seat's last holder left behind, if any.
func (s *seat) noted() string {
	var stored storedPopup
	_ = disk.Reload(s.path+popupEnding, &stored)
	return stored.Handle
}

// closeAbandoned passes closePopup the handle of each popup whose process has died.
func (q queue) closeAbandoned(closePopup func(handle string)) {
	files, _ := os.ReadDir(q.path("seats"))
	for _, file := range files {
		name, isNote := strings.CutSuffix(file.Name(), popupEnding)
		number, err := strconv.Atoi(name)
		if !isNote || err != nil {
			continue
		}
		if s, err := q.trySeat(number); err == nil {
			closePopup(s.noted())
			s.note("")
			s.leave()
		}
	}
}

// markNotice records that a notice was shown, for the prompts that it may have pushed out of sight.
// The mark is the time of the queue's own folder, which does not exist before the first prompt.
func (q queue) markNotice() {
	now := time.Now()
	_ = os.Chtimes(string(q), now, now)
}

// lastNotice returns a time that changes with each call of markNotice.
func (q queue) lastNotice() time.Time {
	info, err := os.Stat(string(q))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
