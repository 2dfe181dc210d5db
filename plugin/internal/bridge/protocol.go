package bridge

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Format is the number of the protocol, which the shim sends in its first line.
const Format = 1

// maxLine bounds one frame. A longer one is skipped without being held in memory.
const maxLine = 8 << 20

var errBadFrame = errors.New("skipped a line from the shim")

// A frame is one line, in either direction. docs/opencode.md lists the types.
type frame struct {
	Type       string          `json:"type"`
	ID         int64           `json:"id,omitempty"`
	Name       string          `json:"name,omitempty"`
	Directory  string          `json:"directory,omitempty"`
	Data       json.RawMessage `json:"data,omitempty"`
	Error      string          `json:"error,omitempty"`
	Format     int             `json:"format,omitempty"`
	Generation int             `json:"generation,omitempty"`
	Service    bool            `json:"service,omitempty"`
	PID        int             `json:"pid,omitempty"`
	File       string          `json:"file,omitempty"`
}

// readFrame returns errBadFrame for a line that is no frame; reading can go on after it.
func readFrame(in *bufio.Reader) (frame, error) {
	var line []byte
	for size := 0; ; {
		piece, more, err := in.ReadLine()
		if err != nil {
			return frame{}, err
		}
		if size += len(piece); size <= maxLine {
			line = append(line, piece...)
		}
		if more {
			continue
		}
		if size > maxLine {
			return frame{}, fmt.Errorf("%w: it has %d bytes, and the limit is %d", errBadFrame, size, maxLine)
		}
		var f frame
		if err := json.Unmarshal(line, &f); err != nil {
			return frame{}, fmt.Errorf("%w: %w", errBadFrame, err)
		}
		return f, nil
	}
}

func writeFrame(out io.Writer, f frame) error { return json.NewEncoder(out).Encode(f) }
