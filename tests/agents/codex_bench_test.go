package agents

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/tests/codex"
)

// BenchmarkCodexWatcher looks at `lacode watch` after it has followed turns with 200 KiB of reasoning and a permission each.
func BenchmarkCodexWatcher(b *testing.B) {
	const window = 20 * time.Second
	onTimedStage(b, codexDriver(), func(s *stage) {
		c := s.agent.(*codexAgent)
		for range samples {
			reply := s.name("reply")
			c.submit(c.model.Cue(codex.Step{Thoughts: 25, Calls: []codex.Call{codex.Plain.Shell("touch " + reply)}}, codex.Step{Text: reply}))
			s.grant(s.awaitPrompts(1)[0])
			s.awaitDone(reply)
		}
		watcher := s.Devbox.PIDs(codexWatcher)
		s.check(len(watcher) == 1, "one watcher", watcher)
		_, _, before := s.Usage(watcher)
		time.Sleep(window)
		mib, _, after := s.Usage(watcher)
		percent := 100 * float64(after-before) / float64(window)
		s.Metric(mib, "watch-MiB")
		s.Metric(percent, "watch-%cpu")
		s.check(mib <= 15 && percent <= 0.5, "at most 15 MiB and 0.5% of a core", mib, percent)
	})
}

// BenchmarkCodexKeyToClose times from a key in the terminal's dialog until the test sees that the popup has gone.
func BenchmarkCodexKeyToClose(b *testing.B) {
	onTimedStage(b, codexDriver(), func(s *stage) {
		var times []time.Duration
		for range samples / 3 {
			c := s.play(cue{act: touch, files: []string{s.name("typed")}, gate: s.name("gate")})
			popup := s.Laptop.AwaitPopup(c.files[0])
			s.agent.allow(c.files[0])
			pressed := time.Now()
			s.Laptop.AwaitClosed(popup)
			times = append(times, time.Since(pressed))
			s.agent.release(c.gate)
			s.awaitDone(c.reply)
		}
		s.medianAtMost("ms/close", times, time.Second)
	})
}

// BenchmarkCodexSilentHook times the offered hook's command below a shell that has the daemon's command line, where it has nothing to say.
func BenchmarkCodexSilentHook(b *testing.B) {
	onTimedStage(b, codexDriver(), func(s *stage) {
		var offered struct {
			Hooks map[string][]struct{ Hooks []struct{ Command string } }
		}
		s.Must(json.Unmarshal([]byte(s.Devbox.Read(codexHome+"/lacode/hooks.json")), &offered))
		s.Devbox.Write("app-server", `for _ in {1..101}; do
			start=${EPOCHREALTIME/./}
			eval "$HOOK" <<<'{"session_id":"silent","hook_event_name":"Stop"}'
			echo $((${EPOCHREALTIME/./} - start))us
		done`)
		printed := s.Devbox.With("HOOK="+offered.Hooks["Stop"][0].Hooks[0].Command).Run("bash", "-c", "exec -a codex bash app-server "+codexDaemon)
		var times []time.Duration
		for line := range strings.FieldsSeq(printed) {
			took, err := time.ParseDuration(line)
			s.Must(err)
			times = append(times, took)
		}
		log := s.Devbox.Read(codexState + "/sessions/trouble.log")
		s.check(len(s.Devbox.Sessions()) == 1 && log == "", "the hook to be silent", s.Devbox.Sessions(), log)
		s.medianAtMost("ms/hook", times, 8*time.Millisecond)
	})
}
