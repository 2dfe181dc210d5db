// Package presence says whether the user is at the laptop's desktop.
//
// The laptop reads a [Sensor], and tells its hosts. Each host keeps that [Word]
// in a file. Whatever is in doubt is [Unknown], and never [Present].
package presence

import (
	"context"
	"time"
)

// A State is where the user is, as far as the desktop can tell.
type State string

// The states. Any other text counts as Unknown.
const (
	Present State = "present"
	Locked  State = "locked"
	Idle    State = "idle"
	Unknown State = "unknown"
)

// IdleAfter is how long the keyboard and the pointer must rest for the user to count as gone.
const IdleAfter = 2 * time.Minute

// Away reports whether the user is known not to see a popup.
func (s State) Away() bool { return s == Locked || s == Idle }

// Clean turns another machine's text into one of the states.
func (s State) Clean() State {
	if s == Present || s.Away() {
		return s
	}
	return Unknown
}

// A Reading is what a desktop says at one moment. The zero Reading says nothing.
type Reading struct {
	Locked bool
	// Idle is the time since the last input. It counts only with IdleKnown.
	Idle      time.Duration
	IdleKnown bool
}

// State turns a reading into a state. An unlocked screen does not prove that the user is present;
// only recent input does.
func (r Reading) State() State {
	switch {
	case r.Locked:
		return Locked
	case !r.IdleKnown:
		return Unknown
	case r.Idle >= IdleAfter:
		return Idle
	}
	return Present
}

// A Sensor reads one platform's desktop. It is for one goroutine at a time.
type Sensor interface {
	// Read returns within a few seconds, with as much as it could learn.
	Read(ctx context.Context) Reading
	// Close ends the connections that Read has kept open.
	Close()
}
