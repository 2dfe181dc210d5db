// Package codex is the adapter for Codex.
package codex

import "github.com/lacode-dev/lacode/internal/adapter"

const name = "codex"

// Adapter joins Codex to lacode.
func Adapter() adapter.Adapter {
	return adapter.Adapter{Name: name, Title: "Codex", ConfigVariable: "CODEX_HOME", ConfigDir: ".codex"}
}
