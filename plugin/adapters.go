package plugin

import (
	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/plugin/internal/claude"
	"github.com/lacode-dev/lacode/plugin/internal/codex"
	"github.com/lacode-dev/lacode/plugin/internal/opencode"
	"github.com/lacode-dev/lacode/plugin/internal/pi"
)

// Adapters lists the agents that lacode works with.
//
// Deprecated: Adapters is for lacode's own use, since its result has an
// internal type. Other programs set up agents through the installer package.
func Adapters() []adapter.Adapter {
	return []adapter.Adapter{
		opencode.Adapter(Shim),
		claude.Adapter(),
		codex.Adapter(),
		pi.Adapter(piExtension),
		pi.OmpAdapter(piExtension),
	}
}
