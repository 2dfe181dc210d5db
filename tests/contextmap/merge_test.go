package contextmap

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	diff "github.com/google/go-cmp/cmp"

	"github.com/lacode-dev/lacode/tests/opencode"
)

// An agent is one of opencode's list. Each generation fills one of each pair of fields.
type agent struct {
	ID, Name, Mode          string
	Permission, Permissions []struct{ Permission, Pattern, Action, Resource, Effect string }
}

func (a agent) lastEditRule() (last string) {
	for _, r := range slices.Concat(a.Permission, a.Permissions) {
		if cmp.Or(r.Permission, r.Action) == "edit" {
			last = r.Pattern + r.Resource + " " + cmp.Or(r.Effect, r.Action)
		}
	}
	return last
}

func (w world) get(t *testing.T, dir, path string, out any) {
	t.Helper()
	if w.Generation == 2 {
		path = "/api" + path
	}
	if err := w.Request(dir, "GET", path, nil, out); err != nil {
		t.Fatal(err)
	}
}

func (w world) agents(t *testing.T, dir string) map[string]agent {
	t.Helper()
	var list []agent
	w.get(t, dir, "/agent", &list)
	byName := map[string]agent{}
	for _, a := range list {
		byName[cmp.Or(a.ID, a.Name)] = a
	}
	return byName
}

func (w world) usersDefinitionsStand(t *testing.T) {
	w.SetSettings(t, object{"deep_model": "freec/m", "delegation": "enforce"})
	project := w.Project(t, "mine")
	// opencode 2 has no whitelists, and drops this one.
	w.WriteFile(t, filepath.Join(project, "opencode.json"), `{
		"tools": {"webfetch": false},
		"provider": {"freeb": {"whitelist": ["vendor/m:free"]}},
		"command": {"context-review": {"template": "my own review"}},
		"agent": {
			"explore-fast": {"model": "paid/big", "tools": {"webfetch": true}},
			"implement-fast": {"mode": "subagent", "prompt": "my own implementer"},
			"implement-deep": {"disable": true}
		}
	}`)
	opencode.Eventually(t, "the agents are on offer before any prompt", func() bool { return w.agents(t, project)["explore-deep"].Mode == "subagent" })
	mapFile := filepath.Join(project, ".opencode/context/contexts.md")
	w.WriteFile(t, mapFile, "as mapped\n")

	root := w.Session(t, project, "Mine").Prompt(
		opencode.Call(w.Read(mapFile)), opencode.Call(w.Read(filepath.Join(project, "a.txt"))),
		opencode.Call(opencode.Tool{Name: "grep", Args: object{"pattern": "hello"}}),
		opencode.Call(w.Subagent("explore-fast", opencode.Call(w.Read(filepath.Join(project, "a.txt")))), w.Subagent("explore-deep"), w.Subagent("implement-fast")),
	).Wait()
	results := root.ToolResults()
	expect(t, "reading the map", results[0].Output, "as mapped")
	expect(t, "US-1: reading code", results[1].Output, "Ask the explore-fast subagent")
	expect(t, "US-1: searching", results[2].Output, "Ask the explore-fast subagent")
	expect(t, "US-1: the explorer's read", results[3].Output, "hello")

	parent := w.lastRequest(t, "must ask explore-fast")
	expect(t, "the parent's request", string(parent.Body), filepath.Dir(mapFile), ruleMark, "explore-deep", "!implement-deep", "!lacode-probe")
	expect(t, "the parent's tools", strings.Join(parent.Tools, " "), "!grep", "!glob", "!webfetch")
	fast, deep := w.lastRequest(t, "You search and read a codebase"), w.lastRequest(t, "You investigate a hard question")
	expect(t, "the explorer's request", string(fast.Body), ruleMark, "!Hand bulk reading")
	expect(t, "US-24: the granted tools", strings.Join(fast.Tools, " "), "webfetch", "grep", "!write")
	expect(t, "US-24: the tools without a grant", strings.Join(deep.Tools, " "), "!webfetch", "grep", "!write")
	expect(t, "the user's agent", string(w.lastRequest(t, "my own implementer").Body), "!You carry out an edit")
	if fast.Provider == "paid" || deep.Provider != "freec" {
		t.Errorf("explore-fast ran on %s, and explore-deep on %s", fast.Provider, deep.Provider)
	}
	opencode.Eventually(t, "US-2: the hard-coded model is warned of", func() bool {
		return strings.Contains(strings.Join(w.Warnings(t), "\n"), "gives explore-fast the model paid/big, but the pool")
	})

	w.Session(t, project, "Review").Command("context-review", "").Wait()
	expect(t, "the user's command", userText(w.lastRequest(t, "my own review")), "!review procedure")
	if w.Generation == 1 {
		var config struct {
			Provider map[string]struct{ Whitelist []string }
		}
		w.get(t, project, "/config", &config)
		if !slices.Equal(config.Provider["freeb"].Whitelist, []string{"vendor/m:free", "m"}) || config.Provider["freea"].Whitelist != nil {
			t.Errorf("US-7: the whitelists are %+v", config.Provider)
		}
	}

	t.Run("US22_NoCommandWithoutItsAgent", func(t *testing.T) {
		project := w.Project(t, "nobody")
		w.WriteFile(t, filepath.Join(project, "opencode.json"), `{"agent": {"context-manager": {"disable": true}}}`)
		w.Session(t, project, "Nobody").Prompt(opencode.Step{Text: "nobody maps"}).Wait()
		var commands []struct{ Name string }
		w.get(t, project, "/command", &commands)
		if len(commands) == 0 || slices.ContainsFunc(commands, func(c struct{ Name string }) bool { return strings.HasPrefix(c.Name, "context-") }) {
			t.Errorf("the commands are %v", commands)
		}
		expect(t, "the request", string(w.lastRequest(t, "nobody maps").Body), "Hand bulk reading", "!"+ruleMark)
	})
}

func (w world) planCannotDelegate(t *testing.T) {
	project := w.Project(t, "planning")
	file := filepath.Join(project, "planned")
	root := w.Session(t, project, "Plan")
	script := opencode.Script(opencode.Call(w.Subagent("implement-fast", opencode.Call(w.Write(file, "x")))))
	if w.Generation == 1 {
		root.Call("POST", "/message", "", object{"agent": "plan", "parts": []object{{"type": "text", "text": script}}}, nil)
	} else {
		root.Call("POST", "", "/agent", object{"agent": "plan"}, nil)
		root.PromptText(script)
	}
	if results := root.Wait().ToolResults(); len(results) != 1 || results[0].Status != "error" || contents(file) != "" || len(root.Children()) > 0 {
		t.Errorf("the plan agent's spawn gave %+v", results)
	}
}

// firstRequest is what the model receives in a new project, with the paths that differ between runs taken out.
func (w world) firstRequest(t *testing.T, name string) string {
	project := w.Project(t, name)
	root := w.Session(t, project, "Plain").Prompt(opencode.Call(w.Write("b.txt", "x")), opencode.Step{Text: "compared"}).Wait()
	if s := status(t, w.Home, project); s.Project != "" {
		t.Errorf("%s stored %+v", name, s)
	}
	requests := w.Model.Requests()
	first := requests[slices.IndexFunc(requests, func(r opencode.Request) bool { return r.Mentions(project) })]
	return strings.NewReplacer(project, "PROJECT", w.Dir, "HOME", root.ID, "SESSION").Replace(string(first.Body))
}

func (w world) injectsNothing(t *testing.T) {
	bare := world{opencode.Start(t, w.Generation, opencode.Options{Config: userConfig(), NoPlugin: true})}
	want := bare.firstRequest(t, "bare")
	bare.Stop()
	compare := func(name string) {
		if got := w.firstRequest(t, name); got != want {
			t.Errorf("%s differs from no plugin:\n%s", name, diff.Diff(want, got))
		}
	}
	// A real install records the answer, in the home whose opencode has stopped.
	const record = ".local/state/lacode/consent.json"
	installer := filepath.Join(bare.Dir, "lacode")
	if err := os.Rename(bare.Lacode, installer); err != nil {
		t.Fatal(err)
	}
	bare.Exec(t, bare.Dir, installer, "install", "--notify-only")
	w.WriteFile(t, record, contents(filepath.Join(bare.Dir, record)))
	compare("notify-only")
	w.SetConsent(t, true)
	w.SetSettings(t, object{"enabled": false})
	compare("switched-off")
	w.SetSettings(t, object{"context_map": false})
	expect(t, "the request with the pool alone", w.firstRequest(t, "no-map"), "explore-fast", "!context-manager", "!"+ruleMark)
}
