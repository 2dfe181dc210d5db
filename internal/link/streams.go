package link

import (
	"io"
	"net"

	"github.com/lacode-dev/lacode/internal/phone/briefing"
	"github.com/lacode-dev/lacode/internal/session/feed"
)

const maxStreamName = 32

// namesStreams reports whether the other end knows more than one kind of stream, so that each starts with its feature's name.
func (f Features) namesStreams() bool { return f.Has(briefing.Feature) }

// Open makes a stream for one feature. f has the features that the far end named.
func (f Features) Open(feature string, open func() (net.Conn, error)) (net.Conn, error) {
	stream, err := open()
	if err != nil || !f.namesStreams() {
		return stream, err
	}
	if _, err := io.WriteString(stream, feature+"\n"); err != nil {
		_ = stream.Close()
		return nil, err
	}
	return stream, nil
}

// FeatureOf reads which feature a stream is for, and nothing past the name. f has the features that
// the near end named.
func (f Features) FeatureOf(stream io.Reader) string {
	if !f.namesStreams() {
		return feed.Feature
	}
	var name []byte
	for next := make([]byte, 1); len(name) < maxStreamName; name = append(name, next[0]) {
		if _, err := io.ReadFull(stream, next); err != nil || next[0] == '\n' {
			break
		}
	}
	return string(name)
}
