package plugin

import (
	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/plugin/internal/codex"
	"github.com/lacode-dev/lacode/plugin/internal/opencode"
)

// Adapters lists the agents that lacode works with. It is for lacode's own commands.
func Adapters() []adapter.Adapter {
	return []adapter.Adapter{
		opencode.Adapter(Shim),
		codex.Adapter(),
		{Name: "pi", Title: "pi", ConfigVariable: "PI_CODING_AGENT_DIR", ConfigDir: ".pi/agent"},
		{Name: "omp", Title: "omp", ConfigVariable: "PI_CODING_AGENT_DIR", ConfigDir: ".omp/agent"},
	}
}
