// Package pool_test runs the model pool inside real opencode.
package pool_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/pool"
	"github.com/lacode-dev/lacode/tests/opencode"
)

type (
	object = map[string]any
	step   = opencode.Step
	on     = map[string]opencode.Step
)

// A scene is one scenario on a server that many share, one after another.
type scene struct {
	*testing.T
	*opencode.Server
	dir string
	// earlier is the number of model requests before the scene.
	earlier int
}

func TestThePoolInOpencode(t *testing.T) {
	opencode.Each(t, func(t *testing.T, g opencode.Generation) {
		server := opencode.Start(t, g, opencode.Options{
			Env: []string{"OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS=true"},
			Config: object{
				"agent": object{
					"reviewer": object{"mode": "subagent", "description": "Reviews", "model": "freea/m2"},
					"careful":  object{"mode": "subagent", "description": "Asks first", "permission": object{"bash": "ask"}},
				},
				"command": object{
					"look":   object{"template": "Look around", "agent": "reviewer", "subtask": true},
					"pinned": object{"template": "Look around", "agent": "explore-fast", "subtask": true, "model": "freec/m"},
				},
			},
		})
		dir := server.Project(t, "project")
		for _, scenario := range slices.Concat(routingScenarios(), failoverScenarios(), refusalScenarios(), reaperScenarios()) {
			t.Run(scenario.name, func(t *testing.T) {
				s := &scene{T: t, Server: server, dir: dir, earlier: len(server.Model.Requests())}
				s.reapAfter("1h")
				s.Exec(t, dir, s.Lacode, "pool", "clear")
				scenario.play(s)
				s.until("every slot's load is 0", func() bool { return len(s.status().Holders) == 0 })
			})
		}
	})
}

type scenario struct {
	name string
	play func(*scene)
}

// slots writes pool.json with falling weights, so that the models are used in this order.
func (s *scene) slots(models ...string) {
	var slots []string
	for i, model := range models {
		slots = append(slots, fmt.Sprintf(`{"model": %q, "weight": %d}`, model, len(models)-i))
	}
	s.poolFile(`{"slots": [` + strings.Join(slots, ", ") + `]}`)
}

func (s *scene) poolFile(text string) { s.WriteFile(s.T, ".config/lacode/pool.json", text) }

func (s *scene) status() (status pool.Status) {
	s.Helper()
	if err := json.Unmarshal([]byte(s.Exec(s.T, s.dir, s.Lacode, "pool", "status", "--json")), &status); err != nil {
		s.Fatal(err)
	}
	return status
}

func (s *scene) until(what string, holds func() bool) {
	s.Helper()
	opencode.Eventually(s.T, what, holds)
}

// spawn starts a parent that makes these calls at once, and then replies.
func (s *scene) spawn(calls ...opencode.Tool) *opencode.Session {
	s.Helper()
	return s.Session(s.T, s.dir, s.Name()).Prompt(opencode.Call(calls...))
}

func (s *scene) explore(steps ...step) opencode.Tool { return s.Subagent("explore-fast", steps...) }

func (s *scene) readFile() step { return opencode.Call(s.Read(filepath.Join(s.dir, "a.txt"))) }

func with(call opencode.Tool, args object) opencode.Tool {
	maps.Copy(call.Args, args)
	return call
}

// requests lists the scene's requests to a provider, or with "free" to all but the parent's.
func (s *scene) requests(provider string) []opencode.Request {
	return slices.DeleteFunc(s.Model.Requests()[s.earlier:], func(r opencode.Request) bool { return !strings.HasPrefix(r.Provider, provider) })
}

func (s *scene) expectRequests(models ...string) {
	s.Helper()
	var got []string
	for _, r := range s.requests("free") {
		got = append(got, r.Provider+"/"+r.Model)
	}
	if !slices.Equal(got, models) {
		s.Errorf("the pool's requests went to %q, want %q", got, models)
	}
}

// expectResults checks what the parent's session stores and what its model was last sent.
func (s *scene) expectResults(parent *opencode.Session, status string, texts ...string) {
	s.Helper()
	results := parent.Wait().ToolResults()
	if len(results) != len(texts) {
		s.Fatalf("got the results %+v, want %q", results, texts)
	}
	paid := s.requests("paid")
	sent := slices.DeleteFunc(slices.Clone(paid[len(paid)-1].Messages), func(m opencode.Message) bool { return m.Role != "tool" })
	for i, text := range texts {
		if results[i].Status != status || !strings.Contains(results[i].Output, text) || len(sent) != len(texts) || !strings.Contains(sent[i].Text, text) {
			s.Errorf("result %d is %+v and the model saw %q; want %s with %q", i+1, results[i], sent, status, text)
		}
	}
}

// cooling is how much longer each slot cools.
func (s *scene) cooling() map[pool.Model]time.Duration {
	cooling := map[pool.Model]time.Duration{}
	for _, slot := range s.status().Slots {
		if slot.CoolingUntil != nil {
			cooling[slot.Model] = time.Until(*slot.CoolingUntil)
		}
	}
	return cooling
}

func (s *scene) logged(text string) int { return strings.Count(s.Output(s.T), text) }
