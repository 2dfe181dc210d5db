// Package wire defines what crosses between a sender and the receiver: the
// payload one way and reply lines the other. docs/formats.md is the reference.
package wire

import (
	"crypto/rand"
	"errors"
	"strings"
)

// The kinds that lacode itself sends. The kind picks the popup's sound.
const (
	KindNotice     = "notice"
	KindDone       = "done"
	KindError      = "error"
	KindLimit      = "limit"
	KindQuestion   = "question"
	KindPermission = "permission"
)

// The urgencies that may reach the desktop.
const (
	Low      = "low"
	Normal   = "normal"
	Critical = "critical"
)

// The icons that may reach the desktop.
const (
	IconTerminal    = "utilities-terminal"
	IconInformation = "dialog-information"
	IconError       = "dialog-error"
	IconWarning     = "dialog-warning"
	IconQuestion    = "dialog-question"
	IconRun         = "system-run"
	IconDone        = "emblem-default"
)

// Urgencies is the whitelist of urgencies.
func Urgencies() []string { return []string{Low, Normal, Critical} }

// Icons is the whitelist of icons.
func Icons() []string {
	return []string{IconTerminal, IconInformation, IconError, IconWarning, IconQuestion, IconRun, IconDone}
}

// How a prompt ended, as its sender tells the receiver.
const (
	// Taken means that the asker used this receiver's answer.
	Taken = "taken"
	// Withdrawn means that the asker is gone or used another answer.
	Withdrawn = "withdrawn"
)

// ErrUnlinked ends a prompt whose last link was uninstalled.
var ErrUnlinked = errors.New("the link to the desktop was uninstalled before an answer came")

// A Notice is one thing to tell the user. Only Title is required.
type Notice struct {
	Title   string `json:"-"`
	Body    string `json:"body,omitempty"`
	Urgency string `json:"-"`
	Icon    string `json:"-"`

	// ID makes a resend harmless. The sender sets it.
	ID   string `json:"id,omitempty"`
	Kind string `json:"kind,omitempty"`
	// Age is the seconds spent in the outbox, by the sender's clock alone.
	Age int64 `json:"age,omitempty"`
	// Place says where on the host it happened, such as a project and a tmux window.
	Place string `json:"place,omitempty"`
	// Agent names the coding agent that it comes from, and Session the session's id on its host.
	Agent   string `json:"agent,omitempty"`
	Session string `json:"session,omitempty"`
	// TakesMessage says that the session can be given its next instruction.
	TakesMessage bool `json:"takes_message,omitempty"`
	// Took is the milliseconds that a finished turn lasted, or zero if that is not known.
	Took int64 `json:"took_ms,omitempty"`
	// Watched says that the user typed in the session's pane just before it finished.
	Watched bool `json:"watched,omitempty"`
	// Group names a thread: a notice replaces the popup of the previous plain
	// notice in its group. An open prompt is never replaced.
	Group string `json:"group,omitempty"`
	// Silent asks for no sound.
	Silent bool `json:"silent,omitempty"`

	// Choices make the notice a prompt.
	Choices []Choice `json:"choices,omitempty"`
	// FreeText makes it a prompt that also takes any typed answer.
	FreeText bool `json:"free_text,omitempty"`
	// Questions makes it a form: its answer has one line for each of them. Set FreeText too, for 0.1.0.
	Questions []Question `json:"questions,omitempty"`
	// Heading says that the title only names the prompt, and that the body holds
	// the whole request. A popup may then cut the title and still offer every choice.
	Heading bool `json:"heading,omitempty"`
	// Setback says why the last answer to this request was not used.
	Setback string `json:"setback,omitempty"`
	// Detail is what a terminal shows and a popup does not, such as a diff.
	Detail string `json:"detail,omitempty"`

	// Members makes it a summary of that many notices, which follow on stdin.
	Members int `json:"members,omitempty"`
	// Settles promises that the sender will say how this prompt ended, so the
	// receiver keeps it answerable while the link is down.
	Settles bool `json:"settles,omitempty"`
	// Settled is set in the notice that says how the prompt ended. It is Taken or Withdrawn.
	Settled string `json:"settled,omitempty"`
	// Outcome comes with Settled, and tells the log what the receiver cannot know.
	// It is for lacode's own use; the relay sets it.
	Outcome Outcome `json:"outcome,omitzero"`
}

// Where else an answer can be given, as a sender tells the receiver.
const (
	OnHost        = "host"
	OnOtherLaptop = "other_laptop"
	OnPhone       = "phone"
)

// An Outcome is what became of a prompt's answer.
type Outcome struct {
	// Where is set, with the Answer, if it was not this receiver's.
	Where  string `json:"where,omitempty"`
	Answer Answer `json:"answer,omitzero"`
	// Undelivered says that it did not reach the agent.
	Undelivered bool `json:"undelivered,omitempty"`
}

// Source names the agent and the place, as far as they are known.
func (n Notice) Source() string {
	if n.Agent == "" || n.Place == n.Agent {
		return n.Place
	}
	return strings.TrimSuffix(n.Agent+" · "+n.Place, " · ")
}

// A Choice is one possible answer to a prompt.
type Choice struct {
	Key   string `json:"key"`
	Label string `json:"label"`
	// Hidden keeps the choice off the popup; `lacode answer` still offers it.
	Hidden bool `json:"hidden,omitempty"`
	// Refuses marks a choice that grants nothing. It stays on a popup that cannot show the whole text.
	Refuses bool `json:"refuses,omitempty"`
	// TakesReason says that the asker passes on a reason that comes with this choice.
	TakesReason bool `json:"takes_reason,omitempty"`
}

// A Question is one part of a form.
type Question struct {
	Text    string   `json:"text,omitempty"`
	Choices []Choice `json:"choices,omitempty"`
	// FreeText allows the user's own words, and Multiple several choices with commas between them.
	FreeText bool `json:"free_text,omitempty"`
	Multiple bool `json:"multiple,omitempty"`
}

// IsPrompt reports whether the notice waits for an answer.
func (n Notice) IsPrompt() bool { return len(n.Choices) > 0 || n.FreeText }

// Accepts reports whether the prompt offers this answer.
func (n Notice) Accepts(answer string) bool {
	for _, c := range n.Choices {
		if c.Key == answer {
			return true
		}
	}
	return n.FreeText && answer != ""
}

// NewID returns length random letters and digits (5 bits each), at most 26.
func NewID(length int) string { return strings.ToLower(rand.Text()[:length]) }
