package installer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/consent"
	"github.com/lacode-dev/lacode/internal/edits"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/sshkey"
	"github.com/lacode-dev/lacode/tunnel"
)

// unconfirmedFile is in the folder of a new link, on either machine, until the laptop has
// decided to keep it. If a run is killed before that, the next one removes the link.
const unconfirmedFile = "unconfirmed"

// A setup is the host's half of one install or uninstall.
type setup struct {
	*home
	binary   edits.Want
	request  setupRequest
	response setupResponse
}

// Setup is the host's half of an install or uninstall, and talks with the
// laptop's half on stdio. An install is undone unless the laptop confirms it.
func (in Installer) Setup(ctx context.Context, stdin io.Reader, stdout io.WriteCloser) error {
	removeUpload := uploadRemover()
	defer removeUpload()
	laptop := tunnel.Stdio(stdin, stdout)
	s := &setup{response: setupResponse{Protocol: protocol}}
	collect := func(lines *[]string) func(string) { return func(line string) { *lines = append(*lines, line) } }
	in.Say, in.Detail, in.Warn = collect(&s.response.Said), collect(&s.response.Steps), collect(&s.response.Warnings)
	err := laptop.Receive(&s.request)
	if err == nil {
		err = link.CheckID(s.request.Marker.Laptop)
	}
	if err == nil {
		s.home, err = in.readHome()
	}
	if err == nil {
		err = s.serve(ctx, in.Getenv, laptop)
	}
	return laptop.Send(s.answer(), err)
}

// uploadRemover returns a function that removes this program's file if it is a
// temporary upload, unless a later upload has replaced it by then.
func uploadRemover() func() {
	self, _ := os.Executable()
	running, err := os.Stat(self)
	return func() {
		now, _ := os.Stat(self)
		if err == nil && strings.HasPrefix(filepath.Base(self), ".lacode-upload-") && now != nil && os.SameFile(running, now) {
			_ = os.Remove(self)
		}
	}
}

// answer returns the response in a form that this laptop can use. 0.1.0 prints
// only the steps, so the warnings are added to them, but only if there are any
// steps, since it takes each for a change.
func (s *setup) answer() setupResponse {
	response := s.response
	if s.request.Protocol < protocol && len(response.Steps) > 0 {
		response.Steps = slices.Concat(response.Steps, response.Warnings, response.Advice)
		if response.Sharing != nil {
			response.Steps = append(response.Steps, response.Sharing.String())
		}
	}
	return response
}

func (s *setup) serve(ctx context.Context, getenv func(string) string, laptop *tunnel.Line) error {
	s.wasLinked = s.request.WasLinked
	linking := !s.request.Remove && !s.request.Tidy
	if linking {
		// An upload is read before the wait for the lock, since the run that holds that removes its own by the same name.
		var err error
		s.binary, err = s.ownBinary()
		if err != nil {
			return err
		}
	}
	if linking || !s.request.Tidy && len(s.record.Edits()) == 0 {
		s.response.Warnings = s.findConfig(ctx, getenv)
	}
	if s.request.DryRun && !s.request.Tidy {
		return s.dryRun()
	}
	if !linking && !s.hasState() {
		return nil
	}
	if err := s.begin(ctx); err != nil {
		return err
	}
	var err error
	if !s.request.Tidy {
		err = s.reclaim(nil)
	}
	switch {
	case err != nil || s.request.Tidy:
	case s.request.Remove:
		err = s.removeLaptops(context.WithoutCancel(ctx), s.linksToRemove())
	default:
		err = s.link(ctx, laptop)
		if err != nil {
			err = s.rollBack(ctx, err)
		}
	}
	tidied := s.tidyLaptops(context.WithoutCancel(ctx), s.request.Remove)
	ended := s.end()
	if !linking {
		return cmp.Or(err, tidied, ended)
	}
	return err // a link that is kept must not be reported as failed
}

func (s *setup) dryRun() error {
	if err := s.reclaim(nil); err != nil {
		return err
	}
	me, _, err := s.identity()
	s.response.ID = me.ID
	if err != nil {
		return err
	}
	if s.request.Remove {
		s.response.Steps = s.describeLaptopRemoval(s.linksToRemove())
		return nil
	}
	c, err := s.planLink()
	if err != nil {
		return err
	}
	s.response.Steps, err = s.describeAll(c)
	return err
}

// link puts the host's half in place, and keeps it if the laptop confirms.
func (s *setup) link(ctx context.Context, laptop *tunnel.Line) error {
	me, err := s.identify()
	if err != nil {
		return err
	}
	c, err := s.planLink()
	if err != nil {
		return err
	}
	marker := link.Marker{Laptop: s.response.Laptop}
	mark := marker.File(s.paths, unconfirmedFile)
	if !exists(marker.File(s.paths, link.RecordFile)) {
		if err := s.markUnconfirmed(mark); err != nil {
			return err
		}
	}
	agentsBefore, _ := s.installedSites() // the plan reports it
	steps, err := s.converge(ctx, c)
	if err != nil {
		return err
	}
	agents, advice := s.agentNews(agentsBefore, steps)
	s.say(agents)
	s.response.Advice = advice
	state := s.sharing()
	s.response.ID, s.response.Sharing = me.ID, &state
	s.response.PoolCopy = &link.PoolCopy{Sum: consent.PoolSum(s.paths), Own: s.hasOwnPool(s.request.Pool)}
	if err := laptop.Send(s.answer(), nil); err != nil {
		return err
	}
	if err := awaitConfirmation(ctx, laptop, s.request); err != nil {
		return err
	}
	s.keep()
	return s.removeAll(mark)
}

// markUnconfirmed creates the unconfirmedFile of a new link. It is called
// before anything else of that link is written.
func (h *home) markUnconfirmed(mark string) error {
	if err := h.record.RemoveWhenEmpty(edits.Missing(filepath.Dir(mark))...); err != nil {
		return h.explain(err)
	}
	err := os.MkdirAll(filepath.Dir(mark), 0o700)
	if err == nil {
		err = os.WriteFile(mark, nil, 0o600)
	}
	return h.trouble(mark, err)
}

// ownLink finds the link of the laptop that asks: by its id, or else by a relay key that it
// still lets in. Since people copy dotfiles between laptops, the key counts only with the same names.
func (s *setup) ownLink() (link.Marker, bool) {
	asking := s.request.Marker
	if exists(asking.File(s.paths, link.RecordFile)) {
		return asking, true
	}
	markers, _ := link.Markers(s.paths)
	for _, m := range markers {
		if m.Identity == asking.Laptop && link.CheckID(m.Laptop) == nil {
			return m, true
		}
	}
	for _, m := range markers {
		key, err := sshkey.Load(m.File(s.paths, link.KeyFile))
		sameNames := m.User == asking.User && (m.Name == "" || m.Name == asking.Name)
		if err == nil && sameNames && link.CheckID(m.Laptop) == nil && slices.Contains(s.request.KnownKeys, sshkey.Text(key.PublicKey())) {
			return m, true
		}
	}
	return asking, false
}

func (s *setup) linksToRemove() []string {
	own, _ := s.ownLink()
	if key, err := sshkey.Load(own.File(s.paths, link.KeyFile)); err == nil {
		s.response.Key = sshkey.Text(key.PublicKey())
	}
	return []string{own.Laptop}
}

// choice returns the request's choice about the pool and the context map. It
// reads a request from 0.1.0 as that release meant it: a machine with an
// install of its own keeps its choice.
func (s *setup) choice() choice {
	if s.request.Protocol >= protocol {
		return s.request.Choice
	}
	shared := choice{Given: true, Pool: s.request.Shares[settingPool], ContextMap: s.request.Shares[settingMap]}
	earlier, found, _ := consent.Load(s.paths)
	if s.isLaptop() || found && earlier.Pool == shared.Pool && earlier.ContextMap == shared.ContextMap {
		return choice{}
	}
	return shared
}

func (s *setup) planLink() (changes, error) {
	c, warnings, err := s.planMachine(machineRequest{
		binary: s.binary, configEntry: s.request.ConfigEntry, choice: s.choice(), pool: s.request.Pool,
		agents: s.request.Agents, evenIfAbsent: true,
	})
	if err != nil {
		return c, err
	}
	marker := s.request.Marker
	own, linked := s.ownLink()
	if own.Laptop != marker.Laptop {
		marker.Laptop, marker.Identity = own.Laptop, marker.Laptop
		s.say("this laptop takes its earlier link back")
	}
	if !linked {
		warnings = append(warnings, s.sameNameWarnings()...)
	}
	if marker.TakesMessages && s.hasStrayKey(marker.Laptop) {
		marker.TakesMessages = false
		warnings = append(warnings, fmt.Sprintf("this link takes no messages or stops, since %s has another tunnel key that could send them; take out the old line with `far-end %s`, and install again",
			s.short(s.sshKeysFile()), marker.Laptop))
	}
	s.response.Warnings = append(s.response.Warnings, warnings...)

	keyFile := marker.File(s.paths, link.KeyFile)
	key, public, err := loadKey(keyFile)
	if err != nil {
		return c, err
	}
	s.response.Laptop, s.response.Key, s.response.KeyFile = marker.Laptop, sshkey.Text(public), s.short(keyFile)
	wants := []edits.Want{ownFile(keyFile, "this host's relay key", key), stateFile(marker.File(s.paths, link.RecordFile), "where notices go; "+grantNote(marker), marker)}
	if marker.Port != 0 {
		pinned := fmt.Sprintf("[127.0.0.1]:%d %s\n", marker.Port, marker.HostKey)
		wants = append(wants, ownFile(marker.File(s.paths, "known_hosts"), "the relay's host key, for ssh", []byte(pinned)))
	}
	if s.request.TunnelKey != "" {
		tunnelKey, err := sshkey.Parse(s.request.TunnelKey)
		if err != nil {
			return c, errors.New("the laptop sent no usable tunnel key; try again")
		}
		line := fmt.Sprintf(`restrict,command="%s" %s lacode-tunnel`, link.FarEndCommand(marker.Laptop), sshkey.Text(tunnelKey))
		listed := keyLine(s.sshKeysFile(), "let the tunnel's key start the far end, and nothing else", line, sshkey.Text(tunnelKey))
		wants, s.response.TunnelKeyUnlisted = append(wants, listed), s.blocked(ownerLaptop+marker.Laptop, listed)
		c.byHand[listed.Path] = "the tunnel uses your own key until you add this line and install with --tunnel-key again: " + line
	}
	c.goals = append(c.goals, edits.Goal{Owner: ownerLaptop + marker.Laptop, Wants: wants})
	return c, nil
}

// sameNameWarnings warns of other links with this laptop's user and machine
// name. They may be from before the laptop was set up anew, but nothing proves
// that.
func (s *setup) sameNameWarnings() (warnings []string) {
	markers, _ := link.Markers(s.paths)
	for _, m := range markers {
		if m.User == s.request.Marker.User && m.Name == s.request.Marker.Name && !exists(m.File(s.paths, unconfirmedFile)) {
			warnings = append(warnings, fmt.Sprintf("it has another link to a laptop of this name; if that one is gone, run `lacode uninstall --laptop %s` there", m.Laptop))
		}
	}
	return warnings
}
