package receiver

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
)

// The log is rotated through logFiles files of logFileSize bytes, which together hold more than one
// full outbox.
const logFileSize, logFiles = 16 << 20, 6

// An Entry is one notice in the log.
type Entry struct {
	ID string `json:"id"`
	// Time is when it arrived, by this machine's clock.
	Time  time.Time `json:"time"`
	Host  string    `json:"host"`
	Kind  string    `json:"kind"`
	Title string    `json:"title"`
	Body  string    `json:"body"`
	Place string    `json:"place,omitempty"`
	// Agent and Session name the session that it is about, if there is one.
	Agent   string `json:"agent,omitempty"`
	Session string `json:"session,omitempty"`
	// Setback says why a prompt was asked again.
	Setback string `json:"setback,omitempty"`
	// Age is the seconds that it waited in the outbox, if that was a minute or more.
	Age int64 `json:"age,omitempty"`
	// Sent is when it was queued, by this machine's clock. It is set together with Age.
	Sent time.Time `json:"sent,omitzero"`
	// Replaced lists the values that were replaced because lacode does not allow them.
	Replaced []string `json:"replaced,omitempty"`
	// NoPopup is "muted" or "switched off" for a notice that got no popup when it arrived.
	NoPopup string `json:"no_popup,omitempty"`
	// Ended says how a prompt ended. In the files it is on a later line of its own, with the prompt's host and id.
	Ended *Ending `json:"ended,omitempty"`
}

// Queued returns how long the notice waited in the outbox, if that was a minute or more.
func (e Entry) Queued() time.Duration { return ageOf(e.Age) }

// withSent fills in Sent from Age. It is not stored, so entries written by 0.1.0 get it too.
func (e Entry) withSent() Entry {
	if e.Age > 0 {
		e.Sent = e.Time.Add(-e.Queued())
	}
	return e
}

// logFile returns the path of the nth log file. File 0 is the newest.
func (r Receiver) logFile(n int) string {
	if n == 0 {
		return filepath.Join(r.Dir, "log.jsonl")
	}
	return filepath.Join(r.Dir, fmt.Sprintf("log.%d.jsonl", n))
}

func (r Receiver) rotate() error {
	if err := disk.Sync(r.logFile(0)); err != nil {
		return err
	}
	for n := logFiles - 1; n > 0; n-- {
		if err := os.Rename(r.logFile(n-1), r.logFile(n)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// openLog opens the log files that are newer than known[0], or all of them if known is empty. It
// returns them oldest first.
func (r Receiver) openLog(ctx context.Context, known []*os.File) (files []*os.File, err error) {
	if _, err := os.Stat(r.Dir); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	unlock, err := r.lockLog(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	for n := range logFiles {
		file, err := os.Open(r.logFile(n))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return files, err
		}
		if len(known) > 0 && sameFile(known[0], file) {
			return files, file.Close()
		}
		files = slices.Insert(files, 0, file)
	}
	return files, nil
}

func sameFile(a, b *os.File) bool {
	first, _ := a.Stat()
	second, _ := b.Stat()
	return os.SameFile(first, second)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// readEntries calls each with every entry from the file's position on, and the offset of its line.
// It leaves the file at the end of the last whole line, and returns that offset.
func readEntries(file *os.File, each func(e Entry, offset int64) error) (offset int64, err error) {
	offset, err = file.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, err
	}
	for in := bufio.NewReader(file); ; {
		line, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return file.Seek(offset, io.SeekStart)
		} else if err != nil {
			return 0, err
		}
		// A line that a power cut damaged is passed over.
		if entry, err := decodeEntry(line); errors.Is(err, disk.ErrFormat) {
			return 0, fmt.Errorf("%s: %w", file.Name(), err)
		} else if err == nil {
			if err := each(entry, offset); err != nil {
				return 0, err
			}
		}
		offset += int64(len(line))
	}
}

// decodeEntry parses one line of the log. It skips the zeros that a power cut leaves, since 0.1.0
// wrote the next entry straight after them.
func decodeEntry(line []byte) (e Entry, err error) {
	err = disk.Unmarshal(line[bytes.LastIndexByte(line, 0)+1:], &e)
	return e, err
}
