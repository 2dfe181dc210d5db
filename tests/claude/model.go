// Package claude has what the tests need to run the real Claude Code offline: its
// pinned program, which `make js-deps` installs, and a scripted model.
package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lacode-dev/lacode/tests/scripted"
)

// A Step is the model's answer to one request.
type Step struct {
	Text  string
	Tools []Tool
	// Echo adds the last tool result to Text.
	Echo bool
	// Status makes the answer an HTTP error, with Text as its message.
	Status int
	// Stall sends the text, and never ends the message.
	Stall bool
	// Gate holds the answer until [Model.Open] is called with this name.
	Gate string
}

// A Tool is one tool call.
type Tool struct {
	Name  string
	Input map[string]any
}

// Call is a step that makes these tool calls at once.
func Call(tools ...Tool) Step { return Step{Tools: tools} }

// A Request is one entry of the model's log.
type Request struct {
	// Prompt is the newest text of the user's, and Body the whole request.
	Prompt, Body string
}

// A Model is a scripted server of Anthropic's Messages API. A prompt that holds a cue makes it take
// that cue's steps, one a request, and the last one repeats. Its log leaves out the requests for a title.
type Model struct {
	scripted.Cues[Step]
	scripted.Gates
	scripted.Log[Request]
	URL string

	ids atomic.Int64
}

// StartModel serves on loopback until the test ends.
func StartModel(t testing.TB) *Model {
	m := &Model{}
	m.URL = scripted.Serve(t, m)
	return m
}

// PlanFile is where the newest request says that the plan is to be written.
func (m *Model) PlanFile() string {
	requests := m.Requests()
	return regexp.MustCompile(`/home/[\w /-]+/plans/[\w-]+\.md`).FindString(requests[len(requests)-1].Body)
}

func (m *Model) newID(prefix string) string { return fmt.Sprint(prefix, m.ids.Add(1)) }

type message struct {
	Role    string
	Content blocks
}

type block struct {
	Type, Text string
	Content    blocks
}

type blocks []block

// UnmarshalJSON also takes a bare string.
func (b *blocks) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*b = blocks{{Type: "text", Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]block)(b))
}

// ServeHTTP refuses everything but messages. It is also Claude Code's proxy, which keeps that offline.
func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model    string
		Tools    []struct{}
		Messages []message
	}
	body, _ := io.ReadAll(r.Body)
	if r.URL.IsAbs() || r.URL.Path != "/v1/messages" || json.Unmarshal(body, &request) != nil {
		http.Error(w, "the tests are offline", http.StatusNotFound)
		return
	}
	step := Step{Text: `{"title":"Mock title"}`}
	if len(request.Tools) > 0 {
		step = m.choose(request.Messages, string(body))
	}
	if !m.Pass(r.Context(), step.Gate) {
		return
	}
	if step.Status != 0 {
		refuse(w, step)
		return
	}
	m.stream(w, request.Model, step)
	if step.Stall {
		<-r.Context().Done()
	}
}

// choose logs the request, and finds the step that follows the replies since the newest cue.
// It looks at blocks, since a prompt that failed or was interrupted is merged with the next.
func (m *Model) choose(messages []message, body string) Step {
	var prompt, result string
	replies := 0
	for _, said := range messages {
		if said.Role == "assistant" {
			replies++
			continue
		}
		for _, b := range said.Content {
			switch {
			case b.Type == "tool_result" && len(b.Content) > 0:
				result = b.Content[0].Text
			case len(m.StepsIn(b.Text)) > 0 && !strings.Contains(b.Text, "<task-notification>"):
				prompt, replies = b.Text, 0
			}
		}
	}
	m.Record(Request{Prompt: prompt, Body: body})
	steps := m.StepsIn(prompt)
	if len(steps) == 0 {
		return Step{Text: "No cue was given."}
	}
	step := steps[min(replies, len(steps)-1)]
	if step.Echo {
		step.Text += "; the tool said: " + result
	}
	return step
}

type object = map[string]any

func refuse(w http.ResponseWriter, step Step) {
	kind := "invalid_request_error"
	if step.Status == http.StatusTooManyRequests {
		kind = "rate_limit_error"
		w.Header().Set("Retry-After", "7200")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(step.Status)
	_ = json.NewEncoder(w).Encode(object{"type": "error", "error": object{"type": kind, "message": cmp.Or(step.Text, kind)}})
}

func (m *Model) stream(w http.ResponseWriter, model string, step Step) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(kind string, event object) {
		event["type"] = kind
		data, _ := json.Marshal(event)
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, data)
		_ = http.NewResponseController(w).Flush()
	}
	index := 0
	sendBlock := func(start, delta object) {
		send("content_block_start", object{"index": index, "content_block": start})
		send("content_block_delta", object{"index": index, "delta": delta})
		send("content_block_stop", object{"index": index})
		index++
	}
	usage, reason := object{"input_tokens": 1000, "output_tokens": 100}, "end_turn"
	send("message_start", object{"message": object{
		"id": m.newID("msg_"), "type": "message", "role": "assistant", "model": model, "content": []any{}, "usage": usage,
	}})
	if step.Tools == nil {
		sendBlock(object{"type": "text", "text": ""}, object{"type": "text_delta", "text": cmp.Or(step.Text, "Working")})
	}
	for _, tool := range step.Tools {
		input, _ := json.Marshal(tool.Input)
		sendBlock(object{"type": "tool_use", "id": m.newID("toolu_"), "name": tool.Name, "input": object{}},
			object{"type": "input_json_delta", "partial_json": string(input)})
		reason = "tool_use"
	}
	if !step.Stall {
		send("message_delta", object{"delta": object{"stop_reason": reason}, "usage": usage})
		send("message_stop", object{})
	}
}
