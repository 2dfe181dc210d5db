package pool

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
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

const claimantDir = "LACODE_TEST_CLAIMANT_DIR"

// contested has room for all that 16 claimants hold at once, and no more, so
// that a slot past its weight always means that another had room.
func contested() []Slot { return []Slot{{"a/m", 16}, {"b/m", 8}, {"c/m", 5}, {"d/m", 3}} }

func TestMain(m *testing.M) {
	if dir := os.Getenv(claimantDir); dir != "" {
		fmt.Println(claimUntilKilled(Open(dir, time.Now)))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// claimUntilKilled prints a line for each claim. It holds up to two at a time.
func claimUntilKilled(l *Ledger) error {
	ctx := context.Background()
	var older *Claim
	for n := 0; ; n++ {
		c, err := l.Claim(ctx, contested())
		if err != nil {
			return err
		}
		if n%4 == 0 {
			status, err := l.Status(ctx, Pool{Slots: contested()})
			if err != nil || slices.ContainsFunc(status.Slots, func(s SlotStatus) bool { return float64(s.Load) > s.Weight }) {
				return fmt.Errorf("%+v, %v", status.Slots, err)
			}
		}
		if err := l.Release(ctx, older); err != nil {
			return err
		}
		older = c
		fmt.Println("claimed")
	}
}

func TestUS9_SixteenProcessesSomeKilledKeepTheWeightsAndLeakNothing(t *testing.T) {
	const total = 10_000
	dir := t.TempDir()
	var claims atomic.Int64
	var lanes sync.WaitGroup
	for lane := range 16 {
		lanes.Go(func() {
			for claims.Load() < total && !t.Failed() {
				claimant := exec.Command(os.Args[0])
				claimant.Env = append(os.Environ(), claimantDir+"="+dir)
				out, _ := claimant.StdoutPipe()
				if err := claimant.Start(); err != nil {
					t.Error(err)
					return
				}
				// Each lane has its own lifetime, so the kills fall at all points of the work.
				lines := bufio.NewScanner(out)
				for life := 100 + 40*lane; life > 0 && claims.Add(1) <= total; life-- {
					if !lines.Scan() || lines.Text() != "claimed" {
						t.Errorf("a claimant said %q", lines.Text())
						break
					}
				}
				_ = claimant.Process.Kill()
				_ = claimant.Wait()
			}
		})
	}
	lanes.Wait()
	status, err := Open(dir, time.Now).Status(t.Context(), Pool{Slots: contested()})
	if left, _ := os.ReadDir(filepath.Join(dir, "claims")); err != nil || len(status.Holders) != 0 || len(left) != 0 {
		t.Errorf("%v, files %v, and\n%s", err, left, status)
	}
}
