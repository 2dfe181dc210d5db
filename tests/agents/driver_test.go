// Package agents runs one table of scenarios against every agent. Each agent is the real program,
// in its terminal interface, under tmux on the rig's host, and is watched from the laptop.
//
// An agent needs a driver in a file of its own, a line in drivers, and a column in
// docs/supported-agents.md. SCENARIO=REGEXP runs only the scenarios whose names match.
package agents

import (
	"testing"
	"time"
)

func drivers() []driver {
	return []driver{
		opencodeDriver(1),
		opencodeDriver(2),
		piDriver(),
		ompDriver(),
		claudeDriver(),
		codexDriver(),
		// One line a driver.
	}
}

// A driver is what is known of an agent before its rig starts.
type driver struct {
	// name is the subtest's, such as "claude", and column the agent's in docs/supported-agents.md.
	name, column string
	// program is the agent as `lacode ls --json` names it.
	program string
	// dialog is a text that its terminal shows only while it asks for a permission.
	dialog string
	// cannot gives the reason, as the docs word it, for each scenario that the agent has no way to do.
	cannot map[string]string
	// share lists the folders that the rig needs, as in rig.Options. It runs outside the rig,
	// and skips the test if the agent is not installed.
	share func(testing.TB) map[string]string
	// prepare sets the agent up in the host's home as its user would have it, and starts the
	// scripted model. The project s.project exists. `lacode install` runs afterwards.
	prepare func(s *stage) agent
}

// An agent is one terminal interface and its scripted model. Every method ends the test if it fails.
// Use s.T and not a copy of it, since each scenario is a subtest.
type agent interface {
	// start runs the agent in s.project through s.openPane, and returns once it takes a prompt.
	start() *pane

	// prompt is a text that makes the model act the cue out, whether it is typed or sent.
	prompt(c cue) string
	// release lets the cue with this gate go on. It may come before the model has got there.
	release(gate string)
	// heard is the newest user message of each request that the model has had, oldest first.
	heard() []string

	// submit enters a prompt at s.pane, where the agent is at rest with an empty input.
	submit(text string)
	// interrupt presses Esc as often as it takes, and returns once the agent takes a prompt again.
	interrupt()
	// allow waits for the dialog that asks to make this file, and grants it once with the keyboard.
	allow(file string)
	// kill sends SIGKILL to the process that runs the turn.
	kill()

	// startClock runs between the install and start, and only in benchmarks. From then on
	// eventAfter gives the time, as the agent saw it, of the first event or hook after since
	// that is a finish or a request for a permission. It waits for one.
	startClock()
	eventAfter(since time.Time) time.Time
}

// An agent with steps of its own has them run on the same rig: alive before the scenario that
// kills it, and dead after. Those of alive find the session at rest, and must leave it so.
type withSteps interface {
	steps() (alive, dead []scenario)
}

// A cue is what the model does in one turn.
type cue struct {
	act act
	// reply is the model's last word, unless the turn fails or is interrupted.
	reply string
	// files are names in the project. Each is made by `touch NAME`, for which the agent asks first.
	files []string
	// gate, if set, holds the model back until release.
	gate string
}

type act int

const (
	// finish replies, once the gate is open.
	finish act = iota
	// fail is an error of the provider's that is not retried, with reply as its message.
	fail
	// hang never ends.
	hang
	// limit is a rate limit that lasts long enough to be announced.
	limit
	// touch makes all the files in one step, and then replies. It may also reply after a refusal.
	touch
	// touchInSubagent has a subagent make the file, and then replies.
	touchInSubagent
	// ask asks question, with the choices Postgres and SQLite. Its reply holds reply and the tool's result.
	ask
	// background starts a subagent that waits for the gate, and ends the turn with interimReply.
	// Once the subagent has reported, it replies.
	background
)

const (
	question     = "Which database?"
	interimReply = "It is under way."
)
