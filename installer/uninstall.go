package installer

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/version"
	"github.com/lacode-dev/lacode/tunnel"
)

// Uninstall plans to undo what was recorded for these hosts, on both machines,
// or with none named, all that was recorded on this machine.
// It never rolls back: what cannot be undone stays on record, and the rest goes on.
func (in Installer) Uninstall(ctx context.Context, hosts []string) (*Plan, error) {
	return in.start(ctx, func(l *laptop) error {
		if len(l.record.Edits()) == 0 && exists(l.paths.Binary()) {
			l.findConfig(ctx, l.Getenv) // there may be a plugin that no record knows of
		}
		if err := l.reclaimAll(); err != nil {
			return err
		}
		var removals []*removal
		for _, name := range slices.Compact(slices.Sorted(slices.Values(hosts))) {
			r, err := l.planHostRemoval(ctx, name)
			if err != nil {
				return err
			}
			removals = append(removals, r)
		}
		if len(hosts) == 0 {
			l.plan.Steps = l.describeRemoval()
		}
		l.plan.apply = func(ctx context.Context) error {
			if len(l.plan.Steps) == 0 && !l.hasState() {
				return nil
			}
			err := l.transact(ctx, func() error {
				if len(hosts) == 0 {
					return l.removeEverything(context.WithoutCancel(ctx))
				}
				return l.removeHosts(ctx, removals)
			})
			return cmp.Or(err, l.manager.Reload(context.WithoutCancel(ctx)))
		}
		return nil
	})
}

// A removal is the plan to unlink one host.
type removal struct {
	name string
	// known is the laptop's half, if it has one.
	known *link.Host
	// host is nil if it could not be reached, and unreachable says why.
	host        *host
	unreachable error
	request     setupRequest
	// key is the relay key of the host's half.
	key string
}

// planHostRemoval plans to unlink one host. It fails only for a host that is
// neither linked nor within reach.
func (l *laptop) planHostRemoval(ctx context.Context, name string) (*removal, error) {
	if err := tunnel.CheckHost(name); err != nil {
		return nil, err
	}
	r := &removal{name: name}
	r.host, r.unreachable = l.forHost().inspect(ctx, name)
	if known, err := link.Named(l.paths, name); err == nil {
		r.known = &known
	} else if r.host != nil {
		if alias, found := l.hostByID(r.host.ID); found {
			r.known = &alias
		}
	}
	var there []string
	if r.unreachable == nil {
		there, r.unreachable = r.describeHost(ctx)
	}
	lost := l.lostLinks(name, r.key)
	if r.unreachable != nil && r.known == nil && len(lost) == 0 || ctx.Err() != nil {
		return nil, cmp.Or(context.Cause(ctx), r.unreachable)
	}
	if r.known != nil {
		l.plan.Steps = append(l.plan.Steps, l.describeUnlink(r.known.Name, ownerHost+r.known.ID)...)
	}
	for _, name := range lost {
		l.plan.Steps = append(l.plan.Steps, l.describeUnlink(name, ownerLost+name)...)
	}
	l.plan.Steps = append(l.plan.Steps, there...)
	return r, nil
}

// needsUpload reports whether the host may hold something, and has no lacode
// that could find it. That happens if an uninstall was killed after it removed
// the binary, or if the host has 0.1.0 and the laptop has lost its id.
func (r *removal) needsUpload() bool {
	if r.host.installed.Version == "" {
		return r.host.ID != ""
	}
	return r.known == nil && len(r.request.KnownKeys) > 0 && version.Newer(version.Number, r.host.installed.Version)
}

func (r *removal) describeHost(ctx context.Context) (lines []string, err error) {
	r.request, _, err = r.host.introduce()
	if err != nil {
		return nil, err
	}
	r.request.Remove = true
	if r.needsUpload() {
		return []string{r.name + ": remove what is left of this laptop's link"}, nil
	} else if r.host.installed.Version == "" {
		return nil, nil
	}
	dryRun := r.request
	dryRun.DryRun = true
	response, err := r.host.callOnce(ctx, dryRun, false)
	r.key = response.Key
	return response.Steps, err
}

func (l *laptop) describeUnlink(name, owner string) (lines []string) {
	if l.manager.Present() {
		lines = append(lines, "stop "+l.manager.Name(name))
	}
	more, _ := l.describeAll(dropping(owner)) // the removal itself reports what it cannot do
	return append(lines, more...)
}

// removeHosts cleans each host before the laptop forgets it, so that a run that is
// killed never leaves a host with a link that its laptop does not show.
func (l *laptop) removeHosts(ctx context.Context, removals []*removal) error {
	var failures []failure
	for _, r := range removals {
		if err := l.removeHost(ctx, r); err != nil {
			failures = append(failures, failure{r.name, err})
		}
	}
	return l.report(failures)
}

func (l *laptop) removeHost(ctx context.Context, r *removal) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// Once begun, one host's removal goes on to its end. A second Ctrl-C still ends the program.
	ctx = context.WithoutCancel(ctx)
	if r.known != nil {
		if err := l.manager.Remove(ctx, r.known.Name); err != nil {
			return err
		}
	}
	if r.unreachable == nil {
		r.unreachable = l.cleanHost(ctx, r)
	}
	if r.unreachable != nil && r.known != nil && r.known.PhoneReceipt(l.paths).Load().MayRing {
		l.Warn(r.name + " keeps the phone's settings, with any token, and can still ring it")
	}
	// The host loses its access to this laptop even if it cannot be reached.
	var err error
	if r.known != nil {
		err = l.unlink(ctx, r.known.Name, r.known.ID)
	}
	lost := l.lostLinks(r.name, r.key)
	for _, name := range lost {
		err = cmp.Or(err, l.unlinkLost(ctx, name))
	}
	if r.unreachable != nil {
		return fmt.Errorf("%s is unlinked here but keeps its files until you run this again, or `lacode uninstall` there: %w", r.name, r.unreachable)
	}
	if err == nil && (r.known != nil || len(lost) > 0) {
		l.say("unlinked from " + r.name)
	}
	return err
}

// cleanHost removes the host's half. If that is cut short, it tries again, with an upload in case the binary has gone.
func (l *laptop) cleanHost(ctx context.Context, r *removal) error {
	if r.host.installed.Version == "" && !r.needsUpload() {
		return nil
	}
	response, err := r.host.callOnce(ctx, r.request, r.needsUpload())
	// The run that was cut may still be at work, and take the binary from under the first retry.
	for retries := 2; err != nil && retries > 0; retries-- {
		again, failed := r.host.l.inspect(ctx, r.name)
		if failed != nil {
			break
		}
		response, err = again.callOnce(ctx, r.request, again.installed.Version == "")
	}
	if err != nil {
		return err
	}
	r.key = cmp.Or(r.key, response.Key)
	for _, line := range response.Steps {
		l.Detail(line)
	}
	for _, line := range response.Said {
		l.Say(line)
	}
	for _, line := range response.Warnings {
		l.Warn(line)
	}
	return nil
}

// unlink removes the laptop's half of a link. name is empty for one that never got a record.
func (l *laptop) unlink(ctx context.Context, name, id string) error {
	if name != "" {
		if err := cmp.Or(l.stop(ctx, name), l.Inbox.ForgetPrompts(name), l.forgetMutes(ctx, name)); err != nil {
			return err
		}
	}
	return l.dropLink(ctx, ownerHost+id, link.Host{ID: id}.File(l.paths, ""))
}

// forgetMutes removes a host's mutes, so that it does not start out muted if
// it, or another of its name, is linked again.
func (l *laptop) forgetMutes(ctx context.Context, name string) error {
	mutes := mute.StoreOf(l.paths)
	if !slices.ContainsFunc(mutes.List(), func(m mute.Mute) bool { return m.Host == name }) {
		return nil
	}
	return mutes.Remove(ctx, mute.Scope{Host: name})
}

func (l *laptop) unlinkLost(ctx context.Context, name string) error {
	if err := l.stop(ctx, name); err != nil {
		return err
	}
	_, err := l.converge(ctx, dropping(ownerLost+name))
	l.keep()
	return err
}

func (l *laptop) stop(ctx context.Context, name string) error {
	err := l.manager.Remove(ctx, name)
	if err == nil && l.manager.Present() {
		l.detail("stop " + l.manager.Name(name))
	}
	return err
}

// tidyHosts ends each run on a laptop. It removes the links that were never confirmed, and the folders of those that have gone.
func (l *laptop) tidyHosts(ctx context.Context) (err error) {
	_, leftovers := l.links("hosts", ownerHost)
	for _, id := range leftovers {
		h, _ := l.hostByID(id)
		err = cmp.Or(err, l.unlink(ctx, h.Name, id))
	}
	return err
}

func (l *laptop) describeRemoval() (lines []string) {
	hosts, _ := link.Hosts(l.paths)
	for _, h := range hosts {
		if l.manager.Present() {
			lines = append(lines, "stop "+l.manager.Name(h.Name))
		}
	}
	more, _ := l.describeAll(dropping(l.record.Owners()...)) // the removal itself reports what it cannot do
	lines = slices.Concat(lines, l.describeKits(), more)
	if l.hasState() {
		lines = append(lines, "empty "+l.short(l.paths.State())+", but for the log")
	}
	for _, id := range l.laptops() {
		lines = append(lines, "drop the link to laptop "+id+undelivered(link.Marker{Laptop: id}.Outbox(l.paths).Len()))
	}
	return lines
}

// removeEverything removes lacode and all its links from this machine. It
// contacts no host.
func (l *laptop) removeEverything(ctx context.Context) error {
	err := l.tidyHosts(ctx)
	var names, kept []string
	hosts, _ := link.Hosts(l.paths)
	for _, h := range hosts {
		err, names = cmp.Or(err, l.unlink(ctx, h.Name, h.ID)), append(names, h.Name)
		// The identity stays, so that a new install finds its outboxes on those hosts.
		kept = []string{filepath.Base(link.IdentityFile(l.paths))}
	}
	for _, name := range l.owners(ownerLost) {
		err, names = cmp.Or(err, l.unlinkLost(ctx, name)), append(names, name)
	}
	err = cmp.Or(err, l.removeLacode(ctx, kept...))
	if len(names) > 0 {
		l.warn("no host was contacted; run `lacode uninstall` on " + strings.Join(names, ", ") + " too")
	}
	return err
}
