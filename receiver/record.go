package receiver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
)

// An index says how many bytes of the newest log file have their entries marked as logged. The
// marks are derived from the log, so no crash can log a notice twice.
type index struct {
	Marked int64 `json:"marked"`
}

func (r Receiver) lockLog(ctx context.Context) (unlock func(), err error) {
	return disk.Lock(ctx, filepath.Join(r.Dir, "log.lock"))
}

// record logs the arrivals that are new, and returns those that lack the mark m. The log is not
// synced until commit, so that the popup need not wait for the disk.
func (r Receiver) record(ctx context.Context, from origin, arrivals []arrival, m mark) (lacking []arrival, err error) {
	err = r.withLog(ctx, func(log *os.File) error {
		seen, err := r.lookUp(from.name, append(markLogged.ofAll(arrivals), m.ofAll(arrivals)...))
		if err != nil {
			return err
		}
		var lines []byte
		var texts []fingerprint
		for _, a := range arrivals {
			isNew := seen.add(markLogged.of(a.ID))
			if isNew || a.newText != nil {
				line, err := disk.Marshal(a.entry(from))
				if err != nil {
					return err
				}
				lines = append(lines, line...)
			}
			if a.newText != nil {
				texts = append(texts, *a.newText)
			}
			if seen.add(m.of(a.ID)) {
				lacking = append(lacking, a)
			}
		}
		if err := appendLines(log, lines); err != nil {
			return err
		}
		return r.remember(from.name, texts)
	})
	return lacking, err
}

// appendLines adds lines to the log. It starts a new line first if a power cut has left the last
// one unfinished.
func appendLines(log *os.File, lines []byte) error {
	size, err := log.Seek(0, io.SeekEnd)
	if err != nil || len(lines) == 0 {
		return err
	}
	last := []byte{'\n'}
	if size > 0 {
		if _, err := log.ReadAt(last, size-1); err != nil {
			return err
		}
	}
	if last[0] != '\n' {
		lines = append([]byte{'\n'}, lines...)
	}
	_, err = log.Write(lines)
	return err
}

func (a arrival) entry(from origin) Entry {
	e := Entry{
		ID: a.ID, Time: time.Now(), Host: from.name, Kind: a.Kind, Title: a.Title, Body: a.Body,
		Agent: a.Agent, Session: a.Session, Place: a.Place, Setback: a.Setback, Replaced: a.replaced, NoPopup: a.noPopup,
	}
	if a.Age >= 60 {
		e.Age = a.Age
	}
	return e
}

// commit sets marks and syncs the log. Only then may the sender forget its notices.
func (r Receiver) commit(ctx context.Context, from origin, marks []fingerprint) error {
	return r.withLog(ctx, func(log *os.File) error {
		return errors.Join(r.remember(from.name, marks), log.Sync())
	})
}

// withLog calls use with the newest log file, under the log's lock. It first runs catchUp, and
// rotates the file if it is full.
func (r Receiver) withLog(ctx context.Context, use func(*os.File) error) error {
	unlock, err := r.lockLog(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	for {
		log, err := os.OpenFile(r.logFile(0), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return fmt.Errorf("cannot open the log: %w", err)
		}
		size, err := r.catchUp(log)
		if err == nil && size == 0 {
			err = disk.Sync(r.Dir)
		}
		full := size >= logFileSize
		if err == nil && full {
			err = r.rotate()
		} else if err == nil {
			err = use(log)
		}
		err = errors.Join(err, log.Close())
		if err != nil {
			return fmt.Errorf("cannot write the log: %w", err)
		}
		if !full {
			return nil
		}
	}
}

// catchUp marks the entries that were logged since the last call, and cuts off an unfinished last
// line. It returns the size of the log.
func (r Receiver) catchUp(log *os.File) (size int64, err error) {
	var known index
	path := filepath.Join(r.Dir, "log.index.json")
	if err := disk.Reload(path, &known); err != nil {
		return 0, err
	}
	size, err = log.Seek(0, io.SeekEnd)
	if err != nil || size == known.Marked {
		return size, err
	}
	if known.Marked > size || known.Marked < 0 {
		known.Marked = 0
	}
	if _, err := log.Seek(known.Marked, io.SeekStart); err != nil {
		return 0, err
	}
	logged := map[string][]fingerprint{}
	whole, err := readEntries(log, func(e Entry, _ int64) error {
		logged[e.Host] = append(logged[e.Host], markLogged.of(e.ID))
		return nil
	})
	if err == nil && whole < size {
		err = log.Truncate(whole)
	}
	if err == nil {
		err = log.Sync() // a mark that outlived its line would keep a resend out of the log
	}
	if err != nil {
		return 0, err
	}
	for host, prints := range logged {
		if err := r.remember(host, prints); err != nil {
			return 0, err
		}
	}
	return whole, disk.Overwrite(path, index{whole})
}
