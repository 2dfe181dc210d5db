package agents

import (
	"slices"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/tests/rig"
)

const (
	benchRTT = 50 * time.Millisecond
	// samples is how many times each thing is measured.
	samples = 15
)

// onTimedStage is onStage with a round trip, homes on disk, and an agent that has started with its clock.
func onTimedStage(b *testing.B, d driver, measure func(*stage)) {
	onStage(b, d, rig.Options{RTT: benchRTT, OnDisk: true}, func(s *stage) {
		s.agent.startClock()
		s.begin()
		defer s.explainFailure()
		measure(s)
	})
}

// medianAtMost reports the median, and fails the benchmark if it misses the target.
func (s *stage) medianAtMost(unit string, times []time.Duration, target time.Duration) {
	s.T.Helper()
	median := slices.Sorted(slices.Values(times))[len(times)/2]
	s.Metric(median.Seconds()*1000, unit)
	if median > target {
		s.T.Errorf("%s is %v at the median, and the target at most %v", unit, median, target)
	}
}

// settle lets the terminal finish drawing, and the link fall quiet, before the next sample.
func settle() { time.Sleep(6 * benchRTT) }

// BenchmarkEventToPopup times a finish and a permission from the agent's event or hook on the host to the D-Bus call on the laptop.
func BenchmarkEventToPopup(b *testing.B) {
	const target = 40 * time.Millisecond
	for _, d := range drivers() {
		b.Run(d.name, func(b *testing.B) {
			onTimedStage(b, d, func(s *stage) {
				var finishes, permissions []time.Duration
				for range samples {
					s.Laptop.Run("dunstctl", "close-all")
					c := s.play(cue{act: finish, gate: s.name("gate")})
					s.awaitState("working")
					settle()
					since := time.Now()
					s.agent.release(c.gate)
					finishes = append(finishes, s.Laptop.AwaitPopup(c.reply).Time.Sub(s.agent.eventAfter(since)))
					settle()
				}
				s.medianAtMost("ms/finish", finishes, target)
				if d.cannot["permission from the laptop"] != "" {
					return
				}
				for range samples {
					since := time.Now()
					c := s.play(cue{act: touch, files: []string{s.name("timed")}})
					permissions = append(permissions, s.Laptop.AwaitPopup(c.files[0]).Time.Sub(s.agent.eventAfter(since)))
					s.grant(s.awaitPrompts(1)[0])
					s.awaitDone(c.reply)
					settle()
				}
				s.medianAtMost("ms/permission", permissions, target)
			})
		})
	}
}
