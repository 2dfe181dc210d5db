package doctor

import (
	"cmp"
	"context"
	"time"

	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/wait"
)

const boardHop = "board"

// streamPatience is how long to wait for a host's sessions, since its link may only just have come up.
const streamPatience = 10 * time.Second

// checkStream says whether a link that is up brings the host's sessions.
func (d Doctor) checkStream(ctx context.Context, host link.Host) Finding {
	ctx, cancel := context.WithTimeout(ctx, streamPatience)
	defer cancel()
	mirror := host.Mirror(d.Paths)
	if wait.Until(ctx, mirror.Live) == nil {
		return Finding{Hop: boardHop, Health: Healthy, Detail: "its sessions arrive"}
	}
	return Finding{
		Hop: boardHop, Health: Warning,
		Detail: "its sessions do not arrive, so the board is stale: " + cmp.Or(mirror.Problem(), "the host has not sent them"),
		Fix:    "mend that, or restart the tunnel to " + host.Name,
	}
}

// checkGrant says whether the host takes this laptop's messages and stops.
func checkGrant(host link.Host, far Checkup) Finding {
	f := Finding{Hop: "messages", Health: Healthy, Detail: "this link takes messages and stops"}
	if far.TakesMessages {
		return f
	}
	f.Health, f.Detail, f.Fix = Note, "this link takes no messages or stops", "to allow them, run `lacode install --remote "+host.Name+" --allow-send`"
	if host.WantsToSend() {
		f.Health = Warning
	}
	return f
}
