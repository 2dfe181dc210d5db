package pool_test

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/lacode-dev/lacode/tests/opencode"
)

func routingScenarios() []scenario {
	return []scenario{
		{"US1_PooledAgentsRunOnSlotsAndOthersOnTheParentsModel", func(s *scene) {
			s.slots("gone/model", "freea/withdrawn", "freeb/vendor/m:free")
			parent := s.spawn(s.explore(), s.Subagent("implement-fast"), s.Subagent("general"))
			s.expectResults(parent, "completed", "done by freeb/vendor/m:free", "done by freeb/vendor/m:free", "done by paid/big")
			if status := s.status(); !status.Slots[2].Next || len(s.Warnings(s.T)) != 0 {
				s.Errorf("got the warnings %q and\n%s", s.Warnings(s.T), status)
			}
		}},
		{"WithNoModelLeftTheParentsRunsWithOneWarning", func(s *scene) {
			s.slots("gone/model")
			s.expectResults(s.spawn(s.explore(), s.explore()), "completed", "done by paid/big", "done by paid/big")
			s.until("the warning is logged once", func() bool { return s.logged("none of the pool's models") == 1 })
		}},
		{"US2_AProjectsProfilesApplyWithoutARestart", func(s *scene) {
			s.slots("freea/m")
			file := filepath.Join(s.dir, ".opencode/lacode-pool.json")
			s.WriteFile(s.T, file, `{"slots": ["freeb/m"], "profiles": [
				{"parent": "other/*", "slots": ["freea/m2"]},
				{"parent": "paid/*", "agents": ["reviewer"], "slots": ["freec/m"]}]}`)
			defer func() { _ = os.Remove(file) }()
			s.expectResults(s.spawn(s.explore(), s.Subagent("reviewer")), "completed", "done by freeb/m", "done by freec/m")
		}},
		{"ACommandIsRoutedButANamedModelIsLeftAlone", func(s *scene) {
			s.poolFile(`{"slots": ["freeb/m"], "profiles": [{"agents": ["reviewer"], "slots": ["freea/m"]}]}`)
			for i, command := range []string{"look", "pinned"} {
				parent := s.Session(s.T, s.dir, command).Command(command, "")
				s.until("the parent has the result", func() bool {
					return len(s.requests("free")) > i && strings.HasPrefix(parent.Reply(), "done") && !parent.Busy()
				})
			}
			if s.Generation == 2 {
				s.expectResults(s.spawn(with(s.explore(), object{"model": "freea/m2"})), "completed", "done by freea/m2")
			}
			s.expectRequests([]string{"freea/m", "freec/m", "freea/m2"}[:s.Generation+1]...)
		}},
		{"US6_TheToolShowsLiveLoadAlsoAfterARestartOfLacode", func(s *scene) {
			s.slots("freea/m", "freeb/m")
			parent := s.spawn(s.explore(step{Gate: "status"}))
			s.until("the subagent runs", func() bool { return len(s.requests("free")) == 1 })
			before := s.status().Holders[0].PID
			if plugin, err := os.FindProcess(before); err != nil || plugin.Kill() != nil {
				s.Fatal("cannot kill lacode", err)
			}
			s.until("a new process holds the claim", func() bool {
				holders := s.status().Holders
				return len(holders) == 1 && holders[0].PID != before
			})
			s.expectResults(s.spawn(opencode.Tool{Name: "pool_status"}), "completed", "holds 1 on freea/m")
			s.Model.Open("status")
			s.expectResults(parent, "completed", "done by freea/m")
		}},
	}
}
