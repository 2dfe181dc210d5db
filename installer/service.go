package installer

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/systemd"
)

// starting plans to get a host's unit running with what the install wrote.
func (l *laptop) starting(ctx context.Context, h link.Host, changed bool) ([]step, error) {
	if l.manager == nil {
		if changed && h.Running(l.paths) {
			return nil, fmt.Errorf("`lacode tunnel %s` is running with what is about to change; stop it and try again", h.Name)
		}
		return nil, nil
	}
	active, enabled, err := l.manager.State(ctx, h.Name)
	if err != nil || active && enabled && !changed {
		return nil, err
	}
	verb := "start "
	if active {
		verb = "restart "
	}
	return []step{{verb + systemd.UnitName(h.Name) + ", now and at each login", func(ctx context.Context) error {
		l.record.noteMissing(filepath.Join(l.manager.UnitDir(), "default.target.wants"))
		l.undo = append(l.undo, func(ctx context.Context) error { return l.manager.Remove(ctx, h.Name) })
		return errors.Join(l.manager.Restart(ctx, h.Name), l.save())
	}}}, nil
}

func (l *laptop) stopping(name string) []step {
	if l.manager == nil {
		return nil
	}
	return []step{{"stop " + systemd.UnitName(name), func(ctx context.Context) error { return l.manager.Remove(ctx, name) }}}
}

func (l *laptop) renaming(old link.Host, name string) step {
	return step{fmt.Sprintf("rename %s to %s: they are the same host", old.Name, name), func(ctx context.Context) error {
		// The host is in mid-install now. If it is not under its old name, these are two homes with one id.
		same := true
		if old.Status(l.paths).Up && old.Ask(ctx, old.SSH(ctx, l.paths, l.Getenv), link.DoSayIfInstalling, &same) == nil && !same {
			return fmt.Errorf("the home on %s is a copy of the one on %s; run `lacode uninstall` on %[1]s and try again", name, old.Name)
		}
		for _, s := range l.stopping(old.Name) {
			if err := s.do(ctx); err != nil {
				return err
			}
		}
		l.undo = append(l.undo, func(context.Context) error { return l.Inbox.Rename(name, old.Name) })
		return l.Inbox.Rename(old.Name, name)
	}}
}

// restoreTunnelsOnUndo makes a rollback end by starting the tunnels that this
// host's install stopped. That comes last, when both machines have their old files.
func (l *laptop) restoreTunnelsOnUndo(h link.Host) {
	known, _ := link.Hosts(l.paths)
	for _, old := range known {
		if l.manager == nil || old.ID != h.ID && old.Name != h.Name || !old.Running(l.paths) {
			continue
		}
		restart := func(ctx context.Context) error {
			if old.Running(l.paths) {
				return nil
			}
			return l.manager.Restart(ctx, old.Name)
		}
		l.undo = append([]func(context.Context) error{restart}, l.undo...)
	}
}

// prove waits for the tunnel's own login, which may lack this terminal's agent,
// and has the host send a real notice.
func (h *host) prove(ctx context.Context, start time.Time) error {
	l := h.l
	if l.manager == nil && !h.Running(l.paths) {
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
		return fmt.Errorf("the tunnel to %s does not work: %w", h.Name, err)
	}
	l.say(h.Name + ": the tunnel is up")
	if err := h.Ask(ctx, h.SSH(ctx, l.paths, l.Getenv), link.DoProve, &struct{}{}); err != nil {
		if warning := h.Status(l.paths).Warning; warning != "" {
			return fmt.Errorf("the tunnel cannot show a notice from %s: %s", h.Name, warning)
		}
		return h.failed("send a test notice", err)
	}
	l.say(h.Name + ": send a test notice: it is on your desktop")
	if status := h.Status(l.paths); status.Warning != "" {
		l.say(h.Name + ": " + status.Warning)
	}
	return nil
}
