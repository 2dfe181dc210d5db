package pool

import (
	"cmp"
	"time"
)

// Patience says when a subagent counts as hung.
type Patience struct {
	// Age is how old it must be, and Silence how long nothing must have come from it.
	Age, Silence time.Duration
	// Tool is the timeout of a running tool that has none of its own.
	Tool time.Duration
}

// Activity is what is known of a running subagent. Measure it on a monotonic clock.
type Activity struct {
	Age, Silence time.Duration
	// Waiting means that it has asked the user something.
	Waiting bool
	// Tools holds the timeout of each running tool, 0 for one that has none.
	Tools []time.Duration
}

// Hung reports whether the subagent should be stopped.
func (p Patience) Hung(a Activity) bool {
	var grace time.Duration
	for _, timeout := range a.Tools {
		grace = max(grace, cmp.Or(timeout, p.Tool))
	}
	return !a.Waiting && a.Age > p.Age && a.Silence-grace > p.Silence
}
