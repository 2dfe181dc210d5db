package opencode

import "encoding/json"

// A toolCase is a call of one tool, and the body of each prompt that it raises. All but the
// last are allowed. In its texts $HOME is the home, $HOME/shop the project, and $URL opencode's own server.
type toolCase struct {
	tool  string
	input object
	// code is the tool's name in code, if it is called from there.
	code string
	// patches selects the model that is given the patch tool in place of edit and write.
	patches bool
	popups  []string
}

func call(tool string, input object, popups ...string) toolCase {
	return toolCase{tool: tool, input: input, popups: popups}
}

func (c toolCase) inCode(name string) toolCase {
	c.code = name
	return c
}

func (c toolCase) withPatches() toolCase {
	c.patches = true
	return c
}

// step is what the model does.
func (c toolCase) step() Step {
	if c.code == "" {
		return Call(Tool{c.tool, c.input})
	}
	input, _ := json.Marshal(c.input)
	return Call(Tool{"execute", object{"code": "return await tools." + c.code + "(" + string(input) + ")"}})
}

const (
	movePatch    = "*** Begin Patch\n*** Update File: a.txt\n*** Move to: Makefile\n@@\n-hello\n+bye\n*** Add File: new.txt\n+new\n*** Delete File: old.txt\n*** End Patch"
	outsidePatch = "*** Begin Patch\n*** Update File: a.txt\n*** Move to: $HOME/outside/b.txt\n@@\n-hello\n+bye\n*** End Patch"
	page         = "$URL/page"
)

// commonCases are spelled alike in both generations, but for these names.
func commonCases(shell, path, patch string) []toolCase {
	return []toolCase{
		call(shell, object{"command": "git status && rm -rf src"}, shell+": git status && rm -rf src"),
		call(shell, object{"command": "ls", "workdir": "$HOME/outside"},
			"external_directory: $HOME/outside, for "+shell+" (workdir $HOME/outside): ls", shell+" (workdir $HOME/outside): ls"),
		call("read", object{path: "a.txt", "offset": 2, "limit": 7}, "read (limit 7, offset 2): a.txt"),
		call("read", object{path: "$HOME/outside/note.txt"}, "external_directory: $HOME/outside, for read: $HOME/outside/note.txt"),
		call("write", object{path: "$HOME/shop/new.txt", "content": "one\ntwo\n"}, "edit: new.txt (+2 −0 lines)"),
		call("write", object{path: "link.txt", "content": "one\n"}, "edit: link.txt (really $HOME/outside/note.txt) (+1 −1 lines)"),
		call("write", object{path: "$HOME/outside/new.txt", "content": "one\n"},
			"external_directory: $HOME/outside, for write: $HOME/outside/new.txt", "edit: $HOME/outside/new.txt (+1 −0 lines)"),
		call("edit", object{path: "old.txt", "oldString": "same", "newString": "other", "replaceAll": true}, "edit: old.txt (+2 −2 lines)"),
		call(patch, object{"patchText": movePatch}, "edit: move a.txt over Makefile, new.txt, delete old.txt (+2 −3 lines)").withPatches(),
		call(patch, object{"patchText": outsidePatch},
			"external_directory: $HOME/outside, for "+patch+": move a.txt to $HOME/outside/b.txt", "edit: move a.txt to $HOME/outside/b.txt (+1 −1 lines)").withPatches(),
		call("webfetch", object{"url": page, "format": "html", "timeout": 9}, "webfetch (format html, timeout 9): "+page),

		// The tools of testdata/tools.js.
		call("db_exec", object{"sql": "DROP TABLE users"}, `db_exec (for prod): {"sql":"DROP TABLE users"}`),
		call("run", object{"command": "git status && rm -rf src"}, `Bash: "git status", for run: {"command":"git status && rm -rf src"}`),
		call("deploy", object{"command": "git status", "host": "prod"}, `bash: "git status", for deploy: {"command":"git status","host":"prod"}`),
		call("wipe", object{"folder": "/srv"}, `edit (diff "@@ -1 +1 @@\n-a\n+b\n"): a.txt, for wipe: {"folder":"/srv"}`),
	}
}

// mcpCase calls the tool "directory" of the MCP server "external", whose permission has the type of one of opencode's own.
func mcpCase() toolCase {
	return call("external_directory", object{"sql": "DROP TABLE users"}, `external_directory: {"sql":"DROP TABLE users"}`)
}

func casesV1() []toolCase {
	return append(commonCases("bash", "filePath", "apply_patch"),
		call("bash", object{"command": "make", "workdir": "src", "timeout": 5000}, "bash (timeout 5000, workdir src): make"),
		call("glob", object{"pattern": "*.go", "path": "src"}, "glob (path src): *.go"),
		call("grep", object{"pattern": "key", "path": "src", "include": "*.env"}, "grep (include *.env, path src): key"),
		call("task", object{"subagent_type": "general", "description": "Look", "prompt": "Drop it", "task_id": "ses_1", "command": "/go", "background": true},
			"task (background true, command /go, subagent_type general, task_id ses_1): Drop it"),
		call("todowrite", object{"todos": []object{{"content": "Test", "status": "pending", "priority": "low"}}},
			`todowrite: {"todos":[{"content":"Test","priority":"low","status":"pending"}]}`),
		call("skill", object{"name": "release"}, "skill: release"),
		call("lsp", object{"operation": "hover", "filePath": "a.txt", "line": 3, "character": 4, "query": "x"}, "lsp (character 4, line 3, operation hover, query x): a.txt"),
		call("websearch", object{"query": "go vet", "numResults": 3, "livecrawl": "preferred", "type": "deep", "contextMaxCharacters": 99},
			"websearch (contextMaxCharacters 99, livecrawl preferred, numResults 3, type deep, provider exa): go vet"),
		call("list_mcp_resources", object{"server": "external"}, `read: mcp:external:*, for list_mcp_resources: {"server":"external"}`),
		call("list_mcp_resource_templates", object{"server": "external"}, `read: mcp:external:*, for list_mcp_resource_templates: {"server":"external"}`),
		call("read_mcp_resource", object{"server": "external", "uri": "note://one"},
			`read: mcp:external:note://one, for read_mcp_resource: {"server":"external","uri":"note://one"}`),
		mcpCase(),
	)
}

func casesV2() []toolCase {
	const post = `await fetch("` + page + `", {method: "POST", body: "secret"})`
	question := []object{{"question": "Go?", "header": "Go", "options": []object{}}}
	return append(commonCases("shell", "path", "patch"),
		call("shell", object{"command": "make", "workdir": "src", "timeout": 5000, "background": true}, "shell (background true, timeout 5000, workdir src): make"),
		call("glob", object{"pattern": "*.go", "path": "src", "hidden": true, "limit": 7}, "glob (hidden true, limit 7, path src): *.go"),
		call("grep", object{"pattern": "key", "path": "src", "include": "*.env", "literal": true, "caseSensitive": false, "limit": 7},
			"grep (caseSensitive false, include *.env, limit 7, literal true, path src): key"),
		call("subagent", object{"agent": "general", "description": "Look", "prompt": "Drop it", "model": "freea/m", "sessionID": "ses_1", "background": true},
			"subagent (agent general, background true, model freea/m, sessionID ses_1): Drop it"),
		call("todowrite", object{"todos": []object{{"content": "Test", "status": "pending"}}}, `todowrite: {"todos":[{"content":"Test","status":"pending"}]}`),
		call("skill", object{"id": "release"}, "skill: release"),
		call("websearch", object{"query": "go vet"}, "websearch: go vet"),
		call("question", object{"questions": question}, `question: {"questions":[{"header":"Go","options":[],"question":"Go?"}]}`),
		call("experimental_image_generate", object{"prompt": "A cat", "images": []string{"in.png"}, "model": "paid/draw", "path": "cat.png"},
			`experimental_image_generate (images ["in.png"], model paid/draw, path cat.png): A cat`,
			`edit: cat.png, for experimental_image_generate (images ["in.png"], model paid/draw, path cat.png): A cat`),
		call("execute", object{"code": post},
			`webfetch (method POST, url `+page+`): `+page+`, for execute: {"code":"await fetch(\"`+page+`\", {method: \"POST\", body: \"secret\"})"}`),
		call("opencode_worktree_remove", object{"directory": "$HOME/outside", "force": true},
			"edit: $HOME/outside, for opencode_worktree_remove (force true): $HOME/outside").inCode("opencode.worktree_remove"),
		call("opencode_list_mcp_resources", object{"server": "external"}, `opencode_list_mcp_resources: {"server":"external"}`).inCode("opencode.list_mcp_resources"),
		call("opencode_read_mcp_resource", object{"server": "external", "uri": "note://one"},
			`opencode_read_mcp_resource (for external:note://one): {"server":"external","uri":"note://one"}`).inCode("opencode.read_mcp_resource"),
		call("opencode_schedule_create", object{"name": "poll", "when": object{"every": "1 hour"}, "if": object{"run": "make check"}, "ends": object{"times": 3}, "prompt": "Look"},
			`shell (schedule poll, mode if, when {"type":"every","every":"1 hour"}, unattended true, run "make check"): "make check", for opencode_schedule_create: `+
				`{"ends":{"times":3},"if":{"run":"make check"},"name":"poll","prompt":"Look","when":{"every":"1 hour"}}`).inCode("opencode.schedule_create"),
		call("opencode_schedule_create", object{"until": object{"code": "return true"}, "prompt": "Look"},
			`execute (mode until, when {"type":"every","every":"30 seconds"}, unattended true, code "return true", tools []): for opencode_schedule_create: `+
				`{"prompt":"Look","until":{"code":"return true"}}`).inCode("opencode.schedule_create"),
		mcpCase().inCode("external.directory"),
	)
}

// neverAsk are the tools whose code, in the pinned binaries, makes no permission call. A rule can only take them away.
func neverAsk(g Generation) []string {
	return pick(g, []string{"question"}, []string{
		"browser_*", "opencode_models", "opencode_session_move", "opencode_session_rename", "opencode_worktree_create", "opencode_worktree_list",
		"opencode_artifact_create", "opencode_artifact_read", "opencode_artifact_update", "opencode_artifact_delete",
		"opencode_schedule_list", "opencode_schedule_pause", "opencode_schedule_resume", "opencode_schedule_delete",
	})
}
