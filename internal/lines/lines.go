// Package lines reads lines of a bounded length from a peer that may send anything.
package lines

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
)

// ErrTooLong refuses a line. After [Skip], reading can go on with the next one.
var ErrTooLong = errors.New("a line is too long")

// Read returns the next line without its end. It stops at once in a line of
// more than limit bytes, so that an endless line cannot hold the caller up.
func Read(in *bufio.Reader, limit int) ([]byte, error) {
	var line []byte
	for {
		piece, more, err := in.ReadLine()
		if err != nil {
			return nil, err
		}
		line = append(line, piece...)
		if len(line) > limit {
			return nil, tooLong{limit, more}
		}
		if !more {
			return line, nil
		}
	}
}

// ReadJSON decodes the next line that is valid JSON and within limit. It skips other lines, which a
// later release may send.
func ReadJSON[T any](in *bufio.Reader, limit int) (T, error) {
	for {
		var value T
		line, err := Read(in, limit)
		if errors.Is(err, ErrTooLong) {
			Skip(in, err)
			continue
		}
		if err != nil {
			return value, err
		}
		if err := json.Unmarshal(line, &value); err == nil {
			return value, nil
		}
	}
}

// Skip drops the rest of the line that Read refused with err.
func Skip(in *bufio.Reader, err error) {
	var refused tooLong
	errors.As(err, &refused)
	for more := refused.unfinished; more; {
		_, more, _ = in.ReadLine() // the next Read meets the same error
	}
}

type tooLong struct {
	limit      int
	unfinished bool
}

func (e tooLong) Error() string { return fmt.Sprintf("%v: the limit is %d bytes", ErrTooLong, e.limit) }

func (tooLong) Unwrap() error { return ErrTooLong }
