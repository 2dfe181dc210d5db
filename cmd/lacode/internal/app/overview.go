package app

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/session"
)

// CheckHost refuses a name that is neither this machine's nor a linked host's. No name is fine.
func (a *App) CheckHost(name string) error {
	if name == "" {
		return nil
	}
	if known := append(a.HostNames(), machine.Name()); !slices.Contains(known, name) {
		return fmt.Errorf("there is no host %s; choose one of %s", name, strings.Join(known, ", "))
	}
	return nil
}

// Of keeps what belongs to one host, or all if host is empty.
func (o Overview) Of(host string) Overview {
	if host == "" {
		return o
	}
	return Overview{
		Sessions: slices.DeleteFunc(slices.Clone(o.Sessions), func(s Session) bool { return s.Host != host }),
		Loose:    slices.DeleteFunc(slices.Clone(o.Loose), func(p Prompt) bool { return p.Host != host }),
		Hosts:    slices.DeleteFunc(slices.Clone(o.Hosts), func(h HostView) bool { return h.Name != host }),
	}
}

// Summary is one line of counts, such as "2 waiting · 1 done · 3 working". It leaves out idle
// sessions and results that have been seen, and counts work that cannot be checked now as stale.
func (o Overview) Summary() string {
	const stale = session.State("stale")
	counts := map[session.State]int{session.Waiting: len(o.Loose)}
	for _, s := range o.Sessions {
		switch {
		case s.State == session.Idle || !s.Unseen && (s.State == session.Done || s.State == session.Failed):
		case s.Stale && (s.State == session.Working || s.State == session.Limited):
			counts[stale]++
		default:
			counts[s.State]++
		}
	}
	var parts []string
	for _, state := range append(session.States(), stale) {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	return strings.Join(parts, " · ")
}
