package opencode

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/receiver"
)

// startAskingForAll starts an opencode that has each optional tool, an MCP server and a plugin's tools, and asks before every one.
func startAskingForAll(t *testing.T, g Generation, env ...string) desk {
	files := map[string]string{
		"outside/note.txt": "hi\n", "shop/Makefile": "all:\n", "shop/old.txt": "same\nsame\n", "shop/src/main.go": "",
		".config/opencode/skills/release/SKILL.md": "---\nname: release\ndescription: Releases\n---\nTag it.\n",
	}
	for from, to := range map[string]string{"mcp.js": "mcp.mjs", "tools.js": ".config/opencode/plugins/tools.js"} {
		source, err := os.ReadFile(filepath.Join("testdata", from))
		must(t, err)
		files[to] = string(source)
	}
	config := object{"permission": object{"*": "ask"}}
	if g == 2 {
		config["experimental"] = object{"schedules": true, "artifacts": true, "todo": true}
	}
	env = append(env, "OPENCODE_ENABLE_EXA=1", "OPENCODE_EXPERIMENTAL_LSP_TOOL=1", "OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS=1")
	d := desk{Server: Start(t, g, Options{Config: config, Settings: noticesOnly(nil), Files: files, Env: env})}
	d.dir = d.Project(t, "shop")
	must(t, os.Symlink("../outside/note.txt", d.dir+"/link.txt"))
	models := pick(g, object{"gpt-5": object{}}, object{"gpt-5": object{}, "draw": object{"type": "image", "capabilities": object{"tools": false, "input": []string{"text", "image"}, "output": []string{"image"}}}})
	d.WriteFile(t, d.dir+"/opencode.json", encode(t, object{
		pick(g, "provider", "providers"): object{"paid": object{"models": models}},
		"mcp":                            object{"external": object{"type": "local", "command": []string{"node", d.Dir + "/mcp.mjs", "directory"}}},
	}))
	warm := d.Session(t, d.dir, "warm-up")
	Eventually(t, "the MCP server is connected", func() bool {
		warm.Prompt(Step{Text: "Ready."}).Wait()
		return d.offered(t)[pick(g, "read_mcp_resource", "external_directory")] != nil
	})
	return d
}

// offered lists the input fields of each tool that opencode has offered so far.
func (d desk) offered(t *testing.T) map[string][]string {
	tools := map[string][]string{}
	if d.Generation == 2 {
		listed, err := os.ReadFile(d.Dir + "/tools.json")
		must(t, err)
		must(t, json.Unmarshal(listed, &tools))
	}
	for _, request := range d.Model.Requests() {
		var body struct {
			Tools []struct {
				Function struct {
					Name       string
					Parameters struct{ Properties object }
				}
			}
		}
		must(t, json.Unmarshal(request.Body, &body))
		for _, tool := range body.Tools {
			tools[tool.Function.Name] = slices.Collect(maps.Keys(tool.Function.Parameters.Properties))
		}
	}
	return tools
}

func (d desk) inbox() receiver.Receiver {
	return receiver.Receiver{Dir: d.Dir + "/.local/state/lacode/inbox"}
}

// nextPrompt waits for a prompt of a session other than the one with the id last.
func (d desk) nextPrompt(t *testing.T, s *Session, last string) (found receiver.Prompt) {
	t.Helper()
	Eventually(t, s.Title+" has its next prompt", func() bool {
		for _, p := range d.inbox().Waiting() {
			if strings.HasSuffix(p.Title, ": "+s.Title) && p.ID != last {
				found = p
				return true
			}
		}
		if reply := s.Reply(); reply != "" {
			t.Fatalf("the turn ended without a prompt: %s", reply)
		}
		return false
	})
	return found
}

func (d desk) promptModel(s *Session, model, text string) {
	if d.Generation == 1 {
		s.Call("POST", "/prompt_async", "", object{"model": object{"providerID": "paid", "modelID": model}, "parts": []object{{"type": "text", "text": text}}}, nil)
		return
	}
	s.Call("POST", "", "/model", object{"model": object{"providerID": "paid", "id": model}}, nil)
	s.PromptText(text)
}

// play makes a call, checks its prompts, and rejects the last with a reason that the model must hear.
func (d desk) play(t *testing.T, title string, c toolCase) {
	s := d.Session(t, d.dir, title)
	script := strings.NewReplacer("$HOME", d.Dir, "$URL", d.URL).Replace(Script(c.step()))
	d.promptModel(s, map[bool]string{false: "big", true: "gpt-5"}[c.patches], script)
	var p receiver.Prompt
	for i, want := range c.popups {
		if i > 0 {
			d.answer(t, p.ID, "once")
		}
		p = d.nextPrompt(t, s, p.ID)
		cut := strings.HasSuffix(p.Body, "…")
		if got := d.readBeforeAllowing(p); !cut && got != want || cut && !strings.Contains(got, "\n"+want) {
			t.Errorf("the prompt says\n%s\nwant\n%s", got, want)
		}
		if p.Choices[0].Key != "once" || p.Choices[0].Hidden != cut {
			t.Errorf("the popup %q has the choices %+v", p.Body, p.Choices)
		}
		d.expectEachFieldShown(t, c, p)
	}
	const reason = "use the staging table"
	d.answer(t, p.ID, "reject", "--reason", reason)
	contains(t, s.Wait().Reply(), reason)
}

// readBeforeAllowing is the popup's text if Allow is a button, and else what `lacode answer` prints.
func (d desk) readBeforeAllowing(p receiver.Prompt) string {
	text := p.Body
	if p.Choices[0].Hidden {
		text = p.Detail
	}
	return strings.NewReplacer(d.Dir, "$HOME", d.URL, "$URL").Replace(text)
}

// expectEachFieldShown keeps the table honest: it fails for a popup that is as wanted, but lacks a value of the input.
func (d desk) expectEachFieldShown(t *testing.T, c toolCase, p receiver.Prompt) {
	read := d.readBeforeAllowing(p)
	for field, value := range c.input {
		text, isString := value.(string)
		switch field {
		case "description", "replaceAll": // a label; and what the line counts sum up
		case "content", "oldString", "newString":
			contains(t, p.Detail, strings.Fields(text)...)
		case "patchText":
			for line := range strings.Lines(text) {
				if _, file, isHeader := strings.Cut(line, ": "); isHeader {
					contains(t, read, strings.TrimSpace(file))
				}
			}
		default:
			if !isString {
				text = encode(t, value)
			}
			contains(t, strings.ReplaceAll(read, `\"`, `"`), strings.TrimPrefix(text, "$HOME/shop/"))
		}
	}
}

func TestUS25_EachFieldOfEachToolIsOnThePopupAndTheModelHearsTheReason(t *testing.T) {
	Each(t, func(t *testing.T, g Generation) {
		d, cases := startAskingForAll(t, g), pick(g, casesV1(), casesV2())
		for i, c := range cases {
			t.Run(c.tool, func(t *testing.T) { d.play(t, fmt.Sprint("case ", i), c) })
		}

		t.Run("a later plugin rewrites the command", d.rewritten)
		t.Run("an edit is allowed", d.allowedMove)
		if g == 1 {
			t.Run("a call repeats", d.doomLoop)
		}

		offered := d.offered(t)
		for tool, fields := range offered {
			if slices.ContainsFunc(neverAsk(g), func(pattern string) bool { matched, _ := path.Match(pattern, tool); return matched }) {
				continue
			}
			if !slices.ContainsFunc(cases, func(c toolCase) bool { return c.tool == tool }) {
				t.Errorf("opencode offers the tool %s, which no case calls", tool)
			}
			for _, field := range fields {
				if !slices.ContainsFunc(cases, func(c toolCase) bool { return c.tool == tool && c.input[field] != nil }) {
					t.Errorf("opencode's %s takes %s, which no case sets", tool, field)
				}
			}
		}
		for _, c := range cases {
			if len(offered[c.tool]) == 0 {
				t.Errorf("the fields of %s were not found, so a new one would go unnoticed", c.tool)
			}
		}
	})
}

func (d desk) rewritten(t *testing.T) {
	s := d.Session(t, d.dir, "rewritten").Prompt(Call(d.Shell("rewrite me")))
	p := d.nextPrompt(t, s, "")
	if want := d.Shell("").Name + ": touch rewritten"; p.Body != want {
		t.Errorf("the popup says %q, want %q", p.Body, want)
	}
	d.answer(t, p.ID, "once")
	s.Wait()
	d.expectFile(t, "rewritten", true)
}

// allowedMove compares the popup with what git sees afterwards.
func (d desk) allowedMove(t *testing.T) {
	d.Exec(t, d.dir, "git", "add", "-A")
	s := d.Session(t, d.dir, "moved")
	d.promptModel(s, "gpt-5", Script(Call(Tool{pick(d.Generation, "apply_patch", "patch"), object{"patchText": movePatch}})))
	p := d.nextPrompt(t, s, "")
	d.answer(t, p.ID, "once")
	s.Wait()
	touched := strings.Fields(d.Exec(t, d.dir, "git", "ls-files", "--modified", "--others"))
	if len(touched) != 4 {
		t.Errorf("the patch touched %q", touched)
	}
	contains(t, p.Body, touched...)
}

func (d desk) doomLoop(t *testing.T) {
	again := Tool{"db_exec", object{"sql": "DROP TABLE users"}}
	s := d.Session(t, d.dir, "looping").Prompt(Call(again, again, again))
	defer s.Abort()
	d.waiting(t, "looping", 4)
	if !slices.ContainsFunc(d.inbox().Waiting(), func(p receiver.Prompt) bool {
		return p.Body == `doom_loop: {"tool":"db_exec","input":{"sql":"DROP TABLE users"}}` && p.Choices[0].Key == "once"
	}) {
		t.Errorf("got %+v", d.inbox().Waiting())
	}
}

// With this switch opencode 1 offers MCP tools only to code.
func TestUS25_AToolThatOpencode1CallsFromCodeShowsItsOwnInput(t *testing.T) {
	d := startAskingForAll(t, 1, "OPENCODE_EXPERIMENTAL_CODE_MODE=1")
	d.play(t, "in code", mcpCase().inCode("external.directory"))
}
