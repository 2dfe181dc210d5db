package opencode

import (
	"encoding/json"
	"slices"
	"testing"
)

// A Session is one of opencode's sessions. Its methods fail the test that made it.
type Session struct {
	ID, Title, Agent string
	// Cost is in dollars, without the children's.
	Cost float64
	Dir  string `json:"-"`

	server *Server
	t      testing.TB
	// answered is how many assistant messages there were at the last prompt.
	answered int
}

// Session creates a session. A title spares the model a request for one.
func (s *Server) Session(t testing.TB, dir, title string) *Session {
	t.Helper()
	session := &Session{Dir: dir, server: s, t: t}
	body := pick(s.Generation, object{"title": title}, object{"title": title, "location": object{"directory": dir}})
	must(t, s.Request(dir, "POST", pick(s.Generation, "/session", "/api/session"), body, session))
	return session
}

// Sessions lists a directory's sessions, children included.
func (s *Server) Sessions(t testing.TB, dir string) []*Session {
	t.Helper()
	return s.list(t, dir, pick(s.Generation, "/session", "/api/session")+"?directory="+dir)
}

func (s *Server) list(t testing.TB, dir, path string) []*Session {
	t.Helper()
	var sessions []*Session
	must(t, s.Request(dir, "GET", path, nil, &sessions))
	for _, session := range sessions {
		session.Dir, session.server, session.t = dir, s, t
	}
	return sessions
}

// Call makes a request below the session's own path, which must succeed.
func (s *Session) Call(method, v1, v2 string, in, out any) {
	s.t.Helper()
	must(s.t, s.server.Request(s.Dir, method, pick(s.server.Generation, "/session/"+s.ID+v1, "/api/session/"+s.ID+v2), in, out))
}

// Prompt starts a turn in which the model takes these steps, and returns at once.
func (s *Session) Prompt(steps ...Step) *Session {
	s.t.Helper()
	return s.PromptText(Script(steps...))
}

// PromptText is Prompt with any text.
func (s *Session) PromptText(text string) *Session {
	s.t.Helper()
	s.answered = len(s.Messages())
	body := pick(s.server.Generation, object{"parts": []object{{"type": "text", "text": text}}}, object{"text": text})
	s.Call("POST", "/prompt_async", "/prompt", body, nil)
	return s
}

// Command runs a slash command. In opencode 1 it returns when the turn has ended.
func (s *Session) Command(name, arguments string) *Session {
	s.t.Helper()
	s.answered = len(s.Messages())
	body := pick(s.server.Generation, object{"command": name, "arguments": arguments}, object{"name": name, "text": arguments})
	s.Call("POST", "/command", "/command", body, nil)
	return s
}

// Abort interrupts the turn as the user would.
func (s *Session) Abort() *Session {
	s.t.Helper()
	s.answered = -1 // a turn that is cut early leaves no message
	s.Call("POST", "/abort", "/interrupt", nil, nil)
	return s
}

// Wait returns once the last prompt has an assistant message and the session is idle.
func (s *Session) Wait() *Session {
	s.t.Helper()
	Eventually(s.t, "the session "+s.Title+" is idle", func() bool {
		// After an error opencode 1 is idle before the message is closed, and drops a prompt sent in between.
		messages := s.Messages()
		open := len(messages) > 0 && messages[len(messages)-1].open
		return len(messages) > s.answered && !open && !s.Busy()
	})
	return s
}

// Busy reports whether a turn is running.
func (s *Session) Busy() bool {
	s.t.Helper()
	var active map[string]struct{ Type string }
	must(s.t, s.server.Request(s.Dir, "GET", pick(s.server.Generation, "/session/status", "/api/session/active"), nil, &active))
	status, listed := active[s.ID]
	return listed && status.Type != "idle"
}

// Children lists the session's subagents, with their costs as of now.
func (s *Session) Children() []*Session {
	s.t.Helper()
	return s.server.list(s.t, s.Dir, pick(s.server.Generation, "/session/"+s.ID+"/children", "/api/session?parentID="+s.ID))
}

// Refresh reads the title and the cost again.
func (s *Session) Refresh() *Session {
	s.t.Helper()
	s.Call("GET", "", "", nil, s)
	return s
}

// An Answer is one assistant message.
type Answer struct {
	Text string
	// Model is "provider/model".
	Model string
	Tools []ToolResult
	// Error is the host's JSON for it, or "".
	Error string
	open  bool
}

// A ToolResult is a tool call. Status is "completed" or "error" once it has ended.
type ToolResult struct{ Name, Status, Output string }

type messageInfo struct {
	Role, Type          string
	ProviderID, ModelID string
	Model               struct{ ProviderID, ID string }
	Error               json.RawMessage
	Time                struct{ Completed float64 }
}

type messagePart struct {
	Type, Text, Tool, Name string
	State                  struct {
		Status, Output string
		Content, Error json.RawMessage
	}
}

// Messages lists the assistant's messages, oldest first.
func (s *Session) Messages() []Answer {
	s.t.Helper()
	// opencode 1 fills Info and Parts, opencode 2 the rest; their sum reads both.
	var messages []struct {
		messageInfo
		Info           messageInfo
		Parts, Content []messagePart
	}
	s.Call("GET", "/message", "/context", nil, &messages)
	var answers []Answer
	for _, m := range messages {
		info := pick(s.server.Generation, m.Info, m.messageInfo)
		if info.Role+info.Type != "assistant" {
			continue
		}
		answer := Answer{Model: info.ProviderID + info.Model.ProviderID + "/" + info.ModelID + info.Model.ID, Error: string(info.Error)}
		answer.open = s.server.Generation == 1 && info.Time.Completed == 0
		for _, part := range slices.Concat(m.Parts, m.Content) {
			switch state := part.State; part.Type {
			case "text":
				answer.Text += part.Text
			case "tool":
				answer.Tools = append(answer.Tools, ToolResult{part.Tool + part.Name, state.Status, state.Output + textOf(state.Content) + string(state.Error)})
			}
		}
		answers = append(answers, answer)
	}
	return answers
}

// Reply is the text of the last assistant message.
func (s *Session) Reply() string {
	s.t.Helper()
	messages := s.Messages()
	if len(messages) == 0 {
		return ""
	}
	return messages[len(messages)-1].Text
}

// ToolResults lists all tool calls, oldest first.
func (s *Session) ToolResults() (results []ToolResult) {
	s.t.Helper()
	for _, message := range s.Messages() {
		results = append(results, message.Tools...)
	}
	return results
}
