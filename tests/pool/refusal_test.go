package pool_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/slotcheck"
	"github.com/lacode-dev/lacode/tests/opencode"
)

func freeTierRefusal() step {
	return step{Status: 403, Code: "FreeTierError", Message: "Not for this agent"}
}

func refusalScenarios() []scenario {
	return []scenario{
		{"SlotsThatAllRefuseGiveParallelSpawnsAResultAndTheUserOneNotice", func(s *scene) {
			s.slots("freea/m", "freea/m2", "freeb/m")
			refused := step{On: on{"freea": freeTierRefusal(), "freeb": {Status: 404}}}
			notices := s.noticesDuring(func() {
				s.expectResults(s.spawn(s.explore(refused), s.explore(refused)), "completed", "done by paid/big", "done by paid/big")
			})
			if len(notices) != 1 || !strings.Contains(notices[0].Title, "no usable model") || !strings.Contains(notices[0].Body, "Not for this agent (freea/m, freea/m2)") {
				s.Errorf("got the notices %+v", notices)
			}
		}},
		{"OneRefusedKeyIsAnnouncedOnceAndPassedOver", func(s *scene) {
			s.slots("freea/e401", "freeb/m")
			notices := s.noticesDuring(func() {
				for range 2 {
					s.expectResults(s.spawn(s.explore()), "completed", "done by freeb/m")
				}
			})
			s.expectRequests("freea/e401", "freeb/m", "freeb/m")
			if len(notices) != 1 || !strings.Contains(notices[0].Body, "Invalid API key (freea/e401)") {
				s.Errorf("got the notices %+v", notices)
			}
		}},
	}
}

// noticesDuring returns the warnings that reach the desktop from the spawns in play.
func (s *scene) noticesDuring(play func()) []opencode.Notice {
	s.Helper()
	before := len(s.Notices(s.T))
	play()
	s.until("every slot's load is 0", func() bool { return len(s.status().Holders) == 0 })
	// A process's notices keep their order, so all of the pool's come before this one.
	marker := fmt.Sprint("marker ", before)
	s.Session(s.T, s.dir, marker).Prompt(step{Status: 401, Message: marker}).Wait()
	var notices []opencode.Notice
	s.until("the marker has arrived", func() bool {
		notices = s.Notices(s.T)[before:]
		return slices.ContainsFunc(notices, func(n opencode.Notice) bool { return strings.Contains(n.Body, marker) })
	})
	return slices.DeleteFunc(notices, func(n opencode.Notice) bool { return !strings.Contains(n.Title, "pool") })
}

// The bundled preset refuses, as users report, and then works again.
func TestARefusingPresetIsLeftAloneUntilPoolCheckFindsThatItWorks(t *testing.T) {
	opencode.Each(t, func(t *testing.T, g opencode.Generation) {
		home := opencode.NewHome(t, g, opencode.Options{Settings: object{"context_map": false}})
		offerAPresetModel(t, home)
		must(t, os.Symlink(home.Binary(t), filepath.Join(home.Dir, ".local/bin/opencode")))
		home.Env = append(home.Env, "PATH="+filepath.Join(home.Dir, ".local/bin")+":"+os.Getenv("PATH"))
		server := home.Serve(t)
		s := &scene{T: t, Server: server, dir: server.Project(t, "project")}
		refusing := func(r opencode.Request) (step, bool) { return freeTierRefusal(), r.Provider == "freec" }

		s.Model.Override(refusing)
		notices := s.noticesDuring(func() {
			for range 2 {
				s.expectResults(s.spawn(s.explore()), "completed", "done by paid/big")
			}
		})
		asked := slices.DeleteFunc(s.requests("freec"), func(r opencode.Request) bool { return len(r.Tools) == 0 })
		if len(asked) != 1 || len(notices) != 1 || !strings.Contains(notices[0].Body, "Not for this agent (zai/glm-4.7-flash)") {
			t.Fatalf("the preset got %d requests, and the user the notices %+v", len(asked), notices)
		}
		if status := s.Exec(t, s.dir, s.Lacode, "pool", "status"); !strings.Contains(status, "it refused opencode (not authorised: Not for this agent)") {
			t.Errorf("the status is\n%s", status)
		}

		// The model tries to read the user's code, which the check must not let it have.
		s.slots("zai/glm-4.7-flash", "freea/e429", "freea/e401", "gone/model")
		s.Model.Override(func(r opencode.Request) (step, bool) {
			reads := opencode.Call(s.Read(filepath.Join(s.dir, "a.txt")), s.Read("note.txt"))
			return reads, r.Provider == "freec" && r.Newest("tool") == ""
		})
		s.earlier = len(s.Model.Requests())
		noticesBefore, sessionsBefore := len(s.Notices(t)), s.Exec(t, s.dir, s.Lacode, "ls", "--json")
		var check struct{ Slots []slotcheck.Result }
		must(t, json.Unmarshal([]byte(s.Exec(t, s.dir, s.Lacode, "pool", "check", "--json")), &check))
		var outcomes []string
		for _, r := range check.Slots {
			outcomes = append(outcomes, fmt.Sprint(r.Model, " ", r.Outcome, " ", strings.Split(r.Reason, ":")[0]))
		}
		want := []string{
			"zai/glm-4.7-flash works ", "freea/e429 fails limited", "freea/e401 fails not authorised",
			"gone/model absent opencode does not have this model, or has no login for its provider",
		}
		if !slices.Equal(outcomes, want) || check.Slots[0].Seconds <= 0 {
			t.Errorf("got %+v", check.Slots)
		}
		tried := s.requests("freec")
		if len(tried) != 2 || !tried[1].Mentions("The pool can read this.") || tried[1].Mentions("1: hello") || len(s.requests("paid")) != 0 {
			t.Fatalf("the check's requests were %+v", s.requests(""))
		}
		if !slices.Equal(tried[0].Tools, asked[0].Tools) {
			t.Errorf("the check offered the tools %q, and a real subagent %q", tried[0].Tools, asked[0].Tools)
		}
		if len(s.Notices(t)) != noticesBefore || s.Exec(t, s.dir, s.Lacode, "ls", "--json") != sessionsBefore {
			t.Errorf("the check showed on the desktop or the board: %+v", s.Notices(t)[noticesBefore:])
		}
		s.Model.Override(nil)
		s.expectResults(s.spawn(s.explore()), "completed", "done by freec/glm-4.7-flash")
	})
}
