package agents

import (
	"testing"
	"time"
)

// BenchmarkPiAnswerToWithdrawal times from the key that answers a dialog in the terminal to the close of its popup.
func BenchmarkPiAnswerToWithdrawal(b *testing.B) {
	for _, d := range []driver{piDriver(), ompDriver()} {
		b.Run(d.name, func(b *testing.B) {
			onTimedStage(b, d, func(s *stage) {
				var times []time.Duration
				for range 5 {
					c := s.play(cue{act: touch, files: []string{s.name("timed")}})
					popup := s.Laptop.AwaitPopup(c.files[0])
					settle()
					pressed := time.Now()
					s.agent.allow(c.files[0])
					s.Laptop.AwaitClosed(popup)
					times = append(times, time.Since(pressed))
					s.awaitDone(c.reply)
				}
				s.medianAtMost("ms/withdrawal", times, time.Second)
			})
		})
	}
}
