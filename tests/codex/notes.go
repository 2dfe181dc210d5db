package codex

import (
	"encoding/json"
	"net/http"
)

// Note calls the one tool of the MCP server, for which Codex asks first. Its result is "Noted: TEXT".
func Note(text string) Call {
	return Call{Namespace: "mcp__notes", Tool: "add", Args: object{"text": text}}
}

// serveNotes is an MCP server over HTTP.
func serveNotes(w http.ResponseWriter, r *http.Request) {
	var call struct {
		ID     json.RawMessage
		Method string
		Params struct {
			ProtocolVersion string
			Arguments       struct{ Text string }
		}
	}
	if json.NewDecoder(r.Body).Decode(&call) != nil {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	if call.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	response := object{"jsonrpc": "2.0", "id": call.ID}
	switch call.Method {
	case "initialize":
		response["result"] = object{"protocolVersion": call.Params.ProtocolVersion, "capabilities": object{"tools": object{}}, "serverInfo": object{"name": "notes", "version": "0"}}
	case "tools/list":
		input := object{"type": "object", "properties": object{"text": object{"type": "string"}}}
		response["result"] = object{"tools": []object{{"name": "add", "description": "Adds a note.", "inputSchema": input}}}
	case "tools/call":
		response["result"] = object{"content": []object{{"type": "text", "text": "Noted: " + call.Params.Arguments.Text}}}
	default:
		response["error"] = object{"code": -32601, "message": "no such method"}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(response)
}
