package codex

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/session/approval"
)

type elicited struct {
	Action  string `json:"action"`
	Content any    `json:"content"`
	Meta    any    `json:"_meta"`
}

// elicitation is the dialog for an MCP server's question, or for Codex's own about the use of an MCP tool.
func (r request) elicitation() dialog {
	server, message, meta := r.text("serverName"), r.text("message"), without(approval.Fields(r.value("_meta")))
	accept, decline := elicited{Action: "accept", Content: params{}}, elicited{Action: "decline"}
	switch {
	case r.text("mode") != "form" || !isEmptyForm(r.value("requestedSchema")):
		return announce(strings.TrimSpace(fmt.Sprintf("%s: %s\n%s", server, message, r.text("url"))))
	case textOf(meta, "codex_approval_kind") == "mcp_tool_call":
		forSession := accept
		forSession.Meta = params{"persist": "session"}
		return r.permission(r.toolCall(meta), accept, forSession, decline)
	}
	text := server + ": " + message
	if others := append(r.shownFields(), meta...); len(others) > 0 {
		text += "\n" + string(object(others...))
	}
	return choose(approval.Confirmation{Text: text}.Notice("Permission"), map[string]any{approval.Yes: accept, approval.No: decline})
}

// isEmptyForm reports whether a form has nothing to fill in, and so takes a yes or a no.
func isEmptyForm(schema json.RawMessage) bool {
	var form struct {
		Schema     string `json:"$schema"`
		Type       string
		Properties map[string]json.RawMessage
		Required   []string
	}
	return approval.DecodeWhole(schema, &form) == nil && len(form.Properties) == 0 && len(form.Required) == 0
}

// toolCall words the use of an MCP tool. A server can send the same fields itself, so its name and any other message are shown.
func (r request) toolCall(meta []approval.Field) approval.Request {
	server, tool := r.text("serverName"), textOf(meta, "tool_name")
	p := approval.Request{Type: strings.TrimSuffix(server+"."+tool, "."), Facts: r.shownFields()}
	if message := r.text("message"); message != fmt.Sprintf("Allow the %s MCP server to run tool \"%s\"?", server, tool) {
		p.Facts = append(p.Facts, textField("message", message))
	}
	p.Facts = append(p.Facts, without(meta, "codex_approval_kind", "persist", "tool_name", "tool_title", "tool_description", "tool_params", "tool_params_display")...)
	if input := approval.Find(meta, "tool_params").Value; input != nil {
		p.Calls = []approval.Call{{Tool: p.Type, Input: input}}
	}
	var lasting []string
	_ = json.Unmarshal(approval.Find(meta, "persist").Value, &lasting) // a lone one is a string
	if slices.Contains(lasting, "session") || textOf(meta, "persist") == "session" {
		p.Scope = "this tool, with any input, for the rest of the session"
	}
	return p
}
