// Package pi_test runs the model pool inside the real pi and omp, in a scratch home with a scripted model.
// tests/pi/install installs them.
package pi_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/plugin"
	"github.com/lacode-dev/lacode/pool"
	"github.com/lacode-dev/lacode/tests/opencode"
	"github.com/lacode-dev/lacode/tests/rig"
)

type (
	object = map[string]any
	step   = opencode.Step
	on     = map[string]opencode.Step
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// packages is the folder that tests/pi/install has filled.
func packages(t testing.TB) string {
	t.Helper()
	modules, err := filepath.EvalSymlinks(filepath.Join(rig.Repository(), "tests/pi/packages/node_modules"))
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("pi and omp are missing; run `make deps`")
	}
	must(t, err)
	return modules
}

// newHome is a home of opencode's that also has pi or omp, with lacode's extension and the same providers.
// The subagents helper and lead exist there, and "pinned", whose definition names a model.
func newHome(t testing.TB, program string, extensions ...string) *opencode.Home {
	modules := packages(t)
	home := opencode.NewHome(t, 2, opencode.Options{Settings: object{"context_map": false}})
	bin, folder := filepath.Join(home.Dir, ".local/bin"), "."+program+"/agent/"
	home.Env = append(home.Env, "PATH="+bin+":"+os.Getenv("PATH"), "PI_OFFLINE=1")
	bun, node := modules+"/@oven/bun-linux-x64/bin/bun", filepath.Join(rig.Repository(), ".cache/node/bin/node")
	if _, err := os.Stat(node); err != nil {
		node = bun
	}
	script := map[string]string{"pi": "/@earendil-works/pi-coding-agent/dist/bundle/cli.js", "omp": "/@oh-my-pi/pi-coding-agent/dist/cli.js"}[program]
	for name, target := range map[string]string{"bun": bun, "node": node, program: modules + script} {
		must(t, os.Symlink(target, filepath.Join(bin, name)))
	}

	providers := object{}
	for name, ids := range map[string][]string{
		"paid": {"big", "other"}, "freea": {"m", "m2", "e401"}, "freeb": {"m"}, "freec": {"m"}, "opencode": {"big-pickle"},
	} {
		var models []object
		for _, id := range ids {
			models = append(models, object{"id": id, "cost": object{"input": 1, "output": 1, "cacheRead": 0, "cacheWrite": 0}})
		}
		providers[name] = object{"baseUrl": home.ModelURL + "/" + name + "/v1", "api": "openai-completions", "apiKey": "mock", "models": models}
	}
	write := func(name string, value object) {
		text, err := json.Marshal(value)
		must(t, err)
		home.WriteFile(t, folder+name, string(text))
	}
	if program == "pi" {
		write("models.json", object{"providers": providers})
		write("settings.json", object{"defaultProvider": "paid", "defaultModel": "big", "retry": object{"baseDelayMs": 10}, "extensions": append([]string{}, extensions...)})
	} else {
		write("models.yml", object{"providers": providers})
		write("config.yml", object{"modelRoles": object{"default": "paid/big"}, "startup": object{"setupWizard": false, "checkUpdate": false}})
	}
	for name, more := range map[string]string{"helper": "", "other": "", "pinned": "model: paid/other\n", "lead": "spawns: helper\nallowed_subagents: helper\n"} {
		home.WriteFile(t, folder+"agents/"+name+".md", fmt.Sprintf("---\nname: %s\ndescription: Helps\n%s---\nHelp.\n", name, more))
	}
	index := slices.IndexFunc(plugin.Adapters(), func(a adapter.Adapter) bool { return a.Name == program })
	for _, file := range plugin.Adapters()[index].Files(adapter.Site{Binary: home.Lacode}) {
		home.WriteFile(t, folder+file.Path, string(file.Content))
	}
	return home
}

// An agent is a running pi or omp, driven through its RPC mode.
type agent struct {
	*opencode.Home
	dir   string
	stdin io.Writer
	// running is true from the start of a run to its end.
	running atomic.Bool
}

func start(t testing.TB, program string, extensions ...string) *agent {
	a := &agent{Home: newHome(t, program, extensions...)}
	a.dir = a.Project(t, "project")
	cmd := exec.Command(filepath.Join(a.Dir, ".local/bin", program), "--mode", "rpc")
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.SysProcAttr = a.dir, a.Env, os.Stderr, &syscall.SysProcAttr{Setsid: true}
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	a.stdin, err = cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	go func() {
		for lines := bufio.NewReader(stdout); ; {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				return
			}
			var event struct{ Type string }
			if json.Unmarshal(line, &event) == nil && strings.HasPrefix(event.Type, "agent_") {
				a.running.Store(event.Type == "agent_start")
			}
		}
	}()
	return a
}

// A scene is one scenario on an agent that many share, one after another.
type scene struct {
	*testing.T
	*agent
	spawner
	// earlier is the number of model requests before the scene.
	earlier int
}

func (s *scene) command(command object) { must(s.T, json.NewEncoder(s.stdin).Encode(command)) }

func (s *scene) lacode(args ...string) string {
	s.Helper()
	return s.Exec(s.T, s.dir, append([]string{s.Lacode}, args...)...)
}

func (s *scene) until(what string, holds func() bool) {
	s.Helper()
	opencode.Eventually(s.T, what, holds)
}

func (s *scene) poolFile(text string) { s.WriteFile(s.T, ".config/lacode/pool.json", text) }

// slots pools helper and pinned on these models, with falling weights so that they are used in this order.
func (s *scene) slots(models ...string) {
	var slots []string
	for i, model := range models {
		slots = append(slots, fmt.Sprintf(`{"model": %q, "weight": %d}`, model, len(models)-i))
	}
	s.poolFile(`{"slots": [` + strings.Join(slots, ", ") + `], "profiles": [{"agents": ["helper", "pinned"]}]}`)
}

func (s *scene) status() (status pool.Status) {
	s.Helper()
	must(s.T, json.Unmarshal([]byte(s.lacode("pool", "status", "--json")), &status))
	return status
}

// begin has the user's session make a tool call.
func (s *scene) begin(call opencode.Tool) {
	s.command(object{"type": "prompt", "message": s.Model.Cue(opencode.Call(call)), "streamingBehavior": "followUp"})
}

// spawn is begin, and then waits until the parent's model has been sent this result and all is at rest.
func (s *scene) spawn(call opencode.Tool, result string) {
	s.Helper()
	from := len(s.Model.Requests())
	s.begin(call)
	s.awaitResult(from, result)
}

// awaitResult looks at what the parent was sent after its call, in the requests from an index on.
func (s *scene) awaitResult(from int, result string) {
	s.Helper()
	s.until("the parent has "+result, func() bool {
		var first *opencode.Request
		return slices.ContainsFunc(s.Model.Requests()[from:], func(r opencode.Request) bool {
			if len(r.Tools) == 0 || isSubagents(r) {
				return false
			}
			if first == nil {
				first = &r
			}
			news := r.Messages[min(len(first.Messages), len(r.Messages)):]
			return slices.ContainsFunc(news, func(m opencode.Message) bool { return m.Role != "assistant" && strings.Contains(m.Text, result) })
		})
	})
	s.awaitRest()
}

func (s *scene) awaitRest() {
	s.Helper()
	s.until("the turn is over and every slot's load is 0", func() bool { return !s.running.Load() && len(s.status().Holders) == 0 })
}

// isSubagents tells a subagent's request by its prompt, which every definition here has.
func isSubagents(r opencode.Request) bool { return strings.Contains(r.Messages[0].Text, "Help.") }

// subagentRequests lists those of the scene.
func (s *scene) subagentRequests() []opencode.Request {
	return slices.DeleteFunc(s.Model.Requests()[s.earlier:], func(r opencode.Request) bool { return len(r.Tools) == 0 || !isSubagents(r) })
}

// expectModels checks where the subagents' requests went. Repeats count once, since omp makes them by itself.
func (s *scene) expectModels(want ...string) {
	s.Helper()
	var got []string
	for _, r := range s.subagentRequests() {
		got = append(got, r.Provider+"/"+r.Model)
		if r.Mentions("<!-- lacode") {
			s.Errorf("the parent's note reached %s", r.Provider)
		}
	}
	if !slices.Equal(slices.Compact(got), want) {
		s.Errorf("the subagents' requests went to %q, want %q", got, want)
	}
}
