package claude

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/session"
)

// The adapter's files in a session's folder.
const endingFile, lastingFile = "ending.json", "lasting.json"

// A task is work that goes on in the background after a turn.
type task struct {
	ID   string `json:"id"`
	Type string `json:"type"`
}

// An ending is the end of a turn that is not announced yet. Background work usually starts
// another turn, which is the real finish. Otherwise whoever takes the ending announces it.
type ending struct {
	// Text is the reply, or the cause if it Failed.
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitempty"`
	// Tasks are the ids of the work that went on.
	Tasks []string `json:"tasks,omitempty"`
}

// lasting lists the tasks that were still running when a finish stopped waiting
// for them, such as a server. They delay no later finish.
type lasting struct {
	Tasks []string `json:"tasks"`
}

func (c caller) turnEnded(ctx context.Context, e event) error {
	h := c.handle()
	settleOwn(ctx, h)
	takeEnding(h)
	end := ending{Text: session.CleanReply(e.Reply)}
	if e.Name == stopFailure {
		end = ending{Text: session.Cause(cmp.Or(e.Reply, e.Error), 0), Failed: true}
	}
	switch {
	case end.Failed && c.facts.Headless:
		// `claude -p` kills this hook as it exits, so the hook for the session's end announces the failure.
	case end.Failed && e.Error == "rate_limit":
		h.Interrupt(ctx)
		return h.Limit(ctx, session.Limit{Cause: end.Text})
	case !end.Failed && slices.ContainsFunc(e.Tasks, c.awaits):
		h.Begin(ctx, time.Time{})
		for _, t := range e.Tasks {
			end.Tasks = append(end.Tasks, t.ID)
		}
	default:
		return end.announce(ctx, h)
	}
	if err := disk.Replace(h.File(endingFile), end); err != nil {
		return end.announce(ctx, h) // early is better than never
	}
	return nil
}

// awaits reports whether the finish should wait for a task. A command may never
// end, so it is waited for only if the session file can be read, which lets the
// wait time out.
func (c caller) awaits(t task) bool {
	if t.Type == "subagent" || t.Type == "workflow" {
		return true
	}
	var known lasting
	_ = disk.Reload(c.handle().File(lastingFile), &known)
	return c.status.known() && !slices.Contains(known.Tasks, t.ID)
}

// takeEnding removes the session's ending. Of several processes that try, one gets it.
func takeEnding(h session.Handle) (end ending, taken bool) {
	if disk.Load(h.File(endingFile), &end) != nil {
		return end, false
	}
	err := os.Remove(h.File(endingFile))
	return end, err == nil
}

func hasEnding(h session.Handle) bool { return !disk.Gone(h.File(endingFile)) }

func (end ending) announce(ctx context.Context, h session.Handle) error {
	if r, _ := h.Record(); r.Background {
		h.SetBackground(ctx, false)
	}
	if end.Failed {
		return h.Fail(ctx, end.Text)
	}
	if len(end.Tasks) > 0 {
		_ = disk.Replace(h.File(lastingFile), lasting{end.Tasks}) // at worst, the next finish waits too
	}
	return h.Finish(ctx, end.Text, time.Time{})
}

func (c caller) end(ctx context.Context, e event) error {
	h := c.handle()
	r, _ := h.Record()
	end, ended := takeEnding(h)
	if !ended && r.InTurn() && c.facts.Headless {
		end, ended = lastFailure(e.Transcript)
	}
	// "other" is a signal, a closed terminal or the end of a headless run. Any other reason is the user's own act.
	switch {
	case ended && c.facts.Headless:
		return errors.Join(end.announce(ctx, h), h.Close(ctx))
	case e.Reason == "other" && r.InTurn():
		return h.Die(ctx, time.Time{})
	}
	return h.Close(ctx)
}

// lastFailure reads the provider's error from the end of a transcript, if that is its last reply.
func lastFailure(transcript string) (_ ending, found bool) {
	const tailSize = 256 << 10
	file, err := os.OpenFile(transcript, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ending{}, false
	}
	defer func() { _ = file.Close() }()
	_, _ = file.Seek(-tailSize, io.SeekEnd) // a shorter file is read from its start
	tail, _ := io.ReadAll(io.LimitReader(file, tailSize))
	for _, line := range slices.Backward(bytes.Split(tail, []byte("\n"))) {
		var row struct {
			Type              string
			IsAPIErrorMessage bool
			Message           struct{ Content []struct{ Text string } }
		}
		_ = json.Unmarshal(line, &row) // rows of other types have other shapes
		if row.Type != "assistant" && row.Type != "user" {
			continue
		}
		var cause strings.Builder
		for _, block := range row.Message.Content {
			cause.WriteString(block.Text)
		}
		return ending{Text: session.Cause(cause.String(), 0), Failed: true}, row.IsAPIErrorMessage
	}
	return ending{}, false
}
