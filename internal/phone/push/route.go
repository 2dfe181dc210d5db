package push

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/relay"
)

// The names in a route's folder.
const lockFile, ledgerFile, queueFolder = "lock", "ledger.json", "queue"

// A route is one way to one recipient's phone.
type route struct {
	Recipient
	way phone.Way
}

func (r route) path(elem ...string) string {
	return filepath.Join(r.way.Dir(r.Dir), filepath.Join(elem...))
}

func (r route) on(s phone.Settings) bool { return slices.Contains(s.Ways(), r.way) }

func (r route) create() error {
	for _, folder := range []string{r.path(), r.path(queueFolder)} {
		if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func (r route) busy() bool {
	if len(r.queued()) > 0 || len(r.Desktop.Prompts()) > 0 {
		return true
	}
	l, _ := r.loadLedger()
	return !l.empty()
}

// A notice is the phone's copy of a plain notice.
type notice struct {
	Queued  time.Time     `json:"queued"`
	Payload string        `json:"payload"`
	Tickets relay.Tickets `json:"tickets,omitempty"`
}

// newCopy keeps no more of a notice than a push can hold.
func newCopy(n wire.Notice, tickets relay.Tickets, now time.Time) notice {
	n.Title, n.Body, n.Detail = wire.Cut(n.Title, maxText), wire.Cut(n.Body, maxText), ""
	payload, _ := wire.Encode(n) // the sender has already encoded a longer one
	return notice{Queued: now, Payload: payload, Tickets: tickets}
}

func (n notice) decoded() wire.Notice {
	decoded, _ := wire.Decode(n.Payload)
	return decoded
}

func (r route) enqueue(n notice) error {
	if err := r.create(); err != nil {
		return err
	}
	return disk.Replace(r.path(queueFolder, wire.NewID(16)+".json"), n)
}

// queued lists the files of the copies that no worker has taken in yet.
func (r route) queued() (files []string) {
	entries, _ := os.ReadDir(r.path(queueFolder))
	for _, entry := range entries {
		if entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			files = append(files, r.path(queueFolder, entry.Name()))
		}
	}
	return files
}
