package session

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	// turnPatience is how long a message may go without starting a turn once nothing is in its way.
	turnPatience = time.Minute
	// maxLostText keeps a report inside a payload, where escaping can double it.
	maxLostText = 24 << 10
)

// A message is the user's next instruction. Its text is in a file of its own.
type message struct {
	ID     string    `json:"id"`
	Queued time.Time `json:"queued"`
	// Handed is when it was given to the agent. It is stored once, before the call, so an attendant
	// that is killed in between never sends the message twice.
	Handed time.Time `json:"handed,omitzero"`
}

func (s Store) messageFile(session, id string) string {
	return s.box(session).Path("message-" + id + ".json")
}

func (r Record) firstIsHanded() bool { return len(r.Messages) > 0 && !r.Messages[0].Handed.IsZero() }

func (r Record) queued() int {
	if r.firstIsHanded() {
		return len(r.Messages) - 1
	}
	return len(r.Messages)
}

// position returns a message's place, from 1, among those that the agent has not been given. It
// returns 0 for any other message.
func (r Record) position(id string) int {
	queued := r.Messages[len(r.Messages)-r.queued():]
	return slices.IndexFunc(queued, func(m message) bool { return m.ID == id }) + 1
}

// messageTaken forgets the message that was handed over, now that a turn has begun.
func (s Store) messageTaken(r *Record) {
	if r.firstIsHanded() {
		_ = disk.Remove(s.messageFile(r.ID(), r.Messages[0].ID)) // if this fails, the file goes with the session
		r.Messages = r.Messages[1:]
	}
}

// A lostMessage is a message that the agent never took, which the user has to be told of.
type lostMessage struct{ id, text, cause string }

// dropMessages takes the first count messages out of the queue.
func (s Store) dropMessages(r *Record, count int, cause string) (lost []lostMessage) {
	for _, m := range r.Messages[:count] {
		var stored storedText
		_ = disk.Reload(s.messageFile(r.ID(), m.ID), &stored)
		_ = disk.Remove(s.messageFile(r.ID(), m.ID))
		r.conclude(m.ID, cause)
		lost = append(lost, lostMessage{m.ID, stored.Text, cause})
	}
	r.Messages = r.Messages[count:]
	return lost
}

// reportLost sends a notice with the text of each lost message, so that the log keeps it. It
// ignores the notify switches.
func (h Handle) reportLost(ctx context.Context, v view, lost []lostMessage) (err error) {
	for _, m := range lost {
		err = errors.Join(err, h.send(ctx, v, wire.Notice{
			Kind: wire.KindNotice, Icon: wire.IconWarning, Urgency: wire.Critical, Group: m.id,
			Title: v.headline("Message not delivered"), Body: m.cause + ":\n" + wire.Cut(wire.Clean(m.text), maxLostText),
		}))
	}
	return err
}

// overdue reports whether the first message should have started a turn long ago.
func (r Record) overdue() bool {
	if len(r.Messages) == 0 || !r.atRest() {
		return false
	}
	first := r.Messages[0]
	return min(time.Since(first.Queued), time.Since(r.Since), time.Since(first.Handed)) > turnPatience
}

// dropOverdue gives up on the first message if it is overdue.
func (h Handle) dropOverdue(ctx context.Context) error {
	var lost []lostMessage
	v := h.change(ctx, leaveIt, func(r *Record) {
		if r.overdue() {
			lost = h.tracker.Store.dropMessages(r, 1, r.Agent+" began no turn on this message within a minute")
		}
	})
	return h.reportLost(ctx, v, lost)
}
