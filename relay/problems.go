package relay

import (
	"errors"
	"slices"
	"sync"
)

// problems combines the delivery problems of a courier's workers into one report.
type problems struct {
	// mu guards open, and keeps the calls of report in order.
	mu     sync.Mutex
	open   []problem
	report func(error)
}

type problem struct {
	worker any
	cause  error
}

// set replaces one worker's problem, or clears it if cause is nil. It reports whether the cause is
// new for that worker.
func (p *problems) set(worker any, cause error) (isNew bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	isNew = cause != nil
	if i := slices.IndexFunc(p.open, func(o problem) bool { return o.worker == worker }); i >= 0 {
		isNew = isNew && p.open[i].cause.Error() != cause.Error()
		p.open = slices.Delete(p.open, i, i+1)
	}
	if cause != nil {
		p.open = append(p.open, problem{worker, cause})
	}
	if p.report != nil {
		p.report(p.first())
	}
	return isNew
}

// first returns the problem to report. It prefers a prompt's, since an agent is waiting for it; the
// workers' causes are nearly always the same anyway. The caller must hold mu.
func (p *problems) first() error {
	for _, o := range p.open {
		if errors.As(o.cause, new(promptError)) {
			return o.cause
		}
	}
	if len(p.open) == 0 {
		return nil
	}
	return p.open[0].cause
}

// A promptError is why a prompt is not on the desktop.
type promptError string

func (e promptError) Error() string { return "a prompt cannot be shown: " + string(e) }
