package app

import (
	"net"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/link"
)

// 0.1.0 accepts no stream, and yamux closes a link on which one has waited for 75 s.
func TestNoStreamIsOpenedToAHostThatNamesNoFeature(t *testing.T) {
	laptop := storedHome(t, "laptop", "/home/ada")
	host, err := link.Named(laptop.Paths, "devbox")
	must(t, err)
	opened := 0
	open := func() (net.Conn, error) {
		opened++
		return nil, net.ErrClosed
	}
	laptop.followHost(t.Context(), host, link.Features{}, open)
	same(t, "the streams to 0.1.0", opened, 0)
	same(t, "the cause is given", strings.Contains(host.Mirror(laptop.Paths).Problem(), "too old"), true)
	laptop.followHost(t.Context(), host, link.OwnFeatures(), open)
	same(t, "the streams to this release", opened, 1)
}
