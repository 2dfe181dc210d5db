// Package codex is the adapter for Codex. docs/codex.md says what is announced.
//
// Codex runs the sessions of all its terminals in one daemon, of which `lacode watch` is one more
// client. The protocol calls a conversation a thread, and gives each subagent a thread of its own.
// For the sessions outside the daemon, such as those of `codex exec`, the user can turn hooks on.
package codex

import "github.com/lacode-dev/lacode/internal/adapter"

const name = "codex"

// Adapter joins Codex to lacode.
func Adapter() adapter.Adapter {
	return adapter.Adapter{
		Name: name, Title: "Codex", ConfigVariable: "CODEX_HOME", ConfigDir: ".codex",
		Files: files, Advice: advice, Check: check, Hook: hook, Follow: follow, Kit: kitDialect(),
	}
}
