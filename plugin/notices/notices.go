// Package notices tells the user when opencode finishes, fails or needs an answer.
//
// Deprecated: plugin.Serve attaches this feature itself.
package notices

import (
	"github.com/lacode-dev/lacode/plugin/internal/bridge"
	"github.com/lacode-dev/lacode/plugin/internal/opencode"
)

// Attach adds the notifications to an opencode process.
func Attach(b *bridge.Bridge) { opencode.Attach(b) }
