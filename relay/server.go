package relay

import (
	"context"
	"io"
	"net"
	"time"

	gliderssh "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"
)

// maxSessions leaves room for every prompt that one outbox can hold.
const maxSessions = maxAsks + 56

// A Receive function handles one payload from host, as the forced command would.
type Receive func(ctx context.Context, host, payload string, stdin io.Reader, stdout io.Writer) error

// A Server stands in for the laptop's sshd. It runs the forced command in this
// process, for the keys in one file, and grants nothing else.
type Server struct{ ssh *gliderssh.Server }

// NewServer reads authorizedKeys anew for each login and each session.
func NewServer(hostKey ssh.Signer, authorizedKeys string, receive Receive) *Server {
	type loginTimer struct{}
	// A receiver may outlive its session, so both are counted.
	sessions, receivers := make(chan struct{}, maxSessions), make(chan struct{}, maxSessions)
	return &Server{&gliderssh.Server{
		Version:     "lacode",
		HostSigners: []gliderssh.Signer{hostKey},
		ConnCallback: func(ctx gliderssh.Context, stream net.Conn) net.Conn {
			ctx.SetValue(loginTimer{}, time.AfterFunc(handshakeLimit, func() { _ = stream.Close() }))
			return stream
		},
		PublicKeyHandler: func(_ gliderssh.Context, key gliderssh.PublicKey) bool {
			_, listed := AuthorizedHost(authorizedKeys, key)
			return listed
		},
		// With no other channel or request handlers, every forward is refused.
		ChannelHandlers: map[string]gliderssh.ChannelHandler{
			"session": func(server *gliderssh.Server, conn *ssh.ServerConn, channel ssh.NewChannel, ctx gliderssh.Context) {
				ctx.Value(loginTimer{}).(*time.Timer).Stop()
				select {
				case sessions <- struct{}{}:
					gliderssh.DefaultSessionHandler(server, conn, execOnly{channel}, ctx)
					<-sessions
				default:
					_ = channel.Reject(ssh.ResourceShortage, "too many sessions")
				}
			},
		},
		SessionRequestCallback: func(session gliderssh.Session, _ string) bool {
			_, listed := AuthorizedHost(authorizedKeys, session.PublicKey())
			return listed
		},
		Handler: func(session gliderssh.Session) {
			select {
			case receivers <- struct{}{}:
				defer func() { <-receivers }()
			default:
				_ = session.Close()
				return
			}
			host, listed := AuthorizedHost(authorizedKeys, session.PublicKey())
			if !listed || receive(session.Context(), host, session.RawCommand(), session, session) != nil {
				_ = session.Exit(1)
			}
		},
	}}
}

// Serve speaks SSH on one stream until it closes.
func (s *Server) Serve(stream net.Conn) { s.ssh.HandleConn(stream) }

// execOnly refuses every request on a session but the first "exec": no shell,
// pty, subsystem, environment, agent or X11.
type execOnly struct{ ssh.NewChannel }

func (c execOnly) Accept() (ssh.Channel, <-chan *ssh.Request, error) {
	channel, requests, err := c.NewChannel.Accept()
	if err != nil {
		return nil, nil, err
	}
	allowed := make(chan *ssh.Request)
	go func() {
		defer close(allowed)
		asked := false
		for request := range requests {
			if request.Type == "exec" && !asked {
				asked = true
				allowed <- request
			} else {
				_ = request.Reply(false, nil)
			}
		}
	}()
	return channel, allowed, nil
}
