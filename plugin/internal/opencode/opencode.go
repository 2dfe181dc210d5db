// Package opencode is the adapter for opencode 1 and 2. docs/opencode.md says what is announced.
package opencode

import (
	"encoding/json"

	"github.com/lacode-dev/lacode/internal/session/approval"
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
	"github.com/lacode-dev/lacode/plugin/internal/report"
)

// Attach puts an opencode's sessions on the board, and their news on the desktop.
func Attach(b *bridge.Bridge) {
	report.Attach(b, report.Dialect{
		RejectsTogether: true,
		Permission: func(directory string, data json.RawMessage) (approval.Request, error) {
			var p permission
			err := json.Unmarshal(data, &p)
			return p.request(workspace{b.Generation, directory, b.Project(directory), b.Paths.Home}), err
		},
	})
}
