package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	handshakeLimit = 20 * time.Second
	// headStart lets a payload leave before the request for the next session.
	// Without a terminal, OpenSSH holds a second small packet back for a round trip.
	headStart = 5 * time.Millisecond
)

// Errors that say what is wrong with the laptop's side of the connection.
var (
	ErrHostKey    = errors.New("the laptop's relay has another host key than the pinned one")
	ErrKeyRefused = errors.New("the laptop refuses this host's key")
	ErrNoReceiver = errors.New("the laptop's SSH server does not run the forced command")
)

// A Client reaches the receiver over SSH. It keeps a connection, and a session
// opened ahead, so that a notice costs one trip across the wire.
type Client struct {
	dial   func(context.Context) (net.Conn, error)
	config ssh.ClientConfig
	ready  chan openSession
	// conns is used only by Keep's goroutine. There may be several, as a stock sshd allows ten
	// sessions on each.
	conns []*conn
}

type conn struct {
	*ssh.Client
	closed chan struct{}
}

type openSession struct {
	*ssh.Session
	conn *conn
}

// NewClient logs in as user with key, and trusts hostKey alone.
func NewClient(dial func(context.Context) (net.Conn, error), user string, key ssh.Signer, hostKey ssh.PublicKey) *Client {
	algorithms := []string{hostKey.Type()}
	if hostKey.Type() == ssh.KeyAlgoRSA {
		algorithms = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
	}
	return &Client{dial: dial, ready: make(chan openSession), config: ssh.ClientConfig{
		User:              user,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(key)},
		HostKeyAlgorithms: algorithms,
		HostKeyCallback: func(name string, address net.Addr, offered ssh.PublicKey) error {
			if ssh.FixedHostKey(hostKey)(name, address, offered) != nil {
				return ErrHostKey
			}
			return nil
		},
	}}
}

// Keep supplies Run with sessions until ctx ends. After each attempt to open
// one it calls report, with nil or with what went wrong.
func (c *Client) Keep(ctx context.Context, report func(error)) {
	defer func() {
		for _, conn := range c.conns {
			_ = conn.Close()
		}
	}()
	backoff := wait.Backoff{Limit: longestRetry}
	for ctx.Err() == nil {
		session, err := c.open(ctx)
		if ctx.Err() != nil {
			return
		}
		report(err)
		if err != nil {
			wait.Sleep(ctx, backoff.Next())
			continue
		}
		backoff.Reset()
		select {
		case c.ready <- session:
			wait.Sleep(ctx, headStart)
		case <-session.conn.closed:
			wait.Sleep(ctx, askPoll)
		case <-ctx.Done():
		}
	}
}

// Run is the Client's Transport. It waits for Keep to have a session.
func (c *Client) Run(ctx context.Context, payload string, input []byte, output io.Writer) error {
	select {
	case session := <-c.ready:
		return session.run(ctx, payload, input, output)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Client) open(ctx context.Context) (openSession, error) {
	// On a slow link the request may be queued behind the largest summary.
	ctx, cancel := context.WithTimeout(ctx, sessionLimit(summaryBytes))
	defer cancel()
	for _, known := range slices.Clone(c.conns) {
		session, err := known.open(ctx)
		if err == nil {
			return session, nil
		}
		if !isFull(err) {
			_ = known.Close()
			c.conns = slices.DeleteFunc(c.conns, func(other *conn) bool { return other == known })
		}
	}
	ctx, cancel = context.WithTimeout(ctx, handshakeLimit)
	defer cancel()
	fresh, err := c.connect(ctx)
	if err != nil {
		return openSession{}, err
	}
	// Probe a new connection first. Some servers ignore the options in authorized_keys, and would
	// hand the text to a shell.
	session, err := fresh.open(ctx)
	if err == nil {
		err = probe(ctx, session.run, wire.Probe)
	}
	if err != nil {
		_ = fresh.Close()
		return openSession{}, err
	}
	c.conns = append(c.conns, fresh)
	// An sshd with MaxSessions 1 has no room until the probe's process has exited.
	_ = wait.Until(ctx, func() bool {
		session, err = fresh.open(ctx)
		return !isFull(err)
	})
	return session, err
}

// isFull reports whether a connection works but has no room for another session.
func isFull(err error) bool { return errors.As(err, new(*ssh.OpenChannelError)) }

func (c *Client) connect(ctx context.Context) (*conn, error) {
	stream, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	secured, channels, requests, err := ssh.NewClientConn(stream, "laptop", &c.config)
	switch {
	case err == nil:
	case errors.Is(err, ErrHostKey):
		return nil, ErrHostKey
	case strings.Contains(err.Error(), "unable to authenticate"):
		return nil, ErrKeyRefused
	default:
		return nil, fmt.Errorf("the laptop's SSH server does not answer: %w", err)
	}
	fresh := &conn{Client: ssh.NewClient(secured, channels, requests), closed: make(chan struct{})}
	go func() {
		_ = fresh.Wait()
		close(fresh.closed)
	}()
	return fresh, nil
}

func (c *conn) open(ctx context.Context) (openSession, error) {
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	session, err := c.NewSession()
	return openSession{session, c}, err
}

func (s openSession) run(ctx context.Context, payload string, input []byte, output io.Writer) error {
	defer func() { _ = s.Close() }()
	defer context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			_ = s.conn.Close() // a frozen server would not confirm the session's close
		}
		_ = s.Close()
	})()
	s.Stdout = output
	stdin, err := s.StdinPipe()
	if err == nil {
		err = s.Start(payload)
	}
	if err != nil {
		// Close the connection, so that the next login shows the cause, such as a removed key.
		if ctx.Err() == nil {
			_ = s.conn.Close()
		}
		return fmt.Errorf("the laptop did not take the session: %w", err)
	}
	if len(input) > 0 {
		_, _ = stdin.Write(input) // a receiver that stops reading says why in its reply
	}
	if err := s.Wait(); err != nil && !errors.As(err, new(*ssh.ExitError)) {
		return fmt.Errorf("the session broke: %w", err)
	}
	return nil
}
