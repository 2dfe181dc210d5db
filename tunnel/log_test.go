package tunnel

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/yamux"
)

func TestEachFailedConnectionIsLoggedWithTheNextAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startNear(t, func() (io.ReadWriteCloser, error) { return nil, errors.New("unreachable") })
		w.after(10*time.Second, func() {
			if logged := strings.Count(w.log.String(), `msg="cannot connect" error=unreachable next_attempt_in=1`); logged < 2 || logged != len(w.dials) {
				t.Errorf("dials at %v, and the log has:\n%s", w.dials, w.log.String())
			}
		})
	})
}

func TestWhatAFarEndFloodsWithIsLoggedAsCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const flood = 50
		lines := make(chan net.Conn, 10)
		w := startNear(t, func() (io.ReadWriteCloser, error) {
			near, far := net.Pipe()
			lines <- far
			return near, nil
		})
		session, err := yamux.Client(<-lines, muxConfig())
		if err != nil {
			t.Fatal(err)
		}
		for i := range 1 + maxStreams + flood {
			stream, err := session.Open()
			if err != nil {
				t.Fatal(err)
			}
			if i == 0 {
				fmt.Fprint(stream, strings.Repeat("junk\n", flood)+`{"ready":true}`+"\n")
			}
		}
		w.after(time.Second, func() {
			if !w.state.Far.Ready {
				t.Error("the health after the damaged lines was lost")
			}
		})
		_ = session.Close()
		w.after(0, func() {
			log := w.log.String()
			for _, want := range []string{
				`damaged health line" bytes=4 times=1`, `damaged health line" bytes=4 times=49`,
				`past the cap" cap=64 times=1`, `past the cap" cap=64 times=49`, `msg="the link ended"`,
			} {
				if !strings.Contains(log, want) || strings.Count(log, "\n") != 5 {
					t.Fatalf("want five lines, one with %q:\n%s", want, log)
				}
			}
		})
	})
}
