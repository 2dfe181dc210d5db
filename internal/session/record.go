package session

import (
	"cmp"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/tmux"
)

// Facts are what an adapter knows of a session. Only Agent and Key are required;
// a field that is left at zero keeps the value that it was last given.
type Facts struct {
	// Agent is the agent's program, and Key the agent's own id of the root session.
	Agent string `json:"agent"`
	Key   string `json:"key"`
	Title string `json:"title,omitempty"`
	// Directory is where the session works, and Root its project's folder if the agent names one.
	Directory string `json:"directory,omitempty"`
	Root      string `json:"root,omitempty"`
	// Process is the one whose end ends the session.
	Process running.Process `json:"process,omitzero"`
	Pane    tmux.Pane       `json:"pane,omitzero"`
	// Headless marks a run that nobody sits at, and whose machine may go when it ends.
	Headless bool `json:"headless,omitempty"`
}

// A Record is all that the host knows of a session.
type Record struct {
	Facts
	Project string `json:"project,omitempty"`
	Branch  string `json:"branch,omitempty"`
	// Verbs are those of Send, Stop and TakeKits that the session's attendant carries out.
	Verbs []string `json:"verbs,omitempty"`

	// Began is when the running turn began. It is zero between turns.
	Began time.Time `json:"began,omitzero"`
	// Background means that subagents work on after the turn.
	Background bool `json:"background,omitempty"`
	// Limit says what the turn is parked on.
	Limit string `json:"limit,omitempty"`
	Waits []Wait `json:"waits,omitempty"`

	// Outcome is Done or Failed from the end of a turn until the next one. Summary is its one line.
	Outcome State  `json:"outcome,omitempty"`
	Summary string `json:"summary,omitempty"`
	Result  int    `json:"result,omitempty"`
	Unseen  bool   `json:"unseen,omitempty"`
	// Ended means that the agent has gone, and that the record only stays for its unseen result.
	Ended bool `json:"ended,omitempty"`
	// Since is when the state last changed.
	Since time.Time `json:"since"`

	// Messages are those that no turn has begun on yet, oldest first.
	Messages []message `json:"messages,omitempty"`
	// Receipts are kept for the latest requests, so that a retry doubles none.
	Receipts []receipt `json:"receipts,omitempty"`
}

// A Wait is one open dialog of the agent's.
type Wait struct {
	Key  string `json:"key"`
	Text string `json:"text"`
	// Asker is the lacode process that heard of it.
	Asker running.Process `json:"asker"`
}

// ID is the session's published id.
func (f Facts) ID() string { return ID(f.Agent, f.Key) }

// learn takes in the facts that are given, and looks the branch up again.
func (r *Record) learn(f Facts) {
	// An adapter may have found its pane long ago, and RenamePanes has kept the stored name current.
	if f.Pane.Server.PID != 0 && f.Pane.Is(r.Pane) {
		f.Pane = r.Pane
	}
	r.Facts = Facts{
		Agent: f.Agent, Key: f.Key, Title: cmp.Or(line(f.Title, maxName), r.Title),
		Directory: cmp.Or(f.Directory, r.Directory), Root: cmp.Or(f.Root, r.Root),
		Process: cmp.Or(f.Process, r.Process), Pane: cmp.Or(f.Pane, r.Pane), Headless: f.Headless || r.Headless,
	}
	r.Project, r.Branch = project(r.Root, r.Directory)
}

// InTurn reports whether a turn has begun and not ended.
func (r Record) InTurn() bool { return !r.Began.IsZero() }

// State follows from the rest of the record.
func (r Record) State() State {
	switch {
	case len(r.Waits) > 0:
		return Waiting
	case r.Limit != "":
		return Limited
	case r.InTurn() || r.Background:
		return Working
	}
	return cmp.Or(r.Outcome, Idle)
}

// atRest reports whether a message would start the next turn.
// A limit outside a turn counts, since the agent has given up and only a message makes it try again.
func (r Record) atRest() bool { return len(r.Waits) == 0 && !r.InTurn() && !r.Background }

// endTurn leaves the waits alone, since a subagent's dialog can outlive its parent's turn.
func (r *Record) endTurn() { r.Began, r.Limit = time.Time{}, "" }

func (r *Record) setResult(outcome State, text string) {
	r.endTurn()
	r.Outcome, r.Summary, r.Unseen, r.Result = outcome, line(text, maxText), true, r.Result+1
}

// Session is the record as it is published.
func (r Record) Session() Session {
	s := Session{
		ID: r.ID(), Agent: r.Agent, Title: r.Title, Project: r.Project, Branch: r.Branch, Pane: r.Pane.Name,
		State: r.State(), Since: r.Since, Unseen: r.Unseen, Queued: r.queued(), Result: r.Result,
	}
	switch s.State {
	case Waiting:
		s.Text = r.Waits[0].Text
	case Limited:
		s.Text = r.Limit
	case Done, Failed:
		s.Text = r.Summary
	}
	if !r.Ended {
		s.Can = slices.Clone(r.Verbs)
	}
	if r.Pane.ID != "" {
		s.Can = append(s.Can, Jump)
	}
	s, _ = s.Clean()
	return s
}
