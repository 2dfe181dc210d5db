package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

const dummyKey = "mock-key"

// Folder holds the program "claude". Where it is not installed, the test is skipped, or fails when CI=true.
func Folder(t testing.TB) string {
	t.Helper()
	folder, err := filepath.EvalSymlinks(filepath.Join(rig.Repository(), "node_modules/@anthropic-ai/claude-code-linux-x64"))
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("Claude Code is not installed; run `make js-deps`")
	}
	return folder
}

// Environment points Claude Code at the model, and at nothing else.
func (m *Model) Environment() []string {
	return []string{
		"ANTHROPIC_BASE_URL=" + m.URL, "ANTHROPIC_API_KEY=" + dummyKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"HTTP_PROXY=" + m.URL, "HTTPS_PROXY=" + m.URL, "NO_PROXY=127.0.0.1,localhost", "SHELL=/bin/sh",
		"CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1",
	}
}

// Onboarded is the .claude.json of a user who has answered the questions of the first start, and trusts the project.
func Onboarded(project string) string {
	state, _ := json.Marshal(object{
		"hasCompletedOnboarding": true, "customApiKeyResponses": object{"approved": []string{dummyKey}},
		"projects": object{project: object{"hasTrustDialogAccepted": true}},
	})
	return string(state)
}

// Bash runs a command.
func Bash(command string) Tool {
	return Tool{"Bash", object{"command": command, "description": "Run it"}}
}

// Subagent starts one in the background.
func Subagent(prompt string) Tool {
	return Tool{"Agent", object{"description": "Look around", "subagent_type": "general-purpose", "prompt": prompt}}
}

// Ask puts one question to the user.
func Ask(question string, labels ...string) Tool {
	var options []object
	for _, label := range labels {
		options = append(options, object{"label": label, "description": "About " + label})
	}
	return Tool{"AskUserQuestion", object{"questions": []object{{"question": question, "header": "Choice", "options": options, "multiSelect": false}}}}
}
