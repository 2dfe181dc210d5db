package link

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/lacode-dev/lacode/internal/bell"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/tunnel"
)

// The files of a running tunnel, in its Host's folder.
const (
	LockFile   = "lock"
	BellFile   = "bell"
	StatusFile = "status.json"
)

// staleAfter is the age past which a status is not believed, since the tunnel is frozen or has just
// woken from sleep.
const staleAfter = 13 * time.Second

// A Status is what a tunnel last said of itself.
type Status struct {
	// Connected means that a notice sent now would arrive.
	Connected bool          `json:"connected"`
	Since     time.Time     `json:"since"`
	Heard     time.Time     `json:"heard"`
	Tried     time.Time     `json:"tried"`
	RTT       time.Duration `json:"rtt"`
	Error     string        `json:"error"`
	// Up means that the far end answers, whether or not its relay works.
	Up bool `json:"up"`
	// Warning is something that is wrong and stops nothing.
	Warning string `json:"warning"`
}

// StatusOf turns a tunnel's state into a Status, and cleans the texts that may come from the host.
func StatusOf(state tunnel.State) Status {
	s := Status{Connected: state.Far.Ready, Up: state.Up, Since: state.Since, Heard: state.Heard, Tried: state.Tried, RTT: state.RTT}
	s.Error = state.Far.Problem
	if state.Err != nil {
		s.Error = state.Err.Error()
	}
	s.Error, s.Warning = wire.Cut(wire.CleanLine(s.Error), 500), wire.Cut(wire.CleanLine(state.Far.Warning), 500)
	return s
}

// Running reports whether a near end runs for this host.
func (h Host) Running(p paths.Paths) bool { return disk.Held(h.File(p, LockFile)) }

// Status reads the tunnel's status from its files. It asks no process, so it works when the tunnel
// is dead or frozen.
func (h Host) Status(p paths.Paths) Status {
	var s Status
	err := disk.Reload(h.File(p, StatusFile), &s)
	switch {
	case err != nil:
		return Status{Error: err.Error()}
	case !h.Running(p):
		return Status{Since: s.Heard, Error: "the tunnel is not running; see `lacode doctor " + h.Name + "`"}
	case s.Up && time.Since(s.Heard).Abs() > staleAfter:
		return Status{Since: s.Heard, Error: "the link has gone silent"}
	}
	return s
}

// Await makes the tunnel try now, and returns once it works or has failed since start.
func (h Host) Await(ctx context.Context, p paths.Paths, start time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, 45*time.Second)
	defer cancel()
	var s Status
	rung := false
	_ = wait.Until(ctx, func() bool {
		s = h.Status(p)
		// A far end that was there before start tries again by itself, within ten seconds.
		stuck := s.Up && s.Error != "" && (s.Since.After(start) || time.Since(start) > 12*time.Second)
		if s.Connected || s.Tried.After(start) || stuck {
			return true
		}
		if !rung {
			rung = bell.Ring(h.File(p, BellFile))
		}
		return false
	})
	if s.Connected {
		return nil
	}
	if !s.Up && s.Error != "" {
		return errors.New(s.Error + variableHint(s.Error))
	}
	return errors.New(cmp.Or(s.Error, "the tunnel did not connect in time; see `lacode doctor "+h.Name+"`"))
}
