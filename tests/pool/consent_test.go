package pool_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/tests/opencode"
)

const privatePool = `{"slots": ["freeb/m"]}`

// ownExplorer defines explore-fast in opencode's config, so that it can be spawned while the pool is off.
func ownExplorer() object {
	return object{"agent": object{"explore-fast": object{"mode": "subagent", "description": "Looks around"}}}
}

// offerAPresetModel gives opencode one model of the bundled preset, which the
// model server answers as the provider freec. Without it no leak could be seen.
func offerAPresetModel(t *testing.T, home *opencode.Home) {
	const file = ".config/opencode/opencode.json"
	var config object
	text, err := os.ReadFile(filepath.Join(home.Dir, file))
	if err == nil {
		err = json.Unmarshal(text, &config)
	}
	if err != nil {
		t.Fatal(err)
	}
	providers := config[[]string{"provider", "providers"}[home.Generation-1]].(object)
	zai := maps.Clone(providers["freec"].(object))
	zai["models"] = object{"glm-4.7-flash": object{}}
	providers["zai"] = zai
	if enabled, listed := config["enabled_providers"].([]any); listed {
		config["enabled_providers"] = append(enabled, "zai")
	}
	text, _ = json.Marshal(config) // it came from JSON
	home.WriteFile(t, file, string(text))
}

func TestCodeGoesOnlyWhereTheUserAgreed(t *testing.T) {
	opencode.Each(t, func(t *testing.T, g opencode.Generation) {
		home := opencode.NewHome(t, g, opencode.Options{Config: ownExplorer()})
		offerAPresetModel(t, home)
		server := home.Serve(t)
		dir := server.Project(t, "project")
		for _, scenario := range consentScenarios() {
			t.Run(scenario.name, func(t *testing.T) {
				s := &scene{T: t, Server: server, dir: dir, earlier: len(server.Model.Requests())}
				s.SetConsent(t, true)
				s.SetSettings(t, object{"context_map": false})
				scenario.play(s)
			})
		}
	})
}

func (s *scene) removeFile(path string) {
	s.Helper()
	if err := os.Remove(filepath.Join(s.Dir, path)); err != nil {
		s.Fatal(err)
	}
}

// poolNotices waits for the desktop to get a warning that holds text, and counts such warnings.
func (s *scene) poolNotices(text string) (count int) {
	s.Helper()
	s.until("the desktop is warned", func() bool {
		count = len(slices.DeleteFunc(s.Notices(s.T), func(n opencode.Notice) bool {
			return !strings.Contains(n.Title, "pool is not in use") || !strings.Contains(n.Body, text)
		}))
		return count > 0
	})
	return count
}

func consentScenarios() []scenario {
	return []scenario{
		{"WithAYesAndNoPoolFileThePresetGetsIt", func(s *scene) {
			s.expectResults(s.spawn(s.explore()), "completed", "done by freec/glm-4.7-flash")
		}},
		{"ThePresetGetsNothingAfterAYesToOthers", func(s *scene) {
			s.WriteFile(s.T, ".local/state/lacode/consent.json", `{"format": 1, "pool": true, "providers": ["freeb"]}`)
			s.expectResults(s.spawn(s.explore()), "completed", "done by paid/big")
			s.poolNotices("zai, which you have not agreed to")
		}},
		{"ATypoMeansNoPoolAndOneWarningOnTheDesktop", func(s *scene) {
			s.poolFile(`{"slots": ["freeb/m" "freeb/vendor/m:free"]}`)
			s.expectResults(s.spawn(s.explore(), s.explore()), "completed", "done by paid/big", "done by paid/big")
			s.expectRequests()
			if count := s.poolNotices("pool.json: line 1"); count != 1 {
				s.Errorf("the desktop got %d warnings", count)
			}
			s.poolFile(privatePool)
			s.expectResults(s.spawn(s.explore()), "completed", "done by freeb/m")
		}},
		{"AProjectsPoolCannotAddAProviderEvenByFailover", func(s *scene) {
			s.WriteFile(s.T, ".local/state/lacode/consent.json", `{"format": 1, "pool": true, "providers": ["freeb"]}`)
			s.WriteFile(s.T, "project/.opencode/lacode-pool.json", `{"slots": [{"model": "freea/m", "weight": 9}, "freeb/m"]}`)
			defer s.removeFile("project/.opencode/lacode-pool.json")
			s.expectResults(s.spawn(s.explore(twoHours())), "error", "Every model in the pool failed")
			s.expectRequests("freeb/m")
			s.Exec(s.T, s.dir, s.Lacode, "pool", "clear")
			s.SetSettings(s.T, object{"context_map": false, "pool_providers": []string{"freea"}})
			s.expectResults(s.spawn(s.explore()), "completed", "done by freea/m")
		}},
		{"WithoutARecordNoSettingTurnsItOn", func(s *scene) {
			s.removeFile(".local/state/lacode/consent.json")
			s.SetSettings(s.T, object{"pool": true, "context_map": true})
			s.expectResults(s.spawn(s.explore(), opencode.Tool{Name: "pool_status"}), "completed", "done by paid/big", "switched off: you have not agreed")
			s.expectRequests()
		}},
		{"ANoStopsARunningSubagentAndItResumesOnTheParentsModel", func(s *scene) {
			parent := s.spawn(s.explore(step{Hang: true}))
			s.until("the subagent runs", func() bool { return len(s.requests("free")) == 1 })
			s.SetConsent(s.T, false)
			s.expectResults(parent, "error", "turned the model pool off")
			s.resume(parent)
			s.expectRequests("freeb/m")
		}},
	}
}

// resume has a parent give its one subagent a further task, which must be done on the parent's model.
func (s *scene) resume(parent *opencode.Session) {
	s.Helper()
	argument := []string{"task_id", "sessionID"}[s.Generation-1]
	results := parent.Prompt(opencode.Call(with(s.explore(), object{argument: parent.Children()[0].ID}))).Wait().ToolResults()
	if last := results[len(results)-1]; !strings.Contains(last.Output, "done by paid/big") || len(parent.Children()) != 1 {
		s.Errorf("got %+v from %d subagents", last, len(parent.Children()))
	}
}

// opencode 1 gives a resumed subagent its model afresh.
func TestAfterARestartWithANoAnOldSubagentLeavesItsSlot(t *testing.T) {
	server := opencode.Start(t, 2, opencode.Options{
		Files:  map[string]string{".config/lacode/pool.json": privatePool},
		Config: ownExplorer(),
	})
	s := &scene{T: t, Server: server, dir: server.Project(t, "project")}
	parent := s.spawn(s.explore())
	s.expectResults(parent, "completed", "done by freeb/m")
	server.Stop()
	s.SetConsent(t, false)
	*server = *server.Serve(t)
	s.resume(parent)
}
