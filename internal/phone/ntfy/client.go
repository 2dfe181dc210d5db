// Package ntfy is a client of the ntfy server's API.
//
// It keeps no connection between calls and follows no redirect. No error holds the token or a topic.
package ntfy

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	// callLimit is how long a server may take over one request.
	callLimit = 15 * time.Second
	maxReply  = 64 << 10
)

// A Client talks to one server.
type Client struct {
	// Server is the root, without a final slash.
	Server string
	Token  string
}

// A Message is one notification.
type Message struct {
	Topic string `json:"topic"`
	// Sequence names it for Clear. A later message of the same name replaces it on the phone.
	Sequence string   `json:"sequence_id,omitempty"`
	Title    string   `json:"title"`
	Text     string   `json:"message"`
	Priority int      `json:"priority,omitempty"`
	Buttons  []Button `json:"actions,omitempty"`
}

// The priorities. A phone makes no sound for Low, and pops High over what is on the screen.
const Low, Default, High = 2, 3, 4

// MaxButtons is the most that a server takes in one message.
const MaxButtons = 3

// A Button makes the phone send a request. Everyone who can read the topic sees all of it.
type Button struct {
	Action string `json:"action"`
	Label  string `json:"label"`
	URL    string `json:"url"`
	Body   string `json:"body"`
	Clear  bool   `json:"clear"`
}

// Button returns one that publishes text to a topic of this server. It holds no token.
func (c Client) Button(label, topic, text string) Button {
	return Button{Action: "http", Label: label, URL: c.Server + "/" + topic, Body: text, Clear: true}
}

// Publish sends a message.
func (c Client) Publish(ctx context.Context, m Message) error {
	m.Title, m.Buttons = literal(m.Title), slices.Clone(m.Buttons)
	for i, b := range m.Buttons {
		m.Buttons[i].Label = literal(b.Label)
	}
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	var published event
	if err := c.call(ctx, http.MethodPost, m.Topic, "/", body, &published); err != nil || published.Event == "message" {
		return err
	}
	return errNotNtfy
}

// literal escapes a title or a label so that it shows as it is. The server decodes RFC 2047 encoded
// words in those, which would let one label pose as another.
func literal(text string) string { return strings.ReplaceAll(text, "=?", "=?utf-8?q?=3D=3F?=") }

// Clear dismisses a message on the phone. It stays readable on the server.
func (c Client) Clear(ctx context.Context, topic, sequence string) error {
	return c.call(ctx, http.MethodPut, topic, "/"+topic+"/"+sequence+"/clear", nil, &event{})
}

// A Quota is the messages that the server takes in a day from this account or address, and how many of them are left.
type Quota struct{ Daily, Left int }

// Quota asks the server. It does not count as a message.
func (c Client) Quota(ctx context.Context) (Quota, error) {
	var account struct {
		Limits struct{ Messages int }
		Stats  struct {
			Left int `json:"messages_remaining"`
		}
	}
	err := c.call(ctx, http.MethodGet, "", "/v1/account", nil, &account)
	return Quota{Daily: account.Limits.Messages, Left: account.Stats.Left}, err
}

func (c Client) call(ctx context.Context, method, topic, path string, body []byte, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	response, err := c.open(ctx, method, topic, path, body)
	if err != nil {
		return err
	}
	defer func() { _ = response.Close() }()
	data, err := io.ReadAll(io.LimitReader(response, maxReply))
	if err != nil {
		return c.unreachable(err, topic)
	}
	if json.Unmarshal(data, reply) != nil {
		return errNotNtfy
	}
	return nil
}

// open sends a request about a topic, and returns the body of a good response.
func (c Client) open(ctx context.Context, method, topic, path string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.Server+path, bytes.NewReader(body))
	if err != nil {
		return nil, c.unreachable(err, topic)
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	// Unlike an http.Client, a Transport follows no redirect, and its errors do not quote the URL.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, ResponseHeaderTimeout: callLimit, TLSHandshakeTimeout: callLimit}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, c.unreachable(err, topic)
	}
	if response.StatusCode != http.StatusOK {
		defer func() { _ = response.Body.Close() }()
		return nil, c.refusal(response, topic)
	}
	return response.Body, nil
}
