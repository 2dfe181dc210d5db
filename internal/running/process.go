package running

import (
	"errors"

	"github.com/lacode-dev/lacode/internal/machine"
)

// ErrGone means that no live process has that id.
var ErrGone = errors.New("the process has ended")

// A Process identifies one process permanently, although its id will be used again and other
// machines may share the home.
type Process struct {
	PID int `json:"pid"`
	// Start is when it started, in the system's own unit. It is only ever compared.
	Start   uint64 `json:"start"`
	Machine string `json:"machine"`
	Boot    string `json:"boot"`
	// Namespace tells apart the containers of one machine, which number their processes separately.
	Namespace string `json:"namespace,omitempty"`
}

// Find describes the process that has this id now, or returns ErrGone.
func Find(pid int) (Process, error) {
	facts, err := inspect(pid)
	if err != nil {
		return Process{}, err
	}
	return Process{PID: pid, Start: facts.start, Machine: machine.Name(), Boot: machine.Boot(), Namespace: namespace()}, nil
}

// Alive reports whether the process is known to run here.
func (p Process) Alive() bool {
	if !p.visible() {
		return false
	}
	facts, err := inspect(p.PID)
	return err == nil && facts.start == p.Start
}

// Ended reports whether the process is known to have ended. One that cannot be
// looked at, such as one on another machine, is neither Alive nor Ended.
func (p Process) Ended() bool {
	if !p.visible() {
		boot := machine.Boot()
		return p.Machine == machine.Name() && boot != "" && p.Boot != boot
	}
	facts, err := inspect(p.PID)
	return errors.Is(err, ErrGone) || err == nil && facts.start != p.Start
}

// visible reports whether p's id means here what it meant where p was found.
// It goes by the boot if it can, since a laptop's name may change with its network.
func (p Process) visible() bool {
	sameMachine := p.Boot != "" || p.Machine == machine.Name()
	return sameMachine && p.Boot == machine.Boot() && p.Namespace == namespace()
}

// processFacts is what each system says of a live process.
type processFacts struct {
	parent int
	start  uint64
	// terminal is the device number of its controlling terminal, or 0.
	terminal uint64
}
