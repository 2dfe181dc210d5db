package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
)

// The daemon's methods that lacode calls.
const (
	listLoaded  = "thread/loaded/list"
	readThread  = "thread/read"
	listTurns   = "thread/turns/list"
	subscribe   = "thread/resume"
	unsubscribe = "thread/unsubscribe"
	startTurn   = "turn/start"
	steerTurn   = "turn/steer"
	stopTurn    = "turn/interrupt"
)

// unwanted lists the frequent or large notifications that say nothing to lacode.
func unwanted() []string {
	return []string{
		"item/agentMessage/delta", "item/plan/delta", "item/reasoning/summaryTextDelta", "item/reasoning/summaryPartAdded",
		"item/reasoning/textDelta", "item/commandExecution/outputDelta", "item/fileChange/outputDelta", "item/mcpToolCall/progress",
		"item/fileChange/patchUpdated", "turn/diff/updated", "turn/plan/updated", "thread/tokenUsage/updated", "account/rateLimits/updated",
		"app/list/updated", "hook/started", "hook/completed", "thread/realtime/outputAudio/delta", "thread/realtime/transcript/delta",
	}
}

// An event has the fields of every notification that lacode reads. Each fills in its own.
type event struct {
	ThreadID, TurnID, ThreadName string
	RequestID                    json.RawMessage
	Thread                       threadInfo
	Status                       status
	Turn                         turn
	Item                         item
	Error                        turnError
	WillRetry                    bool
}

type threadInfo struct {
	ID, Name, Cwd                string
	ParentThreadID, ForkedFromID string
	// Preview is the first message, which stands in for a Name that has not come.
	Preview string
	// Ephemeral threads make titles and hold side conversations.
	Ephemeral bool
	// Source is a word for a user's thread, and an object for some others.
	Source json.RawMessage
	Status status
}

// parent is the thread on whose behalf this one works, if any.
func (t threadInfo) parent() string {
	if t.Ephemeral {
		return cmp.Or(t.ParentThreadID, t.ForkedFromID)
	}
	return t.ParentThreadID
}

// isUsers reports whether the user started the thread, and not Codex for its
// own purposes.
func (t threadInfo) isUsers() bool {
	var source struct{ SubAgent json.RawMessage }
	_ = json.Unmarshal(t.Source, &source) // a word has no such field
	return !t.Ephemeral && source.SubAgent == nil
}

type status struct {
	Type        string
	ActiveFlags []string
}

func (s status) active() bool { return s.Type == "active" }
func (s status) loaded() bool { return s.Type != "notLoaded" }
func (s status) broken() bool { return s.Type == "systemError" }

// waits reports whether the thread waits for the user. Each flag that Codex has says so.
func (s status) waits() bool { return len(s.ActiveFlags) > 0 }

func (s status) waitsForApproval() bool { return slices.Contains(s.ActiveFlags, "waitingOnApproval") }

// The states of a turn.
const inProgress, completed, failed, interrupted = "inProgress", "completed", "failed", "interrupted"

type turn struct {
	ID, Status string
	Items      []item
	Error      turnError
	// StartedAt and CompletedAt are in seconds since 1970.
	StartedAt, CompletedAt, DurationMs int64
}

// began returns when the turn started, or zero if Codex does not say. Where
// Codex gives a duration, it counts back from now, so that the time since then
// is what the turn took.
func (t turn) began() time.Time {
	switch {
	case t.DurationMs > 0:
		return time.Now().Add(-time.Duration(t.DurationMs) * time.Millisecond)
	case t.StartedAt > 0:
		return time.Unix(t.StartedAt, 0)
	}
	return time.Time{}
}

// A page holds the newest turn.
type page struct{ Data []turn }

func (p page) newest() turn {
	if len(p.Data) == 0 {
		return turn{}
	}
	return p.Data[0]
}

// An item is one step of a turn.
type item struct {
	Type, ID, Text string
	// Status and Changes are those of a fileChange.
	Status  string
	Changes json.RawMessage
	// Content is a list of inputs in a userMessage, and something else in other items.
	Content json.RawMessage
	// Questions are those of an agentMessage, which do not stop the turn.
	Questions []asyncQuestion
}

// said is the text of a userMessage.
func (it item) said() (text string) {
	var inputs []input
	_ = decode(it.Content, &inputs) // what is no list of inputs says nothing
	for _, in := range inputs {
		text += in.Text + "\n"
	}
	return text
}

type input struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func textInput(text string) []input { return []input{{"text", text}} }

type turnError struct {
	Message, AdditionalDetails string
	// CodexErrorInfo is a word, or an object whose one member may hold an HTTP status.
	CodexErrorInfo json.RawMessage
}

func (e turnError) httpStatus() int {
	var kinds map[string]struct{ HTTPStatusCode int }
	_ = json.Unmarshal(e.CodexErrorInfo, &kinds) // a word has none
	for _, kind := range kinds {
		return kind.HTTPStatusCode
	}
	return 0
}

// cause words the error. For some, Codex's message is the provider's whole reply.
func (e turnError) cause() string {
	var reply struct{ Error struct{ Message string } }
	_ = json.Unmarshal([]byte(e.Message), &reply) // most are plain text
	return session.Cause(cmp.Or(reply.Error.Message, e.Message), e.httpStatus())
}
