package claude

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	followEvery = time.Second
	// hookLag is how long a hook may trail the session file, and dialogLag the same where a mistake costs a popup.
	hookLag, dialogLag = 1500 * time.Millisecond, 5 * time.Second
	// commandPatience is how long a finish waits for a command in the background. A server never ends.
	commandPatience = 2 * time.Minute
)

// A gap is a way in which a session's record differs from its session file.
type gap int

const (
	noGap gap = iota
	// dialogUntold is a dialog for which no hook ran, such as the sandbox's, or whose hook was killed.
	dialogUntold
	// dialogGone is an announced dialog that has been answered.
	dialogGone
	// turnGone is a turn that ended without a hook, or whose background work started no other.
	turnGone
	// commandLasts is a finish that waits for a command.
	commandLasts
	// workUntold is work outside a turn, such as a subagent's after Esc, and workGone its end.
	workUntold
	workGone
)

func (g gap) patience() time.Duration {
	switch g {
	case dialogUntold, workUntold:
		return dialogLag
	case commandLasts:
		return commandPatience
	}
	return hookLag
}

// A sighting is a gap, and when it was first seen. since is the record's, so that a new state starts the wait anew.
type sighting struct {
	gap          gap
	since, first time.Time
}

// A follower mends the gaps that last.
type follower struct {
	env  adapter.Env
	site adapter.Site
	// seen has the last look's sightings, by session.
	seen map[string]sighting
}

func follow(ctx context.Context, env adapter.Env, site adapter.Site) {
	f := follower{env: env, site: site}
	for wait.Sleep(ctx, followEvery) {
		f.look(ctx, time.Now())
	}
}

func (f *follower) look(ctx context.Context, now time.Time) {
	earlier := f.seen
	f.seen = map[string]sighting{}
	for _, r := range sessions(f.env.Tracker.Store) {
		s, err := findStatusFile(f.env.Paths.Home, f.site, r.Process.PID).read(r.Key)
		if err != nil || !r.Process.Alive() {
			continue
		}
		h := f.env.Tracker.Session(session.Facts{Agent: name, Key: r.Key, Title: s.title()})
		if described, _ := h.Record(); described.Title != r.Title {
			h.Describe(ctx)
		}
		seen := sighting{gap: gapOf(r, s, hasEnding(h)), since: r.Since, first: now}
		if last := earlier[r.Key]; last.gap == seen.gap && last.since.Equal(seen.since) {
			seen = last
		}
		if now.Sub(seen.first) < seen.gap.patience() {
			f.seen[r.Key] = seen
		} else if err := mend(ctx, h, seen.gap, s); err != nil {
			f.env.Log.Warn("cannot send a notification", "session", r.ID(), "error", err)
		}
	}
}

func gapOf(r session.Record, s status, ending bool) gap {
	told := slices.ContainsFunc(r.Waits, func(w session.Wait) bool { return !abandoned(w) })
	switch {
	case s.asks() && !told:
		return dialogUntold
	case s.Activity != waiting && slices.ContainsFunc(r.Waits, unheld):
		return dialogGone
	case s.Activity == shell && ending:
		return commandLasts
	// The hook for the end of a headless run says why it ended.
	case s.resting() && (ending || r.InTurn() && !r.Headless):
		return turnGone
	case s.Activity == busy && !r.InTurn() && !r.Background && !r.Headless:
		return workUntold
	case s.resting() && r.Background:
		return workGone
	}
	return noGap
}

// abandoned is true of a wait whose hook was killed, and unheld of any that no hook will settle.
func abandoned(w session.Wait) bool { return keyOf(w).held && w.Asker.Ended() }
func unheld(w session.Wait) bool    { return !keyOf(w).held || w.Asker.Ended() }

func mend(ctx context.Context, h session.Handle, g gap, s status) error {
	switch g {
	case dialogUntold:
		settle(ctx, h, abandoned)
		return h.Announce(ctx, session.Prompt{Key: newKey(call{}, false).String(), Notice: s.announcement()})
	case dialogGone:
		settle(ctx, h, unheld)
	case turnGone, commandLasts:
		if end, taken := takeEnding(h); taken {
			return end.announce(ctx, h)
		}
		h.Interrupt(ctx)
	case workUntold, workGone:
		h.SetBackground(ctx, g == workUntold)
	case noGap:
	}
	return nil
}

// announcement tells of a dialog of which only the session file knows.
func (s status) announcement() wire.Notice {
	body := "A dialog is open (" + wire.Cut(cmp.Or(s.WaitingFor, "of an unknown kind"), 80) + "). Answer it in Claude Code."
	if s.WaitingFor == "input needed" {
		return wire.Notice{Kind: wire.KindQuestion, Icon: wire.IconQuestion, Title: "Question", Body: body}
	}
	return wire.Notice{Kind: wire.KindPermission, Icon: wire.IconWarning, Title: "Permission", Body: body}
}
