// Package feed carries a host's sessions to a laptop, and the laptop's requests back.
//
// It needs one byte stream. The host's [Publisher] sends all its sessions and then
// each change. The laptop's [Mirror] keeps the last that it heard in files, where
// any command can read it. docs/formats.md describes the lines.
package feed

import (
	"bufio"
	"time"

	"github.com/lacode-dev/lacode/internal/lines"
	"github.com/lacode-dev/lacode/internal/session"
)

// Feature is the name by which each end of a link says that it supports this stream.
const Feature = "sessions"

const (
	// MaxSessions is the most that a laptop keeps of one host.
	MaxSessions = 500
	// maxLine is large enough for the longest message, even if JSON escapes every byte as six.
	maxLine = 6*session.MaxMessage + 16<<10
	// maxOpenRequests is how many requests of one laptop a host works on at once.
	maxOpenRequests = 64
)

// An update is one line from the host. It has one of Session, Gone and Whole.
type update struct {
	Session *session.Session `json:"session,omitempty"`
	// Reply comes with a Session whose last result has another text than before.
	Reply *string `json:"reply,omitempty"`
	// Now is the host's clock, by which the laptop works out the Session's age.
	Now  time.Time `json:"now,omitzero"`
	Gone string    `json:"gone,omitempty"`
	// Whole ends a batch of updates: the laptop's copy is now complete.
	Whole *whole `json:"whole,omitempty"`
}

type whole struct {
	// Omitted counts the sessions past MaxSessions, which are the least urgent.
	Omitted int `json:"omitted,omitempty"`
	// Outcome is sent here so that the laptop has a request's effects before it learns of its end.
	Outcome *outcome `json:"outcome,omitempty"`
}

// An outcome is what became of the request with that ID.
type outcome struct {
	ID       string           `json:"id"`
	Response session.Response `json:"response"`
	Error    string           `json:"error,omitempty"`
}

func readLine[T any](in *bufio.Reader) (T, error) { return lines.ReadJSON[T](in, maxLine) }
