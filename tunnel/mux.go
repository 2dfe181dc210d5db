package tunnel

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
)

const (
	// pingEvery is how often the near end pings, so that both ends hear something regularly.
	pingEvery = 4 * time.Second
	// deadAfter is how long a link may be silent before it counts as dead. Any byte is a sign of
	// life. yamux's own keep-alive would give up on a slow link whose ping is queued behind a
	// backlog.
	deadAfter = 10 * time.Second
	// maxStreams bounds what a far end can make the near end hold.
	maxStreams = 64
	// maxNearStreams bounds what a near end can make the far end hold.
	maxNearStreams = 4
)

var errSilent = errors.New("the link went silent")

// A Health is what the far end says of the work that it does over the tunnel.
type Health struct {
	// Ready means that its streams serve their purpose.
	Ready bool `json:"ready"`
	// Problem says why they do not.
	Problem string `json:"problem,omitempty"`
	// Warning is something that is wrong and stops nothing.
	Warning string `json:"warning,omitempty"`
}

// A watched line calls silent when nothing has been read for deadAfter.
type watched struct {
	io.Reader
	io.Writer
	timer *time.Timer
	heard *atomic.Int64 // in Unix nanoseconds
}

func watch(line io.ReadWriter, silent func()) watched {
	return watched{line, &wholeFrames{line: line}, time.AfterFunc(deadAfter, silent), new(atomic.Int64)}
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if n > 0 {
		w.timer.Reset(deadAfter)
		w.heard.Store(time.Now().UnixNano())
	}
	return n, err
}

// wholeFrames joins yamux's two writes of a frame. Without a terminal, OpenSSH
// leaves Nagle's algorithm on, which would hold the second for a round trip.
type wholeFrames struct {
	line   io.Writer
	header []byte
}

func (f *wholeFrames) Write(p []byte) (int, error) {
	const headerSize, typeData = 12, 0
	if len(f.header) == 0 && len(p) == headerSize && p[1] == typeData && binary.BigEndian.Uint32(p[8:]) > 0 {
		f.header = slices.Clone(p)
		return len(p), nil
	}
	_, err := f.line.Write(append(f.header, p...))
	f.header = nil
	return len(p), err
}

// Close stops the timer but leaves the line open. Its owner closes it, and so learns why it ended.
func (w watched) Close() error {
	w.timer.Stop()
	return nil
}

func muxConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.EnableKeepAlive = false
	config.ConnectionWriteTimeout = 2 * time.Minute
	config.StreamCloseTimeout = 30 * time.Second
	config.AcceptBacklog = maxStreams
	config.LogOutput = io.Discard
	return config
}

func open(session *yamux.Session) (net.Conn, error) {
	stream, err := session.Open()
	if err != nil {
		return nil, err
	}
	return closing{stream}, nil
}

// A closing stream ends both ways on Close, as a socket does. yamux would go
// on reading until the other end closes too.
type closing struct{ net.Conn }

func (c closing) Close() error { return errors.Join(c.Conn.Close(), c.SetReadDeadline(time.Now())) }
