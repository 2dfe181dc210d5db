package installer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/tunnel"
)

// Uninstall plans to undo what was recorded for these hosts, on both machines,
// or with none named, all that was recorded on this machine.
func (in Installer) Uninstall(ctx context.Context, hosts []string) (*Plan, error) {
	return in.start(ctx, func(l *laptop) error {
		var steps []step
		if len(hosts) == 0 {
			steps = l.planRemoval()
			l.plan.Steps = texts(steps)
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(hosts))) {
			if err := tunnel.CheckHost(name); err != nil {
				return err
			}
			more, err := l.planHostRemoval(ctx, name)
			if err != nil {
				return err
			}
			steps = append(steps, more...)
		}
		l.plan.apply = func(ctx context.Context) error { return l.uninstall(ctx, steps) }
		return nil
	})
}

// uninstall never rolls back: a step that fails stays on record, and the rest go on.
func (l *laptop) uninstall(ctx context.Context, steps []step) error {
	if len(steps) == 0 {
		return nil
	}
	var failures error
	err := l.transact(ctx, func() error {
		for _, s := range steps {
			if err := s.do(ctx); err != nil {
				failures = errors.Join(failures, err)
			} else if s.text != "" {
				l.say(s.text)
			}
		}
		return nil
	})
	if l.manager != nil {
		err = errors.Join(err, l.manager.Reload(ctx))
	}
	return errors.Join(failures, err)
}

func (l *laptop) unlinking(h link.Host) []step {
	forget := step{do: func(context.Context) error { return l.Inbox.ForgetPrompts(h.Name) }}
	return slices.Concat(l.stopping(h.Name), l.dropping(ownerHost+h.ID, h.File(l.paths, "")), []step{forget})
}

// planHostRemoval takes the host's key off this laptop even if the host cannot be reached.
func (l *laptop) planHostRemoval(ctx context.Context, name string) (steps []step, err error) {
	h, unreachable := l.inspect(ctx, name)
	known, unknown := link.Named(l.paths, name)
	if unknown != nil && unreachable == nil {
		if alias, found := l.hostByID(h.ID); found {
			known, unknown = alias, nil
		}
	}
	if unknown == nil {
		steps = l.unlinking(known)
		l.plan.Steps = append(l.plan.Steps, texts(steps)...)
	}
	request := setupRequest{Marker: link.Marker{Laptop: l.me.ID}, Remove: true, DryRun: true}
	remove := func(ctx context.Context) ([]string, error) {
		remote, response, err := h.setUp(ctx, installedBinary, request)
		if err == nil {
			_ = remote.Finish(10 * time.Second)
		}
		return response.Steps, err
	}
	var lines []string
	if unreachable == nil && h.ID != "" {
		lines, unreachable = remove(ctx)
	}
	switch {
	case unreachable != nil && unknown != nil:
		return nil, unreachable
	case unreachable != nil:
		return append(steps, step{do: func(context.Context) error {
			return fmt.Errorf("%s is unlinked here but keeps its files until you run this again, or `lacode uninstall` there: %w", name, unreachable)
		}}), nil
	case len(lines) == 0:
		return steps, nil
	}
	l.plan.Steps, request.DryRun = append(l.plan.Steps, lines...), false
	return append(steps, step{do: func(ctx context.Context) error {
		lines, err := remove(ctx)
		for _, line := range lines {
			l.say(line)
		}
		return err
	}}), nil
}

func (l *laptop) planRemoval() (steps []step) {
	hosts, _ := link.Hosts(l.paths)
	var names []string
	for _, h := range hosts {
		steps, names = append(steps, l.unlinking(h)...), append(names, h.Name)
	}
	var owners []string
	for _, e := range slices.Backward(l.record.Edits) {
		linked := slices.ContainsFunc(hosts, func(h link.Host) bool { return e.Owner == ownerHost+h.ID })
		if !linked && e.Owner != ownerMachine && !slices.Contains(owners, e.Owner) {
			owners = append(owners, e.Owner)
		}
	}
	for _, owner := range owners {
		steps = append(steps, l.dropping(owner, "")...)
	}
	if len(names) == 0 {
		return append(steps, l.dropping(ownerMachine, link.IdentityFile(l.paths))...)
	}
	// The identity stays, so that a new install finds its outboxes on those hosts.
	steps = append(steps, l.dropping(ownerMachine, "")...)
	return append(steps, step{"leave " + strings.Join(names, ", ") + " untouched: run `lacode uninstall` there too", func(context.Context) error { return nil }})
}
