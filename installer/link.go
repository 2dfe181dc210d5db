package installer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/service"
	"github.com/lacode-dev/lacode/internal/sshkey"
	"github.com/lacode-dev/lacode/relay"
	"github.com/lacode-dev/lacode/tunnel"
)

// errUnconfirmed marks an install that the laptop has kept, and the host may have.
var errUnconfirmed = errors.New("did not confirm the install")

// unansweredFile replaces unconfirmedFile in the laptop's folder of a new link,
// and stays until the host says that it has kept its half.
const unansweredFile = "unanswered"

// introduce begins a request by filling in the laptop's identity, as this host
// knows it. linked reports whether the laptop already has a link to the host.
func (h *host) introduce() (request setupRequest, linked bool, err error) {
	me, err := user.Current()
	if err != nil {
		return request, false, fmt.Errorf("cannot find your user name (%w); set USER", err)
	}
	request.Marker = link.Marker{Laptop: h.l.me.ID, Name: machine.Name(), User: me.Username, TakesMessages: h.WantsToSend()}
	known, linked := h.l.hostByID(h.ID)
	if !linked {
		known, _ = link.Named(h.l.paths, h.Name)
	}
	request.WasLinked = known.ID != ""
	if link.CheckID(known.Laptop) == nil && known.Laptop != h.l.me.ID {
		request.Marker.Laptop, request.Marker.Identity = known.Laptop, h.l.me.ID
	}
	for _, name := range h.l.owners(ownerLost) {
		for _, line := range h.l.editsOf(ownerLost+name, isKeyLine) {
			request.KnownKeys = append(request.KnownKeys, line.Key)
		}
	}
	return request, linked, nil
}

// request says what the host should have, and returns the tunnel key's private half if there is to be one.
func (h *host) request(ctx context.Context) (request setupRequest, tunnelKey []byte, err error) {
	l := h.l
	request, linked, err := h.introduce()
	if err != nil {
		return request, nil, err
	}
	h.Laptop = request.Marker.Laptop
	hostKey := l.relay.hostKey
	if h.SSHDPort != 0 {
		hostKey, err = sshdHostKey(ctx, h.SSHDAddress())
		if err != nil {
			return request, nil, fmt.Errorf("no sshd answers on %s (%w); start it, or leave out --sshd", h.SSHDAddress(), err)
		}
	}
	request.Marker.HostKey, request.Marker.Port = sshkey.Text(hostKey), h.Port
	request.ConfigEntry, request.Agents, request.Choice = l.options.ConfigEntry, l.options.Agents, l.choice
	request.Shares = map[string]bool{settingPool: l.choice.Pool, settingMap: l.choice.ContextMap}
	if here := consent.Status(l.paths); linked && !l.choice.Given {
		// 0.1.0 cannot be told to keep its choice, and has always had its laptop's.
		request.Shares = map[string]bool{settingPool: here.Pool, settingMap: here.ContextMap}
	}
	request.Pool, err = l.readPool()
	if err != nil || !h.TunnelKey {
		return request, nil, err
	}
	holder := h.Host
	if !linked {
		holder, _ = link.Named(l.paths, h.Name) // a host that lost its identity may still list that key
	}
	tunnelKey, public, err := loadKey(holder.File(l.paths, link.KeyFile))
	if err == nil {
		request.TunnelKey = sshkey.Text(public)
	}
	return request, tunnelKey, err
}

// sshdHostKey fetches the host key of this machine's own sshd, over loopback.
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

// A half is the plan for the laptop's half of a link.
type half struct {
	link link.Host
	// renamed is the same link under the name that it had so far.
	renamed *link.Host
	// stops lists the names whose tunnels end for good.
	stops   []string
	changes changes
	// restart is the plan's line for starting the link's service, or "" if that
	// is not needed.
	restart string
	lines   []string
}

func (h *host) planHalf(ctx context.Context, response setupResponse, tunnelKey []byte) (p half, err error) {
	l := h.l
	// Parsing drops any option or second line that a hostile host sends along.
	parsed, err := sshkey.Parse(response.Key)
	if err != nil {
		return p, fmt.Errorf("%s sent no usable key (%w); delete %s there and try again", h.Name, err, installedBinary)
	}
	authorized, err := relay.AuthorizedLine(l.paths.Binary(), h.Name, parsed)
	if err != nil {
		return p, err
	}
	key := sshkey.Text(parsed)
	p.link = h.Host
	p.link.ID, p.link.Laptop = response.ID, cmp.Or(response.Laptop, h.Laptop)
	p.link.TunnelKey = h.TunnelKey && !response.TunnelKeyUnlisted
	if err := link.CheckID(p.link.Laptop); err != nil {
		return p, h.failed("", err)
	}
	if old, found := l.hostByID(p.link.ID); found && old.Name != h.Name {
		p.renamed, p.stops = &old, []string{old.Name}
		p.lines = append(p.lines, fmt.Sprintf("rename %s to %s: they are the same host", old.Name, h.Name))
	}
	if old, err := link.Named(l.paths, h.Name); err == nil && old.ID != p.link.ID {
		// The name now stands for another home, as after the host was set up anew.
		p.stops, p.changes.goals = append(p.stops, old.Name), append(p.changes.goals, edits.Goal{Owner: ownerHost + old.ID})
	}
	for _, name := range l.lostLinks(h.Name, key) {
		p.stops, p.changes.goals = append(p.stops, name), append(p.changes.goals, edits.Goal{Owner: ownerLost + name})
	}
	owner := ownerHost + p.link.ID
	line := func() edits.Want {
		return keyLine(p.link.AuthorizedKeys(l.paths), "let "+h.Name+" send notices, and nothing else", authorized, key)
	}
	p.link.KeysInState = p.link.SSHDPort == 0 && l.blocked(owner, line())
	wants := []edits.Want{stateFile(p.link.File(l.paths, link.RecordFile), "the link to "+h.Name, p.link), line()}
	if tunnelKey != nil {
		wants = append(wants, ownFile(p.link.File(l.paths, link.KeyFile), "the tunnel's key", tunnelKey))
	}
	if l.supervises(h.Name) {
		wants = append(wants, serviceWants(l.manager.HostFiles(h.Name))...)
	}
	p.changes.goals = append(p.changes.goals, edits.Goal{Owner: owner, Wants: wants})
	lines, err := l.describeAll(p.changes)
	if err != nil {
		if p.link.SSHDPort != 0 && l.blocked(owner, line()) {
			err = fmt.Errorf("%w, or leave out --sshd", err)
		}
		return p, err
	}
	p.lines = append(p.lines, lines...)
	p.restart, err = l.planRestart(ctx, p.link, l.relay.upgraded || len(p.lines)+len(response.Steps) > 0)
	if p.restart != "" {
		p.lines = append(p.lines, p.restart)
	}
	return p, err
}

// lostLinks names the links from before the laptop lost its state that have this name or this relay key.
func (l *laptop) lostLinks(name, key string) []string {
	return slices.DeleteFunc(l.owners(ownerLost), func(lost string) bool {
		return lost != name && len(l.editsOf(ownerLost+lost, func(e edits.Edit) bool { return e.Key == key })) == 0
	})
}

// install links the host and proves the link. If the host's last reply is lost,
// it repeats the install, which changes nothing if the host kept its half, and
// makes a new one if it did not.
func (h *host) install(ctx context.Context) error {
	err := h.attemptWithRetry(ctx)
	if !errors.Is(err, errUnconfirmed) {
		return err
	}
	again, failed := h.l.inspect(ctx, h.Name)
	if failed == nil {
		failed = again.attemptWithRetry(ctx)
	}
	if failed == nil {
		return nil
	}
	// The second attempt's rollback may have stopped the tunnel of the link that stays.
	if h.l.supervises(h.Name) && !h.Running(h.l.paths) {
		_ = h.l.manager.Restart(context.WithoutCancel(ctx), h.Name)
	}
	return fmt.Errorf("%s %w, which is kept here (%v); run `lacode install --remote %[1]s` again, or `lacode uninstall --remote %[1]s`", h.Name, errUnconfirmed, failed)
}

// attemptWithRetry calls attempt. If the host's lacode has gone since the
// inspection, it inspects the host again and makes a second attempt.
func (h *host) attemptWithRetry(ctx context.Context) error {
	err := h.attempt(ctx)
	if !errors.As(err, new(vanishedError)) {
		return err
	}
	again, failed := h.l.inspect(ctx, h.Name)
	if failed != nil {
		return err
	}
	return again.attempt(ctx)
}

// A vanishedError means that the lacode which the host had a moment ago did not run.
// It may have been that of an install that was cut short, which the host has undone since.
type vanishedError struct{ error }

func (e vanishedError) Unwrap() error { return e.error }

// attempt installs both halves of the link once. If it fails it undoes them,
// unless the error is errUnconfirmed.
func (h *host) attempt(ctx context.Context) error {
	l := h.l
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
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
		if errors.As(err, new(*tunnel.ExitError)) || errors.As(err, new(*tunnel.LoginError)) {
			h.tidy(ctx, request)
		}
		if program == installedBinary && errors.As(err, new(*tunnel.ExitError)) {
			return vanishedError{err}
		}
		return err
	}
	for _, line := range response.Steps {
		l.detail(line)
	}
	for _, line := range response.Warnings {
		l.Warn(line)
	}
	stop := sendHeartbeats(remote, response)
	err = h.installHalf(ctx, response, tunnelKey)
	stop()
	if err == nil {
		err = h.markKept()
	}
	if err != nil {
		err = l.rollBack(ctx, err)
		// Unconfirmed, the host undoes its half, unless it has been killed.
		if err := remote.Finish(10 * time.Second); err != nil {
			h.tidy(ctx, request)
		}
		return err
	}
	l.keep()
	if err := confirm(remote); err != nil {
		return fmt.Errorf("%s %w", h.Name, errUnconfirmed)
	}
	if err := l.removeAll(h.File(l.paths, unansweredFile)); err != nil {
		l.Warn(err.Error())
	}
	h.summarize(request, response)
	return nil
}

// markKept changes a new link's mark from unconfirmed to unanswered. Later runs
// then keep the link, and warn of it until the host has answered.
func (h *host) markKept() error {
	unconfirmed, unanswered := h.File(h.l.paths, unconfirmedFile), h.File(h.l.paths, unansweredFile)
	if !exists(unconfirmed) {
		return nil
	}
	if err := os.WriteFile(unanswered, nil, 0o600); err != nil {
		return h.l.trouble(unanswered, err)
	}
	return h.l.removeAll(unconfirmed)
}

// warnOfUnanswered names the links that the laptop has kept, and their hosts may have undone.
func (l *laptop) warnOfUnanswered() {
	known, _ := link.Hosts(l.paths)
	for _, h := range known {
		if exists(h.File(l.paths, unansweredFile)) && !exists(h.File(l.paths, unconfirmedFile)) {
			l.Warn(fmt.Sprintf("%s may lack its half of the link, since an install ended before it answered; run `lacode install --remote %[1]s`", h.Name))
		}
	}
}

// tidy has the host undo what a setup that did not end well has left. If it cannot, the next setup there does.
func (h *host) tidy(ctx context.Context, request setupRequest) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if again, err := h.l.inspect(ctx, h.Name); err == nil {
		_, _ = again.callOnce(ctx, setupRequest{Marker: request.Marker, Tidy: true, DryRun: true}, true)
	}
}

// callOnce sends a request that needs no confirmation. If upload is set, it
// first gives the host this release to run it with.
func (h *host) callOnce(ctx context.Context, request setupRequest, upload bool) (response setupResponse, err error) {
	program := installedBinary
	if upload {
		program, err = h.provide(ctx)
		if err != nil {
			return response, err
		}
	}
	remote, response, err := h.setUp(ctx, program, request)
	if err == nil {
		_ = remote.Finish(10 * time.Second)
	}
	return response, err
}

// installHalf puts the laptop's half in place, and proves the link.
func (h *host) installHalf(ctx context.Context, response setupResponse, tunnelKey []byte) error {
	l := h.l
	if err := link.CheckID(response.ID); err != nil {
		return h.failed("", err)
	}
	p, err := h.planHalf(ctx, response, tunnelKey)
	if err != nil {
		return err
	}
	h.Host = p.link
	if !exists(h.File(l.paths, link.RecordFile)) {
		if err := l.markUnconfirmed(h.File(l.paths, unconfirmedFile)); err != nil {
			return err
		}
	}
	disk.RemoveLeftovers(h.File(l.paths, "login.json"))
	if err := h.recordLogin(ctx); err != nil {
		return l.trouble(h.File(l.paths, ""), err)
	}
	if p.renamed != nil {
		if err := l.rename(ctx, *p.renamed, h.Name); err != nil {
			return err
		}
		l.say(p.lines[0])
	}
	for _, name := range p.stops {
		if err := l.manager.Remove(ctx, name); err != nil {
			return err
		}
	}
	start := time.Now()
	if _, err := l.converge(ctx, p.changes); err != nil {
		return err
	}
	if p.restart != "" {
		if err := l.restart(ctx, h.Name); err != nil {
			return err
		}
		l.detail(p.restart)
	}
	return h.prove(ctx, start)
}

// summarize prints the closing lines for a host that has been linked.
func (h *host) summarize(request setupRequest, response setupResponse) {
	l := h.l
	l.say(h.Name + ": the tunnel is up, and a test notice is on your desktop")
	for _, line := range response.Said {
		l.say(line)
	}
	if response.Sharing != nil {
		l.say(h.Name + ": " + response.Sharing.String())
	} else {
		l.Warn(h.Name + ": its lacode is too old to say whether the pool is on there, and for which providers; see its config.json and pool.json")
	}
	if response.PoolCopy != nil {
		_ = h.RecordPoolCopy(l.paths, *response.PoolCopy) // without it, `pool set` takes the host to have an older list
	}
	if response.Protocol < protocol && len(request.Agents) > 0 {
		l.Warn(h.Name + ": its lacode is too old for --agent, and has set up opencode alone")
	}
	if !request.Marker.TakesMessages {
		l.say(fmt.Sprintf("%s: this link takes no messages or stops; to allow them, run `lacode install --remote %[1]s --allow-send`", h.Name))
	}
	for _, line := range response.Advice {
		l.Warn(line)
	}
	if warning := h.Status(l.paths).Warning; warning != "" {
		l.Warn(h.Name + ": " + warning)
	}
	if me, err := user.Current(); err == nil && h.Port != 0 {
		l.say(fmt.Sprintf("%s: a stock client sends with: ssh -p %d -i %s -o UserKnownHostsFile=%s %s@127.0.0.1 PAYLOAD",
			h.Name, h.Port, response.KeyFile, filepath.Join(filepath.Dir(response.KeyFile), "known_hosts"), me.Username))
	}
	if !l.supervises(h.Name) && !h.Running(l.paths) {
		l.Warn(fmt.Sprintf("%s: there is no %s service to keep the link up; have `lacode tunnel %[1]s` started when you log in", h.Name, service.Kind()))
	}
}
