package agents

import (
	"bufio"
	"testing"
	"time"
)

// A barLine is one that `lacode ls --bar -f` printed.
type barLine struct {
	text string
	at   time.Time
}

// followBar watches the laptop's sessions as the board does, and returns a wait for a line that came after since.
func (s *stage) followBar() func(text string, since time.Time) time.Time {
	bar := s.Laptop.Command("lacode", "ls", "--bar", "-f")
	out, err := bar.StdoutPipe()
	s.Must(err)
	s.Must(bar.Start()) // it ends with the rig
	lines := make(chan barLine, 1024)
	go func() {
		for printed := bufio.NewScanner(out); printed.Scan(); {
			lines <- barLine{printed.Text(), time.Now()}
		}
	}()
	return func(text string, since time.Time) time.Time {
		var line barLine
		s.Await("the bar to say "+text, func() bool {
			for len(lines) > 0 {
				if line = <-lines; line.text == text && line.at.After(since) {
					return true
				}
			}
			return false
		})
		return line.at
	}
}

// BenchmarkBoardAndSend times a finish and a permission from opencode's event to the laptop's list of sessions,
// and a message from the start of `lacode send` to the plugin's call into opencode.
func BenchmarkBoardAndSend(b *testing.B) {
	const target = 3 * benchRTT / 4
	for _, d := range []driver{opencodeDriver(1), opencodeDriver(2)} {
		b.Run(d.name, func(b *testing.B) {
			onTimedStage(b, d, func(s *stage) {
				o, shownAfter := s.agent.(*opencodeAgent), s.followBar()
				var sends, permissions, finishes []time.Duration
				for range samples {
					s.Laptop.Run("dunstctl", "close-all")
					c := cue{act: touch, files: []string{s.name("timed")}, reply: s.name("reply"), gate: s.name("gate")}
					settle()
					since := time.Now()
					s.lacode("send", s.id, o.prompt(c))
					sends = append(sends, o.notedAfter("prompts", since).Sub(since))
					permissions = append(permissions, shownAfter("1 waiting", since).Sub(o.eventAfter(since)))

					s.grant(s.awaitPrompts(1)[0])
					s.Await("the command to run", func() bool { return s.exists(c.files[0]) })
					settle()
					since = time.Now()
					o.release(c.gate)
					finishes = append(finishes, shownAfter("1 done", since).Sub(o.eventAfter(since)))
				}
				s.medianAtMost("ms/send", sends, target)
				s.medianAtMost("ms/permission", permissions, target)
				s.medianAtMost("ms/finish", finishes, target)
			})
		})
	}
}
