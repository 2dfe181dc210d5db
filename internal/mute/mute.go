// Package mute keeps what the user has silenced, and until when.
//
// It only says what is muted. Each output, such as the desktop, holds its own
// notices back and reports them afterwards.
package mute

import (
	"slices"
	"time"
)

// A Scope is what a mute covers: everything if it is zero, else one host, or one session of that host.
type Scope struct {
	Host    string `json:"host,omitempty"`
	Session string `json:"session,omitempty"`
}

// Contains reports whether all of other lies in s.
func (s Scope) Contains(other Scope) bool {
	return s == other || s == Scope{} || s == Scope{Host: other.Host}
}

// String names the scope in a sentence.
func (s Scope) String() string {
	switch {
	case s.Session != "":
		return "session " + s.Session + " on " + s.Host
	case s.Host != "":
		return s.Host
	}
	return "everything"
}

// A Mute silences one scope.
type Mute struct {
	Scope
	// Until is zero for a mute that only the user ends. It is by the wall clock, which also runs while the machine sleeps.
	Until time.Time `json:"until,omitzero"`
}

// String says what is muted, and for how long.
func (m Mute) String() string {
	if m.Until.IsZero() {
		return m.Scope.String() + ", until you unmute it"
	}
	until, layout := m.Until.Local(), "15:04"
	if until.Format(time.DateOnly) != time.Now().Format(time.DateOnly) {
		layout = "Mon 2 Jan 15:04"
	}
	return m.Scope.String() + ", until " + until.Format(layout)
}

// A List is the mutes that hold at one moment.
type List []Mute

// Covers reports whether a host's session is muted. With no session, it asks about the host as a whole.
func (l List) Covers(host, session string) bool {
	_, found := l.Find(Scope{host, session})
	return found
}

// Find returns the narrowest mute that covers all of scope.
func (l List) Find(scope Scope) (narrowest Mute, found bool) {
	for _, m := range l {
		if m.Contains(scope) && (!found || narrowest.Contains(m.Scope)) {
			narrowest, found = m, true
		}
	}
	return narrowest, found
}

// Of returns the mutes that cover a host or its sessions, as that host sees them: with no host in their scopes.
func (l List) Of(host string) (own List) {
	for _, m := range l {
		if m.Host == "" || m.Host == host {
			m.Host = ""
			own = append(own, m)
		}
	}
	return own
}

// at drops the mutes that have run out by then.
func (l List) at(now time.Time) List {
	return slices.DeleteFunc(l, func(m Mute) bool { return !m.Until.IsZero() && !now.Before(m.Until) })
}
