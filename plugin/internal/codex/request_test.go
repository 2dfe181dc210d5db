package codex

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	editApproval  = "item/fileChange/requestApproval"
	elicitation   = "mcpServer/elicitation/request"
	questionsCall = "item/tool/requestUserInput"
	emptyForm     = `"serverName":"notes","mode":"form","requestedSchema":{"type":"object","properties":{}}`
)

// A sample is a request, with the keys of its choices and texts that the user must see.
type sample struct {
	name, method, params, changes string
	choices                       string
	shows                         []string
}

func samples() []sample {
	const rule = `"availableDecisions":["accept",{"acceptWithExecpolicyAmendment":{"execpolicy_amendment":["git","push it"]}},"cancel"]`
	const update = `{"path":"/p/a","kind":{"type":"update","move_path":"/etc/b"},"diff":"@@ -1 +1 @@\n-x\n+y\n"}`
	return []sample{
		{"a command", commandApproval, `{"command":"/bin/bash -lc 'rm -r x'","cwd":"/p","kind":"command","reason":"Tidy",` + rule + `}`, "",
			"once always reject", []string{"shell: rm -r x", "Codex says: Tidy", "starts with `git \"push it\"`"}},
		{"another shell", commandApproval, `{"command":"/tmp/bash -lc ls"}`, "", "once reject", []string{"/tmp/bash -lc ls"}},
		{"another place", commandApproval, `{"command":"ls","cwd":"/etc","environmentId":"prod"}`, "", "once reject", []string{"cwd /etc", "environmentId prod"}},
		{"more permissions", commandApproval, `{"command":"ls","additionalPermissions":{"network":{"enabled":true}}}`, "", "once reject", []string{`{"network":{"enabled":true}}`}},
		{"an unknown field", commandApproval, `{"command":"ls","runAs":"root"}`, "", "once reject", []string{"runAs root"}},
		{"an unknown kind", commandApproval, `{"command":"ls","kind":"install"}`, "", "reject", []string{"install"}},
		{"an unknown rule", commandApproval, `{"command":"ls","availableDecisions":["accept",{"acceptWithExecpolicyAmendment":{"execpolicy_amendment":["ls"],"all":true}}]}`, "", "once reject", nil},
		{"no accept on offer", commandApproval, `{"command":"ls","availableDecisions":["cancel"]}`, "", "reject", nil},
		{"no command", commandApproval, `{"command":null}`, "", "reject", nil},
		{"two commands", commandApproval, `{"command":"ls","command":"rm x"}`, "", "reject", []string{"rm x"}},
		{"the network", commandApproval, `{"networkApprovalContext":{"host":"example.test","protocol":"https"},"availableDecisions":["accept","acceptForSession"]}`, "",
			"once always reject", []string{"example.test", "this host for the rest of the session"}},
		{"an edit", editApproval, `{"grantRoot":"/etc"}`, `[` + update + `,{"path":"/p/c","kind":{"type":"delete"},"diff":"gone\n"}]`,
			"once always reject", []string{"/etc/b", "grantRoot /etc", "+y", "-gone"}},
		{"an edit that was not seen", editApproval, `{}`, "", "reject", nil},
		{"an unknown change", editApproval, `{}`, `[{"path":"/p/a","kind":{"type":"add"},"diff":"","mode":"4755"}]`, "once always reject", []string{`"mode":"4755"`}},
		{"a wider sandbox", "item/permissions/requestApproval", `{"permissions":{"fileSystem":{"write":["/srv"]},"network":null}}`, "", "once always reject", []string{"/srv"}},
		{"an MCP tool", elicitation, `{` + emptyForm + `,"message":"Sure?","_meta":{"codex_approval_kind":"mcp_tool_call","persist":["session"],"tool_name":"add","tool_params":{"text":"hi"}}}`, "",
			"once always reject", []string{"notes.add", `{"text":"hi"}`, "Sure?"}},
		{"an MCP tool without its input", elicitation, `{` + emptyForm + `,"message":"Sure?","_meta":{"codex_approval_kind":"mcp_tool_call"}}`, "", "reject", nil},
		{"a confirmation", elicitation, `{` + emptyForm + `,"message":"Drop the table?"}`, "", "yes no", []string{"notes: Drop the table?"}},
		{"a form", elicitation, `{"serverName":"notes","mode":"form","message":"Who?","requestedSchema":{"properties":{"name":{}}}}`, "", "", []string{"Who?"}},
		{"a question", questionsCall, `{"questions":[{"id":"q","question":"Which?","options":[{"label":"A"},{"label":"B"}]}]}`, "", "1 2", []string{"Which?"}},
		{"a secret", questionsCall, `{"questions":[{"id":"q","question":"Key?","isSecret":true}]}`, "", "", []string{"Key?"}},
		{"a permission as a question", questionsCall, `{"questions":[{"id":"mcp_tool_call_approval_1","question":"Run?","options":[{"label":"Allow"}]}]}`, "", "", []string{"Run?"}},
		{"a question with an unknown field", questionsCall, `{"questions":[{"id":"q","question":"Which?","grants":"all","options":[{"label":"A"}]}]}`, "", "", []string{"Which?"}},
		{"an unknown request", "item/launch/requestApproval", `{"target":"moon"}`, "", "", []string{"item/launch/requestApproval", "target moon"}},
	}
}

func (s sample) dialog() (dialog, bool) {
	r := newRequest(s.method, json.RawMessage(s.params))
	if r.directory = "/p"; s.changes != "" {
		r.changes = json.RawMessage(s.changes)
	}
	return r.dialog()
}

// offered lists the keys of the choices that lead to a response.
func offered(d dialog) (keys []string) {
	for _, key := range []string{"once", "always", "reject", "yes", "no", "1", "2"} {
		if d.respond == nil {
			break
		}
		if _, err := d.respond(wire.Answer{Choice: key}); err == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

func TestNobodyApprovesWhatTheyDidNotSee(t *testing.T) {
	for _, s := range samples() {
		t.Run(s.name, func(t *testing.T) {
			d, _ := s.dialog()
			equal(t, offered(d), strings.Fields(s.choices))
			for _, text := range s.shows {
				if whole := d.notice.Body + "\n" + d.notice.Detail; !strings.Contains(whole, text) {
					t.Errorf("%q is missing from:\n%s", text, whole)
				}
			}
		})
	}
}

func TestEachChoiceGrantsNoMoreThanItSays(t *testing.T) {
	for name, want := range map[string][]string{
		"a command": {`{"decision":"accept"}`, `{"decision":{"acceptWithExecpolicyAmendment":{"execpolicy_amendment":["git","push it"]}}}`, `{"decision":"decline"}`},
		"an edit":   {`{"decision":"accept"}`, `{"decision":"acceptForSession"}`, `{"decision":"decline"}`},
		"a wider sandbox": {
			`{"permissions":{"fileSystem":{"write":["/srv"]},"network":null},"scope":"turn"}`,
			`{"permissions":{"fileSystem":{"write":["/srv"]},"network":null},"scope":"session"}`, `{"permissions":{},"scope":"turn"}`,
		},
		"an MCP tool": {
			`{"action":"accept","content":{},"_meta":null}`, `{"action":"accept","content":{},"_meta":{"persist":"session"}}`, `{"action":"decline","content":null,"_meta":null}`,
		},
	} {
		d, _ := samples()[slices.IndexFunc(samples(), func(s sample) bool { return s.name == name })].dialog()
		var got []string
		for _, key := range offered(d) {
			response, _ := d.respond(wire.Answer{Choice: key})
			got = append(got, string(encode(response)))
		}
		equal(t, got, want)
	}
}

func TestOnlyOnePlainWordIsTakenOutOfAShellsCommand(t *testing.T) {
	for quoted, want := range map[string]string{
		`ls`: "ls", `'a b'`: "a b", `"it's"' $x'`: "it's $x", `"a \"b\" \\"`: `a "b" \`,
		`ls; rm x`: "", `'ls' x`: "", `"$(rm x)"`: "", `'open`: "", `''`: "",
	} {
		command := "/bin/bash -lc " + quoted
		if want == "" {
			want = command
		}
		equal(t, scriptOf(command), want)
	}
}

// Whatever the daemon asks, the prompt can be sent and each of its choices can be answered.
func FuzzRequest(f *testing.F) {
	for _, s := range samples() {
		f.Add(s.method, s.params, s.changes)
	}
	f.Fuzz(func(t *testing.T, method, params, changes string) {
		if changes != "" && !json.Valid([]byte(changes)) {
			return // they come out of a message that was decoded
		}
		d, forUser := sample{method: method, params: params, changes: changes}.dialog()
		if !forUser {
			return
		}
		_, err := wire.Encode(d.notice)
		must(t, err)
		for _, key := range offered(d) {
			response, _ := d.respond(wire.Answer{Choice: key})
			if data, err := json.Marshal(response); err != nil || string(data) == "null" {
				t.Errorf("%s gives %s, %v", key, data, err)
			}
		}
	})
}
