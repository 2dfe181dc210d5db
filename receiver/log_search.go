package receiver

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wait"
)

// A Query picks entries from the log. The zero Query picks them all.
type Query struct {
	// Host and Kinds, unless they are empty, keep the entries that match in any letter case.
	Host  string
	Kinds []string
	// Last keeps that many of the newest that match.
	Last int
	// Follow goes on with new entries until the context ends.
	Follow bool
	// Ended, if set, is called for each prompt that ends while the log is followed. Its entry has
	// no body.
	Ended func(Entry) error
}

func (q Query) matches(e Entry) bool {
	isItsKind := func(kind string) bool { return strings.EqualFold(kind, e.Kind) }
	return (q.Host == "" || strings.EqualFold(q.Host, e.Host)) && (len(q.Kinds) == 0 || slices.ContainsFunc(q.Kinds, isItsKind))
}

// ReadLog calls each for the last entries, oldest first; zero means all of
// them. With follow, it goes on with new ones until ctx ends.
func (r Receiver) ReadLog(ctx context.Context, last int, follow bool, each func(Entry) error) error {
	return r.SearchLog(ctx, Query{Last: last, Follow: follow}, each)
}

// SearchLog calls each for the entries that q picks, oldest first. A prompt that had ended before the call has its Ended set.
func (r Receiver) SearchLog(ctx context.Context, q Query, each func(Entry) error) error {
	files, err := r.openLog(ctx, nil)
	defer func() { closeAll(files) }()
	if err != nil {
		return err
	}
	past, err := lookBack(files, q)
	if err != nil {
		return err
	}
	for {
		for _, file := range files {
			_, err := readEntries(file, func(e Entry, offset int64) error {
				switch {
				case !q.matches(e):
				case e.Ended == nil:
					e.Ended = past.endings[position{file, offset}]
					return each(e.withSent())
				case q.Ended != nil && offset >= past.sizes[file]:
					return q.Ended(e)
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		if !q.Follow {
			return nil
		}
		if !wait.Sleep(ctx, 100*time.Millisecond) {
			return nil
		}
		// The file that was the newest stays open: it may have grown before it was rotated.
		older := max(0, len(files)-1)
		closeAll(files[:older])
		files = files[older:]
		newer, err := r.openLog(ctx, files)
		files = append(files, newer...)
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
}

// A position is where a line of the log starts.
type position struct {
	file   *os.File
	offset int64
}

// A history is what the log held when a search began.
type history struct {
	// endings says how each prompt ended, by the position of its entry.
	endings map[position]*Ending
	// sizes says where each file's whole lines ended.
	sizes map[*os.File]int64
}

// lookBack reads the log backward until it has found the entries that q asks for, and leaves each
// file at the first of them. On the way it pairs each prompt with its last ending.
func lookBack(files []*os.File, q Query) (history, error) {
	past := history{endings: map[position]*Ending{}, sizes: map[*os.File]int64{}}
	type name struct{ host, id string }
	unclaimed, found := map[name]*Ending{}, 0
	wantsMore := func() bool { return q.Last == 0 || found < q.Last }
	for _, file := range slices.Backward(files) {
		start, err := readBackward(file, func(line []byte, offset int64) bool {
			past.sizes[file] = max(past.sizes[file], offset+int64(len(line))+1)
			if !wantsMore() {
				return false
			}
			if q.Last == 0 && len(unclaimed) == 0 && !bytes.Contains(line, []byte(`"ended":{`)) {
				return true // there is nothing to learn from it, and decoding is slow
			}
			e, err := decodeEntry(line)
			key := name{e.Host, e.ID}
			switch {
			case errors.Is(err, disk.ErrFormat):
				found++ // the forward pass will report the error
			case err != nil || !q.matches(e):
			case e.Ended == nil:
				if ended := unclaimed[key]; ended != nil {
					past.endings[position{file, offset}] = ended
					delete(unclaimed, key)
				}
				found++
			case unclaimed[key] == nil:
				unclaimed[key] = e.Ended
			}
			return true
		})
		if err == nil {
			_, err = file.Seek(start, io.SeekStart)
		}
		if err != nil {
			return past, err
		}
	}
	return past, nil
}

// readBackward calls take with each whole line of a file, last line first and without its newline,
// until take returns false. It returns the offset of the earliest line that was taken.
func readBackward(file *os.File, take func(line []byte, offset int64) bool) (start int64, err error) {
	const blockSize = 64 << 10
	offset, err := file.Seek(0, io.SeekEnd)
	// unread is the part of the file from offset up to the lines that were taken.
	var unread []byte
	for isWhole := false; err == nil; {
		begin := bytes.LastIndexByte(unread, '\n') + 1
		if begin == 0 && offset > 0 {
			block := make([]byte, min(offset, max(blockSize, int64(len(unread)))))
			offset -= int64(len(block))
			_, err = file.ReadAt(block, offset)
			if errors.Is(err, io.EOF) && !isWhole {
				err = nil // a writer has just cut off half a line
			}
			unread = append(block, unread...)
			continue
		}
		// What follows the last line end is half a line at most.
		if isWhole {
			if taken := take(unread[begin:], offset+int64(begin)); !taken {
				return offset + int64(len(unread)) + 1, nil
			}
		}
		if begin == 0 {
			break
		}
		unread, isWhole = unread[:begin-1], true
	}
	return 0, err
}
