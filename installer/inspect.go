package installer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/version"
	"github.com/lacode-dev/lacode/tunnel"
)

// inspectCommand has sh read inspectScript, which changes nothing. The script's
// proof needs both the command's argument and its own first line, so a start-up
// file that hands the input to another shell, or reads some of it, cannot give it.
const (
	inspectCommand = "exec sh -s command"
	inspectProof   = "lacode-got command input"
)

const inspectScript = `first=input
echo
echo "lacode-got $1 $first"
echo "lacode-platform $(uname -s) $(uname -m)"
id=$HOME/.local/state/lacode/identity.json
if [ -f "$id" ]; then read -r line <"$id"; echo "lacode-identity $line"; fi
"$HOME/.local/bin/lacode" version --json </dev/null 2>/dev/null
exit 0
`

// A host is a remote machine during one install or uninstall.
type host struct {
	link.Host
	l   *laptop
	ssh tunnel.SSH
	// platform is GOOS/GOARCH. installed is zero if no lacode runs there.
	platform  string
	installed version.Binary
	// uploaded is the session that holds an upload, until callSetup takes it over.
	uploaded *tunnel.Line
}

// inspect logs in to a host and finds its platform, its identity and the lacode
// that it has. It changes nothing there.
func (l *laptop) inspect(ctx context.Context, name string) (*host, error) {
	h := &host{l: l, ssh: link.TerminalSSH(name)}
	h.Host, _ = link.Named(l.paths, name)
	h.ssh.Masters = h.Masters(l.paths)
	if or(l.options.TunnelKey, h.TunnelKey) {
		if err := h.login(ctx); err != nil {
			return nil, err
		}
	}
	ctx, cancel := h.within(ctx, time.Minute)
	defer cancel()
	output, err := h.ssh.Run(ctx, inspectCommand, strings.NewReader(inspectScript))
	if err != nil && !errors.As(err, new(*tunnel.ExitError)) {
		return nil, h.failed("run sh", err)
	}
	if !strings.Contains(output, inspectProof) {
		return nil, h.explainStartUp(ctx, err)
	}
	var identity link.Identity
	for line := range strings.Lines(output) {
		if uname, ok := strings.CutPrefix(line, "lacode-platform "); ok {
			h.platform = goPlatform(uname)
		} else if stored, ok := strings.CutPrefix(line, "lacode-identity "); ok {
			_ = json.Unmarshal([]byte(stored), &identity) // setup says what is wrong with it
		}
	}
	// The platform goes into file names, and into commands that the user is told to run.
	if h.platform == "" || strings.Trim(strings.Replace(h.platform, "/", "", 1), "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return nil, fmt.Errorf("%s lets you log in but does not run uname; check that `ssh %[1]s uname -sm` works", name)
	}
	if identity.ID == l.me.ID {
		return nil, fmt.Errorf("%s has this very home directory; `lacode install` without --remote is all that it needs", name)
	}
	h.installed = findBinary(output)
	if known, found := l.hostByID(identity.ID); found {
		h.Host = known
	}
	h.Host = link.Host{
		ID: identity.ID, Name: name, Laptop: l.me.ID,
		SSHDPort: or(l.options.SSHDPort, h.SSHDPort), Port: or(l.options.Port, h.Port), TunnelKey: or(l.options.TunnelKey, h.TunnelKey),
		AllowSend: cmp.Or(l.options.AllowSend, h.AllowSend),
	}
	if link.CheckID(h.ID) != nil {
		h.ID = ""
	}
	return h, nil
}

// login opens one connection that later commands share, so that a user whose
// key needs a prompt is asked only once.
func (h *host) login(ctx context.Context) error {
	ctx, cancel := h.within(ctx, 5*time.Minute)
	defer cancel()
	shared, logout, err := h.ssh.Login(ctx)
	if refused := new(tunnel.LoginError); errors.As(err, &refused) && refused.Lasting {
		return fmt.Errorf("cannot log in to %s; run this in a terminal where `ssh %[1]s` works", h.ssh.Host)
	} else if err != nil {
		return err
	}
	h.ssh, h.l.plan.cleanUp = shared, append(h.l.plan.cleanUp, logout)
	return nil
}

// recordLogin stores how this terminal logged in to the host, so that the
// tunnel can do the same.
func (h *host) recordLogin(ctx context.Context) error {
	return errors.Join(h.RecordLogin(ctx, h.l.paths, h.l.Getenv), h.RecordMasters(h.l.paths, h.ssh.Masters))
}

// within limits work on the host, and shows the user a login URL that the server waits on.
func (h *host) within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx = tunnel.OnLoginURL(ctx, func(waiting *tunnel.LoginError) { h.l.Warn(waiting.Error()) })
	return tunnel.Within(ctx, limit, link.LoginPatience, &tunnel.LoginError{
		Cause: fmt.Sprintf("%s did not answer within %s", h.ssh.Host, limit), Fix: "check that `ssh " + h.ssh.Host + "` works",
	})
}

// failed adds the host's name to an error that lacks it.
func (h *host) failed(doing string, err error) error {
	switch {
	case errors.As(err, new(*tunnel.LoginError)) || errors.Is(err, context.Canceled):
		return err
	case errors.As(err, new(*tunnel.ExitError)):
		return fmt.Errorf("cannot %s on %s (%w); check that `ssh %[2]s` gives you a working shell", doing, h.ssh.Host, err)
	}
	return fmt.Errorf("on %s: %w", h.ssh.Host, err)
}

func (l *laptop) hostByID(id string) (link.Host, bool) {
	known, _ := link.Hosts(l.paths)
	for _, h := range known {
		if h.ID == id {
			return h, true
		}
	}
	return link.Host{}, false
}

// goPlatform turns what uname says into Go's names.
func goPlatform(uname string) string {
	system, machine, _ := strings.Cut(strings.ToLower(strings.TrimSpace(uname)), " ")
	for prefix, arch := range map[string]string{"x86_64": "amd64", "aarch64": "arm64", "armv": "arm", "i686": "386", "i386": "386", "loongarch64": "loong64"} {
		if strings.HasPrefix(machine, prefix) {
			return system + "/" + arch
		}
	}
	return system + "/" + machine
}

// findBinary picks what `lacode version --json` printed out of other output.
func findBinary(output string) (found version.Binary) {
	for line := range strings.Lines(output) {
		var b version.Binary
		if start := strings.Index(line, `{"version"`); start >= 0 && json.Unmarshal([]byte(line[start:]), &b) == nil {
			found = b
		}
	}
	return found
}
