package plugin

import (
	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/plugin/internal/codex"
)

// Adapters lists the agents that lacode works with. It is for lacode's own commands.
func Adapters() []adapter.Adapter {
	return []adapter.Adapter{
		{Name: "opencode", Title: "opencode"},
		codex.Adapter(),
		{Name: "pi", Title: "pi", ConfigVariable: "PI_CODING_AGENT_DIR", ConfigDir: ".pi/agent"},
		{Name: "omp", Title: "omp", ConfigVariable: "PI_CODING_AGENT_DIR", ConfigDir: ".omp/agent"},
	}
}
