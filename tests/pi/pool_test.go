package pi_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/slotcheck"
	"github.com/lacode-dev/lacode/tests/opencode"
)

// A spawner is one way to start a subagent.
type spawner struct {
	// call starts the agent with a task.
	call func(agent, task string) opencode.Tool
	// reply is the step by which a subagent gives its result.
	reply func(text string) step
}

func say(text string) step { return step{Text: text} }

func with(call opencode.Tool, args object) opencode.Tool {
	maps.Copy(call.Args, args)
	return call
}

func subagentTool(args object) spawner {
	return spawner{reply: say, call: func(agent, task string) opencode.Tool {
		return with(opencode.Tool{Name: "subagent", Args: object{"agent": agent, "task": task}}, args)
	}}
}

func agentTool(args object) spawner {
	return spawner{reply: say, call: func(agent, task string) opencode.Tool {
		return with(opencode.Tool{Name: "Agent", Args: object{"subagent_type": agent, "description": "Look", "prompt": task}}, args)
	}}
}

func ompTask() spawner {
	return spawner{
		call: func(agent, task string) opencode.Tool {
			return opencode.Tool{Name: "task", Args: object{"context": "none", "tasks": []object{{"agent": agent, "task": task}}}}
		},
		reply: func(text string) step {
			return opencode.Call(opencode.Tool{Name: "yield", Args: object{"data": object{"found": text}}})
		},
	}
}

type scenario struct {
	name string
	play func(*scene)
}

func (a *agent) play(t *testing.T, name string, by spawner, scenarios ...scenario) {
	for _, scenario := range scenarios {
		t.Run(name+"/"+scenario.name, func(t *testing.T) {
			s := &scene{T: t, agent: a, spawner: by, earlier: len(a.Model.Requests())}
			s.SetConsent(t, true)
			s.lacode("pool", "clear")
			defer func() {
				for _, r := range s.Model.Requests()[s.earlier:] {
					if last := r.Messages[len(r.Messages)-1]; t.Failed() {
						t.Logf("%s/%s was sent %s: %.600s", r.Provider, r.Model, last.Role, last.Text)
					}
				}
			}()
			scenario.play(s)
		})
	}
}

// run starts a subagent that takes these steps and then replies, unless a provider in failing answers otherwise.
func (s *scene) run(agent string, failing on, steps ...step) {
	s.Helper()
	result := fmt.Sprint("result-", len(s.Model.Requests()), "-end")
	last := s.reply(result)
	last.On = failing
	s.spawn(s.call(agent, s.Model.Cue(append(steps, last)...)), result)
}

func twoHours() step { return step{Status: 429, Headers: map[string]string{"retry-after": "7200"}} }

var (
	routes = scenario{"AProfileRoutesByTheParentsModel", func(s *scene) {
		s.poolFile(`{"slots": ["freea/m2"], "profiles": [
			{"parent": "*/other", "agents": ["helper"], "slots": ["freec/m"]},
			{"parent": "paid/*", "agents": ["helper"], "slots": [{"model": "opencode/big-pickle", "weight": 9}, {"model": "gone/m", "weight": 8}, "freeb/m"]}]}`)
		s.run("helper", nil)
		s.command(object{"type": "set_model", "provider": "paid", "modelId": "other"})
		defer s.command(object{"type": "set_model", "provider": "paid", "modelId": "big"})
		s.run("helper", nil)
		s.expectModels("freeb/m", "freec/m")
	}}
	others = scenario{"AnAgentThatNoProfileNamesIsLeftAlone", func(s *scene) {
		s.slots("freea/m")
		s.run("other", nil)
		s.expectModels("paid/big")
	}}
	named = scenario{"AModelNamedInTheCallIsLeftAlone", func(s *scene) {
		s.slots("freea/m")
		s.spawn(with(s.call("helper", s.Model.Cue(s.reply("as named"))), object{"model": "freec/m"}), "as named")
		s.expectModels("freec/m")
	}}
	failsOver = scenario{"A429AndA401EachMoveItWithItsHistory", func(s *scene) {
		s.slots("freea/m", "freeb/m", "freec/m")
		read := opencode.Call(opencode.Tool{Name: "read", Args: object{"path": filepath.Join(s.dir, "a.txt")}})
		s.run("pinned", on{"freea": twoHours(), "freeb": {Status: 401}}, read)
		s.expectModels("freea/m", "freeb/m", "freec/m")
		if requests := s.subagentRequests(); !requests[len(requests)-1].Mentions("hello") {
			s.Error("the last provider did not get the history")
		}
		if status := s.status(); status.Slots[0].CoolingUntil == nil || time.Until(*status.Slots[0].CoolingUntil) < time.Hour || !status.Slots[1].Refused {
			s.Errorf("the status is\n%s", s.lacode("pool", "status"))
		}
	}}
	noneLeft = scenario{"WithOnlyRefusalsItEndsOnItsParentsModel", func(s *scene) {
		s.slots("freea/m2")
		for range 2 {
			s.run("helper", on{"freea": {Status: 403, Message: "Not for you"}})
		}
		s.expectModels("freea/m2", "paid/big")
		s.until("the user is told", func() bool {
			return slices.ContainsFunc(s.Notices(s.T), func(n opencode.Notice) bool { return strings.Contains(n.Body, "Not for you (freea/m2)") })
		})
	}}
	neverSpills = scenario{"ALimitedPoolFailsAndNeverSpillsOntoTheParentsModel", func(s *scene) {
		s.slots("freeb/m")
		limit := twoHours()
		limit.Message = "Come back later"
		s.spawn(s.call("helper", s.Model.Cue(limit)), "Come back later")
		s.expectModels("freeb/m")
	}}
	nested = scenario{"ANestedSpawnGoesByItsOwnParentsModel", func(s *scene) {
		s.poolFile(`{"slots": ["freea/m2"], "profiles": [{"agents": ["lead"], "slots": ["freeb/m"]},
			{"parent": "freeb/*", "agents": ["helper"], "slots": ["freec/m"]}, {"agents": ["helper"], "slots": ["freea/m"]}]}`)
		inner := s.call("helper", s.Model.Cue(s.reply("inner")))
		last := s.reply("outer")
		last.Gate = s.Name()
		from := len(s.Model.Requests())
		s.begin(s.call("lead", s.Model.Cue(opencode.Call(inner), last, last, last)))
		s.until("the inner subagent is at work", func() bool {
			return slices.ContainsFunc(s.subagentRequests(), func(r opencode.Request) bool { return r.Provider != "freeb" })
		})
		s.Model.Open(s.Name())
		s.awaitResult(from, "outer")
		for _, r := range s.subagentRequests() {
			if r.Provider != "freeb" && r.Provider != "freec" {
				s.Errorf("a request went to %s/%s", r.Provider, r.Model)
			}
		}
	}}
	holds = scenario{"ItHoldsItsSlotWhileItRunsAndStopsWhenThePoolIsTurnedOff", func(s *scene) {
		s.slots("freea/m")
		s.begin(s.call("helper", s.Model.Cue(step{Stall: true})))
		s.until("the subagent holds its slot", func() bool { return len(s.subagentRequests()) == 1 && s.status().Slots[0].Load == 1 })
		s.SetConsent(s.T, false)
		s.awaitRest()
		s.run("helper", nil)
		s.expectModels("freea/m", "paid/big")
	}}
	cools = scenario{"WithoutExtensionsItCannotMoveButTheNextSpawnAvoidsItsSlot", func(s *scene) {
		s.slots("freea/m", "freeb/m")
		s.spawn(s.call("helper", s.Model.Cue(step{Status: 400, Message: "Shard gone"})), "Shard gone")
		s.run("helper", nil)
		s.expectModels("freea/m", "freeb/m")
	}}
	brokenLedger = scenario{"AnUnusableStateFolderStopsNoSpawn", func(s *scene) {
		s.slots("freea/m")
		ledgers, err := filepath.Glob(filepath.Join(s.Dir, ".local/state/lacode/pool/*/lock"))
		must(s.T, err)
		must(s.T, os.Remove(ledgers[0]))
		must(s.T, os.Mkdir(ledgers[0], 0o700))
		from := len(s.Model.Requests())
		s.begin(s.call("helper", s.Model.Cue(s.reply("all the same"))))
		s.until("the subagent runs", func() bool { return len(s.subagentRequests()) > 0 })
		must(s.T, os.Remove(ledgers[0]))
		s.awaitResult(from, "all the same")
		s.expectModels("paid/big")
	}}
	fromOpencode = scenario{"ACooldownEarnedInOpencodeIsObeyed", func(s *scene) {
		s.slots("freea/m", "freeb/m")
		_, err := s.Home.Run(s.T, s.dir, opencode.Script(opencode.Call(s.Subagent("explore-fast", step{On: on{"freea": twoHours()}}))), "--standalone")
		must(s.T, err)
		s.earlier = len(s.Model.Requests())
		s.run("helper", nil)
		s.expectModels("freeb/m")
	}}
)

// checked is `lacode pool check` in one program.
func checked(program string) scenario {
	return scenario{"PoolCheckTriesTheSlotsThatProfilesName", func(s *scene) {
		s.slots("freea/e401", "freeb/m", "opencode/big-pickle", "gone/m")
		s.Model.Override(func(r opencode.Request) (step, bool) {
			read := func(path string) opencode.Tool { return opencode.Tool{Name: "read", Args: object{"path": path}} }
			return opencode.Call(read(filepath.Join(s.dir, "a.txt")), read("note.txt")), r.Newest("tool") == ""
		})
		defer s.Model.Override(nil)
		var check struct{ Slots []slotcheck.Result }
		must(s.T, json.Unmarshal([]byte(s.lacode("pool", "check", "--json", "--agent", program)), &check))
		var outcomes []slotcheck.Outcome
		for _, r := range check.Slots {
			outcomes = append(outcomes, r.Outcome)
		}
		if !slices.Equal(outcomes, []slotcheck.Outcome{slotcheck.Fails, slotcheck.Works, slotcheck.Absent, slotcheck.Absent}) || !strings.Contains(check.Slots[0].Reason, "Invalid API key") {
			s.Errorf("got %+v", check.Slots)
		}
		requests := s.Model.Requests()[s.earlier:]
		if last := requests[len(requests)-1]; !last.Mentions("The pool can read this.") || !last.Mentions("Only note.txt") {
			s.Errorf("the last request was %+v", last.Messages[1:])
		}
		if slices.ContainsFunc(requests, func(r opencode.Request) bool { return !strings.HasPrefix(r.Provider, "free") }) {
			s.Error("a request left the pool")
		}
	}}
}

func TestThePoolInPiWithItsExampleAndTintinwebsSubagents(t *testing.T) {
	t.Parallel()
	modules := packages(t)
	pi := start(t, "pi", modules+"/@tintinweb/pi-subagents/src/index.ts", modules+"/@earendil-works/pi-coding-agent/examples/extensions/subagent/index.ts")
	foreground := agentTool(object{"run_in_background": false})
	pi.play(t, "tintinweb", foreground, routes, others, named, failsOver, noneLeft, neverSpills, nested, holds, brokenLedger, fromOpencode)
	pi.play(t, "tintinweb-background", agentTool(object{"run_in_background": true}), failsOver)
	pi.play(t, "tintinweb-isolated", agentTool(object{"run_in_background": false, "isolated": true}), cools)
	pi.play(t, "example", subagentTool(nil), routes, failsOver, nested)
}

func TestThePoolInPiWithPiSubagents(t *testing.T) {
	t.Parallel()
	pi := start(t, "pi", packages(t)+"/pi-subagents/bundle/index.js")
	pi.play(t, "foreground", subagentTool(object{"async": false}), routes, others, named, cools)
	pi.play(t, "background", subagentTool(nil), failsOver)
}

func TestThePoolInPiWithAListOfCalls(t *testing.T) {
	t.Parallel()
	tool, err := filepath.Abs("testdata/calls-tool.js")
	must(t, err)
	start(t, "pi", tool).play(t, "calls", spawner{}, checked("pi"), scenario{"EachPooledCallGetsASlot", func(s *scene) {
		s.poolFile(`{"slots": ["freea/m", "freeb/m"], "profiles": [{"agents": ["helper"]}]}`)
		calls := []object{{"agent": "helper"}, {"agent": "other"}, {"agent": "helper", "model": "paid/other"}, {"agent": "helper"}}
		s.spawn(opencode.Tool{Name: "subagent", Args: object{"calls": calls}}, "models: freea/m none paid/other freeb/m")
	}})
}

func TestThePoolInOmp(t *testing.T) {
	t.Parallel()
	start(t, "omp").play(t, "task", ompTask(), routes, others, failsOver, noneLeft, neverSpills, nested, holds, brokenLedger, checked("omp"))
}
