package installer

import (
	"context"
	"fmt"
	"time"

	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/sshkey"
)

// describe words one step of a plan.
func (h *home) describe(step edits.Step) string {
	path := h.short(step.Path)
	switch whole := step.Kind == edits.KindFile; {
	case step.Action == edits.Write && whole:
		return fmt.Sprintf("write %s: %s", path, step.Note)
	case step.Action == edits.Write:
		return fmt.Sprintf("edit %s: %s", path, step.Note)
	case step.Action == edits.Leave:
		return "leave " + path + ", which you changed"
	case step.Action == edits.Restore && whole:
		return "put your " + path + " back"
	case whole:
		return "remove " + path
	case step.Kind == edits.KindSetting:
		return fmt.Sprintf("take %q out of %s", step.Key, path)
	}
	return fmt.Sprintf("take lacode's %s out of %s", step.Kind, path)
}

// describeAll words the plan for some changes.
func (h *home) describeAll(c changes) (lines []string, err error) {
	steps, err := h.plan(c)
	for _, step := range steps {
		lines = append(lines, h.describe(step))
	}
	return lines, err
}

// describeInstall lists what install will do. Only a host that has this release can be asked for its part.
func (h *host) describeInstall(ctx context.Context) ([]string, error) {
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
	response := setupResponse{ID: h.ID, Key: key, Steps: []string{
		fmt.Sprintf("%s: upload lacode for %s to %s", h.Name, h.platform, installedBinary),
		h.Name + ": write lacode's files in the settings folder of each agent that is there, and a copy of your pool.json unless it has its own",
		h.Name + ": keep your answer about the pool, a relay key and an outbox in ~/.local/state/lacode",
	}}
	response.Steps = append(response.Steps, h.Name+": "+grantNote(request.Marker))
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
		response.Key, response.Laptop, response.Steps = exact.Key, exact.Laptop, exact.Steps
	}
	if response.ID == "" {
		response.ID = "ID"
	}
	half, err := h.planHalf(ctx, response, tunnelKey)
	return append(response.Steps, half.lines...), err
}

// likelyKey returns a relay key with which to describe the plan: the one that
// the host sent last time or, for a new host, a stand-in.
func (h *host) likelyKey() (string, error) {
	if lines := h.l.editsOf(ownerHost+h.ID, isKeyLine); len(lines) > 0 {
		return lines[0].Key, nil
	}
	standIn, _, err := sshkey.New()
	if err != nil {
		return "", err
	}
	return sshkey.Text(standIn.PublicKey()), nil
}
