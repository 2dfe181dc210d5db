package bridge

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/lacode-dev/lacode/internal/lines"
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
	Agent      string          `json:"agent,omitempty"`
	Can        []string        `json:"can,omitempty"`
	Generation int             `json:"generation,omitempty"`
	Service    bool            `json:"service,omitempty"`
	Headless   bool            `json:"headless,omitempty"`
	PID        int             `json:"pid,omitempty"`
	File       string          `json:"file,omitempty"`
}

// readFrame reads the next frame. It returns errBadFrame for a line that is not
// one, after which reading can go on.
func readFrame(in *bufio.Reader) (frame, error) {
	line, err := lines.Read(in, maxLine)
	if errors.Is(err, lines.ErrTooLong) {
		lines.Skip(in, err)
		return frame{}, fmt.Errorf("%w: %w", errBadFrame, err)
	} else if err != nil {
		return frame{}, err
	}
	var f frame
	if err := json.Unmarshal(line, &f); err != nil {
		return frame{}, fmt.Errorf("%w: %w", errBadFrame, err)
	}
	return f, nil
}

func writeFrame(out io.Writer, f frame) error { return json.NewEncoder(out).Encode(f) }
