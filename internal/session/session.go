// Package session keeps the state of each conversation with any agent, and turns
// its changes into notices and prompts.
//
// An adapter tells a [Handle] what its agent did. All state is in the [Store] on
// disk, so a hook that lives for one event and a child that lives for days make
// the same calls. docs/sessions.md describes the states.
package session

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A State is what a session is doing.
type State string

// The states, with those that need the user first.
const (
	// Waiting means that a prompt is open, the session's own or a subagent's.
	Waiting State = "waiting"
	// Failed and Done say how the last turn ended.
	Failed State = "failed"
	Done   State = "done"
	// Limited means parked on a provider's limit.
	Limited State = "limited"
	// Working means in a turn, or with subagents at work in the background.
	Working State = "working"
	// Idle means interrupted, or without a turn so far.
	Idle State = "idle"
)

// States lists them in the order of their urgency.
func States() []State { return []State{Waiting, Failed, Done, Limited, Working, Idle} }

// What the user can do with a session.
const (
	Send = "send"
	Stop = "stop"
	Jump = "jump"
	// See marks a result as seen. Every session takes it.
	See = "see"
)

// The limits of what a session publishes, in bytes.
const (
	MaxReply = 32 << 10
	maxName  = 120
	maxText  = 300
)

const idLength = 8

// A Session is what its host publishes of it.
type Session struct {
	ID      string `json:"id"`
	Agent   string `json:"agent"`
	Title   string `json:"title"`
	Project string `json:"project"`
	Branch  string `json:"branch"`
	// Pane is tmux's "session:window", with ".pane" if the window is split.
	Pane  string `json:"pane"`
	State State  `json:"state"`
	// Since is when the state began, by the host's clock.
	Since time.Time `json:"since"`
	// Unseen marks a result that the user has neither shown nor jumped to.
	Unseen bool `json:"unseen"`
	// Text is one line: the request, the cause of a failure or a limit, or the opening of the reply.
	Text string `json:"text"`
	// Queued counts the messages that the agent has not been given yet.
	Queued int      `json:"queued"`
	Can    []string `json:"can"`
	// Result numbers the last result, whose whole text is [Store.Reply]. It is 0 before the first.
	Result int `json:"result"`
}

// ID returns the id under which an agent's session is published. key is the agent's own id for it.
// Every process of the machine works out the same result.
func ID(agent, key string) string {
	sum := sha256.Sum256([]byte(machine.Name() + "\x00" + agent + "\x00" + key))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:idLength])
}

// IsID reports whether text has the form of an id, and so is safe as a file name.
func IsID(text string) bool {
	return len(text) == idLength && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz234567") == ""
}

// Clean caps each field and makes it safe for a terminal. It reports whether the session has a
// usable id.
func (s Session) Clean() (_ Session, usable bool) {
	for _, name := range []*string{&s.Agent, &s.Title, &s.Project, &s.Branch, &s.Pane} {
		*name = line(*name, maxName)
	}
	s.Text, s.Queued, s.Result = line(s.Text, maxText), min(max(s.Queued, 0), MaxQueued), max(s.Result, 0)
	if !slices.Contains(States(), s.State) {
		s.State = Idle
	}
	s.Unseen = s.Unseen && (s.State == Done || s.State == Failed)
	s.Can = slices.DeleteFunc([]string{Send, Stop, Jump}, func(verb string) bool { return !slices.Contains(s.Can, verb) })
	return s, IsID(s.ID)
}

// line turns any text into one short line. The first cut avoids cleaning a huge text.
func line(text string, limit int) string {
	return wire.Cut(strings.ReplaceAll(wire.CleanLine(wire.Cut(text, 2*limit)), "\t", " "), limit)
}

// Compare orders sessions so that those that need the user come first. Waiting sessions are ordered
// by the longest wait, and the rest by the latest change.
func Compare(a, b Session) int {
	byTime := b.Since.Compare(a.Since)
	if a.State == Waiting {
		byTime = -byTime
	}
	return cmp.Or(cmp.Compare(a.rank(), b.rank()), byTime, strings.Compare(a.ID, b.ID))
}

// rank returns the session's urgency, lowest first. A result that has been seen ranks with the idle
// sessions.
func (s Session) rank() int {
	if (s.State == Done || s.State == Failed) && !s.Unseen {
		return slices.Index(States(), Idle)
	}
	return slices.Index(States(), s.State)
}

// Place names the project, its branch and the pane, as far as they are known.
func (s Session) Place() string {
	place := s.Project
	if s.Branch != "" {
		place += " (" + s.Branch + ")"
	}
	if s.Pane != "" {
		place += " · tmux " + s.Pane
	}
	return strings.TrimPrefix(place, " · ")
}
