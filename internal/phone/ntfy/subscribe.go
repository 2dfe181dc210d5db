package ntfy

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/lacode-dev/lacode/internal/lines"
)

const (
	// silenceLimit ends a stream that has died silently. A server sends a keepalive every 45 s.
	silenceLimit = 100 * time.Second
	maxEvent     = 16 << 10
)

type event struct {
	Event   string `json:"event"`
	Message string `json:"message"`
}

// Subscribe calls opened once the server has taken the subscription, and heard with the text of each message
// of a topic, starting with all that the server still has. It returns why the stream ended.
func (c Client) Subscribe(ctx context.Context, topic string, opened func(), heard func(text string)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(silenceLimit, cancel)
	defer watchdog.Stop()
	stream, err := c.open(ctx, http.MethodGet, topic, "/"+topic+"/json?since=all", nil)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	err = readEvents(stream, func(e event) {
		watchdog.Reset(silenceLimit)
		switch e.Event {
		case "open":
			opened()
		case "message":
			heard(e.Message)
		}
	})
	if ctx.Err() != nil {
		err = errors.New("it has fallen silent")
	}
	return c.unreachable(err, topic)
}

// Poll calls heard with the text of each message that the server still has of a topic.
func (c Client) Poll(ctx context.Context, topic string, heard func(text string)) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	stream, err := c.open(ctx, http.MethodGet, topic, "/"+topic+"/json?poll=1", nil)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	err = readEvents(stream, func(e event) {
		if e.Event == "message" {
			heard(e.Message)
		}
	})
	if errors.Is(err, io.EOF) {
		return nil
	}
	return c.unreachable(err, topic)
}

// readEvents calls found with each event of a stream. It skips the lines that it cannot read, since
// anybody may write to a topic.
func readEvents(stream io.Reader, found func(event)) error {
	for in := bufio.NewReader(stream); ; {
		var e event
		switch line, err := lines.Read(in, maxEvent); {
		case errors.Is(err, lines.ErrTooLong):
			lines.Skip(in, err)
		case err != nil:
			return err
		case json.Unmarshal(line, &e) == nil:
			found(e)
		}
	}
}
