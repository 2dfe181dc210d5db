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
	// commandTimeout is how long a finish waits for a command in the
	// background, which may be a server that never ends.
	commandTimeout = 2 * time.Minute
)

// A mismatch is a way in which lacode's record of a session differs from Claude
// Code's session file.
type mismatch int

const (
	noMismatch mismatch = iota
	// dialogUnreported is a dialog for which no hook ran, such as the
	// sandbox's, or whose hook was killed.
	dialogUnreported
	// dialogGone is an announced dialog that has been answered.
	dialogGone
	// turnGone is a turn that ended without a hook, or whose background work started no other.
	turnGone
	// commandLasts is a finish that waits for a command.
	commandLasts
	// workUnreported is work outside a turn, such as a subagent's after Esc,
	// and workGone is its end.
	workUnreported
	workGone
)

// patience is how long a mismatch must last before it is corrected.
func (g mismatch) patience() time.Duration {
	switch g {
	case dialogUnreported, workUnreported:
		return dialogLag
	case commandLasts:
		return commandTimeout
	}
	return hookLag
}

// A sighting is a mismatch and when it was first seen. since is the record's
// Since, so that a new state restarts the wait.
type sighting struct {
	mismatch     mismatch
	since, first time.Time
}

// A follower compares each session's record with its session file, and corrects
// the mismatches that last. That covers the events for which no hook runs.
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
		seen := sighting{mismatch: mismatchOf(r, s, hasEnding(h)), since: r.Since, first: now}
		if last := earlier[r.Key]; last.mismatch == seen.mismatch && last.since.Equal(seen.since) {
			seen = last
		}
		if now.Sub(seen.first) < seen.mismatch.patience() {
			f.seen[r.Key] = seen
		} else if err := reconcile(ctx, h, seen.mismatch, s); err != nil {
			f.env.Log.Warn("cannot send a notification", "session", r.ID(), "error", err)
		}
	}
}

func mismatchOf(r session.Record, s status, ending bool) mismatch {
	told := slices.ContainsFunc(r.Waits, func(w session.Wait) bool { return !abandoned(w) })
	switch {
	case s.asks() && !told:
		return dialogUnreported
	case s.Activity != waiting && slices.ContainsFunc(r.Waits, unheld):
		return dialogGone
	case s.Activity == shell && ending:
		return commandLasts
	// The hook for the end of a headless run says why it ended.
	case s.resting() && (ending || r.InTurn() && !r.Headless):
		return turnGone
	case s.Activity == busy && !r.InTurn() && !r.Background && !r.Headless:
		return workUnreported
	case s.resting() && r.Background:
		return workGone
	}
	return noMismatch
}

// abandoned reports whether a wait's hook was killed. unheld reports whether no
// hook will settle the wait, for that reason or because none held it.
func abandoned(w session.Wait) bool { return keyOf(w).held && w.Asker.Ended() }
func unheld(w session.Wait) bool    { return !keyOf(w).held || w.Asker.Ended() }

// reconcile corrects a session's record, and sends the notice that was missed.
func reconcile(ctx context.Context, h session.Handle, g mismatch, s status) error {
	switch g {
	case dialogUnreported:
		settle(ctx, h, abandoned)
		return h.Announce(ctx, session.Prompt{Key: newKey(call{}, false).String(), Notice: s.announcement()})
	case dialogGone:
		settle(ctx, h, unheld)
	case turnGone, commandLasts:
		if end, taken := takeEnding(h); taken {
			return end.announce(ctx, h)
		}
		h.Interrupt(ctx)
	case workUnreported, workGone:
		h.SetBackground(ctx, g == workUnreported)
	case noMismatch:
	}
	return nil
}

// announcement returns the notice for a dialog that only the session file
// shows.
func (s status) announcement() wire.Notice {
	body := "A dialog is open (" + wire.Cut(cmp.Or(s.WaitingFor, "of an unknown kind"), 80) + "). Answer it in Claude Code."
	if s.WaitingFor == "input needed" {
		return wire.Notice{Kind: wire.KindQuestion, Icon: wire.IconQuestion, Title: "Question", Body: body}
	}
	return wire.Notice{Kind: wire.KindPermission, Icon: wire.IconWarning, Title: "Permission", Body: body}
}
