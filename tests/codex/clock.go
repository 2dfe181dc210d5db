package codex

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// A Clock is one more client of the daemon, which notes the daemon's own time of each finish and each wait for an approval.
type Clock struct {
	mu    sync.Mutex // guards times
	times []time.Time
}

// StartClock listens to the daemon of a settings folder until ctx ends.
func StartClock(ctx context.Context, home string) (*Clock, error) {
	socket, err := filepath.EvalSymlinks(filepath.Join(home, "app-server-control/app-server-control.sock"))
	if err != nil {
		return nil, err
	}
	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) }
	conn, _, err := websocket.Dial(ctx, "ws://localhost/", &websocket.DialOptions{HTTPClient: &http.Client{Transport: &http.Transport{DialContext: dial}}})
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1)
	c := &Clock{}
	go c.listen(ctx, conn)
	return c, wsjson.Write(ctx, conn, object{"id": 0, "method": "initialize", "params": object{"clientInfo": object{"name": "clock", "version": "0"}}})
}

func (c *Clock) listen(ctx context.Context, conn *websocket.Conn) {
	for subscribed := false; ; {
		var m struct {
			Method      string
			EmittedAtMs int64
			Params      json.RawMessage
		}
		if wsjson.Read(ctx, conn, &m) != nil {
			return
		}
		var e struct {
			ThreadID string
			Status   struct{ ActiveFlags []string }
		}
		_ = json.Unmarshal(m.Params, &e) // each notification has its own fields
		switch {
		case m.Method == "thread/name/updated" && !subscribed:
			subscribed = wsjson.Write(ctx, conn, object{"id": 1, "method": "thread/resume", "params": object{"threadId": e.ThreadID, "excludeTurns": true}}) == nil
		case m.Method == "turn/completed" || slices.Contains(e.Status.ActiveFlags, "waitingOnApproval"):
			c.mu.Lock()
			c.times = append(c.times, time.UnixMilli(m.EmittedAtMs))
			c.mu.Unlock()
		}
	}
}

// After gives the first time that was noted after since.
func (c *Clock) After(since time.Time) (_ time.Time, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.times, since.Before)
	if i < 0 {
		return time.Time{}, false
	}
	return c.times[i], true
}
