package installer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/desktopentry"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/platform"
	"github.com/lacode-dev/lacode/internal/service"
	"github.com/lacode-dev/lacode/internal/version"
)

// hostsAtOnce stays below the ten logins that an sshd takes at once, since hosts may share a jump host.
const hostsAtOnce = 8

// A laptop is this machine during one install or uninstall. Each host works
// on a copy, with its own plan, choice and undo, so that hosts can go side by side.
type laptop struct {
	Installer
	*home
	plan    *Plan
	me      link.Identity
	manager service.Manager
	options Options
	choice  choice
	binary  edits.Want
	// relay is set by planHere, and only read while hosts are at work.
	relay *relayFacts
}

// relayFacts are what each host's link needs to know of the laptop's part of an install.
type relayFacts struct {
	hostKey ssh.PublicKey
	// supervised means that a service manager will run the tunnels.
	supervised bool
	// upgraded means that running tunnels have an old binary, unit or key.
	upgraded bool
}

// start reads this machine's state and calls prepare to fill in a plan. It
// closes the plan if prepare fails.
func (in Installer) start(ctx context.Context, prepare func(*laptop) error) (*Plan, error) {
	l := &laptop{Installer: in.withOutputs(), plan: &Plan{}, relay: &relayFacts{}}
	var err error
	l.home, err = l.readHome()
	if err != nil {
		return nil, err
	}
	l.me, _, err = l.identity()
	if err != nil {
		return nil, err
	}
	l.manager, err = service.Connect(ctx, in.Getenv, l.paths.Home)
	if err != nil {
		return nil, err
	}
	l.plan.cleanUp, l.relay.supervised = append(l.plan.cleanUp, l.manager.Close), l.manager.Present()
	l.say = func(line string) { l.Say(thisMachine + ": " + line) }
	l.warn = func(line string) { l.Warn(thisMachine + ": " + line) }
	if err := prepare(l); err != nil {
		l.plan.Close()
		return nil, err
	}
	return l.plan, nil
}

// forHost returns the copy of the laptop that one host works on. Its lines name the host themselves.
func (l *laptop) forHost() *laptop {
	copied, home := *l, *l.home
	copied.home, copied.plan = &home, &Plan{}
	home.say, home.undo = l.Say, nil
	l.plan.cleanUp = append(l.plan.cleanUp, copied.plan.Close)
	return &copied
}

// Install looks at this machine and at each host, and plans what is missing or out of date.
func (in Installer) Install(ctx context.Context, options Options) (*Plan, error) {
	return in.start(ctx, func(l *laptop) error {
		l.options = options
		if err := cmp.Or(CheckAgents(options.Agents), in.CheckDesktop(ctx), l.refuseDowngrade(ctx)); err != nil {
			return err
		}
		var err error
		l.binary, err = l.ownBinary()
		if err != nil {
			return err
		}
		warnings := l.findConfig(ctx, l.Getenv)
		if err := l.reclaimAll(); err != nil {
			return err
		}
		hosts, down := l.inspectAll(ctx)
		if ctx.Err() != nil || len(down) > 0 && !options.All {
			return cmp.Or(context.Cause(ctx), l.report(down))
		}
		if err := l.choose(ctx, hosts); err != nil {
			return err
		}
		here, _, err := l.planHere(len(hosts) > 0)
		if err == nil {
			l.plan.Steps, err = l.describeAll(here)
		}
		if err != nil {
			return err
		}
		hosts, unplanned := l.describeHosts(ctx, hosts)
		if ctx.Err() != nil || len(unplanned) > 0 && !options.All {
			return cmp.Or(context.Cause(ctx), l.report(unplanned))
		}
		down = append(down, unplanned...)
		for _, f := range down {
			l.plan.Unreachable = append(l.plan.Unreachable, f.err)
		}
		l.plan.apply = func(ctx context.Context) error {
			for _, warning := range warnings {
				l.warn(warning)
			}
			return l.transact(ctx, func() error { return l.install(ctx, hosts, down) })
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

// A failure is why one host was not done.
type failure struct {
	host string
	err  error
}

// report makes one error of the failures. If there are several, it warns of each.
func (l *laptop) report(failures []failure) error {
	if len(failures) == 0 {
		return nil
	} else if len(failures) == 1 {
		return failures[0].err
	}
	var names []string
	for _, f := range failures {
		l.Warn(f.err.Error())
		names = append(names, f.host)
	}
	return fmt.Errorf("%d hosts failed: %s; mend what is said of each, and try again", len(names), strings.Join(names, ", "))
}

// each calls do for the numbers below count: side by side for Options.All, and otherwise
// in turn, since two of the names that the user gave may be one home.
func (l *laptop) each(count int, do func(i int)) {
	turns := make(chan struct{}, 1)
	if l.options.All {
		turns = make(chan struct{}, hostsAtOnce)
	}
	var group sync.WaitGroup
	for i := range count {
		turns <- struct{}{}
		group.Go(func() {
			defer func() { <-turns }()
			do(i)
		})
	}
	group.Wait()
}

// hostNames lists the hosts of this install, each once.
func (l *laptop) hostNames() (names []string) {
	all := slices.Clone(l.options.Hosts)
	if l.options.All {
		known, _ := link.Hosts(l.paths)
		for _, h := range known {
			all = append(all, h.Name)
		}
		all = append(all, l.owners(ownerLost)...)
		slices.Sort(all)
	}
	for _, name := range all {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (l *laptop) inspectAll(ctx context.Context) (hosts []*host, down []failure) {
	names := l.hostNames()
	views, found, errs := make([]*laptop, len(names)), make([]*host, len(names)), make([]error, len(names))
	for i := range names {
		views[i] = l.forHost()
	}
	// A login for a tunnel key may ask on the terminal, which only one can do at a time.
	var terminal sync.Mutex
	l.each(len(names), func(i int) {
		if known, _ := link.Named(l.paths, names[i]); or(l.options.TunnelKey, known.TunnelKey) {
			terminal.Lock()
			defer terminal.Unlock()
		}
		found[i], errs[i] = views[i].inspect(ctx, names[i])
	})
	for i, name := range names {
		if errs[i] != nil {
			down = append(down, failure{name, errs[i]})
		} else {
			hosts = append(hosts, found[i])
		}
	}
	return hosts, down
}

func (l *laptop) describeHosts(ctx context.Context, hosts []*host) (planned []*host, failures []failure) {
	lines, errs := make([][]string, len(hosts)), make([]error, len(hosts))
	l.each(len(hosts), func(i int) { lines[i], errs[i] = hosts[i].describeInstall(ctx) })
	for i, h := range hosts {
		if errs[i] != nil {
			failures = append(failures, failure{h.Name, errs[i]})
		} else {
			planned, l.plan.Steps = append(planned, h), append(l.plan.Steps, lines[i]...)
		}
	}
	return planned, failures
}

func (l *laptop) serviceFiles() []edits.Want { return serviceWants(l.manager.Files()) }

// platformFiles are those that only a laptop of this platform gets.
func (l *laptop) platformFiles() []edits.Want {
	if platform.IsMac() {
		return l.hostBinaries()
	}
	return []edits.Want{file(desktopentry.Path(l.paths.Home, l.Getenv), "lacode's name and icon, for Plasma's history", desktopentry.File())}
}

// reclaimAll is reclaim for a laptop, which also has service files and platform
// files outside the state folder.
func (l *laptop) reclaimAll() error {
	if len(l.record.Edits()) > 0 {
		return nil
	}
	if err := l.reclaim(append(l.serviceFiles(), l.platformFiles()...)); err != nil {
		return err
	}
	return l.reclaimServices()
}

// planHere plans the part of the laptop's install that does not depend on any
// one host, and sets l.relay.
func (l *laptop) planHere(withHosts bool) (c changes, warnings []string, err error) {
	request := machineRequest{
		binary: l.binary, configEntry: l.options.ConfigEntry, choice: l.choice,
		agents: l.options.Agents, evenIfAbsent: len(l.options.Hosts) == 0 && !l.options.All,
	}
	c, warnings, err = l.planMachine(request)
	if err != nil {
		return c, nil, err
	}
	var recorded link.Desktop
	_ = disk.Load(link.DesktopFile(l.paths), &recorded)
	session := link.Desktop{Bus: cmp.Or(l.Getenv("DBUS_SESSION_BUS_ADDRESS"), recorded.Bus), ConfigHome: l.paths.ConfigHome}
	wants := append([]edits.Want{stateFile(link.DesktopFile(l.paths), "where your desktop is", session)}, l.platformFiles()...)
	c.byHand[desktopentry.Path(l.paths.Home, l.Getenv)] = "only Plasma's history of notifications needs it"
	forTunnels := []string{l.paths.Binary()}
	if linked, _ := l.links("hosts", ownerHost); withHosts || len(linked)+len(l.owners(ownerLost)) > 0 {
		var key []byte
		key, l.relay.hostKey, err = loadKey(link.HostKeyFile(l.paths))
		if err != nil {
			return c, nil, err
		}
		for _, w := range append(l.serviceFiles(), ownFile(link.HostKeyFile(l.paths), "the relay's host key", key)) {
			wants, forTunnels = append(wants, w), append(forTunnels, w.Path)
		}
		for _, w := range l.serviceFiles() {
			c.byHand[w.Path] = "have `lacode tunnel HOST` started for each host when you log in"
			l.relay.supervised = l.relay.supervised && (exists(w.Path) || !l.blocked(ownerDesktop, w))
		}
	}
	c.goals = append(c.goals, edits.Goal{Owner: ownerDesktop, Wants: wants})
	c.goals = append(c.goals, l.moveKeys(cmp.Or(recorded.ConfigHome, session.ConfigHome))...)
	steps, err := l.home.plan(c)
	l.relay.upgraded = recorded.ConfigHome != session.ConfigHome || exists(l.unfinishedFile()) ||
		slices.ContainsFunc(steps, func(step edits.Step) bool { return slices.Contains(forTunnels, step.Path) })
	return c, warnings, err
}

// unfinishedFile exists while an install runs. After one that was killed, tunnels may not have what is on disk.
func (l *laptop) unfinishedFile() string { return l.paths.State("unfinished") }

// transact runs work under the laptop's lock, and then removes what is left of links that were never confirmed.
func (l *laptop) transact(ctx context.Context, work func() error) error {
	if err := l.begin(ctx); err != nil {
		return err
	}
	err := l.reclaimAll()
	if err == nil {
		err = work()
	}
	if failed := l.tidyHosts(context.WithoutCancel(ctx)); failed != nil && err == nil {
		l.warn(failed.Error())
	}
	return cmp.Or(err, l.end())
}

// install applies the plan on the laptop and then on each host. It plans again
// now that it has the lock, since another install may have come first.
func (l *laptop) install(ctx context.Context, hosts []*host, failures []failure) error {
	before := l.runningTunnels()
	agentsBefore, _ := l.installedSites() // the plan reports it
	steps, err := l.installHere(ctx, len(hosts) > 0)
	if err == nil && len(hosts) == 0 {
		err = l.ProveHere(ctx)
	}
	if err != nil {
		return l.giveUp(ctx, err, nil)
	}
	errs := make([]error, len(hosts))
	l.each(len(hosts), func(i int) {
		hosts[i].l.record, hosts[i].l.me = l.record, l.me
		errs[i] = hosts[i].install(ctx)
	})
	var done []string
	for i, h := range hosts {
		if errs[i] == nil || errors.Is(errs[i], errUnconfirmed) {
			done = append(done, h.Name)
		}
		if errs[i] != nil {
			failures = append(failures, failure{h.Name, errs[i]})
		}
	}
	if len(hosts) > 0 && len(done) == 0 {
		return l.giveUp(ctx, l.report(failures), before)
	}
	l.keep()
	l.summarize(agentsBefore, steps, len(hosts) == 0)
	restarted := l.restartOthers(context.WithoutCancel(ctx), before, done)
	return cmp.Or(l.report(failures), restarted, l.removeAll(l.unfinishedFile()))
}

// installHere applies the laptop's own part, and returns the steps that it
// took.
func (l *laptop) installHere(ctx context.Context, withHosts bool) (steps []edits.Step, err error) {
	l.me, err = l.identify()
	if err != nil {
		return nil, err
	}
	here, warnings, err := l.planHere(withHosts)
	if err != nil {
		return nil, err
	}
	if !exists(l.unfinishedFile()) {
		l.onUndo(func(context.Context) error { return disk.Remove(l.unfinishedFile()) })
		if err := os.WriteFile(l.unfinishedFile(), nil, 0o600); err != nil {
			return nil, l.trouble(l.unfinishedFile(), err)
		}
	}
	steps, err = l.converge(ctx, here)
	for _, warning := range warnings {
		l.warn(warning)
	}
	return steps, err
}

// giveUp undoes the laptop's part, and then starts again the tunnels that the hosts' installs stopped.
func (l *laptop) giveUp(ctx context.Context, cause error, before []link.Host) error {
	if ctx.Err() != nil {
		cause = fmt.Errorf("%w; the install was stopped and undone", context.Cause(ctx))
	}
	err := l.rollBack(ctx, cause)
	l.relay.upgraded = false
	_ = l.restartOthers(context.WithoutCancel(ctx), before, nil) // `status` shows a tunnel that did not start
	return err
}

func (l *laptop) summarize(agentsBefore adapter.Sites, steps []edits.Step, provedHere bool) {
	line := "lacode " + version.Number + " is up to date"
	if len(steps) > 0 {
		line = "lacode " + version.Number + " is installed"
	}
	if provedHere {
		line += ", and a test notice is on your desktop"
	}
	l.say(line)
	agents, advice := l.agentNews(agentsBefore, steps)
	l.say(agents)
	l.say(l.sharing().String())
	for _, line := range advice {
		l.warn(line)
	}
	l.warnOfUnanswered()
	for _, name := range l.owners(ownerLost) {
		l.warn(fmt.Sprintf("it was linked to %s before it lost its state; take that link back with `lacode install --remote %[1]s`", name))
	}
}
