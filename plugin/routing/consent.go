package routing

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/pool"
)

// These bound the pause between two checks that the pool is still on. The pause
// is shortest while a subagent is active, and grows while all are silent.
const shortestConsentPause, longestConsentPause = time.Second, time.Minute

func (r *router) switchedOn(directory string) bool {
	settings := r.Config(directory)
	return settings.Enabled && settings.Pool
}

func (r *router) wasPlaced(session string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.placed[session]
}

// unpooled routes a turn that gets no slot. The choice is left to opencode,
// unless the session has been on a slot. It would stay on that slot, so it is
// sent to its parent's model.
func (r *router) unpooled(s subagent) routing {
	if r.wasPlaced(s.Session) {
		return routing{Model: s.Parent}
	}
	return routing{}
}

// lists reports whether a model may once have been given to a subagent as a slot.
func (r *router) lists(_ context.Context, in struct {
	Directory string
	Model     pool.Model
}) (bool, error) {
	own, _ := pool.Resolve(pool.Sources{Options: r.Config(in.Directory).Models, Dir: in.Directory, User: consent.PoolFile(r.Paths)})
	preset, _ := pool.Resolve(pool.Sources{})
	return slices.Contains(own.Models(), in.Model) || slices.Contains(preset.Models(), in.Model), nil
}

// stopWhenSwitchedOff keeps the subagents that are on slots from sending more
// code once the user has turned the pool off. It has no timer while none runs.
func (r *router) stopWhenSwitchedOff(ctx context.Context) {
	var timer <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.runsChanged:
		case <-timer:
		}
		timer = nil
		pause := longestConsentPause
		on := map[string]bool{}
		for _, run := range r.running() {
			if _, read := on[run.Directory]; !read {
				on[run.Directory] = r.switchedOn(run.Directory)
			}
			if !on[run.Directory] {
				r.stop(run, time.Now())
			}
			pause = min(pause, max(shortestConsentPause, time.Since(run.heard)/60))
			timer = time.After(pause)
		}
	}
}

// stopBeforeRemoval stops the subagents that are on slots when the plugin is
// unloaded for good. They would go on sending code, with nothing left to stop them.
func (r *router) stopBeforeRemoval(ctx context.Context, directory string) {
	if !r.PluginRemoved() {
		return
	}
	for _, session := range r.BusySessions() {
		if session.Directory == directory && r.wasPlaced(session.ID) {
			_ = r.Abort(ctx, session.ID, "lacode's plugin was removed") // fails only if opencode is gone
		}
	}
}

// switchedOffMessage is the error for a subagent that was stopped because the
// pool is off. The parent's model reads it, so it says what to do next.
func (s subagent) switchedOffMessage() string {
	return fmt.Sprintf("The user has turned the model pool off, so the %s subagent %s was stopped. Start the task again, or do it yourself.", s.Agent, s.Session)
}
