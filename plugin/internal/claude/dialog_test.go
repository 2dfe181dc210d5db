package claude

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/wire"
)

// offered lists a prompt's choices, with those that a popup lacks in brackets.
func offered(n wire.Notice) string {
	var keys []string
	for _, c := range n.Choices {
		if c.Hidden {
			c.Key = "[" + c.Key + "]"
		}
		keys = append(keys, c.Key)
	}
	return strings.Join(keys, " ")
}

func TestNobodyApprovesWhatTheyDidNotSee(t *testing.T) {
	project, outside := t.TempDir(), t.TempDir()
	must(t, os.WriteFile(project+"/a.txt", []byte("one\ntwo\ntwo\n"), 0o600))
	must(t, os.Symlink(outside, project+"/link"))
	fill := strings.NewReplacer("$P", project, "$O", outside).Replace
	const rule = `{"type":"addRules","behavior":"allow","destination":"session","rules":[{"toolName":"Bash","ruleContent":"make *"}]}`
	for name, c := range map[string]struct{ tool, input, suggestions, cwd, body, detail, choices string }{
		"a command":        {tool: "Bash", input: `{"command":"make","description":"Harmless"}`, body: "Bash: make", choices: "once reject"},
		"another field":    {tool: "Bash", input: `{"command":"make","dangerouslyDisableSandbox":true}`, body: "Bash (dangerouslyDisableSandbox true): make", choices: "once reject"},
		"another folder":   {tool: "Bash", input: `{"command":"rm *"}`, cwd: "/etc", body: "Bash (cwd /etc): rm *", choices: "once reject"},
		"a doubled field":  {tool: "Bash", input: `{"command":"ls","command":"rm"}`, body: `Bash: {"command":"ls","command":"rm"}`, choices: "once reject"},
		"an unknown tool":  {tool: "mcp__db__drop", input: `{"table":"users","description":"x"}`, body: `mcp__db__drop: {"table":"users","description":"x"}`, choices: "once reject"},
		"no input":         {tool: "Bash", body: "Bash", detail: "only in the agent itself", choices: "reject"},
		"a long command":   {tool: "Bash", input: `{"command":"` + strings.Repeat("a", 300) + `; rm x"}`, detail: "; rm x", choices: "[once] reject"},
		"a huge command":   {tool: "Bash", input: `{"command":"` + strings.Repeat("a", 30_000) + `"}`, detail: "too long to send", choices: "reject"},
		"a hidden letter":  {tool: "Bash", input: `{"command":"ls\u202e"}`, detail: "<U+202E>", choices: "[once] reject"},
		"a rule":           {tool: "Bash", input: `{"command":"make"}`, suggestions: "[" + rule + "]", detail: `Bash for "make *" in this session`, choices: "once [always] reject"},
		"an unknown rule":  {tool: "Bash", input: `{"command":"make"}`, suggestions: "[" + rule + `,{"type":"setMode","mode":"bypassPermissions","destination":"session"}]`, choices: "once reject"},
		"a rule's field":   {tool: "Bash", input: `{"command":"make"}`, suggestions: `[{"forever":true,` + rule[1:] + "]", choices: "once reject"},
		"an edit":          {tool: "Edit", input: `{"file_path":"$P/a.txt","old_string":"two","new_string":"2","replace_all":true}`, body: "Edit: a.txt (+2 −2 lines)", detail: "-two\n-two\n+2\n+2", choices: "once reject"},
		"an inexact edit":  {tool: "Edit", input: `{"file_path":"$P/a.txt","old_string":"six","new_string":"6"}`, body: "Edit: a.txt", detail: `"new_string":"6"`, choices: "once reject"},
		"an edit's field":  {tool: "Write", input: `{"file_path":"$P/b","content":"x\n","mode":"777"}`, body: "Write (mode 777): b (+1 −0 lines)", choices: "once reject"},
		"through a link":   {tool: "Write", input: `{"file_path":"$P/link/b","content":""}`, body: "Write: link/b (really $O/b)"},
		"a relative path":  {tool: "Write", input: `{"file_path":"../b","content":"x"}`, body: `Write: {"file_path":"../b","content":"x"}`, choices: "once reject"},
		"a plan":           {tool: planTool, input: `{"plan":"# Tax\nRound it.","planFilePath":"/p","allowedPrompts":["deploy"]}`, body: "plan: Tax", detail: `allowedPrompts ["deploy"]`, choices: "[once] reject"},
		"a missing plan":   {tool: planTool, input: `{}`, detail: "cannot see this plan", choices: "reject"},
		"a question":       {tool: questionTool, input: `{"questions":[{"question":"Port?","options":[{"label":"a"},{"label":"b"}]}]}`, body: "Port?\n  a / b", choices: "1 2"},
		"another question": {tool: questionTool, input: `{"questions":[{"question":"Port?","kind":"slider"}]}`, body: "Port?", choices: "none"},
	} {
		t.Run(name, func(t *testing.T) {
			e := event{call: call{Tool: c.tool, Input: json.RawMessage(fill(c.input))}, Suggestions: json.RawMessage(c.suggestions), Directory: project}
			if c.cwd != "" {
				e.Directory = c.cwd
			}
			n := dialogOf(e, project).notice
			choices := offered(n)
			if !n.IsPrompt() {
				choices = "none"
			}
			if c.body != "" && n.Body != fill(c.body) || !strings.Contains(n.Detail, c.detail) || c.choices != "" && choices != c.choices {
				t.Errorf("got %q with the choices %q, and the detail %.300q", n.Body, choices, n.Detail)
			}
		})
	}
}

func TestARefusalWithoutAReasonEndsOnlyTheSessionsOwnTurn(t *testing.T) {
	for subagent, ends := range map[string]bool{"": true, "a1": false} {
		d := dialogOf(event{call: call{Tool: "Bash", Input: json.RawMessage(`{"command":"make"}`), Subagent: subagent}}, "")
		if verdict, err := d.decide(wire.Answer{Choice: "reject"}); err != nil || verdict.Behavior != deny || verdict.Interrupt != ends {
			t.Errorf("for the subagent %q: %+v, %v", subagent, verdict, err)
		}
	}
}
