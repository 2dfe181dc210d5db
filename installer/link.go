package installer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/sshkey"
	"github.com/lacode-dev/lacode/relay"
	"github.com/lacode-dev/lacode/tunnel"
)

// request says what the host should have, and returns the tunnel key's private half if there is to be one.
func (h *host) request(ctx context.Context) (request setupRequest, tunnelKey []byte, err error) {
	me, err := user.Current()
	if err != nil {
		return request, nil, fmt.Errorf("cannot find your user name (%w); set USER", err)
	}
	hostKey := h.l.hostKey
	if h.SSHDPort != 0 {
		if hostKey, err = sshdHostKey(ctx, h.SSHDAddress()); err != nil {
			return request, nil, fmt.Errorf("no sshd answers on %s (%w); start it, or leave out --sshd", h.SSHDAddress(), err)
		}
	}
	request = setupRequest{
		Marker:      link.Marker{Laptop: h.Laptop, Name: machine.Name(), User: me.Username, HostKey: sshkey.Text(hostKey), Port: h.Port},
		ConfigEntry: h.l.options.ConfigEntry, Shares: h.l.shares,
	}
	if request.Pool, err = read(h.l.paths.Config("pool.json")); err != nil {
		return request, nil, h.l.trouble(h.l.paths.Config("pool.json"), err)
	}
	if h.TunnelKey {
		key, public, err := keyFile(h.File(h.l.paths, link.KeyFile), "")
		if err != nil {
			return request, nil, err
		}
		request.TunnelKey, tunnelKey = sshkey.Text(public), key.content
	}
	return request, tunnelKey, nil
}

// sshdHostKey asks this machine's own sshd, on loopback.
func sshdHostKey(ctx context.Context, address string) (key ssh.PublicKey, err error) {
	conn, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
	_, _, _, err = ssh.NewClientConn(conn, address, &ssh.ClientConfig{
		HostKeyAlgorithms: []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256},
		HostKeyCallback: func(_ string, _ net.Addr, offered ssh.PublicKey) error {
			key = offered
			return errors.New("the key is all that was wanted")
		},
	})
	if key != nil {
		return key, nil
	}
	return nil, err
}

func (h *host) setUp(ctx context.Context, program string, request setupRequest) (*tunnel.Line, setupResponse, error) {
	ctx, cancel := h.within(ctx, 2*time.Minute)
	defer cancel()
	var response setupResponse
	remote, err := h.callSetup(ctx, program, request, &response)
	if err != nil {
		return nil, response, h.failed("run lacode", err)
	}
	for i, line := range response.Steps {
		response.Steps[i] = h.Name + ": " + line
	}
	return remote, response, nil
}

// planHere is the laptop's half of a link.
func (h *host) planHere(ctx context.Context, record link.Host, response setupResponse, tunnelKey []byte) (steps []step, err error) {
	l := h.l
	// Parsing drops any option or second line that a hostile host sends along.
	key, err := sshkey.Parse(response.Key)
	if err != nil {
		return nil, fmt.Errorf("%s sent no usable key (%w); delete %s there and try again", h.Name, err, installedBinary)
	}
	authorized, err := relay.AuthorizedLine(l.paths.Binary(), h.Name, key)
	if err != nil {
		return nil, err
	}
	if old, found := l.hostByID(record.ID); found && old.Name != h.Name {
		steps = append(steps, l.renaming(old, h.Name))
	}
	if old, err := link.Named(l.paths, h.Name); err == nil && old.ID != record.ID {
		// The name now stands for another home, as after the host was set up anew.
		dropped, _ := l.converge(ownerHost + old.ID)
		steps = append(append(steps, l.stopping(old.Name)...), dropped...)
	}
	wants := []want{
		stateFile(record.File(l.paths, link.RecordFile), "the link to "+h.Name, record),
		keyLine(record.AuthorizedKeys(l.paths), "let "+h.Name+" send notices, and nothing else", authorized, sshkey.Text(key)),
	}
	if tunnelKey != nil {
		wants = append(wants, file(record.File(l.paths, link.KeyFile), "the tunnel's key", tunnelKey))
	}
	edits, err := l.converge(ownerHost+record.ID, wants...)
	if err != nil {
		return nil, err
	}
	steps = append(steps, edits...)
	starting, err := l.starting(ctx, record, l.upgraded || len(steps)+len(response.Steps) > 0)
	return append(steps, starting...), err
}

// install links the host and proves it. Until then, either side can be undone.
func (h *host) install(ctx context.Context) error {
	l := h.l
	request, tunnelKey, err := h.request(ctx)
	if err != nil {
		return err
	}
	program, err := h.provide(ctx)
	if err != nil {
		return err
	}
	remote, response, err := h.setUp(ctx, program, request)
	if err != nil {
		if program != installedBinary {
			h.discardUpload(ctx)
		}
		return err
	}
	l.undo = append(l.undo, func(context.Context) error {
		_ = remote.Finish(30 * time.Second) // unconfirmed, the host undoes its half
		return nil
	})
	for _, line := range response.Steps {
		l.say(line)
	}
	if err := link.CheckID(response.ID); err != nil {
		return h.failed("", err)
	}
	h.ID = response.ID
	steps, err := h.planHere(ctx, h.Host, response, tunnelKey)
	if err != nil {
		return err
	}
	l.restoreTunnelsOnUndo(h.Host)
	l.record.noteMissing(h.File(l.paths, ""))
	if err := h.RecordLogin(ctx, l.paths, l.Getenv); err != nil {
		return l.trouble(h.File(l.paths, ""), err)
	}
	start := time.Now()
	if err := l.run(ctx, steps); err != nil {
		return err
	}
	if err := h.prove(ctx, start); err != nil {
		return err
	}
	if err := h.confirm(remote); err != nil {
		return err
	}
	l.keep()
	h.mention(response)
	return nil
}

func (h *host) confirm(remote *tunnel.Line) error {
	defer time.AfterFunc(time.Minute, func() { _ = remote.Close() }).Stop()
	if err := errors.Join(remote.Send(true, nil), remote.Receive(&setupResponse{})); err != nil {
		return h.failed("", fmt.Errorf("%w at the last step; try again", err))
	}
	_ = remote.Finish(5 * time.Second)
	return nil
}

// mention says what the user still has to know of this host.
func (h *host) mention(response setupResponse) {
	l := h.l
	if h.Port != 0 {
		name, _ := user.Current()
		l.say(fmt.Sprintf("%s: a stock client sends with: ssh -p %d -i %s -o UserKnownHostsFile=%s %s@127.0.0.1 PAYLOAD",
			h.Name, h.Port, response.KeyFile, filepath.Join(filepath.Dir(response.KeyFile), "known_hosts"), name.Username))
	}
	if l.manager == nil && !h.Running(l.paths) {
		l.say(fmt.Sprintf("there is no systemd here to keep the link up: have `lacode tunnel %s` started when you log in", h.Name))
	}
	// What a host that was set up anew left behind.
	folders, _ := os.ReadDir(l.paths.State("hosts"))
	for _, folder := range folders {
		if _, err := os.Stat(l.paths.State("hosts", folder.Name(), link.RecordFile)); errors.Is(err, os.ErrNotExist) {
			_ = os.RemoveAll(l.paths.State("hosts", folder.Name()))
		}
	}
}
