package installer

import (
	"context"

	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/tunnel"
)

// callSetup starts `program setup` on the host, sends it request and reads its response.
// program is installedBinary or what provide returned. An upload serves one call.
func (h *host) callSetup(ctx context.Context, program string, request, response any) (*tunnel.Line, error) {
	return h.ssh.Call(ctx, link.RemoteCommand("exec "+program+" setup"), request, response)
}
