package installer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/desktopentry"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/jsonc"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/systemd"
	"github.com/lacode-dev/lacode/internal/version"
)

// A laptop is this machine during one install or uninstall.
type laptop struct {
	Installer
	*home
	plan *Plan
	me   link.Identity
	// manager is nil where there is no systemd.
	manager *systemd.Manager

	options Options
	hostKey ssh.PublicKey
	// shares is the consent that hosts get a copy of, by setting.
	shares map[string]bool
	// upgraded means that running tunnels have an old binary, unit or key.
	upgraded bool
}

// start gives prepare a laptop, and closes the plan if that fails.
func (in Installer) start(ctx context.Context, prepare func(*laptop) error) (*Plan, error) {
	l := &laptop{Installer: in, plan: &Plan{}}
	var err error
	if l.home, err = in.openHome(); err != nil {
		return nil, err
	}
	if l.me, err = link.Identify(l.paths); err != nil {
		return nil, err
	}
	if l.manager, err = systemd.Connect(ctx, in.Getenv, l.paths.Home); err == nil {
		l.plan.cleanUp = append(l.plan.cleanUp, l.manager.Close)
	} else if !errors.Is(err, systemd.ErrAbsent) {
		return nil, err
	}
	if err := prepare(l); err != nil {
		l.plan.Close()
		return nil, err
	}
	return l.plan, nil
}

// Install looks at this machine and at each host, and plans what is missing or out of date.
func (in Installer) Install(ctx context.Context, options Options) (*Plan, error) {
	return in.start(ctx, func(l *laptop) error {
		l.options = options
		if err := cmp.Or(in.CheckDesktop(ctx), l.refuseDowngrade(ctx)); err != nil {
			return err
		}
		var hosts []*host
		for _, name := range options.Hosts {
			if slices.ContainsFunc(hosts, func(h *host) bool { return h.Name == name }) {
				continue
			}
			h, err := l.inspect(ctx, name)
			if err != nil {
				return err
			}
			hosts = append(hosts, h)
		}
		steps, err := l.planHere(ctx)
		if err != nil {
			return err
		}
		l.plan.Steps = texts(steps)
		for _, h := range hosts {
			lines, err := h.describe(ctx)
			if err != nil {
				return err
			}
			l.plan.Steps = append(l.plan.Steps, lines...)
		}
		l.plan.apply = func(ctx context.Context) error {
			return l.transact(ctx, func() error { return l.install(ctx, steps, hosts) })
		}
		return nil
	})
}

func (l *laptop) refuseDowngrade(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	output, _ := exec.CommandContext(ctx, l.paths.Binary(), "version", "--json").Output()
	if installed := findBinary(string(output)); version.Newer(installed.Version, version.Number) {
		return fmt.Errorf("lacode %s is installed, which is newer than this %s; run `%s install`", installed.Version, version.Number, l.short(l.paths.Binary()))
	}
	return nil
}

func (l *laptop) planHere(ctx context.Context) ([]step, error) {
	wants, err := l.machineWants(l.options.ConfigEntry)
	if err != nil {
		return nil, err
	}
	consent, err := l.consent(ctx)
	if err != nil {
		return nil, err
	}
	// A machine that is also a remote keeps the pool.json that its laptop gave it.
	steps, err := l.converge(ownerMachine, slices.Concat(wants, consent, l.copiedPool(nil))...)
	if err != nil {
		return nil, err
	}
	var recorded link.Desktop
	_ = disk.Load(link.DesktopFile(l.paths), &recorded)
	session := link.Desktop{Bus: cmp.Or(l.Getenv("DBUS_SESSION_BUS_ADDRESS"), recorded.Bus), ConfigHome: l.paths.ConfigHome}
	desktop := []want{stateFile(link.DesktopFile(l.paths), "where your desktop is", session)}
	desktop = append(desktop, file(desktopentry.Path(l.paths.Home, l.Getenv), "lacode's name and icon, for Plasma's history", desktopentry.File()))
	forTunnels := []want{wants[0]}
	if known, _ := link.Hosts(l.paths); len(l.options.Hosts)+len(known) > 0 {
		var key want
		if key, l.hostKey, err = keyFile(link.HostKeyFile(l.paths), "the relay's host key"); err != nil {
			return nil, err
		}
		if desktop = append(desktop, key); l.manager != nil {
			desktop = append(desktop, file(filepath.Join(l.manager.UnitDir(), systemd.Template), "the tunnels' unit", systemd.UnitFile()))
		}
		forTunnels = append(forTunnels, desktop[2:]...)
	}
	l.upgraded = recorded.ConfigHome != session.ConfigHome || slices.ContainsFunc(forTunnels, func(w want) bool {
		current, _ := read(w.Path)
		return sum(current) != sum(w.content)
	})
	more, err := l.converge(ownerDesktop, desktop...)
	return append(steps, more...), err
}

// consent asks on the first install alone. --yes never overrules what the user wrote in the file.
func (l *laptop) consent(ctx context.Context) (wants []want, err error) {
	on, m := l.options.Yes, replaceNone
	written, _ := jsonc.Load(l.paths.Config("config.json")) // planning the edit reports a broken file
	switch {
	case l.options.NotifyOnly:
		on, m = false, replaceAny
	case l.options.Yes:
		m = replaceOurs
	case l.Consent != nil && (written.Get(settingPool) == nil || written.Get(settingMap) == nil):
		if on, err = l.Consent(ctx); err != nil {
			return nil, err
		}
	}
	now, _ := config.Load(l.paths)
	l.shares = map[string]bool{settingPool: now.Pool, settingMap: now.ContextMap}
	for _, key := range []string{settingPool, settingMap} {
		w := setting(l.paths, key, on, m)
		w.Owner = ownerMachine
		if _, _, changed, _ := l.try(w, l.record); changed != nil {
			l.shares[key] = on
		}
		wants = append(wants, w)
	}
	return wants, nil
}

func (l *laptop) install(ctx context.Context, steps []step, hosts []*host) error {
	if err := l.identify(l.me); err != nil {
		return err
	}
	if err := l.run(ctx, steps); err != nil {
		return err
	}
	for _, h := range hosts {
		if err := h.install(ctx); err != nil {
			return err
		}
	}
	if len(hosts) == 0 {
		if err := l.ProveHere(ctx); err != nil {
			return err
		}
		l.say("send a test notice: it is on your desktop")
		l.keep()
	}
	return l.restartOthers(ctx)
}

// restartOthers moves the tunnels of the hosts that were not named to the new binary.
func (l *laptop) restartOthers(ctx context.Context) error {
	known, _ := link.Hosts(l.paths)
	for _, h := range known {
		if l.upgraded && l.manager != nil && !slices.Contains(l.options.Hosts, h.Name) && h.Running(l.paths) {
			if err := l.manager.Restart(ctx, h.Name); err != nil {
				return err
			}
			l.say("restart " + systemd.UnitName(h.Name))
		}
	}
	return nil
}
