package merge

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lacode-dev/lacode/plugin/codemap"
)

const mapDir = "/project/.opencode/context"

func allOn() Options { return Options{Pool: true, Map: true, MapDir: mapDir} }

func mentions(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func added(p Plan) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Agents)), func(name string) bool { return !p.Agents[name].defined() })
}

// with makes a plan's additions, as the shim does.
func (c Config) with(p Plan) Config {
	merged := Config{Rules: c.Rules, Agents: map[string]Agent{}, Whitelists: map[string][]string{}}
	maps.Copy(merged.Agents, c.Agents)
	for name, ours := range p.Agents {
		a := c.Agents[name]
		a.Description, a.Prompt, a.Rules = cmp.Or(ours.Description, a.Description), cmp.Or(ours.Prompt, a.Prompt), slices.Concat(ours.Rules, a.Rules)
		merged.Agents[name] = a
	}
	for provider, ids := range c.Whitelists {
		merged.Whitelists[provider] = slices.Concat(ids, p.Whitelists[provider])
	}
	merged.Commands = slices.AppendSeq(slices.Clone(c.Commands), maps.Keys(p.Commands))
	return merged
}

func TestUS1_BulkReadingIsPointedAtThePool(t *testing.T) {
	o := allOn()
	advised := Config{}.Plan(o)
	mentions(t, "the rule", advised.RootRule, "explore-fast", "implement-fast")
	read := Call{Agent: "build", Tool: "read", Paths: []string{"/project/a.go"}}
	if advised.Guard.Refusal(read) != "" || strings.Contains(advised.ChildRule, "explore-fast") {
		t.Errorf("advice went too far: %+v", advised)
	}
	o.Enforce = true
	mentions(t, "the refusal", Config{}.Plan(o).Guard.Refusal(read), "explore-fast")
	noExplorer := Config{Agents: map[string]Agent{"explore-fast": {Disabled: true}}}.Plan(o)
	if noExplorer.Guard.Refusal(read) != "" || strings.Contains(noExplorer.RootRule, "explore-fast") {
		t.Error("build is pointed at an agent that is not there")
	}
}

func TestUS2_OnlyTheDeepAgentsCarryAModel(t *testing.T) {
	o := allOn()
	o.DeepModel = "paid/big"
	for name, a := range (Config{Agents: map[string]Agent{"explore-deep": {Model: "mine/m"}}}).Plan(o).Agents {
		if want := map[string]string{"implement-deep": "paid/big"}[name]; a.Model != want {
			t.Errorf("%s gets the model %q", name, a.Model)
		}
	}
}

func TestUS7_OnlyAnExistingWhitelistGrows(t *testing.T) {
	o := allOn()
	o.Slots, o.DeepModel = []string{"open/m", "listed/b", "listed/vendor/m:free", "listed/vendor/m:free", "empty/m"}, "deep/big"
	got := Config{Whitelists: map[string][]string{"listed": {"z", "b"}, "empty": {}, "deep": {"x"}, "unnamed": {"x"}}}.Plan(o).Whitelists
	if want := map[string][]string{"listed": {"vendor/m:free"}, "empty": {"m"}, "deep": {"big"}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestUS16_TheUsersOwnDefinitionsAreLeftAlone(t *testing.T) {
	p := Config{
		Agents: map[string]Agent{
			"implement-fast": {Prompt: "mine"}, "context-manager": {Description: "mine"}, "implement-deep": {Disabled: true}, "explore-fast": {Mode: "all"},
		},
		Commands: []string{"context-update"},
	}.Plan(allOn())
	if got := slices.Sorted(maps.Keys(p.Agents)); !slices.Equal(got, []string{"build", "explore-deep", "explore-fast", "general"}) {
		t.Errorf("it adds to %v", got)
	}
	if got := slices.Sorted(maps.Keys(p.Commands)); !slices.Equal(got, []string{"context-init", "context-review"}) {
		t.Errorf("it adds the commands %v", got)
	}
	if tuned := p.Agents["explore-fast"]; tuned.Mode != "" || tuned.Prompt == "" || p.Guard.Confined != "" {
		t.Errorf("got %+v and %+v", tuned, p.Guard)
	}
}

func TestUS21_AnImplementerIsNoWayRoundAnAgentsEditRule(t *testing.T) {
	edit := func(effect string) []Rule { return []Rule{{Action: "edit", Pattern: "*", Effect: effect}} }
	one := func(name string, a Agent) map[string]Agent { return map[string]Agent{name: a} }
	for i, c := range []struct {
		Config
		agent, want string
	}{
		{Config{}, builder, allow},
		{Config{}, planner, deny},
		{Config{Rules: edit(allow)}, planner, deny},
		{Config{Rules: edit(ask)}, builder, allow}, // the implementer itself asks
		{Config{Agents: one(builder, Agent{Rules: edit(ask)})}, builder, ask},
		{Config{Rules: denials("task"), Agents: one(builder, Agent{Rules: edit(ask)})}, builder, deny},
		{Config{Agents: one("critic", Agent{Mode: "primary", Rules: edit(deny)})}, "critic", deny},
		{Config{Agents: one("chief", Agent{Mode: "primary", Rules: append(edit(deny), Rule{Action: "task", Pattern: "implement-*", Effect: allow})})}, "chief", allow},
	} {
		table := c.table(c.agent, c.Plan(allOn()).Agents[c.agent].Rules)
		for _, worker := range []string{"implement-fast", "implement-deep"} {
			if got := winner(table, "task", worker).Effect; got != c.want {
				t.Errorf("case %d: %s spawning %s is %s, want %s", i, c.agent, worker, got, c.want)
			}
		}
	}
}

func drawConfig(t *rapid.T) Config {
	rules := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Rule {
		return Rule{
			Action:  rapid.SampledFrom([]string{"*", "edit", "edit", "read", "bash", "grep"}).Draw(t, "action"),
			Pattern: rapid.SampledFrom([]string{"*", "*", "*.md", "src/*", ".opencode/*"}).Draw(t, "pattern"),
			Effect:  rapid.SampledFrom([]string{allow, "ask", deny}).Draw(t, "effect"),
		}
	}), 0, 3)
	agents := rapid.MapOf(rapid.SampledFrom([]string{"build", "plan", "mine", "explore-fast", "implement-fast", "context-manager"}), rapid.Custom(func(t *rapid.T) Agent {
		return Agent{Prompt: rapid.SampledFrom([]string{"", "mine"}).Draw(t, "prompt"), Rules: rules.Draw(t, "own")}
	}))
	return Config{Rules: rules.Draw(t, "global"), Agents: agents.Draw(t, "agents"), Whitelists: map[string][]string{"a": {"x"}}}
}

func TestUS16_MergingNeverWidensAndIsIdempotent(t *testing.T) {
	width := map[string]int{deny: 0, "ask": 1, allow: 2}
	for seed := range 200 {
		c, o := rapid.Custom(drawConfig).Example(seed), allOn()
		o.Enforce, o.Slots = seed%2 == 0, []string{"a/m"}
		p := c.Plan(o)
		merged := c.with(p)
		for name := range merged.Agents {
			for _, action := range []string{"edit", "read", "bash", "grep", "task"} {
				for _, path := range []string{"src/a.go", "a.md", ".env", ".opencode/context/contexts.md"} {
					before, after := winner(c.table(name, nil), action, path), winner(merged.table(name, nil), action, path)
					inMap := strings.HasPrefix(path, codemap.Folder)
					if width[after.Effect] > width[before.Effect] && (name != codemap.Writer || action != "edit" || !inMap) {
						t.Fatalf("seed %d: %s may %s %s by %v, against %v", seed, name, action, path, after, before)
					}
					if action == "read" && inMap && after != before {
						t.Fatalf("seed %d: %s reads the map by %v", seed, name, after)
					}
				}
			}
		}
		if again := merged.Plan(o); len(again.Agents)+len(again.Commands)+len(again.Whitelists) > 0 {
			t.Fatalf("seed %d: a second plan adds %+v", seed, again.Agents)
		}
	}
}

func TestUS17_EachSwitchTakesItsPartAway(t *testing.T) {
	theirs := Config{Whitelists: map[string][]string{"a": {"x"}}}
	off := theirs.Plan(Options{Enforce: true, MapDir: mapDir, DeepModel: "a/m"})
	if !reflect.DeepEqual(off, Plan{Agents: map[string]Agent{}, Commands: map[string]Command{}, Whitelists: map[string][]string{}}) {
		t.Errorf("with both off it adds %+v", off)
	}
	if p := theirs.Plan(Options{Map: true, MapDir: mapDir}); !slices.Equal(added(p), []string{"context-manager"}) || p.RootRule != p.ChildRule {
		t.Errorf("the map alone adds %v and %q", added(p), p.RootRule)
	}
	if p := theirs.Plan(Options{Pool: true}); len(added(p)) != 4 || len(p.Commands) > 0 || p.ChildRule != "" || p.Guard != (Guard{}) {
		t.Errorf("the pool alone adds %+v", p)
	}
}

func TestUS19_TheRuleAndThePromptDescribeTheMap(t *testing.T) {
	o := allOn()
	o.Enforce = true
	p := Config{}.Plan(o)
	if words := len(strings.Fields(p.RootRule)); words >= 250 {
		t.Errorf("the longest standing rule has %d words", words)
	}
	for _, rule := range []string{p.RootRule, p.ChildRule} {
		mentions(t, "the rule", rule, append(codemap.Files(), mapDir, "`ls`, never with the glob tool", "only the file relevant", "canonical entry points", "Never edit the map", "report that")...)
	}
	writer := p.Agents["context-manager"]
	mentions(t, "the prompt", writer.Prompt, append(codemap.Files(), mapDir, `"Start here"`, "Never write a file inventory")...)
	if writer.Model != "" || writer.Mode != "subagent" {
		t.Errorf("got %+v", writer)
	}
}

func TestUS21_TheTableHasOneWriter(t *testing.T) {
	for _, global := range [][]Rule{nil, {{Action: "edit", Pattern: "*", Effect: allow}}, {{Action: "*", Pattern: "*", Effect: "ask"}}, denials("edit")} {
		c := Config{Rules: global, Agents: map[string]Agent{"mine": {Prompt: "mine"}}}
		if w := c.Writers(allOn()); !w.Writable || len(w.Others) > 0 {
			t.Errorf("under %v: %+v", global, w)
		}
		table := c.table(codemap.Writer, c.Plan(allOn()).Agents[codemap.Writer].Rules)
		for path, want := range map[string]string{
			".opencode/context/a.md": allow, "../.opencode/context/a.md": allow, "tmp/x/.opencode/context/a.md": allow,
			"a.go": deny, "my.opencode/context/a.md": deny,
		} {
			if got := winner(table, "edit", path); got.Effect != want {
				t.Errorf("under %v the cartographer's rule for %s is %v", global, path, got)
			}
		}
	}
}

func TestUS21_TheGuardHoldsWhereTheTableCannot(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, codemap.Folder)
	if err := cmp.Or(os.MkdirAll(dir, 0o700), os.Symlink(dir, filepath.Join(root, "notes")), os.Symlink("../../main.go", filepath.Join(dir, "decisions.md"))); err != nil {
		t.Fatal(err)
	}
	if err := cmp.Or(os.Symlink(t.TempDir(), filepath.Join(root, "away")), os.Symlink(filepath.Join(dir, "new.md"), filepath.Join(root, "dangling"))); err != nil {
		t.Fatal(err)
	}
	guard := Config{}.Plan(Options{Map: true, MapDir: dir}).Guard
	for _, c := range []struct {
		agent, tool, paths string
		refused            bool
	}{
		{"build", "write", "main.go", false},
		{"build", "write", ".opencode/contextual.md", false},
		{"build", "read", ".opencode/context/contexts.md", false},
		{"build", "edit", ".opencode/context/contexts.md", true},
		{"build", "write", "notes/new.md", true},
		{"mine", "apply_patch", "main.go other/.opencode/context/contexts.md", true},
		{"build", "write", "dangling", true},
		{codemap.Writer, "write", "away/../.opencode/context/contexts.md", true},
		{codemap.Writer, "grep", "", false},
		{codemap.Writer, "write", ".opencode/context/contexts.md notes/workflows.md", false},
		{codemap.Writer, "write", ".opencode/context/decisions.md", true},
		{codemap.Writer, "write", ".opencode/context/plugin.js", true},
		{codemap.Writer, "write", "other/.opencode/context/contexts.md", true},
		{codemap.Writer, "patch", ".opencode/context/contexts.md main.go", true},
		{codemap.Writer, "patch", "", true},
		{codemap.Writer, "github_create_file", "", true},
	} {
		call := Call{Agent: c.agent, Tool: c.tool}
		for path := range strings.FieldsSeq(c.paths) {
			call.Paths = append(call.Paths, root+"/"+path)
		}
		if message := guard.Refusal(call); (message != "") != c.refused {
			t.Errorf("%+v gave %q", c, message)
		}
	}
}

func TestUS21_TheMapsFolderMayBeALinkOnlyInsideTheProject(t *testing.T) {
	for target, refused := range map[string]bool{"docs": false, t.TempDir(): true} {
		root := t.TempDir()
		if err := os.Symlink(target, filepath.Join(root, ".opencode")); err != nil {
			t.Fatal(err)
		}
		dir := filepath.Join(root, codemap.Folder)
		call := Call{Agent: codemap.Writer, Tool: "write", Paths: []string{filepath.Join(dir, "decisions.md")}}
		if message := (Config{}).Plan(Options{Map: true, MapDir: dir}).Guard.Refusal(call); (message != "") != refused {
			t.Errorf("with .opencode a link to %s, got %q", target, message)
		}
	}
}

func TestUS22_CommandsNameTheirProcedureAndHaveTheirAgent(t *testing.T) {
	p := Config{}.Plan(allOn())
	for name, procedure := range map[string]string{"context-init": "bootstrap", "context-update": "incremental update", "context-review": "review"} {
		command := p.Commands[name]
		mentions(t, name, command.Template, procedure+" procedure")
		mentions(t, "the prompt", strings.ToLower(p.Agents[command.Agent].Prompt), "**"+procedure+".**")
		rest, hasArguments := command.Template, name == "context-update"
		if hasArguments {
			mentions(t, name, rest, "$ARGUMENTS")
			rest = strings.Replace(rest, "$ARGUMENTS", "", 1)
		}
		if strings.ContainsAny(rest, "$@{!") || command.Description == "" {
			t.Errorf("%s is %+v", name, command)
		}
	}
	if p := (Config{Agents: map[string]Agent{"context-manager": {Disabled: true}}}).Plan(allOn()); len(p.Commands) > 0 {
		t.Errorf("without their agent it adds %v", p.Commands)
	}
}

func TestUS24_NoAgentCarriesToolGrants(t *testing.T) {
	p := Config{Rules: denials("playwright_*")}.Plan(allOn())
	if len(added(p)) != 5 {
		t.Fatalf("it adds %v", added(p))
	}
	for _, name := range added(p) {
		var fields map[string]any
		if sent, err := json.Marshal(p.Agents[name]); cmp.Or(err, json.Unmarshal(sent, &fields)) != nil {
			t.Fatal(name)
		}
		if got := slices.Sorted(maps.Keys(fields)); !slices.Equal(got, []string{"description", "mode", "prompt", "rules"}) {
			t.Errorf("%s has the fields %v", name, got)
		}
	}
}
