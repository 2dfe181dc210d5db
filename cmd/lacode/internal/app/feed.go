package app

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/feed"
	"github.com/lacode-dev/lacode/internal/wait"
)

// publisher is the far end's side of the sessions' stream.
func (a *App) publisher(marker link.Marker) feed.Publisher {
	return feed.Publisher{
		Store:    a.store(),
		ReadOnly: !marker.TakesMessages,
		Do: func(ctx context.Context, q session.Request) (session.Response, error) {
			// A connection that is older than the grant may be that of a tunnel key which has since been retired.
			granted := marker.TakesMessages && a.takesMessages(marker.Laptop)
			if (q.Verb == session.Send || q.Verb == session.Stop) && !granted {
				return session.Response{}, errors.New("this link may not send messages or stops; to allow it, run `lacode install --allow-send` for this host")
			}
			q.Laptop = marker.Laptop
			return a.carryOut(ctx, q)
		},
	}
}

// takesMessages reports whether a laptop may send messages. It reads the record each time, so that a change also holds for an open link.
func (a *App) takesMessages(laptop string) bool {
	marker := link.Marker{Laptop: laptop}
	return disk.Load(marker.File(a.Paths, link.RecordFile), &marker) == nil && marker.TakesMessages
}

// followHost is the near end's side of the sessions' stream. It keeps the mirror current for one connection.
func (a *App) followHost(ctx context.Context, host link.Host, far link.Features, open func() (net.Conn, error)) {
	mirror := host.Mirror(a.Paths)
	if !far.Has(feed.Feature) {
		mirror.SetProblem("its lacode is too old to list sessions; run `lacode install --remote " + host.Name + "`")
		return
	}
	for backoff := (wait.Backoff{Limit: 30 * time.Second}); ctx.Err() == nil; wait.Sleep(ctx, backoff.Next()) {
		stream, err := far.Open(feed.Feature, open)
		if err != nil {
			return
		}
		if err := mirror.Follow(ctx, stream); err != nil {
			a.Log.Warn("the board is stale, and will try again", "host", host.Name, "error", err)
			mirror.SetProblem(err.Error())
		}
	}
}
