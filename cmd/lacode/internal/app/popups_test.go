package app

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/feed"
	"github.com/lacode-dev/lacode/internal/wait"
)

func TestAPopupsMessageThatWasTakenForARetryIsNotDroppedInSilence(t *testing.T) {
	laptop := storedHome(t, "laptop", "/home/ada")
	host, err := link.Named(laptop.Paths, "devbox")
	must(t, err)
	unlock, err := disk.TryLock(host.File(laptop.Paths, link.LockFile))
	must(t, err)
	defer unlock()

	store := session.Store{Dir: t.TempDir()}
	h := session.Tracker{Store: store, Settings: func(string) config.Config { return config.Default() }}.Session(session.Facts{Agent: "pi", Key: "a"})
	h.Open(t.Context())
	publisher := feed.Publisher{Store: store, Do: func(context.Context, session.Request) (session.Response, error) {
		return session.Response{Repeated: true}, nil
	}}
	var ends sync.WaitGroup
	defer ends.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	near, far := net.Pipe()
	mirror := host.Mirror(laptop.Paths)
	ends.Go(func() { publisher.Serve(ctx, far) })
	ends.Go(func() { _ = mirror.Follow(ctx, near) })
	must(t, wait.Until(ctx, mirror.Live))
	must(t, disk.Overwrite(host.File(laptop.Paths, link.StatusFile), link.Status{Up: true, Heard: time.Now()}))

	if said := fmt.Sprint(popupSessions{laptop}.Send(ctx, "devbox", h.ID(), "go on")); !strings.Contains(said, "not sent again") {
		t.Errorf("the user is told: %s", said)
	}
}
