// Package contextmap tests the added agents and the context map on both real opencodes.
package contextmap

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/plugin/codemap"
	"github.com/lacode-dev/lacode/tests/opencode"
)

type object = map[string]any

const (
	// cartographerMark is in the cartographer's prompt, and ruleMark in the standing rule.
	cartographerMark = "You keep the context map"
	ruleMark         = "Never edit the map"
	refusedMark      = "Only context-manager writes the context map"
)

// A world is one opencode, whose user allows all edits.
type world struct{ *opencode.Server }

func userConfig() object {
	return object{
		"permission": object{"edit": "allow"},
		"agent":      object{"scribe": object{"mode": "subagent", "description": "Writes", "permission": object{"edit": "allow"}}},
	}
}

func TestOnRealOpencode(t *testing.T) {
	opencode.Each(t, func(t *testing.T, g opencode.Generation) {
		w := world{opencode.Start(t, g, opencode.Options{
			Config:   userConfig(),
			Settings: object{"context_map_interval": 0},
			Files:    map[string]string{".config/lacode/pool.json": `{"slots": [{"model": "freea/m", "weight": 9}, {"model": "freeb/m"}]}`},
		})}
		t.Run("US20_AnEditWritesTheMapAndTheNextUpdatesIt", w.editsLeadToRuns)
		t.Run("US20_AHeadlessRunStrandsNothing", w.headlessRun)
		t.Run("US20_ALaterEditWaitsItsTurnAndTheHomeHasNoRuns", w.laterEditsWait)
		t.Run("US21_OneWriter", w.oneWriter)
		t.Run("US21_PlanModeCannotDelegateAnEdit", w.planCannotDelegate)
		t.Run("US22_EachCommandRuns", w.commandsRun)
		t.Run("US16_US24_TheUsersDefinitionsStand", w.usersDefinitionsStand)
		t.Run("US17_SwitchedOffItInjectsNothing", w.injectsNothing)
	})
}

// cartographer scripts lacode's own prompts, whose text the tests do not write.
func (w world) cartographer(t *testing.T, steps ...opencode.Step) {
	w.Model.Override(func(r opencode.Request) (opencode.Step, bool) {
		taken := len(slices.DeleteFunc(slices.Clone(r.Messages), func(m opencode.Message) bool { return m.Role != "assistant" }))
		if !r.Mentions(cartographerMark) || taken >= len(steps) {
			return opencode.Step{}, false
		}
		return steps[taken], true
	})
	t.Cleanup(func() { w.Model.Override(nil) })
}

// lastRequest is the newest one with tools that mentions the text.
func (w world) lastRequest(t *testing.T, text string) opencode.Request {
	t.Helper()
	for _, r := range slices.Backward(w.Model.Requests()) {
		if len(r.Tools) > 0 && r.Mentions(text) {
			return r
		}
	}
	t.Fatalf("no request mentions %q", text)
	return opencode.Request{}
}

func status(t *testing.T, home *opencode.Home, project string) codemap.Status {
	t.Helper()
	all, err := codemap.Statuses(paths.Paths{Home: home.Dir})
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range all {
		if s.Project == project {
			return s
		}
	}
	return codemap.Status{}
}

// runAfter takes a turn, and waits for the report of the run that follows it.
func (w world) runAfter(t *testing.T, project string, root *opencode.Session, steps ...opencode.Step) codemap.Status {
	t.Helper()
	before := status(t, w.Home, project)
	root.Prompt(steps...).Wait()
	var after codemap.Status
	opencode.Eventually(t, "a run has reported", func() bool {
		after = status(t, w.Home, project)
		return after.Started.After(before.Started) && after.Report.Outcome != ""
	})
	return after
}

func contents(path string) string {
	text, _ := os.ReadFile(path) // a missing file is empty
	return string(text)
}

func userText(r opencode.Request) string {
	return r.Messages[slices.IndexFunc(r.Messages, func(m opencode.Message) bool { return m.Role == "user" })].Text
}

// expect wants each part in the text, or absent from it if the part starts with "!".
func expect(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == negated {
			t.Errorf("%s fails on %q:\n%s", what, part, text)
		}
	}
}

// The session runs in a subfolder, where the map's path is hardest to spell.
func (w world) editsLeadToRuns(t *testing.T) {
	project := w.Project(t, "edits")
	dir, mapDir := filepath.Join(project, "sub"), filepath.Join(project, codemap.Folder)
	w.WriteFile(t, filepath.Join(dir, ".gitignore"), "*.log\n")
	root := w.Session(t, dir, "Edit things")

	var writeAll []opencode.Tool
	for _, name := range codemap.Files() {
		writeAll = append(writeAll, w.Write(filepath.Join(mapDir, name), "first\n"))
	}
	strays := []string{filepath.Join(dir, "stray"), filepath.Join(dir, "by-shell"), filepath.Join(mapDir, "plugin.js")}
	w.cartographer(t,
		opencode.Call(w.Read(filepath.Join(project, "a.txt")), w.Write(strays[0], "x"), w.Shell("touch "+strays[1]), w.Write(strays[2], "x")),
		opencode.Call(writeAll...))
	got := w.runAfter(t, project, root, opencode.Call(w.Write(filepath.Join(dir, "b.go"), "package b"), w.Write(filepath.Join(dir, "c.log"), "x")))
	if got.Report.Outcome != codemap.Changed || !slices.Equal(got.Report.Files, codemap.Files()) || len(got.Waiting()) > 0 {
		t.Fatalf("the first run left %+v", got)
	}
	request := w.lastRequest(t, cartographerMark)
	expect(t, "the first prompt", userText(request), "bootstrap", "- sub/b.go", "!c.log")
	expect(t, "the cartographer's request", string(request.Body), "hello", "can only read the project", "!"+ruleMark)
	if request.Provider != "freea" {
		t.Errorf("the cartographer ran on %s, not on the pool's best slot", request.Provider)
	}
	// opencode 2 lists the removal of a worktree with the edit tools; the guard refuses it.
	tools := slices.DeleteFunc(slices.Clone(request.Tools), func(name string) bool { return name == "opencode_worktree_remove" })
	if !slices.Equal(tools, []string{"edit", "glob", "grep", "read", "write"}) {
		t.Errorf("the cartographer has the tools %v", request.Tools)
	}
	for _, stray := range strays {
		if _, err := os.Stat(stray); err == nil {
			t.Errorf("the cartographer wrote %s", stray)
		}
	}

	w.cartographer(t, opencode.Step{Status: 400, Message: "bad day"})
	got = w.runAfter(t, project, root, opencode.Call(w.Shell("mkdir ../dist && touch ../dist/x.js && echo more >>../a.txt")))
	if got.Report.Outcome != codemap.Failed || !strings.Contains(got.Report.Error, "bad day") || !slices.Equal(got.Waiting(), []string{"a.txt"}) {
		t.Fatalf("the failed run left %+v", got)
	}

	// This turn edits nothing, and the pool has to move the run to its second slot.
	contexts := filepath.Join(mapDir, "contexts.md")
	limited := opencode.Call(w.Write(contexts, "second\n"))
	limited.On = map[string]opencode.Step{"freea": {Status: 429, Headers: map[string]string{"retry-after": "7200"}}}
	w.cartographer(t, opencode.Call(w.Read(contexts)), limited)
	got = w.runAfter(t, project, root)
	if !slices.Equal(got.Report.Files, []string{"contexts.md"}) || len(got.Waiting()) > 0 || contents(contexts) != "second\n" {
		t.Errorf("the second run left %+v", got)
	}
	request = w.lastRequest(t, cartographerMark)
	expect(t, "the second prompt", userText(request), "incremental update", "- a.txt", "!b.go", "!dist", "!contexts.md")
	if got.Report.Outcome != codemap.Changed || request.Provider != "freeb" {
		t.Errorf("after a limit the run ended on %s with %+v", request.Provider, got.Report)
	}

	if children, all := root.Children(), w.Sessions(t, dir); len(children) != 3 || len(all) != 4 {
		t.Errorf("three runs made %d children, among %d sessions", len(children), len(all))
	}
	if turns := len(root.Messages()); turns != 5 {
		t.Errorf("the runs woke the user's session: it has %d replies, not 5", turns)
	}

	// Notices keep their order, so any from a run comes before this one.
	w.Session(t, dir, "Last").Prompt(opencode.Step{Text: "the last word"}).Wait()
	var notices []opencode.Notice
	opencode.Eventually(t, "the last notice has arrived", func() bool {
		notices = w.Notices(t)
		return len(notices) > 0 && strings.Contains(notices[len(notices)-1].Body, "the last word")
	})
	if len(notices) != 4 {
		t.Errorf("four turns raised %+v", notices)
	}
}

func (w world) headlessRun(t *testing.T) {
	project := w.Project(t, "headless")
	var flags []string
	if w.Generation == 2 {
		flags = []string{"--standalone"}
	}
	if _, err := w.Run(t, project, opencode.Script(opencode.Call(w.Write(filepath.Join(project, "b.go"), "package b"))), flags...); err != nil {
		t.Fatal(err)
	}
	opencode.Eventually(t, "the edit is stored", func() bool { return slices.Equal(status(t, w.Home, project).Waiting(), []string{"b.go"}) })

	w.cartographer(t, opencode.Call(w.Write(filepath.Join(project, codemap.Folder, "contexts.md"), "b")))
	if got := w.runAfter(t, project, w.Session(t, project, "Next day")); got.Report.Outcome != codemap.Changed {
		t.Errorf("the next opencode left %+v", got)
	}
	expect(t, "the prompt", userText(w.lastRequest(t, cartographerMark)), "- b.go")
}

func (w world) laterEditsWait(t *testing.T) {
	w.SetSettings(t, nil)
	defer w.SetSettings(t, object{"context_map_interval": 0})
	edit := func(dir, name string) opencode.Step {
		return opencode.Call(w.Write(filepath.Join(dir, name), "package b"))
	}
	project, other := w.Project(t, "paced"), w.Project(t, "unpaced")
	w.WriteFile(t, filepath.Join(project, codemap.Folder, "contexts.md"), "as mapped\n")
	root := w.Session(t, project, "Paced")
	if got := w.runAfter(t, project, root, edit(project, "b.go")); got.Report.Outcome != codemap.Unchanged {
		t.Errorf("a run that wrote nothing left %+v", got)
	}
	root.Prompt(edit(project, "c.go")).Wait()
	w.Exec(t, w.Dir, "git", "init", "-q") // as with dotfiles
	defer w.Exec(t, w.Dir, "rm", "-r", ".git")
	atHome := w.Session(t, w.Dir, "At home").Prompt(edit(w.Dir, "d.go")).Wait()

	// A run that became due later has ended, so theirs would have begun.
	w.runAfter(t, other, w.Session(t, other, "Unpaced"), edit(other, "b.go"))
	if got := status(t, w.Home, project); len(root.Children()) != 1 || !slices.Contains(got.Waiting(), "c.go") {
		t.Errorf("two edits made %d runs and left %+v", len(root.Children()), got)
	}
	if got := status(t, w.Home, w.Dir); len(atHome.Children()) != 0 || got.Project != "" {
		t.Errorf("an edit in the home made %d runs and left %+v", len(atHome.Children()), got)
	}
}

func (w world) oneWriter(t *testing.T) {
	project, loose := w.Project(t, "writers"), filepath.Join(w.Dir, "loose")
	for name, place := range map[string]struct{ dir, root string }{
		"root": {project, project}, "subfolder": {filepath.Join(project, "sub"), project}, "outside git": {loose, loose},
	} {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join(place.root, codemap.Folder, "contexts.md")
			w.WriteFile(t, file, "as mapped\n")
			w.WriteFile(t, filepath.Join(place.dir, "keep"), "")
			write := opencode.Call(w.Write(file, "overwritten\n"))
			root := w.Session(t, place.dir, name).Prompt(opencode.Call(w.Read(file)), write,
				opencode.Call(w.Subagent("implement-fast", write), w.Subagent("scribe", write))).Wait()
			results := root.ToolResults()
			if len(results) != 4 || contents(file) != "as mapped\n" {
				t.Fatalf("the map holds %q after %+v", contents(file), results)
			}
			expect(t, "the read", results[0].Output, "as mapped")
			for _, result := range results[1:] {
				expect(t, result.Name, result.Output, refusedMark)
			}
			root.Prompt(opencode.Call(w.Subagent(codemap.Writer, opencode.Call(w.Read(file)), write))).Wait()
			if contents(file) != "overwritten\n" {
				t.Errorf("the cartographer could not write: %s", root.Reply())
			}
		})
	}
	// The guard knows tools by name. Without it, the table alone must hold.
	t.Run("by the table", func(t *testing.T) {
		for _, name := range []string{"build", "general", "implement-fast", "implement-deep"} {
			if rule := w.agents(t, project)[name].lastEditRule(); rule != "*/.opencode/context/* deny" {
				t.Errorf("the last edit rule of %s is %q", name, rule)
			}
		}
	})
	if s := status(t, w.Home, loose); s.Project != "" {
		t.Errorf("outside git, edits were stored: %+v", s)
	}
}

func (w world) commandsRun(t *testing.T) {
	project := w.Project(t, "commands")
	w.cartographer(t, opencode.Step{Text: "All written."})
	w.Session(t, project, "idle cartographer").Command("context-init", "").Wait()
	opencode.Eventually(t, "the user and doctor know that there is no map", func() bool {
		told := slices.ContainsFunc(w.Notices(t), func(n opencode.Notice) bool { return strings.Contains(n.Title, "No context map") })
		return told && status(t, w.Home, project).Report.Outcome == codemap.Failed
	})
	defer opencode.Eventually(t, "the failure is taken back", func() bool { return status(t, w.Home, project).Report.Outcome == "" })
	for _, c := range []struct{ name, arguments, procedure, file string }{
		{"context-init", "", "bootstrap procedure", "architecture.md"},
		{"context-update", "the parser's errors", "Focus: the parser's errors", "contexts.md"},
		{"context-review", "", "review procedure", "decisions.md"},
	} {
		file := filepath.Join(project, codemap.Folder, c.file)
		w.cartographer(t, opencode.Call(w.Write(file, c.name)), opencode.Step{Text: "report of " + c.name})
		w.Session(t, project, c.name).Command(c.name, c.arguments).Wait()
		request := w.lastRequest(t, cartographerMark)
		expect(t, c.name, userText(request), c.procedure, "!$ARGUMENTS")
		if contents(file) != c.name || request.Provider == "paid" {
			t.Errorf("/%s ran on %s and wrote %q", c.name, request.Provider, contents(file))
		}
		if parent := w.lastRequest(t, "report of "+c.name); !parent.Mentions(ruleMark) {
			t.Errorf("the report of /%s did not reach the user's session", c.name)
		}
	}
}
