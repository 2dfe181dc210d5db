package codex

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lacode-dev/lacode/internal/session/approval"
)

type decision struct {
	Decision any `json:"decision"`
}

// command is the dialog for a command, for input to a running one, or for a command's access to the network.
func (r request) command() dialog {
	fields := r.shownFields()
	for i, f := range fields {
		if text, isString := f.Text(); isString && f.Name == "command" {
			fields[i] = textField(f.Name, scriptOf(text))
		}
	}
	p := approval.Request{Type: "shell"}
	network := approval.Find(fields, "networkApprovalContext").Value != nil
	if network {
		p.Type = "network"
	}
	offered := []json.RawMessage{json.RawMessage(`"accept"`)}
	_ = json.Unmarshal(r.value("availableDecisions"), &offered) // older releases name none
	mayAccept := slices.ContainsFunc(offered, func(d json.RawMessage) bool { return string(d) == `"accept"` })
	knownKind := slices.Contains([]string{"", "command", "writeStdin"}, r.text("kind"))
	if mayAccept && knownKind && (network || r.text("command") != "") {
		p.Calls = []approval.Call{{Tool: p.Type, Input: object(fields...), Subject: "command"}}
	} else {
		p.Facts = fields
	}
	var always json.RawMessage
	for _, d := range offered {
		// Codex lists the narrowest first.
		if p.Scope == "" {
			always, p.Scope = d, scopeOf(d, network)
		}
	}
	// Unlike the terminal's No, which also interrupts the turn, "decline" lets the model go on.
	return r.permission(p, decision{"accept"}, decision{always}, decision{"decline"})
}

// scopeOf describes what a decision would allow beyond this one request. It is
// empty for a decision that lacode does not fully understand.
func scopeOf(decision json.RawMessage, network bool) string {
	if string(decision) == `"acceptForSession"` {
		if network {
			return "this host for the rest of the session"
		}
		return "this same request for the rest of the session"
	}
	var rule struct {
		AcceptWithExecpolicyAmendment *struct {
			Prefix []string `json:"execpolicy_amendment"`
		}
	}
	if approval.DecodeWhole(decision, &rule) != nil || rule.AcceptWithExecpolicyAmendment == nil || len(rule.AcceptWithExecpolicyAmendment.Prefix) == 0 {
		return ""
	}
	words := rule.AcceptWithExecpolicyAmendment.Prefix
	for i, word := range words {
		if word == "" || strings.ContainsFunc(word, needsQuotes) {
			words[i] = strconv.Quote(word)
		}
	}
	return fmt.Sprintf("every command that starts with `%s`, outside the sandbox and in all later sessions too: Codex saves that as a rule", strings.Join(words, " "))
}

// scriptOf takes the script out of "/bin/bash -lc SCRIPT", as the terminal does.
// The model may name any program as the shell, so only the system's own are left out.
func scriptOf(command string) string {
	for _, shell := range []string{"/bin/bash", "/usr/bin/bash", "/bin/zsh", "/usr/bin/zsh", "/bin/sh", "/usr/bin/sh"} {
		if quoted, wrapped := strings.CutPrefix(command, shell+" -lc "); wrapped {
			if script, isOneWord := unquote(quoted); isOneWord && script != "" {
				return script
			}
		}
	}
	return command
}

func needsQuotes(r rune) bool {
	plain := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("_-+./:@=,", r)
	return !plain
}

// unquote reads one shell word, as Codex quotes it. isOneWord is false for
// anything that a shell would split or expand.
func unquote(quoted string) (_ string, isOneWord bool) {
	var word strings.Builder
	var open byte
	for i := 0; i < len(quoted); i++ {
		switch b := quoted[i]; {
		case open == 0 && (b == '\'' || b == '"'):
			open = b
		case open != 0 && b == open:
			open = 0
		case open == '"' && b == '\\' && i+1 < len(quoted) && strings.IndexByte("\\\"$`", quoted[i+1]) >= 0:
			i++
			word.WriteByte(quoted[i])
		case open == '"' && strings.IndexByte("\\$`", b) >= 0, open == 0 && needsQuotes(rune(b)):
			return "", false
		default:
			word.WriteByte(b)
		}
	}
	return word.String(), open == 0
}

// permissions is the dialog for a wider sandbox, which the model asks for ahead of the commands that need it.
func (r request) permissions() dialog {
	type grant struct {
		Permissions json.RawMessage `json:"permissions"`
		Scope       string          `json:"scope"`
	}
	asked, fields := r.value("permissions"), r.shownFields()
	p := approval.Request{Type: "sandbox", Scope: "these permissions for the rest of the session", Facts: fields}
	if len(approval.Fields(asked)) > 0 {
		p.Facts = append([]approval.Field{textField("for", "the rest of this turn")}, without(fields, "permissions")...)
		p.Calls = []approval.Call{{Tool: p.Type, Input: object(without(approval.Fields(asked))...)}}
	}
	return r.permission(p, grant{asked, "turn"}, grant{asked, "session"}, grant{object(), "turn"})
}
