package installer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/sshkey"
	"github.com/lacode-dev/lacode/tunnel"
)

// A setupRequest is what a laptop wants of a host.
type setupRequest struct {
	Marker      link.Marker     `json:"marker"`
	TunnelKey   string          `json:"tunnel_key"`
	ConfigEntry *bool           `json:"config_entry"`
	Shares      map[string]bool `json:"shares"`
	Pool        []byte          `json:"pool"`
	Remove      bool            `json:"remove"`
	DryRun      bool            `json:"dry_run"`
}

type setupResponse struct {
	ID string `json:"id"`
	// Key is the public half of the relay key, and KeyFile where the other half stays.
	Key     string   `json:"key"`
	KeyFile string   `json:"key_file"`
	Steps   []string `json:"steps"`
}

// Setup is the host's half of an install or uninstall, and talks with the
// laptop's half on stdio. An install is undone unless the laptop confirms it.
func (in Installer) Setup(ctx context.Context, stdin io.Reader, stdout io.WriteCloser) error {
	if self, err := os.Executable(); err == nil && strings.HasPrefix(filepath.Base(self), ".lacode-upload-") {
		defer func() { _ = os.Remove(self) }()
	}
	laptop := tunnel.Stdio(stdin, stdout)
	var request setupRequest
	var response setupResponse
	in.Say = func(line string) { response.Steps = append(response.Steps, line) }
	h, err := in.openHome()
	if err = errors.Join(laptop.Receive(&request), err); err == nil {
		err = link.CheckID(request.Marker.Laptop)
	}
	if err != nil {
		return laptop.Send(nil, err)
	}
	me, err := link.Identify(h.paths)
	if err != nil {
		return laptop.Send(nil, fmt.Errorf("%w; delete that file and try again", err))
	}
	response.ID = me.ID
	plan := func() ([]step, error) { return h.planLink(request, &response) }
	if request.Remove {
		plan = func() ([]step, error) { return h.planUnlink(request.Marker), nil }
	}
	if request.DryRun {
		steps, err := plan()
		response.Steps = texts(steps)
		return laptop.Send(response, err)
	}
	err = h.transact(ctx, func() error {
		steps, err := plan()
		switch {
		case err != nil:
			return err
		case request.Remove:
			return h.run(ctx, steps)
		}
		if err = h.identify(me); err == nil {
			err = h.run(ctx, steps)
		}
		if err == nil {
			err = laptop.Send(response, nil)
		}
		if err != nil {
			return err
		}
		return awaitConfirmation(ctx, laptop)
	})
	return laptop.Send(response, err)
}

func awaitConfirmation(ctx context.Context, laptop *tunnel.Line) error {
	confirmed := make(chan error, 1)
	go func() { confirmed <- laptop.Receive(new(bool)) }()
	select {
	case err := <-confirmed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(5 * time.Minute):
		return errors.New("the laptop fell silent")
	}
}

func (h *home) planLink(request setupRequest, response *setupResponse) ([]step, error) {
	wants, err := h.machineWants(request.ConfigEntry)
	if err != nil {
		return nil, err
	}
	// A machine with an install of its own has made its own choice.
	copying := replaceOurs
	if h.record.has(func(e edit) bool { return e.Owner == ownerDesktop }) {
		copying = replaceNone
	}
	for _, key := range []string{settingPool, settingMap} {
		wants = append(wants, setting(h.paths, key, request.Shares[key], copying))
	}
	steps, err := h.converge(ownerMachine, append(wants, h.copiedPool(request.Pool)...)...)
	if err != nil {
		return nil, err
	}

	marker := request.Marker
	key, public, err := keyFile(marker.File(h.paths, link.KeyFile), "this host's relay key")
	if err != nil {
		return nil, err
	}
	response.Key, response.KeyFile = sshkey.Text(public), h.short(key.Path)
	wants = []want{key, stateFile(marker.File(h.paths, link.RecordFile), "where notices go", marker)}
	if marker.Port != 0 {
		pinned := fmt.Sprintf("[127.0.0.1]:%d %s\n", marker.Port, marker.HostKey)
		wants = append(wants, file(marker.File(h.paths, "known_hosts"), "the relay's host key, for ssh", []byte(pinned)))
	}
	if request.TunnelKey != "" {
		tunnelKey, err := sshkey.Parse(request.TunnelKey)
		if err != nil {
			return nil, err
		}
		wants = append(wants, keyLine(filepath.Join(h.paths.Home, ".ssh/authorized_keys"), "let the tunnel's key start the far end, and nothing else",
			fmt.Sprintf(`restrict,command="%s" %s lacode-tunnel`, link.FarEndCommand(marker.Laptop), sshkey.Text(tunnelKey)), sshkey.Text(tunnelKey)))
	}
	more, err := h.converge(ownerLaptop+marker.Laptop, wants...)
	return append(steps, more...), err
}

// copiedPool wants a laptop's pool.json or, given none, the copy that is there already.
func (h *home) copiedPool(content []byte) []want {
	w := file(h.paths.Config("pool.json"), "a copy of the laptop's", content)
	w.Owner, w.manner = ownerMachine, replaceOurs
	if old := h.record.find(w.edit); content == nil && old != nil {
		w.content, _ = read(w.Path)
	}
	if w.content == nil {
		return nil
	}
	return []want{w}
}

// planUnlink removes a laptop and, with the last one, lacode itself.
func (h *home) planUnlink(marker link.Marker) []step {
	owner := ownerLaptop + marker.Laptop
	steps := h.dropping(owner, marker.File(h.paths, ""))
	if undelivered := marker.Outbox(h.paths).Len(); undelivered > 0 && len(steps) > 0 {
		steps[len(steps)-1].text += fmt.Sprintf(", with %d notices that were not delivered", undelivered)
	}
	if h.record.has(func(e edit) bool { return e.Owner != owner && e.Owner != ownerMachine }) {
		return steps
	}
	return slices.Concat(steps, h.dropping(ownerMachine, link.IdentityFile(h.paths)))
}

// dropping plans to undo an owner's edits, and then to remove the state that it leaves.
func (h *home) dropping(owner, state string) []step {
	steps, _ := h.converge(owner) // only wants can fail
	if _, err := os.Stat(state); err != nil {
		return steps
	}
	return append(steps, step{"remove " + h.short(state), func(context.Context) error {
		// A far end that is just leaving may write one more file.
		if os.RemoveAll(state) == nil {
			return nil
		}
		return os.RemoveAll(state)
	}})
}
