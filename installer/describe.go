package installer

import (
	"context"
	"fmt"
	"time"

	"github.com/lacode-dev/lacode/internal/sshkey"
)

// describe lists what install will do. Only a host that has this release can be asked for its part.
func (h *host) describe(ctx context.Context) ([]string, error) {
	request, tunnelKey, err := h.request(ctx)
	if err != nil {
		return nil, err
	}
	needsBinary, err := h.needsBinary()
	if err != nil {
		return nil, err
	}
	key, err := h.likelyKey()
	if err != nil {
		return nil, err
	}
	response := setupResponse{Key: key, Steps: []string{
		fmt.Sprintf("%s: upload lacode for %s to %s", h.Name, h.platform, installedBinary),
		h.Name + ": write the opencode plugin in ~/.config/opencode, and your choice and pool in ~/.config/lacode unless it has its own",
		h.Name + ": keep a relay key and an outbox in ~/.local/state/lacode",
	}}
	if h.TunnelKey {
		response.Steps = append(response.Steps, h.Name+": edit ~/.ssh/authorized_keys: let the tunnel's key start the far end, and nothing else")
	}
	if !needsBinary {
		request.DryRun = true
		remote, exact, err := h.setUp(ctx, installedBinary, request)
		if err != nil {
			return nil, err
		}
		_ = remote.Finish(5 * time.Second)
		response = exact
	}
	planned := h.Host
	if planned.ID == "" {
		planned.ID = "ID"
	}
	steps, err := h.planHere(ctx, planned, response, tunnelKey)
	return append(response.Steps, texts(steps)...), err
}

// likelyKey is the one that the host sent last time or, for a new host, a stand-in.
func (h *host) likelyKey() (string, error) {
	for _, e := range h.l.record.Edits {
		if e.Owner == ownerHost+h.ID && e.Kind == kindLine && e.Key != "" {
			return e.Key, nil
		}
	}
	standIn, _, err := sshkey.New()
	if err != nil {
		return "", err
	}
	return sshkey.Text(standIn.PublicKey()), nil
}
