// Package codex has what the tests need around the real Codex: its place, its settings and a scripted model.
package codex

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lacode-dev/lacode/tests/scripted"
)

type object = map[string]any

// A Step is the model's answer to one request.
type Step struct {
	Text  string
	Calls []Call
	// Echo adds the newest tool result or message of the user's to Text.
	Echo bool
	// Status makes the answer an HTTP error, with Text as its message. RetryAfter is that header.
	Status     int
	RetryAfter string
	// Thoughts is a number of reasoning items, of 8 KiB each, that come first.
	Thoughts int
	// Gate holds the answer until [Model.Open] is called with this name.
	Gate string
}

// A Call is one use of a tool. A free-form tool takes Input, and any other Args.
type Call struct {
	Namespace, Tool string
	Args            map[string]any
	Input           string
}

// A Request is one entry of the model's log.
type Request struct {
	Model  string
	Header http.Header
	// Said is the newest message of the user's. It is empty in a request for a title.
	Said string
	Body string
}

// A Model is a scripted server of OpenAI's Responses API. A prompt that holds a cue makes it take that cue's steps, one a request.
type Model struct {
	scripted.Cues[Step]
	scripted.Gates
	scripted.Log[Request]
	// URL is the provider's base_url, and NotesURL that of an MCP server.
	URL, NotesURL string

	ids atomic.Int64
}

// StartModel serves on loopback until the test ends.
func StartModel(t testing.TB) *Model {
	m, routes := &Model{}, http.NewServeMux()
	routes.Handle("/", m)
	routes.HandleFunc("/notes", serveNotes)
	url := scripted.Serve(t, routes)
	m.URL, m.NotesURL = url+"/v1", url+"/notes"
	return m
}

type requestBody struct {
	Model string
	Input []inputItem
	Text  struct{ Format struct{ Schema object } }
}

type inputItem struct {
	Type, Role      string
	Content, Output json.RawMessage
}

func (it inputItem) fromModel() bool {
	return it.Role == "assistant" || strings.HasSuffix(it.Type, "_call")
}

// text reads the content or the output, each of which is a string or a list of parts.
func (it inputItem) text() (text string) {
	raw := slices.Concat(it.Content, it.Output)
	var parts []struct {
		Text      string
		Encrypted string `json:"encrypted_content"`
	}
	if json.Unmarshal(raw, &text) != nil && json.Unmarshal(raw, &parts) == nil {
		for _, part := range parts {
			text += part.Text + part.Encrypted
		}
	}
	return text
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body requestBody
	whole, _ := io.ReadAll(r.Body)
	if !strings.HasSuffix(r.URL.Path, "/v1/responses") || json.Unmarshal(whole, &body) != nil {
		http.Error(w, "the tests are offline", http.StatusNotFound)
		return
	}
	step := m.choose(body, Request{Model: body.Model, Header: r.Header, Body: string(whole)})
	if !m.Pass(r.Context(), step.Gate) {
		return
	}
	if step.Status == 0 {
		m.stream(w, step)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if step.RetryAfter != "" {
		w.Header().Set("Retry-After", step.RetryAfter)
	}
	w.WriteHeader(step.Status)
	_ = json.NewEncoder(w).Encode(object{"error": object{"message": step.Text, "type": "mock_error"}})
}

// choose logs the request, and finds the newest cue and in it the step that follows the model's replies since.
func (m *Model) choose(body requestBody, request Request) Step {
	defer func() { m.Record(request) }()
	if body.Text.Format.Schema != nil {
		return Step{Text: fmt.Sprintf(`{"title":"Errand %d"}`, m.ids.Add(1))}
	}
	taken, newest := 0, ""
	for i, it := range slices.Backward(body.Input) {
		if it.fromModel() {
			// One reply can be several items in a row.
			if i == 0 || !body.Input[i-1].fromModel() {
				taken++
			}
			continue
		}
		if request.Said == "" && it.Role == "user" {
			request.Said = it.text()
		}
		if newest == "" && (it.Role == "user" || it.Output != nil) {
			newest = it.text()
		}
		if steps := m.StepsIn(it.text()); it.Output == nil && taken < len(steps) {
			step := steps[taken]
			if step.Echo {
				step.Text += " " + strings.ReplaceAll(newest, "\n", " ")
			}
			return step
		}
	}
	return Step{Text: "The script has ended."}
}

func (m *Model) stream(w http.ResponseWriter, step Step) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(kind string, event object) {
		event["type"] = kind
		data, _ := json.Marshal(event)
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, data)
	}
	id := func(prefix string) string { return fmt.Sprint(prefix, m.ids.Add(1)) }
	response := id("resp_")
	send("response.created", object{"response": object{"id": response}})
	for range step.Thoughts {
		thought := []object{{"type": "reasoning_text", "text": strings.Repeat("hm, ", 2<<10)}}
		send("response.output_item.done", object{"item": object{"type": "reasoning", "id": id("rs_"), "summary": []object{}, "content": thought}})
	}
	if step.Text != "" {
		message := object{"type": "message", "role": "assistant", "id": id("msg_"), "content": []object{}}
		send("response.output_item.added", object{"item": message})
		send("response.output_text.delta", object{"item_id": message["id"], "delta": step.Text})
		message["content"] = []object{{"type": "output_text", "text": step.Text}}
		send("response.output_item.done", object{"item": message})
	}
	for _, c := range step.Calls {
		item := object{"type": "custom_tool_call", "call_id": id("call_"), "name": c.Tool, "input": c.Input}
		if c.Input == "" {
			args, _ := json.Marshal(c.Args)
			item = object{"type": "function_call", "call_id": item["call_id"], "name": c.Tool, "arguments": string(args)}
		}
		if c.Namespace != "" {
			item["namespace"] = c.Namespace
		}
		send("response.output_item.done", object{"item": item})
	}
	send("response.completed", object{"response": object{"id": response, "usage": object{"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}}})
}
