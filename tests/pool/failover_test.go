package pool_test

import (
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/tests/opencode"
)

func twoHours() step { return step{Status: 429, Headers: map[string]string{"retry-after": "7200"}} }

// unknownFailures are worded and shaped as no rule of the pool expects.
func unknownFailures() []step {
	return []step{
		{Status: 400, Message: "Upstream request failed: Model is unavailable."},
		{Status: 400, Message: "DEGRADED function cannot be invoked"},
		{Status: 409, Message: "The deployment is being rescheduled"},
		{Status: 418, Message: "Der Dienst macht gerade Pause"},
		{Status: 422, Code: "E_SHARD", Message: "No healthy shard for this route"},
		{Status: 451, Message: "ただいま混み合っております"},
		{Status: 520, Raw: "<html><body>The origin said something odd</body></html>"},
		{Raw: `data: {"error":{"message":"worker 7 vanished"}}` + "\n\n"},
		{Raw: "data: {not json\n\n"},
		{Drop: true},
	}
}

func failoverScenarios() []scenario {
	return []scenario{
		{"US4_ToldToWaitTwoHoursItFinishesOnTheNextProvider", func(s *scene) {
			s.slots("freea/m", "freea/m2", "freeb/m")
			s.expectResults(s.spawn(s.explore(s.readFile(), step{On: on{"freea": twoHours()}})), "completed", "done by freeb/m")
			s.expectRequests("freea/m", "freea/m", "freeb/m")
			if next := s.requests("freeb"); len(next) == 0 || !next[0].Mentions("1: hello") {
				s.Error("the next provider did not get the history")
			}
			if cooling := s.cooling(); len(cooling) != 1 || cooling["freea/m"].Round(10*time.Minute) != 2*time.Hour {
				s.Errorf("cooling: %v", cooling)
			}
			s.expectResults(s.spawn(s.explore()), "completed", "done by freea/m2")
		}},
		{"ABadKeyAMissingModelAndAServerErrorEachMoveIt", func(s *scene) {
			s.slots("freea/e401", "freeb/m", "freec/m", "freea/m")
			s.expectResults(s.spawn(s.explore(step{On: on{"freeb": {Status: 404}, "freec": {Status: 500}}})), "completed", "done by freea/m")
			s.expectRequests("freea/e401", "freeb/m", "freec/m", "freea/m")
		}},
		{"TenFailuresThatNoRuleKnowsEachEndInAResult", func(s *scene) {
			s.slots("freea/m", "freeb/m")
			for i, failure := range unknownFailures() {
				s.Exec(s.T, s.dir, s.Lacode, "pool", "clear")
				s.expectResults(s.spawn(s.explore(step{On: on{"freea": failure}})), "completed", "done by freeb/m")
				if cooling := s.cooling(); len(cooling) != 1 || cooling["freea/m"] <= 0 || cooling["freea/m"] > time.Minute || len(s.requests("freea")) != i+1 {
					s.Errorf("after %+v: %d requests, and cooling: %v", failure, len(s.requests("freea")), cooling)
				}
			}
		}},
		{"IfAllFailTheParentIsToldWhyAndASuccessEndsACooldown", func(s *scene) {
			s.slots("freea/m", "freeb/m")
			parent := s.spawn(s.explore(step{On: on{"freea": {Status: 429, Code: "FreeUsageLimitError"}, "freeb": twoHours()}}))
			s.expectResults(parent, "error", "Every model in the pool failed")
			s.expectRequests("freea/m", "freeb/m")
			s.slots("freea/m2", "freeb/m")
			if cooling := s.cooling(); len(cooling) != 2 || parent.Children()[0].Busy() {
				s.Errorf("cooling: %v", cooling)
			}
			s.expectResults(s.spawn(s.explore()), "completed", "done by freea/m2")
			s.until("its cooldown ends", func() bool { return len(s.cooling()) == 1 })
		}},
		{"ABadRequestAndTalkOfLimitsMoveNothing", func(s *scene) {
			s.slots("freea/m", "freeb/m")
			const talk = "429 Too Many Requests: rate limit exceeded"
			parent := s.spawn(s.explore(step{Text: talk, Tools: []opencode.Tool{s.Shell("echo " + talk + "; false")}}, step{Status: 400, Message: "Too many images"}))
			s.expectResults(parent, "error", "Too many images")
			s.expectRequests("freea/m", "freea/m")
			if cooling := s.cooling(); len(cooling) != 0 {
				s.Errorf("cooling: %v", cooling)
			}
		}},
		{"AnInterruptStopsAMovedSubagentAndAnUnmovedOne", func(s *scene) {
			for _, waiting := range []string{"freeb", "freec"} {
				s.slots(map[string]string{"freeb": "freea/e401", "freec": "freec/m"}[waiting], "freeb/m")
				parent := s.spawn(s.explore(step{Hang: true}))
				s.until("the subagent waits", func() bool { return len(s.requests(waiting)) == 1 })
				s.expectStopped(parent.Abort())
			}
			s.expectRequests("freea/e401", "freeb/m", "freec/m")
		}},
		{"AResumedSubagentIsRoutedAfreshAndMovedAgain", func(s *scene) {
			s.slots("freea/m", "freeb/m", "freec/m")
			parent := s.spawn(s.explore(step{On: on{"freea": twoHours()}})).Wait()
			again := s.explore(step{On: on{"freeb": twoHours()}})
			again.Args[map[opencode.Generation]string{1: "task_id", 2: "sessionID"}[s.Generation]] = parent.Children()[0].ID
			s.expectResults(parent.Prompt(opencode.Call(again)), "completed", "done by freeb/m", "done by freec/m")
			s.expectRequests("freea/m", "freeb/m", "freeb/m", "freec/m")
		}},
		{"ABackgroundSubagentsResultStillWakesItsParent", func(s *scene) {
			s.slots("freea/m", "freeb/m")
			s.expectWoken(s.spawn(with(s.explore(step{On: on{"freea": twoHours()}}), object{"background": true})), "done by freeb/m")
		}},
	}
}

func (s *scene) expectStopped(parent *opencode.Session) {
	s.Helper()
	s.until("parent and child have stopped, and the call has failed", func() bool {
		return !parent.Busy() && !parent.Children()[0].Busy() && parent.ToolResults()[0].Status == "error" && len(s.status().Holders) == 0
	})
}

func (s *scene) expectWoken(parent *opencode.Session, result string) {
	s.Helper()
	s.until("the parent's model has the result", func() bool {
		return slices.ContainsFunc(s.requests("paid"), func(r opencode.Request) bool { return r.Mentions(result) }) &&
			strings.HasPrefix(parent.Reply(), "done") && !parent.Busy()
	})
}
