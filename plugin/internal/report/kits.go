package report

import (
	"context"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
)

// attachKits tells the shim what `lacode kit on --session` has given a session. A subagent gets its root's.
func attachKits(b *bridge.Bridge) {
	bridge.Handle(b, "kits", func(_ context.Context, asking bridge.Ref) (string, error) {
		return session.StoreOf(b.Paths).KitText(session.ID(b.Name, b.Root(asking.Session).ID)), nil
	})
}
