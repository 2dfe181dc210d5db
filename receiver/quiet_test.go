package receiver

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/wire"
)

func (f *fixture) entries(q Query) (entries []Entry) {
	f.t.Helper()
	f.equal(f.SearchLog(f.t.Context(), q, func(e Entry) error {
		entries = append(entries, e)
		return nil
	}), nil)
	return entries
}

func TestEachSwitchKeepsItsOwnNoticesOffTheDesktopAndInTheLog(t *testing.T) {
	notices := []wire.Notice{
		{Title: "quick", Kind: wire.KindDone, Took: 29_999}, {Title: "slow", Kind: wire.KindDone, Took: 30_000},
		{Title: "watched", Kind: wire.KindDone, Watched: true}, {Title: "error", Kind: wire.KindError, Took: 1, Watched: true},
		{Title: "limit", Kind: wire.KindLimit}, {Title: "question", Kind: wire.KindQuestion},
		{Title: "permission", Kind: wire.KindPermission}, {Title: "plain"},
	}
	for switches, want := range map[Switches][]string{
		{}:                              nil,
		{NoDone: true}:                  {"quick", "slow", "watched"},
		{MinDuration: 30 * time.Second}: {"quick"},
		{QuietWhenTyping: true}:         {"watched"},
		{NoError: true}:                 {"error"},
		{NoLimit: true}:                 {"limit"},
		{NoQuestion: true}:              {"question"},
		{NoPermission: true}:            {"permission"},
	} {
		f := newFixture(t)
		f.Switches = switches
		for _, n := range notices {
			f.equal(f.serve("box", n), wire.Shown)
		}
		var off []string
		for _, e := range f.entries(Query{}) {
			if e.NoPopup == "switched off" {
				off = append(off, e.Title)
			}
		}
		f.equal([]any{off, len(f.popups), f.Holds()}, []any{want, len(notices) - len(want), false})
	}
}

func TestAPromptThatIsSwitchedOffCanBeAnswered(t *testing.T) {
	f := newFixture(t)
	f.Switches.NoPermission = true
	replies, first, _ := f.open(wire.Notice{ID: "p", Kind: wire.KindPermission, Title: "May I?", Choices: []wire.Choice{{Key: "yes"}}})
	f.equal([]string{first.Until, first.Problem()}, []string{wire.UntilTurn, ""})
	f.equal(f.Answer(t.Context(), f.Waiting()[0], "yes"), nil)
	f.equal([]any{(<-replies).Choice, f.logged(0), len(f.popups)}, []any{"yes", []string{"May I?"}, 0})
}

func newMutedFixture(t *testing.T, scopes ...mute.Scope) *fixture {
	f := newFixture(t)
	f.Mutes = mute.Store{Dir: t.TempDir()}
	for _, scope := range scopes {
		f.equal(f.Mutes.Add(t.Context(), scope, 0), nil)
	}
	return f
}

// endMute ends one mute and leaves the narrower ones, as its running out does.
func (f *fixture) endMute(scope mute.Scope) {
	f.t.Helper()
	f.equal(f.Mutes.Add(f.t.Context(), scope, time.Nanosecond), nil)
	if f.summaryIsDue() {
		f.equal(f.showHeld(f.t.Context()), nil)
	}
}

func TestASummaryComesWhenNoMuteCoversItsNoticesAnyMore(t *testing.T) {
	all, host, session := mute.Scope{}, mute.Scope{Host: "box"}, mute.Scope{Host: "other", Session: "one"}
	f := newMutedFixture(t, all, host, session)
	f.serve("box", wire.Notice{ID: "a", Title: "Broke", Kind: wire.KindError})
	f.serve("box", wire.Notice{ID: "a", Title: "Broke", Kind: wire.KindError})
	f.serve("other", wire.Notice{Title: "Of one", Session: "one"})
	f.serve("other", wire.Notice{Title: "Of two", Session: "two"})
	f.endMute(host)
	f.equal(f.shown(), []string(nil))
	f.endMute(all)
	f.equal(f.popups[0].Body, "✗ [box] Broke\n• [other] Of two\nAll of them: lacode log")
	f.endMute(session)
	f.equal([]any{f.shown(), f.Holds()}, []any{[]string{"2 notices while muted, 1 failed", "1 notice while muted"}, false})
}

func TestABacklogsSummaryLeavesOutWhatIsMuted(t *testing.T) {
	session := mute.Scope{Host: "box", Session: "one"}
	f := newMutedFixture(t, session)
	members := []wire.Notice{{ID: "1", Title: "Muted", Session: "one"}, {ID: "2", Title: "Loud", Session: "two"}}
	f.away = errors.New("no desktop")
	f.equal(f.serve("box", wire.Notice{}, members...), wire.Away)
	f.away = nil
	f.equal(f.serve("box", wire.Notice{}, members...), wire.Shown)
	f.endMute(session)
	f.equal(f.shown(), []string{"[box] Loud", "1 notice while muted"})
}

func TestASummaryThatCannotBeShownIsKept(t *testing.T) {
	f := newMutedFixture(t, mute.Scope{})
	f.serve("box", wire.Notice{Title: "Held"})
	f.equal(f.Mutes.Remove(t.Context(), mute.Scope{}), nil)
	f.away = errors.New("no desktop")
	f.equal([]bool{f.showHeld(t.Context()) != nil, f.summaryIsDue()}, []bool{true, true})

	// A damaged file would keep a deliverer running for ever.
	f.equal(os.WriteFile(f.heldFile(), []byte("{"), 0o600), nil)
	f.endMute(mute.Scope{})
	f.equal(f.Holds(), false)
}
