package plugin

import (
	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/plugin/internal/claude"
	"github.com/lacode-dev/lacode/plugin/internal/codex"
	"github.com/lacode-dev/lacode/plugin/internal/opencode"
	"github.com/lacode-dev/lacode/plugin/internal/pi"
)

// Adapters lists the agents that lacode works with. It is for lacode's own commands.
func Adapters() []adapter.Adapter {
	return []adapter.Adapter{
		opencode.Adapter(Shim),
		claude.Adapter(),
		codex.Adapter(),
		pi.Adapter(piExtension),
		pi.OmpAdapter(piExtension),
	}
}
