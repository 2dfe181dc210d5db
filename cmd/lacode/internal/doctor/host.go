package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/service"
	"github.com/lacode-dev/lacode/internal/session/feed"
	"github.com/lacode-dev/lacode/internal/sshkey"
	"github.com/lacode-dev/lacode/internal/version"
	"github.com/lacode-dev/lacode/relay"
	"github.com/lacode-dev/lacode/tunnel"
)

// examine follows a notice's path backwards from the desktop, and stops at the first broken hop.
func (d Doctor) examine(ctx context.Context, host link.Host, arrived testResult, report func(Finding) (passed bool)) {
	var recorded link.Desktop
	_ = disk.Load(link.DesktopFile(d.Paths), &recorded) // without it, the defaults hold
	d.Paths.ConfigHome = cmp.Or(recorded.ConfigHome, d.Paths.ConfigHome)
	again := "run `lacode install --remote " + host.Name + "`"
	if !report(d.checkUnit(ctx, host, again)) {
		return
	}
	// This terminal may have the agent that the tunnel has been missing.
	_ = host.RefreshLogin(ctx, d.Paths, d.Getenv)
	ctx = tunnel.OnLoginURL(ctx, func(waiting *tunnel.LoginError) {
		report(Finding{Hop: "login", Health: Warning, Detail: waiting.Cause, Fix: waiting.Fix})
	})
	ssh := host.SSH(ctx, d.Paths, d.Getenv)
	var far Checkup
	err := host.Ask(ctx, ssh, link.DoCheck, &far)
	_ = host.RecordMasters(d.Paths, ssh.Masters) // without it, the next run only learns this again
	if errors.As(err, new(*tunnel.LoginError)) {
		report(verdict("login", "", err))
		return
	}
	how := "ssh gets in without a prompt"
	if ssh.Masters.Needed() {
		how = "ssh gets in through your ControlMaster, for as long as that is open"
	}
	report(verdict("login", how, nil))
	if !report(verdict("far end", "lacode starts there and knows this laptop", err)) {
		return
	}
	if !far.Has(feed.Feature) {
		report(Finding{Hop: boardHop, Health: Warning, Detail: "its lacode is too old to list sessions or take messages", Fix: again})
	}
	// The phone needs none of the later hops, so it is reported even if one of them is broken.
	defer d.reportHostPhone(ctx, host, far, report)
	if !report(verdict("versions", "both have "+version.Number, checkVersion(far.Version, again))) {
		return
	}
	if !report(verdict("key", "each side knows the other's key", d.CheckKeys(host, far, again))) {
		return
	}
	for _, f := range far.Findings {
		f.Fix = strings.Replace(f.Fix, reinstall, again, 1)
		report(f)
	}
	if far.Aside > 0 {
		report(Finding{Hop: "outbox", Health: Warning, Detail: fmt.Sprintf("%d notices were set aside as undeliverable", far.Aside),
			Fix: "read and delete them there, in ~/.local/state/lacode/laptops/" + host.Laptop + "/outbox/aside"})
	}
	err = host.Await(ctx, d.Paths, time.Now())
	if err == nil {
		err = host.Ask(ctx, ssh, link.DoProve, &struct{}{})
	}
	warning := host.Status(d.Paths).Warning
	if err != nil && warning != "" {
		err = errors.New(warning)
	}
	if !report(verdict("round trip", string(arrived), err)) {
		return
	}
	if warning != "" {
		report(doubt("tunnel", errors.New(warning)))
	}
	if far.Has(feed.Feature) {
		report(d.checkStream(ctx, host))
		report(checkGrant(host, far))
	}
}

func (d Doctor) checkUnit(ctx context.Context, host link.Host, again string) Finding {
	const hop = "unit"
	manager, err := service.Connect(ctx, d.Getenv, d.Paths.Home)
	if err != nil {
		return verdict(hop, "", err)
	}
	defer manager.Close()
	name, running := manager.Name(host.Name), host.Running(d.Paths)
	switch state, err := manager.State(ctx, host.Name); {
	case err != nil:
		return verdict(hop, "", err)
	case !running && !manager.Present():
		return verdict(hop, "", fmt.Errorf("no tunnel is running, and there is no %s to start one; run %s", service.Kind(), name))
	case !running:
		return verdict(hop, "", fmt.Errorf("%s is not running; %s, or `lacode tunnel %s` to see why", name, again, host.Name))
	case !state.Enabled && manager.Present():
		return Finding{Hop: hop, Health: Warning, Detail: name + " will not start at your next login", Fix: again}
	}
	return verdict(hop, name+" is running", nil)
}

func checkVersion(far, again string) error {
	switch {
	case version.Newer(far, version.Number):
		return fmt.Errorf("the host has lacode %s and this laptop only %s; get that release here and %s", far, version.Number, again)
	case far != version.Number:
		return fmt.Errorf("the host has lacode %s and this laptop %s; %s", far, version.Number, again)
	}
	return nil
}

// CheckKeys says whether each end of a link knows the other's key. again is the fix.
func (d Doctor) CheckKeys(host link.Host, far Checkup, again string) error {
	key, err := sshkey.Parse(far.Key)
	if err != nil {
		return errors.New("the host's relay key is missing or damaged; " + again)
	}
	file := host.AuthorizedKeys(d.Paths)
	_, listed := relay.AuthorizedHost(file, key)
	if host.SSHDPort != 0 {
		// sshd understands more options than the embedded server does.
		content, _ := os.ReadFile(file)
		for line := range strings.Lines(string(content)) {
			listed = listed || strings.Contains(line, sshkey.Text(key)) && !strings.HasPrefix(strings.TrimSpace(line), "#")
		}
	} else if own, err := sshkey.Load(link.HostKeyFile(d.Paths)); err != nil || sshkey.Text(own.PublicKey()) != far.HostKey {
		return errors.New("the host pins another key than this laptop's relay has; " + again)
	}
	if !listed {
		return fmt.Errorf("the host's key is not listed in %s; %s", file, again)
	}
	return nil
}
