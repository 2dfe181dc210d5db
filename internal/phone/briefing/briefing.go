// Package briefing tells a host what it must know to ring the phone while its laptop sleeps: the
// settings, the mutes and where the user is.
//
// It needs one byte stream. The [Laptop] says everything at the start and then each change. The
// [Host] stores that in files and confirms it, and the laptop keeps a [Receipt] for its commands
// to read. docs/formats.md describes the lines.
package briefing

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/lacode-dev/lacode/internal/lines"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/presence"
)

// Feature is the name by which each end of a link says that it supports this stream.
const Feature = "phone"

const (
	// lookEvery is how often the laptop checks for changes that nothing announces. Each check wakes
	// an idle link.
	lookEvery = presence.RepeatEvery / 2
	// recheckEvery is how soon the host notices a new phone.command, and tries a failed write again.
	recheckEvery = 30 * time.Second

	maxLine    = 64 << 10
	maxProblem = 500
)

// An update is one line from the laptop. It has a Brief, a Presence or both.
type update struct {
	Brief    *brief         `json:"brief,omitempty"`
	Presence presence.State `json:"presence,omitempty"`
}

// A brief is the phone's settings and the mutes for one host. It replaces the one before it.
type brief struct {
	// Number counts the briefs of one stream, from 1.
	Number int `json:"number"`
	// Settings is nil if the laptop cannot read its own. The host then keeps those that it has.
	Settings *phone.Settings `json:"settings,omitempty"`
	// Mutes have end times by the laptop's clock, and Now is that clock's present time.
	Mutes mute.List `json:"mutes,omitempty"`
	Now   time.Time `json:"now"`
}

// A confirmation is one line from the host.
type confirmation struct {
	// Number is that of the last brief. The host has stored that brief, unless Problem says why
	// not.
	Number  int    `json:"number"`
	Problem string `json:"problem,omitempty"`
	// Command means that the host has a phone.command, and so wants to hear where the user is.
	Command bool `json:"command,omitempty"`
	// Testing means that its test push is under way, and TestProblem says why that failed.
	Testing     bool   `json:"testing,omitempty"`
	TestProblem string `json:"test_problem,omitempty"`
}

// read passes on each line that it can decode, and closes the channel at the stream's end.
func read[T any](ctx context.Context, stream io.Reader) <-chan T {
	values := make(chan T)
	go func() {
		defer close(values)
		for in := bufio.NewReader(stream); ; {
			value, err := lines.ReadJSON[T](in, maxLine)
			if err != nil {
				return
			}
			select {
			case values <- value:
			case <-ctx.Done():
				return
			}
		}
	}()
	return values
}

func write(stream io.Writer, line any) error { return json.NewEncoder(stream).Encode(line) }
