package pool_test

import (
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/tests/opencode"
)

// reapAfter shortens the reaper's times. A busy machine can silence a healthy
// subagent for seconds, so scenarios switch it on only once all have started.
func (s *scene) reapAfter(silence string) {
	s.SetSettings(s.T, object{"context_map": false, "reaper": object{"interval": "100ms", "min_age": 0, "tool_timeout": 0, "silence": silence}})
}

func reaperScenarios() []scenario {
	return []scenario{
		{"US8_OfFiveSubagentsThreeSilentAllFiveGiveResults", func(s *scene) {
			s.poolFile(`{"slots": [{"model": "freea/m", "weight": 5}, "freeb/m"]}`)
			before := s.status().Reaped
			silent, stalled := s.explore(step{On: on{"freea": {Hang: true}}}), s.explore(step{On: on{"freea": {Stall: true}}})
			parent := s.spawn(s.explore(), silent, stalled, silent, s.explore())
			s.until("only the silent ones are left", func() bool { return len(s.requests("freea")) == 5 && s.status().Slots[0].Load == 3 })
			s.reapAfter("2s")
			s.until("they are reaped", func() bool { return s.status().Reaped == before+3 })
			s.reapAfter("1h")
			s.expectResults(parent, "completed", "done by freea/m", "done by freeb/m", "done by freeb/m", "done by freeb/m", "done by freea/m")
			s.until("each is logged", func() bool { return s.logged("reaper: reaped") == 3 })
			s.until("each is on the desktop", func() bool {
				return len(slices.DeleteFunc(s.Notices(s.T), func(n opencode.Notice) bool { return !strings.Contains(n.Body, "fell silent on freea/m") })) == 3
			})
		}},
		{"US8_WorkALongBuildAndAWaitForTheUserSurvive", func(s *scene) {
			s.poolFile(`{"slots": [{"model": "freea/m", "weight": 9}, "freeb/m"], "profiles": [{"agents": ["careful"]}]}`)
			before := s.status().Reaped
			parent := s.spawn(
				s.explore(step{Chunks: 100000, Gap: 100 * time.Millisecond}),
				s.Subagent("implement-fast", opencode.Call(with(s.Shell("sleep 100"), object{"timeout": 600_000}))),
				s.Subagent("careful", opencode.Call(s.Shell("true"))))
			s.until("all three run", func() bool { return len(s.requests("freea")) == 3 })
			// One that starts later and is reaped proves that the reaper has passed the others over.
			canary := s.spawn(s.explore(step{On: on{"freea": {Hang: true}}}))
			s.until("the fourth runs", func() bool { return len(s.requests("freea")) == 4 })
			s.reapAfter("3s")
			s.until("it is reaped", func() bool { return s.status().Reaped > before })
			s.reapAfter("1h")
			s.expectResults(canary, "completed", "done by freeb/m")
			if status := s.status(); status.Reaped != before+1 || status.Slots[0].Load != 3 {
				s.Errorf("%d were reaped before; now\n%s", before, status)
			}
			parent.Abort()
		}},
		{"US9_AReapedSubagentStillStopsWithItsParent", func(s *scene) {
			s.slots("freea/hang", "freeb/m")
			parent := s.reapOnce(s.explore(step{Hang: true}, step{Hang: true}))
			s.until("it runs again", func() bool { return len(s.requests("freeb")) == 1 })
			s.expectStopped(parent.Abort())
		}},
		{"AReapedBackgroundSubagentStillReports", func(s *scene) {
			s.slots("freea/hang", "freeb/m")
			parent := s.reapOnce(with(s.explore(step{Gate: "late"}, step{Gate: "late"}), object{"background": true}))
			// opencode 2 wakes the parent for the aborted turn too.
			s.until("the parent has heard all so far", func() bool { return len(s.requests("paid")) == 1+int(s.Generation) })
			if slices.ContainsFunc(s.requests("paid"), func(r opencode.Request) bool { return r.Mentions(`state="cancelled"`) }) {
				s.Error("the parent was told that the subagent is cancelled")
			}
			s.Model.Open("late")
			s.expectWoken(parent, "done by freeb/m")
		}},
		{"AHungCommandIsStoppedAndCoolsNoModel", func(s *scene) {
			s.slots("freea/m", "freeb/m")
			s.expectResults(s.reapOnce(s.explore(opencode.Call(s.Shell("sleep 100")))), "completed", "done by freeb/m")
			if cooling := s.cooling(); len(cooling) != 0 || !s.requests("freeb")[0].Mentions("tool call hung") {
				s.Errorf("cooling: %v", cooling)
			}
		}},
		{"AHangOnTheLastSlotIsAClearError", func(s *scene) {
			s.slots("freea/hang")
			s.expectResults(s.reapOnce(s.explore()), "error", "freea/hang (hung")
		}},
	}
}

func (s *scene) reapOnce(call opencode.Tool) *opencode.Session {
	s.Helper()
	before := s.status().Reaped
	parent := s.spawn(call)
	s.until("the subagent has begun to answer", func() bool {
		children := parent.Children()
		return len(children) == 1 && slices.ContainsFunc(children[0].Messages(), func(a opencode.Answer) bool { return len(a.Tools) > 0 }) ||
			slices.ContainsFunc(s.requests("free"), func(r opencode.Request) bool { return r.Step.Stall })
	})
	s.reapAfter("1s")
	s.until("it is reaped", func() bool { return s.status().Reaped > before })
	s.reapAfter("1h")
	return parent
}
