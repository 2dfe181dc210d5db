package receiver

import (
	"context"

	"github.com/lacode-dev/lacode/internal/mute"
)

// A Screen is a Desktop whose behaviour lacode knows: a DBus or a Mac. On a Screen, prompts are
// fitted to the popup and take turns, and a click can jump to a session.
type Screen interface {
	Desktop
	// Check reports whether a popup could be shown now.
	Check(ctx context.Context) error
	// Following reports whether the process should stay for the sake of a notice.
	Following() bool
	// Close withdraws the open prompts.
	Close()

	show(ctx context.Context, p plainNotice) (handle string, err error)
	// holdPrompt keeps a prompt on the screen until it is answered or put away, or ctx ends.
	holdPrompt(ctx context.Context, prompt *heldPrompt) outcome
	// sweep closes the notices that are muted.
	sweep(mutes mute.List)
	// closeAbandoned closes a popup that another process has shown.
	closeAbandoned(ctx context.Context, handle string)
}
