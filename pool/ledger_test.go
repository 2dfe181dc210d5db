package pool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/disk"
)

// A machine is a ledger folder and a clock. Each ledger opened on it acts as a process.
type machine struct {
	*testing.T
	*Ledger
	slots []Slot
	time  time.Time
}

func newMachine(t *testing.T, slots ...Slot) *machine {
	m := &machine{T: t, slots: slots, time: noon()}
	m.Ledger = Open(t.TempDir(), func() time.Time { return m.time })
	t.Cleanup(m.Close)
	return m
}

func (m *machine) process() *Ledger {
	l := Open(m.dir, m.now)
	m.Cleanup(l.Close)
	return l
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) claim(l *Ledger, tried ...Model) *Claim {
	m.Helper()
	c, err := l.Claim(m.Context(), m.slots, tried...)
	m.must(err)
	return c
}

// expect makes a claim from a new process for each model, and keeps it.
func (m *machine) expect(models ...Model) {
	m.Helper()
	for i, want := range models {
		if got := m.claim(m.process()).Model(); got != want {
			m.Fatalf("claim %d went to %s, want %v", i+1, got, models)
		}
	}
}

func (m *machine) status() Status {
	m.Helper()
	s, err := m.Status(m.Context(), Pool{Slots: m.slots})
	m.must(err)
	return s
}

func (m *machine) fail(model Model, v Verdict) time.Duration {
	m.Helper()
	until, err := m.Failed(m.Context(), model, v, m.time)
	m.must(err)
	return until.Sub(m.time)
}

func (m *machine) wait(d time.Duration) { m.time = m.time.Add(d) }

func TestUS5_TheHeaviestFillsFirstAndOverflowSpreads(t *testing.T) {
	m := newMachine(t, Slot{"light/m", 1}, Slot{"heavy/m", 3})
	m.expect("heavy/m", "heavy/m", "heavy/m", "light/m", "light/m", "light/m", "heavy/m", "light/m")
}

func TestUS5_EqualWeightsTakeTurnsAcrossProcesses(t *testing.T) {
	m := newMachine(t, Slot{"a/m", 2}, Slot{"b/m", 2}, Slot{"c/m", 2})
	for i := range 7 {
		l := m.process()
		if got, want := m.claim(l).Model(), m.slots[i%3].Model; got != want {
			t.Fatalf("claim %d went to %s, want %s", i+1, got, want)
		}
		l.Close()
	}
}

func TestUS4_ACoolingModelIsAvoidedButNeverBlocks(t *testing.T) {
	m := newMachine(t, Slot{"a/m", 5}, Slot{"b/m", 1})
	m.fail("a/m", Verdict{})
	m.expect("b/m", "b/m")
	m.fail("b/m", Verdict{})
	m.expect("a/m")
}

func TestUS4_CooldownsDoubleUnlessAResetIsStated(t *testing.T) {
	m := newMachine(t)
	for _, minutes := range []time.Duration{1, 2, 4, 8, 15, 15} {
		if got := m.fail("a/m", Verdict{}); got != minutes*time.Minute {
			t.Fatalf("got %v, want %d minutes", got, minutes)
		}
		m.wait(minutes * time.Minute)
	}
	m.wait(15 * time.Minute)
	if got := m.fail("a/m", Verdict{}); got != time.Minute {
		t.Errorf("30 minutes after the last strike, got %v", got)
	}
	for model, reset := range map[Model]time.Duration{"b/m": 5 * 24 * time.Hour, "c/m": time.Second} {
		if got := m.fail(model, Verdict{Reset: reset}); got != reset {
			t.Errorf("got %v, want %v", got, reset)
		}
	}
	if got := m.fail("b/m", Verdict{}); got != 5*24*time.Hour {
		t.Errorf("a guess cut a stated reset to %v", got)
	}
}

func TestRequestsInFlightTogetherAreOneStrike(t *testing.T) {
	m := newMachine(t)
	for range 4 {
		until, err := m.Failed(t.Context(), "a/m", Verdict{}, noon().Add(-time.Second))
		if err != nil || until.Sub(noon()) != time.Minute {
			t.Fatalf("got %v, %v", until, err)
		}
	}
}

func TestAnAccountLimitCoolsTheProviderUntilASuccess(t *testing.T) {
	m := newMachine(t, Slot{"a/one", 9}, Slot{"a/two", 8}, Slot{"b/m", 1})
	m.fail("a/one", Verdict{Account: true, Reset: time.Hour})
	m.must(m.Succeeded(t.Context(), "a/two", noon().Add(-time.Second)))
	m.expect("b/m")
	m.must(m.Succeeded(t.Context(), "a/two", noon()))
	m.expect("a/one")
}

func TestFailoverPrefersAnotherProviderAndTriesEachSlotOnce(t *testing.T) {
	m := newMachine(t, Slot{"a/one", 9}, Slot{"a/two", 8}, Slot{"b/m", 1})
	var tried []Model
	for range m.slots {
		tried = append(tried, m.claim(m.Ledger, tried...).Model())
	}
	if _, err := m.Claim(t.Context(), m.slots, tried...); !errors.Is(err, ErrExhausted) || !slices.Equal(tried, []Model{"a/one", "b/m", "a/two"}) {
		t.Errorf("got %v, then %v", tried, err)
	}
}

func TestUS6_StatusShowsEveryProcessTheReasonAndTheRealNext(t *testing.T) {
	m := newMachine(t, Slot{"a/m", 2}, Slot{"gone/m", 1}, Slot{"b/m", 1}, Slot{"c/m", 1})
	m.expect("a/m", "a/m")
	m.fail("b/m", Verdict{Reason: "limited: slow down"})
	m.must(m.Offered(t.Context(), map[Model]bool{"gone/m": false, "c/m": true}))
	want := strings.ReplaceAll(`
MODEL   WEIGHT  LOAD  STATE
a/m     2       2     full
gone/m  1       0     passed over: opencode does not have this model
b/m     1       0     cooling for 1m0s (limited: slow down)
c/m     1       0     next

Process PID holds 1 on a/m
Process PID holds 1 on a/m
`, "PID", fmt.Sprint(os.Getpid()))
	if got := m.status().String(); !strings.Contains(got, want) {
		t.Errorf("got\n%s", got)
	}
	if ended, err := m.Clear(t.Context()); ended != 1 || err != nil || !m.status().Slots[2].Next {
		t.Errorf("clearing gave %d, %v and\n%s", ended, err, m.status())
	}
}

func TestUS6_StaleClaimsAreNotCountedUntilRenewed(t *testing.T) {
	m := newMachine(t, Slot{"a/m", 1})
	suspended := m.process()
	m.claim(suspended)
	m.wait(staleAfter)
	before := m.status().Slots[0].Load
	m.must(suspended.Renew(t.Context()))
	if after := m.status().Slots[0].Load; before != 0 || after != 1 {
		t.Errorf("the load was %d, then %d", before, after)
	}
}

func TestUS9_FilesThatNoProcessHoldsArePruned(t *testing.T) {
	m := newMachine(t, Slot{"a/m", 1})
	// The pid is that of a living process, as after a reuse.
	dead := fmt.Sprintf(`{"format":1,"pid":%d,"claims":{"a/m":1},"renewed":"2026-03-04T12:00:00Z"}`, os.Getpid())
	write(t, filepath.Join(m.dir, "claims", "dead.json"), dead)
	write(t, filepath.Join(m.dir, "claims", "half.json.tmp"), dead[:40])
	load := m.status().Slots[0].Load
	if left, err := os.ReadDir(filepath.Join(m.dir, "claims")); load != 0 || len(left) != 0 || err != nil {
		t.Errorf("load %d, files %v, %v", load, left, err)
	}
}

func TestTheLedgerOutlivesDamageButLeavesANewerFormatAlone(t *testing.T) {
	m := newMachine(t, Slot{"a/m", 1}, Slot{"b/m", 1})
	l := m.process()
	m.claim(l)
	m.must(os.RemoveAll(m.dir))
	write(t, filepath.Join(m.dir, "health.json"), `{"format":1,"cooldowns":[`)
	write(t, filepath.Join(m.dir, "turns.json"), "\x00")
	m.must(l.Renew(t.Context()))
	m.expect("b/m")
	write(t, filepath.Join(m.dir, "health.json"), `{"format":2}`)
	if _, err := m.Clear(t.Context()); !errors.Is(err, disk.ErrFormat) {
		t.Errorf("got %v", err)
	}
}

func TestAFrozenLockHolderCostsNoClaimAndLeaksNone(t *testing.T) {
	m := newMachine(t, Slot{"a/m", 1})
	l := m.process()
	c := m.claim(l)
	unlock, err := disk.TryLock(filepath.Join(m.dir, "lock"))
	m.must(err)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := l.Claim(ended, m.slots); err == nil || l.Release(ended, c) == nil {
		t.Error("the lock was ignored")
	}
	unlock()
	m.must(l.Renew(t.Context()))
	if load := m.status().Slots[0].Load; load != 0 {
		t.Errorf("the load is %d", load)
	}
}

func TestFormat1IsReadWhole(t *testing.T) {
	m := newMachine(t, Slot{"a/m", 2}, Slot{"b/m", 1}, Slot{"c/m", 1}, Slot{"d/m", 1}, Slot{"e/m", 1})
	m.must(os.CopyFS(m.dir, os.DirFS("testdata/format1")))
	unlock, err := disk.TryLock(filepath.Join(m.dir, "claims", "holder.json"))
	m.must(err)
	defer unlock()
	s := m.status()
	if !reflect.DeepEqual(s.Holders, []Holder{{4242, map[Model]int{"a/m": 2}}}) || s.Reaped != 3 || !s.Slots[4].Next ||
		s.Slots[1].Reason != "limited: Free usage exceeded" || s.Slots[1].CoolingUntil.Sub(noon()) != 2*time.Minute {
		t.Errorf("got\n%s", s)
	}
	if got := m.fail("b/m", Verdict{Account: true}); got != 4*time.Minute {
		t.Errorf("the third strike gave %v", got)
	}
}

func TestUS8_HungIsOldAndSilentBeyondItsTools(t *testing.T) {
	const m = time.Minute
	patience := Patience{Age: 5 * m, Silence: 3 * m, Tool: 60 * m}
	for name, c := range map[string]struct {
		Activity
		hung bool
	}{
		"old and silent":           {Activity{Age: 6 * m, Silence: 4 * m}, true},
		"young":                    {Activity{Age: 4 * m, Silence: 4 * m}, false},
		"at work for 40 minutes":   {Activity{Age: 40 * m, Silence: m}, false},
		"waiting for the user":     {Activity{Age: 900 * m, Silence: 900 * m, Waiting: true}, false},
		"in a long build":          {Activity{Age: 93 * m, Silence: 92 * m, Tools: []time.Duration{m, 90 * m}}, false},
		"past its tool's timeout":  {Activity{Age: 9 * m, Silence: 6 * m, Tools: []time.Duration{2 * m}}, true},
		"in a tool with no limit":  {Activity{Age: 63 * m, Silence: 62 * m, Tools: []time.Duration{0}}, false},
		"stuck in a tool for good": {Activity{Age: 65 * m, Silence: 64 * m, Tools: []time.Duration{0}}, true},
	} {
		if patience.Hung(c.Activity) != c.hung {
			t.Errorf("%s: hung is not %v", name, c.hung)
		}
	}
}
