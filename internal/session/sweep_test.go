package session

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
)

func TestADeathInATurnFailsOnceAndStaysForADay(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.Begin(ctx, time.Time{})
	must(t, w.tracker.Sweep(ctx))
	expect(t, "a live session", w.now().State, Working)
	w.kill()
	for range 2 {
		must(t, w.tracker.Sweep(ctx))
	}
	expect(t, "the notices", w.titles(), []string{"Cut off: Fix it"})
	w.age(23 * time.Hour)
	must(t, w.tracker.Sweep(ctx))
	expect(t, "before a day", []any{w.now().State, w.now().Unseen}, []any{Failed, true})
	w.age(2 * time.Hour)
	must(t, w.tracker.Sweep(ctx))
	expect(t, "stored after a day", w.stored(), false)
}

func TestAnIdleSessionGoesInSilence(t *testing.T) {
	w := newWorld(t)
	w.kill()
	must(t, w.tracker.Sweep(t.Context()))
	expect(t, "stored, and notices", []any{w.stored(), len(w.titles())}, []any{false, 0})
}

func TestAProcessOfAnotherMachineIsNeverTakenForDead(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.facts.Process.Machine, w.facts.Process.Boot = "elsewhere", "another"
	w.Begin(ctx, time.Time{})
	w.kill()
	must(t, w.tracker.Sweep(ctx))
	expect(t, "its state", w.now().State, Working)
	w.age(hiddenLife + time.Hour)
	must(t, w.tracker.Sweep(ctx))
	expect(t, "stored after a week, and notices", []any{w.stored(), len(w.titles())}, []any{false, 0})
}

func TestSeeingOneResultLeavesALaterOneUnseen(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	must(t, w.Finish(ctx, "One.", time.Time{}))
	shown := w.now()
	must(t, w.Finish(ctx, "Two.", time.Time{}))
	_, err := w.tracker.Store.Do(ctx, Request{Verb: See, Session: w.ID(), Result: shown.Result})
	expect(t, "unseen", []any{w.now().Unseen, err}, []any{true, nil})
}

func TestStateThatCannotBeStoredCostsNoNotice(t *testing.T) {
	w := newWorld(t)
	w.makeStoreUnwritable()
	must(t, w.Finish(t.Context(), "All done.", time.Time{}))
	expect(t, "the notices", w.titles(), []string{"Done: Fix it"})
}

func TestADamagedRecordIsMadeAgainAndANewerOneLeftAlone(t *testing.T) {
	w := newWorld(t)
	file := w.tracker.Store.box(w.ID()).Path(recordFile)
	for content, replaced := range map[string]bool{"\x00\x00": true, "": true, `{"format":99}`: false} {
		must(t, os.WriteFile(file, []byte(content), 0o600))
		w.Begin(t.Context(), time.Time{})
		now, _ := os.ReadFile(file)
		expect(t, "replaced: "+content, strings.Contains(string(now), "Fix it"), replaced)
	}
}

func TestTheOffSwitchTakesASessionOffTheBoard(t *testing.T) {
	w := newWorld(t)
	w.tracker.Settings = func(string) config.Config { return config.Config{} }
	must(t, w.Finish(t.Context(), "All done.", time.Time{}))
	expect(t, "stored, and notices", []any{w.stored(), len(w.titles())}, []any{false, 0})
}
