package pool

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// simplePool is the picker as docs/pool.md words it, in one process and with no files.
type simplePool struct {
	load, lastPicked map[Model]int
	coolsUntil       map[Model]time.Time
}

func (p simplePool) pick(slots []Slot, tried []Model, now time.Time) Model {
	left := slices.DeleteFunc(slices.Clone(slots), func(s Slot) bool { return slices.Contains(tried, s.Model) })
	if len(left) == 0 {
		return ""
	}
	prefer := func(good func(Slot) bool) bool {
		found := slices.ContainsFunc(left, good)
		left = slices.DeleteFunc(left, func(s Slot) bool { return found && !good(s) })
		return found
	}
	least := func(score func(Slot) float64) {
		best := score(left[0])
		for _, s := range left {
			best = min(best, score(s))
		}
		prefer(func(s Slot) bool { return score(s) == best })
	}
	warm := prefer(func(s Slot) bool { return !p.coolsUntil[s.Model].After(now) })
	room := warm && prefer(func(s Slot) bool { return float64(p.load[s.Model]) < s.Weight })
	prefer(func(s Slot) bool {
		return !slices.ContainsFunc(tried, func(m Model) bool { return m[0] == s.Model[0] })
	})
	if room {
		least(func(s Slot) float64 { return -s.Weight })
	}
	least(func(s Slot) float64 { return float64(p.load[s.Model]) })
	if !warm {
		least(func(s Slot) float64 { return p.coolsUntil[s.Model].Sub(now).Seconds() })
	}
	least(func(s Slot) float64 { return float64(p.lastPicked[s.Model]) })
	return left[0].Model
}

func TestUS5_ThePickerAgreesWithASimpleModel(t *testing.T) {
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := newMachine(t)
		for i := range 1 + random.IntN(6) {
			m.slots = append(m.slots, Slot{Model(fmt.Sprintf("%c/m%d", 'a'+random.IntN(3), i)), float64(1+random.IntN(6)) / 2})
		}
		anyModel := func() Model { return m.slots[random.IntN(len(m.slots))].Model }
		simple := simplePool{map[Model]int{}, map[Model]int{}, map[Model]time.Time{}}
		processes := []*Ledger{m.process(), m.process(), m.process()}
		held := map[*Ledger][]*Claim{}
		for step := 1; step <= 120; step++ {
			l := processes[random.IntN(len(processes))]
			m.wait(time.Second)
			switch action := random.IntN(20); {
			case action == 0:
				for _, c := range held[l] {
					simple.load[c.Model()]--
				}
				held[l] = nil
				l.Close()
			case action == 1:
				model := anyModel()
				simple.coolsUntil[model] = m.time.Add(m.fail(model, Verdict{Reset: time.Duration(1+random.IntN(60)) * time.Second}))
			case action < 10 && len(held[l]) > 0:
				m.must(l.Release(t.Context(), held[l][0]))
				simple.load[held[l][0].Model()]--
				held[l] = held[l][1:]
			default:
				tried := []Model{anyModel(), anyModel()}[:random.IntN(3)]
				want := simple.pick(m.slots, tried, m.time)
				c, err := l.Claim(t.Context(), m.slots, tried...)
				if want == "" && errors.Is(err, ErrExhausted) {
					continue
				}
				if err != nil || c.Model() != want {
					t.Fatalf("seed %d, step %d: got %v, %v; want %s", seed, step, c, err, want)
				}
				simple.load[want]++
				simple.lastPicked[want], held[l] = step, append(held[l], c)
			}
		}
	}
}
