package codex

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/internal/wire"
)

// A request is one of the daemon's, with what lacode knows around it.
type request struct {
	method string
	fields []approval.Field
	// directory is the session's, and changes are those of the edit that the request names, if that was seen.
	directory string
	changes   json.RawMessage
	// takesReason means that the model can be given the reason for a refusal.
	takesReason bool
}

func newRequest(method string, params json.RawMessage) request {
	return request{method: method, fields: approval.Fields(params)}
}

// A dialog is a request as the user gets it.
type dialog struct {
	notice wire.Notice
	// respond makes the response for an answer. It is nil if only the terminal can answer.
	respond func(wire.Answer) (any, error)
	// unknown means that lacode has never heard of such a request.
	unknown bool
}

// A kind is what lacode knows of one method of request.
type kind struct {
	// dialog is nil for a request that the terminal answers without the user.
	dialog func(request) dialog
	// quiet lists the fields that have no effect on what an answer grants, or that dialog words itself.
	// Any other, known or not, is shown.
	quiet []string
}

func kinds() map[string]kind {
	where := func(others ...string) []string {
		return append(others, "threadId", "turnId", "itemId", "startedAtMs")
	}
	// These two belong to an earlier protocol, and reach only the client that began a conversation in it.
	legacy := kind{}
	return map[string]kind{
		"item/commandExecution/requestApproval": {
			dialog: request.command,
			quiet:  where("approvalId", "reason", "commandActions", "availableDecisions", "proposedExecpolicyAmendment", "proposedNetworkPolicyAmendments"),
		},
		"item/fileChange/requestApproval":  {dialog: request.edit, quiet: where("reason")},
		"item/permissions/requestApproval": {dialog: request.permissions, quiet: where("reason")},
		"item/tool/requestUserInput":       {dialog: request.questions, quiet: []string{"threadId", "turnId", "itemId", "questions", "isBlocking", "autoResolutionMs"}},
		"mcpServer/elicitation/request": {
			dialog: request.elicitation,
			quiet:  []string{"threadId", "turnId", "serverName", "mode", "message", "requestedSchema", "_meta"},
		},
		"item/tool/call": {}, "account/chatgptAuthTokens/refresh": {}, "attestation/generate": {},
		"applyPatchApproval": legacy, "execCommandApproval": legacy,
	}
}

// dialog builds the dialog for the request. forUser is false for one that the
// terminal answers by itself.
func (r request) dialog() (_ dialog, forUser bool) {
	k, known := kinds()[r.method]
	switch {
	case !known:
		unseen := approval.Request{Type: r.method, Facts: without(r.fields, "threadId", "turnId", "itemId", "startedAtMs")}
		return dialog{notice: unseen.Notice("Permission", 1), unknown: true}, true
	case k.dialog == nil:
		return dialog{}, false
	}
	return k.dialog(r), true
}

func (r request) value(name string) json.RawMessage { return approval.Find(r.fields, name).Value }

func (r request) text(name string) string { return textOf(r.fields, name) }

func textOf(fields []approval.Field, name string) string {
	text, _ := approval.Find(fields, name).Text()
	return text
}

// since is when it was asked, or zero.
func (r request) since() time.Time {
	ms, err := strconv.ParseInt(string(r.value("startedAtMs")), 10, 64)
	if err != nil || ms <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}

// shownFields lists the fields that the user has to see. That is all of them
// but the quiet ones and those that have their usual value.
func (r request) shownFields() []approval.Field {
	usual := map[string]string{"kind": "command", "environmentId": "local", "cwd": r.directory}
	return slices.DeleteFunc(without(r.fields, kinds()[r.method].quiet...), func(f approval.Field) bool {
		text, isString := f.Text()
		return isString && text != "" && text == usual[f.Name]
	})
}

// without leaves out the named fields, and those that are null.
func without(fields []approval.Field, names ...string) []approval.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f approval.Field) bool {
		return slices.Contains(names, f.Name) || string(f.Value) == "null"
	})
}

// object is the opposite of approval.Fields.
func object(fields ...approval.Field) json.RawMessage {
	members := make([][]byte, len(fields))
	for i, f := range fields {
		members[i] = fmt.Appendf(nil, "%s:%s", textField("", f.Name).Value, f.Value)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
}

func textField(name, text string) approval.Field {
	value, _ := json.Marshal(text) // a string always encodes
	return approval.Field{Name: name, Value: value}
}

// choose makes a dialog of a notice, given the response for each choice. It takes no choice that the notice does not offer.
func choose(n wire.Notice, responses map[string]any) dialog {
	return dialog{notice: n, respond: func(answer wire.Answer) (any, error) {
		if !slices.ContainsFunc(n.Choices, func(c wire.Choice) bool { return c.Key == answer.Choice }) {
			return nil, fmt.Errorf("this request has no choice %q", answer.Choice)
		}
		return responses[answer.Choice], nil
	}}
}

// permission makes the dialog for a permission, with the responses for once, always and reject.
func (r request) permission(p approval.Request, once, always, reject any) dialog {
	p.NoReason = !r.takesReason
	n := p.Notice("Permission", 1)
	if reason := r.text("reason"); reason != "" {
		const maxReason = 500
		n.Detail = strings.TrimSpace("Codex says: " + wire.Cut(wire.CleanLine(reason), maxReason) + "\n\n" + n.Detail)
	}
	return choose(n, map[string]any{approval.Once: once, approval.Always: always, approval.Reject: reject})
}
