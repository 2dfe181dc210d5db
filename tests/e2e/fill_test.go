package e2e

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"testing"

	"github.com/lacode-dev/lacode/relay"
	"github.com/lacode-dev/lacode/tests/rig"
)

// TestMain also lets a rig's user run this binary as a sender that needs no process for each notice.
func TestMain(m *testing.M) {
	outbox := os.Getenv("FILL_OUTBOX")
	if outbox == "" {
		os.Exit(m.Run())
	}
	sender := relay.Outbox{Dir: outbox}.Sender()
	count, _ := strconv.Atoi(os.Args[2])
	for i := 1; i <= count; i++ {
		if err := sender.Send(context.Background(), relay.Notice{Title: fmt.Sprint(os.Args[1], " ", i)}); err != nil {
			log.Fatal(err)
		}
	}
}

// fill sends "name 1" to "name count" from devbox as fast as the outbox takes them.
func fill(r *rig.Rig, name string, count int) (outbox string) {
	r.T.Helper()
	return fillFrom(r, r.Devbox, name, count)
}

func fillFrom(r *rig.Rig, u *rig.User, name string, count int) (outbox string) {
	r.T.Helper()
	outbox = u.Find(state + "/laptops/*/outbox")
	u.With("FILL_OUTBOX="+outbox).Run("/proc/self/exe", name, strconv.Itoa(count))
	return outbox
}
