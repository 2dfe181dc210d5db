package installer

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/service"
)

func serviceWants(files []service.File) (wants []edits.Want) {
	for _, f := range files {
		wants = append(wants, file(f.Path, f.What, f.Content))
	}
	return wants
}

// reclaimServices puts the files of each link's service back on record, so that they go with that link.
func (l *laptop) reclaimServices() error {
	owners := map[string]string{}
	for _, name := range l.owners(ownerLost) {
		owners[name] = ownerLost + name
	}
	known, _ := link.Hosts(l.paths)
	for _, h := range known {
		owners[h.Name] = ownerHost + h.ID
	}
	for name, owner := range owners {
		for _, w := range serviceWants(l.manager.HostFiles(name)) {
			// The lost install may have made the folder. An empty one is no loss.
			err := cmp.Or(l.record.Claim(edits.Goal{Owner: owner, Wants: []edits.Want{w}}), l.record.RemoveWhenEmpty(filepath.Dir(w.Path)))
			if err != nil {
				return l.explain(err)
			}
		}
	}
	return nil
}

// supervises reports whether a service manager will run this host's tunnel.
func (l *laptop) supervises(name string) bool { return l.relay.supervised && l.manager.CanEnable(name) }

// planRestart returns the plan's line for starting or restarting a host's
// service, or "" if neither is needed.
func (l *laptop) planRestart(ctx context.Context, h link.Host, changed bool) (string, error) {
	if !l.supervises(h.Name) {
		if changed && h.Running(l.paths) {
			return "", fmt.Errorf("`lacode tunnel %s` is running with what is about to change; stop it and try again", h.Name)
		}
		return "", nil
	}
	state, err := l.manager.State(ctx, h.Name)
	switch {
	case err != nil || state.Active && state.Enabled && !changed:
		return "", err
	case state.Active:
		return "restart " + l.manager.Name(h.Name) + ", now and at each login", nil
	}
	return "start " + l.manager.Name(h.Name) + ", now and at each login", nil
}

// restart starts a host's service. A rollback removes it, and restartOthers then brings back one that ran before.
func (l *laptop) restart(ctx context.Context, name string) error {
	for _, folder := range l.manager.Folders() {
		if err := l.record.RemoveWhenEmpty(edits.Missing(folder)...); err != nil {
			return l.explain(err)
		}
	}
	l.onUndo(func(ctx context.Context) error { return l.manager.Remove(ctx, name) })
	// A Ctrl-C must not leave the manager at work on a start that the rollback then misses.
	return l.manager.Restart(context.WithoutCancel(ctx), name)
}

// runningTunnels lists the confirmed links whose tunnels run.
func (l *laptop) runningTunnels() []link.Host {
	known, _ := link.Hosts(l.paths)
	return slices.DeleteFunc(known, func(h link.Host) bool { return !h.Running(l.paths) || exists(h.File(l.paths, unconfirmedFile)) })
}

// restartOthers restarts the tunnels that ran before the install, for the hosts
// that it did not finish. That brings back those that a rollback stopped, and
// moves the rest to the new binary.
func (l *laptop) restartOthers(ctx context.Context, before []link.Host, done []string) (err error) {
	for _, h := range before {
		now, linked := l.hostByID(h.ID)
		if !linked || !l.supervises(now.Name) || slices.Contains(done, now.Name) || h.Running(l.paths) && !l.relay.upgraded {
			continue
		}
		failed := l.manager.Restart(ctx, now.Name)
		err = cmp.Or(err, failed)
		if failed == nil {
			l.detail("restart " + l.manager.Name(now.Name))
		}
	}
	return err
}

// rename gives an existing link a new name, after its host has been reached by
// a second alias.
func (l *laptop) rename(ctx context.Context, old link.Host, name string) error {
	// The host is in mid-install now. If it is not under its old name, these are two homes with one id.
	same := true
	if old.Status(l.paths).Up && old.Ask(ctx, old.SSH(ctx, l.paths, l.Getenv), link.DoSayIfInstalling, &same) == nil && !same {
		return fmt.Errorf("the home on %s is a copy of the one on %s; run `lacode uninstall` on %[1]s and try again", name, old.Name)
	}
	if err := l.manager.Remove(ctx, old.Name); err != nil {
		return err
	}
	l.onUndo(func(context.Context) error { return l.Inbox.Rename(name, old.Name) })
	return l.Inbox.Rename(old.Name, name)
}

// prove checks the link from end to end. It waits for the tunnel's own login,
// which may lack this terminal's ssh-agent, and has the host send a real
// notice.
func (h *host) prove(ctx context.Context, start time.Time) error {
	l := h.l
	if !l.supervises(h.Name) && !h.Running(l.paths) {
		running, stop := context.WithCancel(ctx)
		cmd := exec.CommandContext(running, l.paths.Binary(), "tunnel", h.Name)
		cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 10*time.Second
		err := cmd.Start()
		defer func() {
			stop()
			_ = cmd.Wait()
		}()
		if err != nil {
			return err
		}
	}
	if err := h.Await(ctx, l.paths, start); err != nil {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("the tunnel to %s does not work: %w", h.Name, err))
	}
	l.detail(h.Name + ": the tunnel is up")
	if err := h.Ask(ctx, h.SSH(ctx, l.paths, l.Getenv), link.DoProve, &struct{}{}); err != nil {
		if warning := h.Status(l.paths).Warning; warning != "" {
			return fmt.Errorf("the tunnel cannot show a notice from %s: %s", h.Name, warning)
		}
		return h.failed("send a test notice", err)
	}
	return nil
}
