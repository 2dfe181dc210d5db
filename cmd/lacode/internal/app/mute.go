package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/mute"
)

func (a *App) mutes() mute.Store { return mute.StoreOf(a.Paths) }

// Mutes lists the mutes that are in force. Its Covers says whether a host's session is muted.
func (a *App) Mutes() mute.List { return a.mutes().List() }

// Mute keeps a scope's popups off this machine's desktop for a duration, or until Unmute if that is zero.
func (a *App) Mute(scope mute.Scope, duration time.Duration) error {
	if err := a.checkMutesHere(); err != nil {
		return err
	}
	defer a.rebrief()
	return a.mutes().Add(context.Background(), scope, duration)
}

// Unmute ends every mute that lies in scope. It fails if a wider one still covers it.
func (a *App) Unmute(scope mute.Scope) error {
	if err := a.checkMutesHere(); err != nil && len(a.Mutes()) == 0 {
		return err
	}
	defer a.rebrief()
	if err := a.mutes().Remove(context.Background(), scope); err != nil {
		return err
	}
	a.ResumeSummary()
	if wider, covered := a.Mutes().Find(scope); covered {
		return fmt.Errorf("%s stays muted, by the mute of %s; end that with `%s`", scope, wider.Scope, unmuteCommand(wider.Scope))
	}
	return nil
}

// ResumeSummary makes sure that some process is there at a mute's end. It is for a laptop that has
// no tunnel, where nothing of lacode's runs after a restart.
func (a *App) ResumeSummary() {
	if a.Inbox().Holds() && !disk.Held(a.delivererLock()) {
		a.startDeliverer()
	}
}

func unmuteCommand(scope mute.Scope) string {
	if scope.Host == "" {
		return "lacode unmute"
	}
	return "lacode unmute --host " + scope.Host
}

// checkMutesHere refuses a host that has no desktop of its own, where a mute would silence nothing.
func (a *App) checkMutesHere() error {
	if a.isOnlyHost() {
		return errors.New("this is a host, and mutes are kept where the popups show; run this on your laptop, with --host or --session")
	}
	return nil
}

// HasLaptops reports whether other machines get this one's notices.
func (a *App) HasLaptops() bool {
	markers, _ := link.Markers(a.Paths) // status and doctor report the error
	return len(markers) > 0
}

// MuteScope turns what the user typed into a scope. Either part may be empty. A session
// is found by a prefix of its id, and one that is muted can be named after it has ended.
func (a *App) MuteScope(host, session string) (mute.Scope, error) {
	if err := a.checkMutesHere(); err != nil && len(a.Mutes()) == 0 {
		return mute.Scope{}, err
	}
	var known []mute.Scope
	for _, m := range a.Mutes() {
		known = append(known, m.Scope)
	}
	if !slices.ContainsFunc(known, func(s mute.Scope) bool { return s.Host == host }) {
		if err := a.CheckHost(host); err != nil {
			return mute.Scope{}, err
		}
	}
	if session == "" {
		return mute.Scope{Host: host}, nil
	}
	overview, _ := a.Overview() // what cannot be read cannot be named
	for _, s := range overview.Sessions {
		if scope := (mute.Scope{Host: s.Host, Session: s.ID}); !slices.Contains(known, scope) {
			known = append(known, scope)
		}
	}
	known = slices.DeleteFunc(known, func(s mute.Scope) bool { return host != "" && s.Host != host })
	scope, err := pick(known, session, "sessions", func(s mute.Scope) name { return name{s.Host, s.Session} })
	if errors.Is(err, errNoMatch) {
		err = fmt.Errorf("there is no session %s; `lacode ls` lists those that there are", session)
	}
	return scope, err
}
