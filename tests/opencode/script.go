package opencode

import (
	"encoding/json"
	"strings"
	"time"
)

const scriptMark = "SCRIPT:"

// A Step is the model's answer to one request. The zero Step replies
// "done by PROVIDER/MODEL", followed by the last tool result if there is one.
type Step struct {
	Text  string `json:"text,omitempty"`
	Tools []Tool `json:"tools,omitempty"`
	// Echo adds the last tool result to Text.
	Echo bool `json:"echo,omitempty"`
	// Chunks streams that many words, Gap apart.
	Chunks int           `json:"chunks,omitempty"`
	Gap    time.Duration `json:"gap,omitempty"`

	// Status makes the answer an HTTP error. Code is its "code" and its "type".
	Status  int               `json:"status,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Message string            `json:"message,omitempty"`
	Code    string            `json:"code,omitempty"`

	// Raw is sent as it is, in place of the whole answer, under Status or else as a stream.
	Raw string `json:"raw,omitempty"`
	// Drop closes the connection without an answer.
	Drop bool `json:"drop,omitempty"`

	// Hang never answers; Stall stops after the first chunk.
	Hang  bool `json:"hang,omitempty"`
	Stall bool `json:"stall,omitempty"`

	Delay time.Duration `json:"delay,omitempty"`
	// Gate holds the answer until [Model.Open] is called with this name.
	Gate string `json:"gate,omitempty"`
	// Usage defaults to 1000 tokens in and 100 out.
	Usage *Usage `json:"usage,omitempty"`
	// On replaces the step for a "provider/model" or a "provider".
	On map[string]Step `json:"on,omitempty"`
}

// A Tool is one tool call.
type Tool struct {
	Name string         `json:"name"`
	Args map[string]any `json:"args"`
}

// Usage is what a request is billed for. Input includes Cached.
type Usage struct{ Input, Output, Cached int }

// Script is a prompt that makes the model take these steps, one a request.
func Script(steps ...Step) string {
	text, err := json.Marshal(append([]Step{}, steps...))
	if err != nil {
		panic(err)
	}
	return scriptMark + string(text)
}

// Call is a step that makes these tool calls at once.
func Call(tools ...Tool) Step { return Step{Tools: tools} }

// nextStep finds the newest user message with a script, and in it the step
// that follows the assistant messages since.
func nextStep(messages []Message, cues *strings.Replacer) Step {
	taken := 0
	for i := len(messages) - 1; i >= 0; i-- {
		if messages[i].Role == "assistant" {
			taken++
		}
		_, script, found := strings.Cut(cues.Replace(messages[i].Text), scriptMark)
		if !found || messages[i].Role != "user" {
			continue
		}
		var steps []Step
		if json.NewDecoder(strings.NewReader(script)).Decode(&steps) == nil && taken < len(steps) {
			return steps[taken]
		}
		break
	}
	return Step{}
}

// A Generation is a major version of opencode. Its methods spell tool calls in that version's words.
type Generation int

func pick[T any](g Generation, v1, v2 T) T {
	if g == 1 {
		return v1
	}
	return v2
}

// Shell runs a command.
func (g Generation) Shell(command string) Tool {
	return Tool{pick(g, "bash", "shell"), map[string]any{"command": command}}
}

// Read reads a file.
func (g Generation) Read(path string) Tool {
	return Tool{"read", map[string]any{pick(g, "filePath", "path"): path}}
}

// Write writes a file.
func (g Generation) Write(path, content string) Tool {
	return Tool{"write", map[string]any{pick(g, "filePath", "path"): path, "content": content}}
}

// Subagent spawns an agent that takes these steps.
func (g Generation) Subagent(agent string, steps ...Step) Tool {
	return Tool{pick(g, "task", "subagent"), map[string]any{
		pick(g, "subagent_type", "agent"): agent, "description": "Look around", "prompt": Script(steps...),
	}}
}

// A Question is one question of the question tool.
type Question struct {
	Text     string
	Options  []string
	Multiple bool
}

// Ask puts questions to the user.
func (Generation) Ask(questions ...Question) Tool {
	var asked []any
	for _, q := range questions {
		options := []any{}
		for _, label := range q.Options {
			options = append(options, map[string]string{"label": label, "description": "about " + label})
		}
		asked = append(asked, map[string]any{"question": q.Text, "header": "Choice", "options": options, "multiple": q.Multiple})
	}
	return Tool{"question", map[string]any{"questions": asked}}
}
