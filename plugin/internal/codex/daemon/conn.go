package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/version"
)

const (
	// patience is how long the greeting, or one write, may take.
	patience = 10 * time.Second

	// clientName is the one under which Codex itself looks at its daemon, and lacode gives its own as the title.
	// Codex copies any other name, even a later client's, into the User-Agent of every session's model requests.
	clientName, clientTitle = "codex_app_server_daemon", "lacode"
)

// A Conn is one connection to the daemon. Only one goroutine may call Next.
type Conn struct {
	// Process is the daemon's.
	Process running.Process
	socket  *websocket.Conn

	mu      sync.Mutex // guards the rest
	lastID  int
	pending map[string]func(json.RawMessage, error)
}

// A Refusal means that a daemon runs, but does not speak the protocol that lacode knows.
type Refusal struct {
	Process running.Process
	Err     error
}

func (r Refusal) Error() string { return r.Err.Error() }
func (r Refusal) Unwrap() error { return r.Err }

// Dial connects and greets the daemon, asking it to leave out the notifications in unwanted.
func (h Home) Dial(ctx context.Context, unwanted []string) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	raw, process, err := h.connect(ctx)
	if err != nil {
		return nil, err
	}
	c := &Conn{Process: process, pending: map[string]func(json.RawMessage, error){}}
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return raw, nil }}
	c.socket, _, err = websocket.Dial(ctx, "ws://localhost/", &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}})
	if err == nil {
		c.socket.SetReadLimit(-1) // readMessage has a limit that keeps the connection
		err = c.greet(ctx, unwanted)
	}
	if err != nil {
		_ = raw.Close()
		return nil, Refusal{process, err}
	}
	return c, nil
}

func (c *Conn) greet(ctx context.Context, unwanted []string) error {
	var answered bool
	var refused error
	err := c.Call(ctx, "initialize", map[string]any{
		"clientInfo": map[string]string{"name": clientName, "title": clientTitle, "version": version.Number},
		// Without experimentalApi the daemon leaves fields out of a request, some of which widen what it grants.
		"capabilities": map[string]any{"experimentalApi": true, "optOutNotificationMethods": unwanted},
	}, func(_ json.RawMessage, err error) { answered, refused = true, err })
	for err == nil && !answered {
		var m Message
		m, err = c.Next(ctx)
		if err == nil {
			c.Complete(m)
		}
	}
	err = errors.Join(err, refused)
	if err != nil {
		return fmt.Errorf("initialize: %w", err)
	}
	return c.write(ctx, Message{Method: "initialized"})
}

// Close drops the connection, and with it every subscription. Open requests stay open for the terminal.
func (c *Conn) Close() { _ = c.socket.CloseNow() }

// Next waits for the next message. The connection is closed if ctx ends first.
func (c *Conn) Next(ctx context.Context) (Message, error) {
	_, reader, err := c.socket.Reader(ctx)
	if err != nil {
		return Message{}, err
	}
	return readMessage(reader)
}

// Call sends a request without waiting. Complete later passes the response to
// then, so that responses and notifications are handled in the order in which
// they came.
func (c *Conn) Call(ctx context.Context, method string, params any, then func(json.RawMessage, error)) error {
	encoded, err := json.Marshal(params)
	if err != nil {
		return err
	}
	c.mu.Lock()
	c.lastID++
	id := strconv.Itoa(c.lastID)
	c.pending[id] = then
	c.mu.Unlock()
	return c.write(ctx, Message{ID: json.RawMessage(id), Method: method, Params: encoded})
}

// Complete ends the call that m responds to, if there is one.
func (c *Conn) Complete(m Message) {
	if m.Method != "" {
		return
	}
	c.mu.Lock()
	then := c.pending[string(m.ID)]
	delete(c.pending, string(m.ID))
	c.mu.Unlock()
	switch {
	case then == nil:
	case m.Error != nil:
		then(nil, m.Error)
	default:
		then(m.Result, nil)
	}
}

// Respond answers a request of the daemon's. The daemon takes the first answer of any client, and ignores the rest.
func (c *Conn) Respond(ctx context.Context, id json.RawMessage, result any) error {
	encoded, err := json.Marshal(result)
	if err != nil {
		return err
	}
	return c.write(ctx, Message{ID: id, Result: encoded})
}

// write sends one message. Once begun it ignores the end of ctx, since the
// library closes the connection when a write is cancelled.
func (c *Conn) write(ctx context.Context, m Message) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	err = c.socket.Write(ctx, websocket.MessageText, data)
	if err != nil {
		c.Close()
		return fmt.Errorf("cannot reach Codex's daemon: %w", err)
	}
	return nil
}
