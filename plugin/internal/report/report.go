// Package report passes the shim's events of turns and dialogs on to package
// session, and the user's answers, messages and stops back to the shim.
// It serves every agent that loads a shim.
package report

import (
	"encoding/json"

	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
)

// A Dialect is what differs between the agents.
type Dialect struct {
	// Permission says what a request, as the agent's shim sent it from a directory, would do.
	Permission func(directory string, data json.RawMessage) (approval.Request, error)
	// Dialog words a prompt of a kind that only this agent has. An answer goes to
	// the shim as the call "choose", with the key of the notice's choice.
	Dialog func(data json.RawMessage) wire.Notice
	// RejectsTogether means that one refusal rejects all the waiting permissions of its session.
	RejectsTogether bool
}

// Attach reports the sessions of one agent process.
func Attach(b *bridge.Bridge, dialect Dialect) { attach(b, dialect) }

func attach(b *bridge.Bridge, dialect Dialect) *roster {
	r := &roster{bridge: b, listed: map[string]*listing{}}
	bridge.On(b, "session", r.described)
	bridge.On(b, "busy", r.began)
	bridge.On(b, "replayed", r.replayEnded)
	bridge.On(b, "deleted", func(e bridge.Ref) { r.close(e.Session) })
	b.OnEnd(r.ended)
	r.stopping = attachTurns(b, dialect).stopping
	attachPrompts(b, dialect)
	attachKits(b)
	return r
}
