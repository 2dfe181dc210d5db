package installer

import (
	"context"
	"errors"
	"time"

	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/tunnel"
)

// The laptop runs `lacode setup` on the host, and they talk on its stdio:
//
//	laptop: the request
//	host:   the response, once its half is in place
//	laptop: false, every two seconds, while it does its own half and the proof
//	laptop: true, once it has decided to keep the link
//	host:   the response again, once it has done the same
//
// A host that does not get the true undoes its half. A laptop that has sent it never undoes
// its own: if the last reply is lost, it connects again and repeats the install. So a host
// has no link that its laptop lacks. 0.1.0 knows no false, and would take one for the true.

// protocol is the version of this exchange. 0.1.0 sends no number, and later
// releases send 2.
const protocol = 2

const (
	heartbeat = 2 * time.Second
	// longestSilence is how long a host waits for a heartbeat. It is shorter
	// than the wait for the home's lock, so that a retry after a lost
	// connection gets the lock in time.
	longestSilence = 12 * time.Second
	// longestOldSilence is the same for a laptop on 0.1.0, which sends no
	// heartbeats. It covers all that such a laptop does before it confirms.
	longestOldSilence = 2 * time.Minute
)

// A setupRequest is what a laptop wants of a host.
type setupRequest struct {
	Protocol    int         `json:"protocol"`
	Marker      link.Marker `json:"marker"`
	TunnelKey   string      `json:"tunnel_key"`
	ConfigEntry *bool       `json:"config_entry"`
	Agents      []string    `json:"agents"`
	Choice      choice      `json:"choice"`
	// Shares is the choice as 0.1.0 sends and reads it, by setting.
	Shares map[string]bool `json:"shares"`
	Pool   []byte          `json:"pool"`
	// KnownKeys are the relay keys that the laptop lets in and has no link for. One may be this host's.
	KnownKeys []string `json:"known_keys"`
	// WasLinked means that the laptop has installed on a host of this name before.
	WasLinked bool `json:"was_linked"`
	Remove    bool `json:"remove"`
	DryRun    bool `json:"dry_run"`
	// Tidy only undoes what a killed setup left. It comes with DryRun, so that 0.1.0 does nothing.
	Tidy bool `json:"tidy"`
}

type setupResponse struct {
	Protocol int    `json:"protocol"`
	ID       string `json:"id"`
	// Laptop is the id under which the host has the link. It is an earlier one if the laptop took its link back.
	Laptop string `json:"laptop"`
	// Key is the public half of the relay key, and KeyFile where the other half stays.
	Key     string   `json:"key"`
	KeyFile string   `json:"key_file"`
	Steps   []string `json:"steps"`
	// TunnelKeyUnlisted means that the host cannot let the tunnel's key in.
	TunnelKeyUnlisted bool `json:"tunnel_key_unlisted"`
	// Said and Warnings are the few lines that the user always gets.
	Said     []string `json:"said"`
	Warnings []string `json:"warnings"`
	Sharing  *sharing `json:"sharing"`
	// PoolCopy is nil from 0.1.0.
	PoolCopy *link.PoolCopy `json:"pool_copy,omitempty"`
	// Advice is what the agents there need of the user, once the install is kept.
	Advice []string `json:"advice"`
}

// setUp sends a request, and puts the host's name before each line of the response.
func (h *host) setUp(ctx context.Context, program string, request setupRequest) (*tunnel.Line, setupResponse, error) {
	ctx, cancel := h.within(ctx, 2*time.Minute)
	defer cancel()
	var response setupResponse
	request.Protocol = protocol
	remote, err := h.callSetup(ctx, program, request, &response)
	if err != nil {
		if program != installedBinary {
			h.discardUpload(ctx)
		}
		return nil, response, h.failed("run lacode", err)
	}
	for _, lines := range [][]string{response.Steps, response.Said, response.Warnings, response.Advice} {
		for i, line := range lines {
			lines[i] = h.Name + ": " + line
		}
	}
	return remote, response, nil
}

// sendHeartbeats tells the host that the laptop is still there, until stop is
// called.
func sendHeartbeats(remote *tunnel.Line, response setupResponse) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for response.Protocol >= protocol && wait.Sleep(ctx, heartbeat) {
			_ = remote.Send(false, nil) // confirm finds out if the line is gone
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

// confirm tells the host to keep its half, and waits to hear that it has.
func confirm(remote *tunnel.Line) error {
	defer time.AfterFunc(20*time.Second, func() { _ = remote.Close() }).Stop()
	err := remote.Send(true, nil)
	if err == nil {
		err = remote.Receive(&setupResponse{})
	}
	_ = remote.Finish(5 * time.Second)
	return err
}

// awaitConfirmation waits on the host until the laptop confirms the install. It
// is the other side of sendHeartbeats and confirm.
func awaitConfirmation(ctx context.Context, laptop *tunnel.Line, request setupRequest) error {
	patience := longestSilence
	if request.Protocol < protocol {
		patience = longestOldSilence
	}
	for confirmed := false; !confirmed; {
		var word bool
		received := make(chan error, 1)
		go func() { received <- laptop.Receive(&word) }()
		select {
		case err := <-received:
			if err != nil {
				return err
			}
			confirmed = word
		case <-ctx.Done():
			return errors.New("the setup there was interrupted; try again")
		case <-time.After(patience):
			return errors.New("the laptop fell silent")
		}
	}
	return nil
}
