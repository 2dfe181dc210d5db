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
	"github.com/lacode-dev/lacode/internal/wait"
)

// Together the log's files hold more than one full outbox.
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
	// Setback says why a prompt was asked again.
	Setback string `json:"setback,omitempty"`
	// Age is the seconds that it waited in the outbox, if that was a minute or more.
	Age int64 `json:"age,omitempty"`
	// Replaced lists the values that the whitelists turned away.
	Replaced []string `json:"replaced,omitempty"`
}

// logFile 0 is the newest.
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

// ReadLog calls each for the last entries, oldest first; zero means all of
// them. With follow, it goes on with new ones until ctx ends.
func (r Receiver) ReadLog(ctx context.Context, last int, follow bool, each func(Entry) error) error {
	files, err := r.openLog(ctx, nil)
	defer func() { closeAll(files) }()
	if err != nil {
		return err
	}
	if last > 0 {
		if err := seekLast(files, last); err != nil {
			return err
		}
	}
	for {
		for _, file := range files {
			if _, err := readEntries(file, each); err != nil {
				return err
			}
		}
		if !follow || !wait.Sleep(ctx, 100*time.Millisecond) {
			return nil
		}
		// The file that was the newest stays open: it may have grown before it was rotated.
		older := max(0, len(files)-1)
		closeAll(files[:older])
		files = files[older:]
		newer, err := r.openLog(ctx, files)
		if files = append(files, newer...); err != nil && ctx.Err() == nil {
			return err
		}
	}
}

// openLog opens the files that are newer than the one in known, oldest first.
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

// seekLast positions the files so that count lines are left, reading from the end.
func seekLast(files []*os.File, count int) error {
	block := make([]byte, 32<<10)
	for _, file := range slices.Backward(files) {
		end, err := file.Seek(0, io.SeekEnd)
		for count >= 0 && end > 0 && err == nil {
			start := max(0, end-int64(len(block)))
			var size int
			size, err = file.ReadAt(block[:end-start], start)
			for end = start; count >= 0; count-- {
				if size = bytes.LastIndexByte(block[:size], '\n'); size < 0 {
					break
				}
			}
			if count < 0 {
				end += int64(size) + 1
			}
		}
		if err == nil {
			_, err = file.Seek(end, io.SeekStart)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readEntries reads up to the last whole line, and leaves the file there.
func readEntries(file *os.File, each func(Entry) error) (offset int64, err error) {
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return file.Seek(-int64(len(line)), io.SeekCurrent)
		} else if err != nil {
			return 0, err
		}
		var entry Entry
		// A line that a power cut damaged is passed over. 0.1.0 wrote the next entry straight after its zeros.
		if err := disk.Unmarshal(line[bytes.LastIndexByte(line, 0)+1:], &entry); errors.Is(err, disk.ErrFormat) {
			return 0, fmt.Errorf("%s: %w", file.Name(), err)
		} else if err != nil {
			continue
		}
		if err := each(entry); err != nil {
			return 0, err
		}
	}
}
