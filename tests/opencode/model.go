package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/tests/scripted"
)

// A Model is a scripted, OpenAI-compatible server that plays every provider at
// /PROVIDER/v1. The script travels in the prompt: see [Script]. Models named
// e429, e401, e500 and hang always behave that way.
type Model struct {
	scripted.Gates
	scripted.Log[Request]
	calls atomic.Int64

	mu       sync.Mutex
	cues     []string // each word, then its script
	title    string
	override func(Request) (Step, bool)
}

// A Request is one entry of the model's log.
type Request struct {
	Time            time.Time
	Provider, Model string
	// Tools are those on offer. Requests for a title or a summary have none.
	Tools    []string
	Messages []Message
	Header   http.Header
	Body     []byte
	// Step is how it was answered.
	Step Step
}

// A Message is the role and text of one message.
type Message struct{ Role, Text string }

// Mentions reports whether any message holds the text.
func (r Request) Mentions(text string) bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool { return strings.Contains(m.Text, text) })
}

// Newest is the text of the last message with this role.
func (r Request) Newest(role string) string {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == role {
			return m.Text
		}
	}
	return ""
}

// Cue is a [Script] that is short enough to type: a word that stands for it.
func (m *Model) Cue(steps ...Step) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	word := fmt.Sprintf("cue%04d", len(m.cues)/2)
	m.cues = append(m.cues, word, Script(steps...))
	return word
}

// Override lets choose answer before the script does, for prompts that a test
// does not write. Nil ends it.
func (m *Model) Override(choose func(Request) (Step, bool)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.override = choose
}

// SetTitle is the answer to the requests that offer no tools, from now on.
func (m *Model) SetTitle(title string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.title = title
}

// ServeHTTP refuses everything but chat requests. It is also opencode's proxy
// and npm registry, which keeps opencode offline.
func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.IsAbs() || !strings.HasSuffix(r.URL.Path, "/v1/chat/completions") {
		http.Error(w, "the tests are offline", http.StatusForbidden)
		return
	}
	request, err := parseRequest(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	step := m.choose(request)
	request.Step = step
	m.Record(request)

	ctx := r.Context()
	if !m.Pass(ctx, step.Gate) {
		return
	}
	wait.Sleep(ctx, step.Delay)
	switch {
	case step.Hang:
		<-ctx.Done()
	case step.Drop:
		panic(http.ErrAbortHandler)
	case step.Raw != "" && step.Status == 0:
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, step.Raw)
	case step.Raw != "":
		http.Error(w, step.Raw, step.Status)
	case step.Status != 0:
		refuse(w, step)
	default:
		m.stream(ctx, w, request.Model, step)
	}
}

func parseRequest(r *http.Request) (Request, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return Request{}, err
	}
	var chat struct {
		Model    string
		Tools    []struct{ Function struct{ Name string } }
		Messages []struct {
			Role    string
			Content json.RawMessage
		}
	}
	if err := json.Unmarshal(body, &chat); err != nil {
		return Request{}, err
	}
	request := Request{Time: time.Now(), Provider: strings.Split(r.URL.Path, "/")[1], Model: chat.Model, Header: r.Header, Body: body}
	for _, tool := range chat.Tools {
		request.Tools = append(request.Tools, tool.Function.Name)
	}
	for _, message := range chat.Messages {
		request.Messages = append(request.Messages, Message{message.Role, textOf(message.Content)})
	}
	return request, nil
}

// textOf reads content that is a string or a list of parts with text.
func textOf(content json.RawMessage) string {
	var text string
	var parts []struct{ Text string }
	if json.Unmarshal(content, &text) != nil && json.Unmarshal(content, &parts) == nil {
		for _, part := range parts {
			text += part.Text
		}
	}
	return text
}

func (m *Model) choose(r Request) Step {
	m.mu.Lock()
	override, title, cues := m.override, cmp.Or(m.title, "Mock title"), strings.NewReplacer(m.cues...)
	m.mu.Unlock()
	step, chosen := map[string]Step{
		"e429": {Status: 429, Headers: map[string]string{"retry-after": "1"}},
		"e401": {Status: 401},
		"e500": {Status: 500},
		"hang": {Stall: true},
	}[r.Model]
	if !chosen && len(r.Tools) == 0 {
		return Step{Text: title}
	}
	if !chosen && override != nil {
		step, chosen = override(r)
	}
	if !chosen {
		step = nextStep(r.Messages, cues)
	}
	for _, key := range []string{r.Provider + "/" + r.Model, r.Provider} {
		if special, found := step.On[key]; found {
			step = special
			break
		}
	}
	if step.Text == "" && step.Tools == nil && step.Chunks == 0 {
		step.Text, step.Echo = "done by "+r.Provider+"/"+r.Model, true
	}
	if last := r.Messages[len(r.Messages)-1]; step.Echo && last.Role == "tool" {
		step.Text += "; tool said: " + last.Text
	}
	return step
}

func refuse(w http.ResponseWriter, step Step) {
	w.Header().Set("Content-Type", "application/json")
	for name, value := range step.Headers {
		w.Header().Set(name, value)
	}
	w.WriteHeader(step.Status)
	usual := map[int]string{429: "Rate limit exceeded", 401: "Invalid API key"}[step.Status]
	code := cmp.Or(step.Code, "mock_error")
	_ = json.NewEncoder(w).Encode(object{"error": object{
		"message": cmp.Or(step.Message, usual, http.StatusText(step.Status)), "type": code, "code": code,
	}})
}

type object = map[string]any

func (m *Model) stream(ctx context.Context, w http.ResponseWriter, model string, step Step) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(delta object, finish, usage any) {
		chunk, _ := json.Marshal(object{
			"id": "mock", "object": "chat.completion.chunk", "created": 1, "model": model, "usage": usage,
			"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}},
		})
		fmt.Fprintf(w, "data: %s\n\n", chunk)
		_ = http.NewResponseController(w).Flush()
	}
	send(object{"role": "assistant"}, nil, nil)
	if step.Stall {
		send(object{"content": "working "}, nil, nil)
		<-ctx.Done()
		return
	}
	if step.Text != "" {
		send(object{"content": step.Text}, nil, nil)
	}
	for i := 0; i < step.Chunks && ctx.Err() == nil; i++ {
		send(object{"content": fmt.Sprintf("word%d ", i)}, nil, nil)
		wait.Sleep(ctx, step.Gap)
	}
	finish := "stop"
	for i, tool := range step.Tools {
		args, _ := json.Marshal(tool.Args)
		if tool.Args == nil {
			args = []byte("{}")
		}
		send(object{"tool_calls": []object{{
			"index": i, "id": fmt.Sprint("call_", m.calls.Add(1)), "type": "function",
			"function": object{"name": tool.Name, "arguments": string(args)},
		}}}, nil, nil)
		finish = "tool_calls"
	}
	usage := cmp.Or(step.Usage, &Usage{Input: 1000, Output: 100})
	send(object{}, finish, object{
		"prompt_tokens": usage.Input, "completion_tokens": usage.Output, "total_tokens": usage.Input + usage.Output,
		"prompt_tokens_details": object{"cached_tokens": usage.Cached},
	})
	fmt.Fprint(w, "data: [DONE]\n\n")
}
