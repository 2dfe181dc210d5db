package wire

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
)

// The states of a Reply.
const (
	// Ready answers the probe.
	Ready = "ready"
	// Shown means logged and on the desktop, alone or counted with others.
	Shown = "shown"
	// Answered carries the user's choice.
	Answered = "answered"
	// Settled means that the prompt is over and will not be shown again.
	Settled = "settled"
	// Away means logged but not shown. A plain notice should be sent again later.
	Away = "away"
	// Failed means not logged. It should be sent again later.
	Failed = "failed"
	// Refused means that sending it again will not help.
	Refused = "refused"
	// Foreign is never sent: a ReplyWriter reports it for a line of another format.
	Foreign = "foreign"
)

// What a popup that is Away can wait for.
const (
	// UntilTurn means that nothing is wrong: the prompt will show by itself.
	UntilTurn = "turn"
	// UntilDesktop means that nothing can be shown now, and that DesktopProbe tells when that has changed.
	UntilDesktop = "desktop"
)

// MaxAnswer is the size of the longest typed answer, in bytes.
const MaxAnswer = 8 << 10

const maxReplyLine = 8 * MaxAnswer

// A Reply is one line from the receiver.
type Reply struct {
	ID     string `json:"id"`
	State  string `json:"state"`
	Choice string `json:"choice"`
	// Reason is what the user gave for a refusal.
	Reason string `json:"reason,omitempty"`
	// Error is the cause of Away, Failed or Refused.
	Error string `json:"error,omitempty"`
	// Until, with Away, says what the popup waits for, where the receiver knows.
	Until string `json:"until,omitempty"`
}

// Problem returns why the popup is not up. It is empty if the popup is up, or only waits for its
// turn.
func (r Reply) Problem() string {
	if r.Until == UntilTurn {
		return ""
	}
	return r.Error
}

// Write sends the reply as one line.
func (r Reply) Write(w io.Writer) error {
	_, err := io.WriteString(w, tagged(r)+"\n")
	return err
}

// A ReplyWriter finds the replies in a session's output and skips the rest,
// such as what a shell's start-up files print, with or without a line end.
type ReplyWriter struct {
	Found func(Reply)
	line  []byte
}

func (w *ReplyWriter) Write(output []byte) (int, error) {
	for piece := range bytes.Lines(output) {
		w.line = append(w.line, piece...)
		w.line = w.line[max(0, len(w.line)-maxReplyLine):]
		if piece[len(piece)-1] == '\n' {
			if reply, ok := findReply(string(w.line)); ok {
				w.Found(reply)
			}
			w.line = w.line[:0]
		}
	}
	return len(output), nil
}

func findReply(line string) (Reply, bool) {
	for {
		var found bool
		_, line, found = strings.Cut(line, "lacode/")
		if !found {
			return Reply{}, false
		}
		fields := strings.TrimLeft(line, "0123456789")
		format := line[:len(line)-len(fields)]
		if format == "" || !strings.HasPrefix(fields, " {") {
			continue
		}
		var reply Reply
		if err := json.Unmarshal([]byte(fields), &reply); err != nil {
			continue
		}
		if format != "1" {
			return Reply{State: Foreign}, true
		}
		return reply, true
	}
}
