package opencode

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/session/sessiontest"
	"github.com/lacode-dev/lacode/internal/wire"
)

func popupFor(t *testing.T, at workspace, event string) sessiontest.Popup {
	t.Helper()
	var p permission
	if err := json.Unmarshal([]byte(event), &p); err != nil {
		t.Fatal(err)
	}
	return sessiontest.Popup{Notice: p.request(at).Notice("Permission", 1)}
}

// The tools of the real opencodes are in tests/opencode. These are the requests that they are hard to bring to.
func TestUS25_WhatARequestShowsAndWhetherItCanBeAllowed(t *testing.T) {
	const code = `{"tool":"execute","input":{"code":"run()"}}`
	for name, c := range map[string]struct {
		event, body string
		allowable   bool
	}{
		"a new field": {`{"type":"bash","patterns":["ls"],"calls":[{"tool":"bash","input":{"command":"ls","env":{"A":"b"},"Command":"rm x"}}]}`,
			`bash (env {"A":"b"}, Command "rm x"): ls`, true},
		"a command that is a list": {`{"type":"bash","patterns":["ls"],"calls":[{"tool":"bash","input":{"command":["ls","x"]}}]}`,
			`bash (for ls): {"command":["ls","x"]}`, true},
		"a command that a hook changed": {`{"type":"bash","patterns":["rm x"],"metadata":{"command":"rm x"},"calls":[{"tool":"bash","input":{"command":"ls"}}]}`,
			`bash (for "rm x", command "rm x"): ls`, true},
		"a path that only opencode names": {`{"type":"edit","patterns":["a","b"],"metadata":{"files":[{"movePath":"/p/c"}]},"calls":[{"tool":"write","input":{"filePath":"a"}}]}`,
			`edit (for b, /p/c): a`, true},
		"an edit with a new field": {`{"type":"edit","patterns":["a"],"calls":[{"tool":"write","input":{"filePath":"a","content":"x","mode":"4755"}}]}`,
			`edit (mode 4755): a`, true},
		"a patch in a new format": {`{"type":"edit","patterns":["a"],"calls":[{"tool":"apply_patch","input":{"patchText":"rm a"}}]}`,
			`edit: a, for apply_patch: {"patchText":"rm a"}`, true},
		"two calls with one id": {`{"type":"bash","patterns":["ls"],"calls":[{"tool":"bash","input":{"command":"ls"}},{"tool":"bash","input":{"command":"rm x"}}]}`,
			`bash: ls, for bash: {"command":"ls"}, for bash: {"command":"rm x"}`, true},
		"one of two in code": {`{"type":"db","patterns":["*"],"metadata":{"input":{"n":2}},"calls":[` + code + `,{"tool":"db","input":{"n":1}},{"tool":"db","input":{"n":2}}]}`,
			`db: {"n":2}`, true},
		"either of two in code": {`{"type":"db","patterns":["*"],"calls":[` + code + `,{"tool":"db","input":{"n":1}},{"tool":"db","input":{"n":2}}]}`,
			`db: for execute: {"code":"run()"}, for db: {"n":1}, for db: {"n":2}`, true},
		"no call":                 {`{"type":"db_exec","patterns":["prod"]}`, `db_exec: prod`, false},
		"a call without an input": {`{"type":"db_exec","patterns":["prod"],"calls":[{"tool":"db_exec"}]}`, `db_exec: prod`, false},

		"0.1.0: a command": {`{"type":"bash","patterns":["ls"],"command":"ls","input":"{\"command\":\"ls\",\"workdir\":\"src\"}"}`,
			`bash: {"command":"ls","workdir":"src"}`, true},
		"0.1.0: an unknown type": {`{"type":"db_exec","patterns":["prod"],"input":"{\"sql\":\"DROP TABLE users\"}"}`,
			`db_exec (for prod): {"sql":"DROP TABLE users"}`, true},
		"0.1.0: an edit, which may move":  {`{"type":"edit","patterns":["a.txt"],"always":["*"],"diff":"@@ -1 +1 @@\n-a\n+b"}`, `edit: a.txt`, false},
		"0.1.0: an input that was cut":    {`{"type":"db_exec","patterns":["prod"],"input":"{\"sql\":\"DROP"}`, `db_exec: prod`, false},
		"0.1.0: a command with no input ": {`{"type":"Bash","patterns":["ls"],"command":"ls"}`, `Bash (command ls): ls`, false},
	} {
		t.Run(name, func(t *testing.T) {
			p := popupFor(t, workspace{generation: 1, directory: "/p", project: "/p"}, c.event)
			same(t, p.Body, c.body)
			same(t, slices.ContainsFunc(p.Choices, func(c wire.Choice) bool { return c.Key != "reject" }), c.allowable)
		})
	}
}

func TestUS25_AnEditNamesTheFileThatItReaches(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	dir := home + "/shop"
	err = cmp.Or(err, os.MkdirAll(dir, 0o700), os.MkdirAll(home+"/.ssh/old", 0o700), os.Symlink(dir, home+"/alias"),
		os.Symlink("../.bashrc", dir+"/notes"), os.Symlink("../.ssh/old", dir+"/keys"), os.WriteFile(dir+"/Makefile", nil, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		generation        int
		tool, input, body string
	}{
		{1, "write", `{"filePath":"a"}`, "edit: a"},
		{1, "write", `{"filePath":"notes"}`, "edit: notes (really HOME/.bashrc)"},
		{1, "write", `{"filePath":"HOME/alias/keys/../config"}`, "edit: config (really HOME/.ssh/config)"},
		{2, "write", `{"path":"HOME/alias/keys/../config"}`, "edit: config"},
		{1, "write", `{"filePath":"~/x"}`, "edit: ~/x"},
		{2, "write", `{"path":"~/x"}`, "edit: HOME/x"},
		{1, "apply_patch", `{"patchText":"*** Delete File: notes\n*** Delete File: keys/id"}`, "edit: delete notes, delete keys/id (really HOME/.ssh/old/id)"},
		{1, "apply_patch", `{"patchText":"*** Update File: a\r\n*** Move to: Makefile\r\n *** Add File: context"}`, "edit: move a over Makefile"},
		{2, "patch", `{"patchText":"\ufeff *** Update File: a\n*** Move to: notes"}`, "edit: move a to notes (really HOME/.bashrc)"},
		{2, "patch", `{"patchText":"*** Add File: a\rb"}`, `edit: "a\rb"`},
	} {
		event := `{"type":"edit","calls":[{"tool":"` + c.tool + `","input":` + strings.ReplaceAll(c.input, "HOME", home) + `}]}`
		at := workspace{generation: c.generation, directory: home + "/alias", home: home}
		same(t, popupFor(t, at, event).Body, strings.ReplaceAll(c.body, "HOME", home))
	}
}

// FuzzPrompt builds a request from parts that it keeps, and holds that whoever can allow it can read each
// of them: on the popup for a button, and in all that `lacode answer` prints for any other choice.
func FuzzPrompt(f *testing.F) {
	f.Add("bash", "bash", "ls", "command", "ls && rm x", "workdir", "src", uint16(0), false)
	f.Add("Bash", "run", "git status", "command", "git status && rm -rf src", "x", "", uint16(0), false)
	f.Add("db_exec", "db_exec", "prod", "sql", "DROP TABLE users", "diff", "x", uint16(0), true)
	f.Add("edit", "write", "b", "filePath", "a", "mode", "4755", uint16(0), false)
	f.Add("external_directory", "read", "/etc", "path", "/etc/passwd", "limit", "1", uint16(0), true)
	f.Add("bash", "bash", "x", "command", "ab", "timeout", "\"\\", uint16(100), false)
	f.Add("bash", "bash", "x", "command", "\"\\", "timeout", "1", uint16(12000), false)
	f.Fuzz(func(t *testing.T, kind, name, pattern, field, value, otherField, otherValue string, repeat uint16, second bool) {
		input := map[string]string{field: strings.Repeat(wire.Cut(value, 50), 1+int(repeat)), otherField: otherValue}
		event, _ := json.Marshal(object{"type": kind, "patterns": []string{pattern}, "always": []string{pattern}, "calls": []object{{"tool": name, "input": input}}})
		at := workspace{generation: map[bool]int{false: 1, true: 2}[second], directory: "/nowhere", project: "/nowhere", home: "/nowhere"}
		p := popupFor(t, at, string(event))
		if _, err := wire.Encode(p.Notice); err != nil {
			t.Error(err)
		}

		parts := []string{kind, pattern}
		for field, value := range input {
			// A popup may leave out only the content of an edit, and the model's own label for a call.
			content := slices.Contains([]string{"edit", "write", "patch", "apply_patch"}, name) &&
				slices.Contains([]string{"content", "oldString", "newString", "replaceAll", "patchText"}, field)
			label := slices.Contains([]string{"bash", "shell", "task", "subagent"}, name) && field == "description"
			if !content && !label {
				parts = append(parts, value)
			}
		}
		for _, choice := range p.Choices {
			read := p.Body
			if choice.Hidden {
				read += p.Detail
			}
			for _, part := range parts {
				if missing := missingWord(read, part); missing != "" && choice.Key != "reject" {
					t.Errorf("%q is offered, and %q is not in %.400q", choice.Label, missing, read)
				}
			}
			if length := len([]rune(p.Body)); !choice.Hidden && choice.Key != "reject" && length > 160+24 {
				t.Errorf("a button allows %d characters", length)
			}
		}
	})
}

// missingWord returns a run of letters and digits of part that text lacks. Quoting changes only what is between such runs.
func missingWord(text, part string) string {
	// A path is shown from the session's directory, and without its detours.
	if strings.Contains(part, "..") || strings.Contains(part, "nowhere") {
		return ""
	}
	for word := range strings.FieldsFuncSeq(part, func(r rune) bool { return r < '0' || r > '9' && r < 'A' || r > 'Z' && r < 'a' || r > 'z' }) {
		if !strings.Contains(text, word) {
			return word
		}
	}
	return ""
}
