package session

import (
	"context"
	"slices"

	"github.com/lacode-dev/lacode/internal/tmux"
)

// RenamePanes stores the present name of each pane that has been moved, split or renamed.
// It asks each tmux server of this machine once. A pane that has gone keeps its last name.
func (s Store) RenamePanes(ctx context.Context) {
	listed := map[string][]tmux.Listed{}
	for _, r := range s.Records() {
		if !r.Pane.Server.Alive() {
			continue
		}
		panes, asked := listed[r.Pane.Socket]
		if !asked {
			panes = tmux.List(ctx, r.Pane.Socket)
			listed[r.Pane.Socket] = panes
		}
		at := slices.IndexFunc(panes, func(p tmux.Listed) bool { return p.Is(r.Pane) })
		if at < 0 || panes[at].Name == r.Pane.Name {
			continue
		}
		// If this fails, the next call tries again.
		_ = s.edit(ctx, r.ID(), leaveIt, func(r *Record) error {
			if panes[at].Is(r.Pane) {
				r.Pane.Name = panes[at].Name
			}
			return nil
		})
	}
}
