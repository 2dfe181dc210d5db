package tunnel

import (
	"log/slog"
	"time"
)

func orDiscard(log *slog.Logger) *slog.Logger {
	if log == nil {
		return slog.New(slog.DiscardHandler)
	}
	return log
}

// A dropLog logs one kind of event at most once a minute, with a count, so that
// the other end cannot fill the disk. Only one goroutine may use it.
type dropLog struct {
	log *slog.Logger

	logged time.Time
	// count is how often the event has happened since it was logged. message and attributes are
	// from the latest time.
	count      int
	message    string
	attributes []any
}

func (d *dropLog) note(message string, attributes ...any) {
	d.count++
	d.message, d.attributes = message, attributes
	if d.logged.IsZero() || time.Since(d.logged) >= time.Minute {
		d.flush()
	}
}

// flush logs the events that were only counted so far.
func (d *dropLog) flush() {
	if d.count > 0 {
		d.log.Warn(d.message, append(d.attributes, "times", d.count)...)
		d.logged, d.count = time.Now(), 0
	}
}
