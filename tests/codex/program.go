package codex

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

// Package is the folder of the pinned Codex, whose program is bin/codex. It skips the test if there is none.
func Package(t testing.TB) string {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		t.Skip("Codex is pinned for amd64 alone")
	}
	path, err := filepath.EvalSymlinks(filepath.Join(rig.Repository(), "node_modules/codex-linux-x64/vendor/x86_64-unknown-linux-musl"))
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("Codex is not installed; run `make js-deps`")
	}
	return path
}

// KeyVariable holds the provider's key, which may be anything.
const KeyVariable = "MOCK_KEY"

// Config is a config.toml with which Codex starts in project, offline and without a dialog.
// The two tools that are turned on are otherwise offered only in Plan mode, or not yet at all.
func Config(m *Model, project string) string {
	return fmt.Sprintf(`model = %q
model_provider = "mock"
check_for_update_on_startup = false
suppress_unstable_features_warning = true
thread_unload_delay_secs = 1
analytics.enabled = false
tui.animations = false
features.plugins = false
features.daemon_updates = false
features.default_mode_request_user_input = true
features.request_permissions_tool = true

[model_providers.mock]
name = "mock"
base_url = %q
env_key = %q

[mcp_servers.notes]
url = %q

[projects.%q]
trust_level = "trusted"
`, Plain, m.URL, KeyVariable, m.NotesURL, project)
}

// A Toolset is a model's name, by which Codex picks the tools that it offers.
type Toolset string

const (
	// Plain calls each tool by itself, and Code calls them from JavaScript.
	Plain Toolset = "mock-model"
	Code  Toolset = "gpt-6-sol"
)

// Shell runs a command outside the sandbox, for which Codex asks first.
func (t Toolset) Shell(command string) Call {
	args := object{"cmd": command, "sandbox_permissions": "require_escalated", "justification": "The task needs it."}
	if t == Plain {
		return Call{Tool: "exec_command", Args: args}
	}
	encoded, _ := json.Marshal(args)
	return Call{Tool: "exec", Input: fmt.Sprintf("// @exec: {\"yield_time_ms\": 120000}\nawait tools.exec_command(%s)", encoded)}
}

// Spawn starts a subagent in the background.
func (t Toolset) Spawn(prompt string) Call {
	if t == Plain {
		return Call{Namespace: "multi_agent_v1", Tool: "spawn_agent", Args: object{"message": prompt}}
	}
	return Call{Namespace: "collaboration", Tool: "spawn_agent", Args: object{"task_name": prompt, "message": prompt, "fork_turns": "none"}}
}

// Ask asks a question. That of Code does not stop the turn.
func (t Toolset) Ask(question string, labels ...string) Call {
	if t == Code {
		return Call{Tool: "request_user_input_async", Args: object{"questions": []object{{"title": question, "options": labels}}}}
	}
	var options []object
	for _, label := range labels {
		options = append(options, object{"label": label, "description": "One way."})
	}
	return Call{Namespace: "message_user", Tool: "request_user_input", Args: object{"questions": []object{{"id": "choice", "header": "Choice", "question": question, "options": options}}}}
}

// Patch edits files.
func Patch(body string) Call {
	return Call{Tool: "exec_command", Args: object{"cmd": "apply_patch <<'EOF'\n*** Begin Patch\n" + body + "\n*** End Patch\nEOF"}}
}

// Widen asks for a sandbox that may write to a folder.
func Widen(folder string) Call {
	return Call{Tool: "request_permissions", Args: object{"reason": "The task needs it.", "permissions": object{"file_system": object{"write": []string{folder}}}}}
}
