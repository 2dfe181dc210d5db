package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/feed"
	"github.com/lacode-dev/lacode/internal/wait"
)

// A Session is one of this machine's, or the last that a host said of one of its own.
type Session struct {
	session.Session
	Host string
	// Stale means that its host's link is down.
	Stale bool
	// Prompts are its open ones that can be answered from here, the oldest first.
	Prompts []Prompt

	// link is nil for a session of this machine.
	link *link.Host
}

// Here reports whether the session runs on this machine.
func (s Session) Here() bool { return s.link == nil }

func (s Session) name() name { return name{s.Host, s.ID} }

// An Overview is all that this machine knows of its own sessions and its hosts'.
type Overview struct {
	// Sessions has those that need the user first.
	Sessions []Session
	// Loose are the prompts of no listed session, such as those of `lacode notify -A`.
	Loose []Prompt
	// Hosts are the linked ones, by name.
	Hosts []HostView
}

// A HostView says whether the laptop's copy of a host's sessions is current.
type HostView struct {
	Name string
	// Live means that they are current.
	Live bool
	// Problem says why they are not, or not all there.
	Problem string
}

func (a *App) store() session.Store { return session.StoreOf(a.Paths) }

// Overview gathers every session and prompt that this machine knows of, from files alone.
// It returns what it could read, even with an error.
func (a *App) Overview() (o Overview, err error) {
	for _, r := range a.store().Records() {
		o.Sessions = append(o.Sessions, Session{Session: r.Session(), Host: machine.Name()})
	}
	hosts, err := link.Hosts(a.Paths)
	slices.SortFunc(hosts, func(a, b link.Host) int { return strings.Compare(a.Name, b.Name) })
	// Decoding the lists is most of the work, so the hosts are read side by side.
	o.Hosts = make([]HostView, len(hosts))
	listed, unread := make([][]Session, len(hosts)), make([]error, len(hosts))
	var reading sync.WaitGroup
	for i := range hosts {
		reading.Go(func() { o.Hosts[i], listed[i], unread[i] = a.readHost(&hosts[i]) })
	}
	reading.Wait()
	o.Sessions, err = slices.Concat(append(listed, o.Sessions)...), cmp.Or(err, cmp.Or(unread...))
	slices.SortFunc(o.Sessions, func(a, b Session) int {
		return cmp.Or(session.Compare(a.Session, b.Session), strings.Compare(a.Host, b.Host))
	})
	for _, p := range a.Prompts() {
		if i := slices.IndexFunc(o.Sessions, func(s Session) bool { return s.name() == name{p.Host, p.Session} }); i >= 0 {
			o.Sessions[i].Prompts = append(o.Sessions[i].Prompts, p)
		} else {
			o.Loose = append(o.Loose, p)
		}
	}
	return o, err
}

func (a *App) readHost(host *link.Host) (HostView, []Session, error) {
	view := a.viewOf(*host)
	list, err := host.Mirror(a.Paths).List()
	if list.Omitted > 0 && view.Problem == "" {
		view.Problem = fmt.Sprintf("%d more sessions are left out, past the %d that a host may list", list.Omitted, feed.MaxSessions)
	}
	sessions := make([]Session, len(list.Sessions))
	for i, s := range list.Sessions {
		sessions[i] = Session{Session: s, Host: host.Name, Stale: !view.Live, link: host}
	}
	return view, sessions, err
}

func (a *App) viewOf(host link.Host) HostView {
	status, mirror := host.Status(a.Paths), host.Mirror(a.Paths)
	switch {
	case !status.Up:
		return HostView{Name: host.Name, Problem: "the link is down: " + cmp.Or(status.Error, "connecting")}
	case !mirror.Live():
		return HostView{Name: host.Name, Problem: cmp.Or(mirror.Problem(), "waiting for its sessions")}
	}
	return HostView{Name: host.Name, Live: true}
}

// Session finds a session by a prefix of its id, or by HOST/ID.
func (a *App) Session(id string) (Session, error) {
	o, unread := a.Overview()
	s, err := pick(o.Sessions, id, "sessions", Session.name)
	if errors.Is(err, errNoMatch) {
		return s, cmp.Or(unread, fmt.Errorf("there is no session %s; `lacode ls` lists those that there are", id))
	}
	return s, err
}

// Find is Session for an id that may also be a prompt's. One of its results is nil.
func (a *App) Find(id string) (*Session, *Prompt, error) {
	type either struct {
		name    name
		session *Session
		prompt  *Prompt
	}
	o, unread := a.Overview()
	var all []either
	prompts := o.Loose
	for _, s := range o.Sessions {
		all, prompts = append(all, either{name: s.name(), session: &s}), append(prompts, s.Prompts...)
	}
	for _, p := range prompts {
		all = append(all, either{name: p.name(), prompt: &p})
	}
	found, err := pick(all, id, "sessions and prompts", func(e either) name { return e.name })
	if errors.Is(err, errNoMatch) {
		err = cmp.Or(unread, fmt.Errorf("there is no session or prompt %s; `lacode ls` lists those that there are", id))
	}
	return found.session, found.prompt, err
}

// Reply is the whole text of a session's last result: the agent's reply, or the cause of its failure.
func (a *App) Reply(s Session) string {
	if s.Here() {
		return a.store().Reply(s.ID)
	}
	return s.link.Mirror(a.Paths).Reply(s.ID)
}

const (
	// changePoll finds what rings no bell, such as a tunnel that was killed.
	changePoll = 3 * time.Second
	// promptLag is how long a session's prompt may trail the change of its state.
	promptLag = 150 * time.Millisecond
)

// OnChange calls look at once, and then whenever the Overview may have changed, until ctx ends.
func (a *App) OnChange(ctx context.Context, look func()) {
	changed := wait.NewSignal()
	defer a.store().Listen(changed)()
	for pause := changePoll; ctx.Err() == nil; {
		look()
		a.ResumeWatch()
		a.ResumeSummary()
		timer := time.NewTimer(pause)
		select {
		case <-changed:
			pause = promptLag
		case <-timer.C:
			pause = changePoll
		case <-ctx.Done():
		}
		timer.Stop()
	}
}
