package rig

import (
	"encoding/json"
	"slices"
	"time"
)

// A Session is one of those that `lacode ls --json` prints.
type Session struct {
	ID, Host, Agent, Title, Project, Branch, Pane, State, Text string
	Since                                                      time.Time
	Unseen, Stale                                              bool
	Prompts, Can                                               []string
	Queued                                                     int
}

// Sessions runs `lacode ls`.
func (u *User) Sessions() []Session {
	u.rig.T.Helper()
	var listing struct{ Sessions []Session }
	u.rig.Must(json.Unmarshal([]byte(u.Run(Binary, "ls", "--json")), &listing))
	return listing.Sessions
}

// AwaitSession waits until `lacode ls` has a session that matches, and returns it.
func (u *User) AwaitSession(what string, matches func(Session) bool) (found Session) {
	u.rig.T.Helper()
	var sessions []Session
	defer func() {
		if found.ID == "" {
			u.rig.T.Logf("%s's sessions: %+v", u.Name, sessions)
		}
	}()
	u.rig.Await(what, func() bool {
		sessions = u.Sessions()
		if i := slices.IndexFunc(sessions, matches); i >= 0 {
			found = sessions[i]
		}
		return found.ID != ""
	})
	return found
}

// AwaitState waits until the session with this title is in a state, and is not stale.
func (u *User) AwaitState(title, state string) Session {
	u.rig.T.Helper()
	return u.AwaitSession(title+" to be "+state, func(s Session) bool { return s.Title == title && s.State == state && !s.Stale })
}

// AwaitSteerable is AwaitState for a session that also takes messages, which it begins to a moment after it is listed.
func (u *User) AwaitSteerable(title, state string) Session {
	u.rig.T.Helper()
	return u.AwaitSession(title+" to be "+state+" and take messages", func(s Session) bool {
		return s.Title == title && s.State == state && !s.Stale && slices.Contains(s.Can, "send")
	})
}

// AwaitPrompt is AwaitState for a session that waits with one prompt. The two cross apart, and either may come first.
func (u *User) AwaitPrompt(title string) Session {
	u.rig.T.Helper()
	return u.AwaitSession(title+" to wait with a prompt", func(s Session) bool {
		return s.Title == title && s.State == "waiting" && !s.Stale && len(s.Prompts) == 1
	})
}
