package pool

import (
	"errors"
	"os"
	"slices"
	"testing"
	"time"
)

func (m *machine) agent(name string) *Ledger {
	l := m.process()
	l.Agent = name
	return l
}

func (m *machine) refuse(l *Ledger, model Model) {
	m.Helper()
	m.must(l.Refuse(m.Context(), model, Verdict{Cause: Unauthorized, Reason: "bad key"}))
}

func TestARefusalHoldsForOneAgentUntilARequestSucceeds(t *testing.T) {
	m := newMachine(t, Slot{"a/m", 9}, Slot{"b/m", 1})
	pi, omp := m.agent("pi"), m.agent("omp")
	m.refuse(pi, "a/m")
	before := m.time.Add(-time.Second)
	m.time = m.time.Add(90 * 24 * time.Hour)
	m.must(pi.Succeeded(m.Context(), "a/m", before))
	m.must(omp.Succeeded(m.Context(), "a/m", m.time))
	if got := []Model{m.claim(m.agent("pi")).Model(), m.claim(omp).Model()}; !slices.Equal(got, []Model{"b/m", "a/m"}) {
		t.Errorf("pi and omp got %v", got)
	}
	if s := m.status(); s.Slots[0].Reason != "it refused pi (bad key)" || !s.Slots[0].Next {
		t.Errorf("got\n%s", s)
	}
	m.must(pi.Succeeded(m.Context(), "a/m", m.time))
	if got := m.claim(pi).Model(); got != "a/m" {
		t.Errorf("after a success pi got %s", got)
	}
}

func TestOnlyRefusalsOfEverySlotLeaveNone(t *testing.T) {
	m := newMachine(t, Slot{"a/m", 1}, Slot{"b/m", 1})
	m.refuse(m.Ledger, "a/m")
	if _, err := m.Claim(m.Context(), m.slots, "b/m"); !errors.Is(err, ErrExhausted) || errors.Is(err, ErrRefused) {
		t.Errorf("with one slot merely tried: %v", err)
	}
	m.refuse(m.Ledger, "b/m")
	if _, err := m.Claim(m.Context(), m.slots); !errors.Is(err, ErrRefused) || !errors.Is(err, ErrExhausted) {
		t.Errorf("with both refusing: %v", err)
	}
	m.must(m.Forget(m.Context(), "b/m"))
	m.expect("b/m")
	if ended, err := m.Clear(m.Context()); ended != 1 || err != nil {
		t.Errorf("clear ended %d, %v", ended, err)
	}
	m.expect("a/m")
}

func TestEachRefusalIsNewsOnceAndOnceMoreIfItLeavesNoSlot(t *testing.T) {
	m := newMachine(t, Slot{"a/m", 1}, Slot{"b/m", 1})
	var counts []int
	announce := func(noneLeft bool) {
		news, err := m.process().Unannounced(m.Context(), m.slots, noneLeft)
		m.must(err)
		counts = append(counts, len(news))
	}
	m.refuse(m.Ledger, "a/m")
	announce(false)
	m.refuse(m.Ledger, "a/m")
	announce(false)
	m.refuse(m.Ledger, "b/m")
	announce(true)
	announce(true)
	announce(false)
	if !slices.Equal(counts, []int{1, 0, 2, 0, 0}) {
		t.Errorf("got %v", counts)
	}
}

func TestAfterAGuessOneSpawnLooksAgain(t *testing.T) {
	for _, message := range []string{"Rate limit reached; resets at 20:00", "Weekly usage limit reached; resets at 20:00"} {
		m := newMachine(t, Slot{"a/m", 9}, Slot{"b/m", 9})
		m.time = m.time.Add(m.fail("a/m", Judge(Failure{Message: message}, m.time)) - time.Second)
		m.slots[1].Weight = 8
		m.expect("b/m")
		m.time = noon().Add(15 * time.Minute)
		m.expect("a/m", "b/m", "b/m")
		m.must(m.Succeeded(m.Context(), "a/m", m.time))
		m.expect("a/m", "a/m")
	}
}

func TestStoredRefusalsAndGuessesAreReadWhole(t *testing.T) {
	m := newMachine(t, Slot{"a/m", 3}, Slot{"b/m", 2}, Slot{"c/m", 1})
	m.must(os.CopyFS(m.dir, os.DirFS("testdata/format1-0.2.0")))
	opencode := m.agent("opencode")
	news, err := opencode.Unannounced(m.Context(), m.slots, true)
	if got := []Model{m.claim(opencode).Model(), m.claim(opencode).Model()}; !slices.Equal(got, []Model{"b/m", "c/m"}) || len(news) != 0 || err != nil {
		t.Errorf("got %v, %v, %v", got, news, err)
	}
}

func TestOtherAgentsHaveOnlyTheProfilesThatNameTheirSubagents(t *testing.T) {
	p, _ := resolveText(t, `{"slots": ["a/m"], "profiles": [{"slots": ["b/m"]}, {"agents": ["scout"]}, {"agents": ["tester"], "slots": ["c/m"]}]}`)
	named := p.Named()
	if !slices.Equal(named.Models(), []Model{"a/m", "c/m"}) || named.For("explore-fast", "x/y") != nil || named.For("scout", "x/y")[0].Model != "a/m" {
		t.Errorf("got %+v", named)
	}
	for _, model := range preset().Models() {
		if model.OnlyInOpencode() != (model.Provider() == "opencode") {
			t.Errorf("%s: got %v", model, model.OnlyInOpencode())
		}
	}
}
