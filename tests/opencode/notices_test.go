package opencode

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/receiver"
)

// askFirst makes opencode ask before the commands that start with touch, and outside the project.
func askFirst() object {
	return object{"permission": object{"bash": object{"*": "allow", "touch *": "ask"}, "external_directory": "ask", "edit": object{"*": "allow", "*asked.txt": "ask"}}}
}

// noticesOnly keeps the other features from changing models or starting sessions.
func noticesOnly(more object) object {
	settings := object{"pool": false, "context_map": false}
	maps.Copy(settings, more)
	return settings
}

// A desk is a server, and the desktop as `lacode log`, `status` and `answer` show it.
type desk struct {
	*Server
	dir string
}

// expect waits for the notices of a session, as "kind: part of the body".
func (d desk) expect(t *testing.T, title string, want ...string) {
	t.Helper()
	var got []Notice
	Eventually(t, fmt.Sprintf("%s has %d notices", title, len(want)), func() bool {
		got = slices.DeleteFunc(d.Notices(t), func(n Notice) bool { return !strings.HasSuffix(n.Title, ": "+title) })
		return len(got) >= len(want)
	})
	if !slices.EqualFunc(got, want, func(n Notice, want string) bool {
		kind, part, _ := strings.Cut(want, ": ")
		return n.Kind == kind && strings.Contains(n.Body, part)
	}) {
		t.Errorf("%s: got %q, want %q", title, got, want)
	}
}

// waiting returns the ids of a session's open prompts, once there are that many and the desktop has each.
// `lacode status` alone does not show that, since it also lists a prompt that is still in the outbox.
func (d desk) waiting(t testing.TB, title string, count int) (ids []string) {
	t.Helper()
	Eventually(t, fmt.Sprintf("%s has %d open prompts", title, count), func() bool {
		var status struct{ Waiting []struct{ ID, Title string } }
		must(t, json.Unmarshal([]byte(d.Exec(t, d.Dir, d.Lacode, "status", "--json")), &status))
		ids = nil
		for _, prompt := range status.Waiting {
			if strings.HasSuffix(prompt.Title, ": "+title) {
				ids = append(ids, prompt.ID)
			}
		}
		arrived := slices.DeleteFunc(d.inbox().Waiting(), func(p receiver.Prompt) bool { return !slices.Contains(ids, p.ID) })
		return len(ids) == count && len(arrived) == count
	})
	return ids
}

func (d desk) answer(t testing.TB, id string, choice ...string) string {
	t.Helper()
	return d.Exec(t, d.Dir, append([]string{d.Lacode, "answer", id}, choice...)...)
}

func (d desk) expectFile(t *testing.T, name string, want bool) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(d.dir, name)); (err == nil) != want {
		t.Errorf("%s: want it to exist: %v; got %v", name, want, err)
	}
}

// children lists the `lacode plugin` processes that this opencode started.
func (d desk) children(t *testing.T) (pids []int) {
	stats, err := filepath.Glob("/proc/[0-9]*/stat")
	must(t, err)
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		if f := strings.Fields(string(stat)); len(f) > 3 && f[1] == "(lacode)" && f[2] != "Z" && f[3] == strconv.Itoa(d.Process.Pid) {
			pid, _ := strconv.Atoi(f[0])
			pids = append(pids, pid)
		}
	}
	return pids
}

func (d desk) signalChild(t *testing.T, signal syscall.Signal) (pid int) {
	t.Helper()
	children := d.children(t)
	if len(children) != 1 {
		t.Fatalf("opencode has the children %v, want one", children)
	}
	must(t, syscall.Kill(children[0], signal))
	return children[0]
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

// The scenarios share one server, because opencode takes seconds to start. The last ones damage it.
func TestUS11_US12_US25_OnRealOpencode(t *testing.T) {
	Each(t, func(t *testing.T, g Generation) {
		d := desk{Server: Start(t, g, Options{Config: askFirst(), Settings: noticesOnly(nil)})}
		d.dir = d.Project(t, "shop")
		for _, scenario := range []struct {
			name string
			run  func(*testing.T)
		}{
			{"turns", d.turns}, {"permissions", d.permissions}, {"a grandchild asks", d.grandchild}, {"a worktree", d.worktree},
			{"prompts that end otherwise", d.withdrawals}, {"questions", d.questions},
			{"settings", d.settings}, {"the child fails", d.childFails}, {"opencode dies", d.dies},
		} {
			t.Run(scenario.name, scenario.run)
		}
	})
}

func (d desk) turns(t *testing.T) {
	d.Session(t, d.Project(t, "other"), "elsewhere").Prompt(Step{Text: "hello"}).Wait()
	s := d.Session(t, d.dir, "turns").Prompt(Call(d.Subagent("general", Step{Text: "from the child"})), Step{Text: "First.\nAll green."}).Wait()

	asked := len(d.Model.Requests())
	s.Call("POST", "/summarize", "/compact", pick(d.Generation, object{"providerID": "paid", "modelID": "big"}, object{}), nil)
	Eventually(t, "the compaction has ended", func() bool { return len(d.Model.Requests()) > asked && !s.Busy() })

	s.Prompt(Step{Status: 429, Headers: map[string]string{"retry-after": "7200"}})
	d.expect(t, "turns", "done: First.", "limit: (2h from now)")
	s.Abort().Wait()

	asked = len(d.Model.Requests())
	s.Prompt(Step{Stall: true})
	Eventually(t, "the model is asked", func() bool { return len(d.Model.Requests()) > asked })
	s.Abort().Wait()

	s.Prompt(Step{Status: 401}).Wait()
	s.Prompt(Step{Text: "Again."}).Wait()
	d.expect(t, "turns", "done: First.", "limit: Rate limit exceeded", "error: Invalid API key", "done: Again.")
	d.expect(t, "elsewhere", "done: hello")
	if all := d.Notices(t); len(all) != 5 {
		t.Errorf("got more than those: %q", all)
	}
}

func (d desk) permissions(t *testing.T) {
	long := "touch long # " + strings.Repeat("x", 200) + " the end"
	d.WriteFile(t, "outside/note.txt", "hi")
	s := d.Session(t, d.dir, "permissions").Prompt(
		Call(d.Subagent("general", Call(d.Shell("touch one && echo ok >two")))),
		Call(d.Shell(long)), Call(d.Write(d.dir+"/asked.txt", "a\nb\n")), Call(d.Read(d.Dir+"/outside/note.txt")), Step{Text: "Through."})
	seen := map[string]bool{}
	for _, want := range [][]string{{"touch one && echo ok >two", "touch *"}, {long}, {"+a\n", "+b\n"}, {"outside"}} {
		var id string
		Eventually(t, "the next prompt is open", func() bool { id = d.waiting(t, "permissions", 1)[0]; return !seen[id] })
		seen[id] = true
		contains(t, d.answer(t, id), want...)
		d.answer(t, id, "once")
	}
	d.expect(t, "permissions", "permission: touch one && echo ok >two", "permission: xxx…", "permission: asked.txt (+2 −0 lines)",
		"permission: external_directory: "+d.Dir+"/outside", "done: Through.")
	for _, name := range []string{"two", "long", "asked.txt"} {
		d.expectFile(t, name, true)
	}

	s.Wait().Prompt(Call(d.Shell("touch three"), d.Shell("touch four")))
	d.answer(t, d.waiting(t, "permissions", 2)[0], "reject")
	d.waiting(t, "permissions", 0)
	s.Wait()
	Eventually(t, "the refusal is counted", func() bool {
		return slices.ContainsFunc(d.Notices(t), func(n Notice) bool { return n.Title == "Rejected 2 requests: permissions" })
	})
	d.expectFile(t, "three", false)
	d.expectFile(t, "four", false)
}

func (d desk) grandchild(t *testing.T) {
	dir := d.Project(t, "nested")
	d.WriteFile(t, dir+"/opencode.json", `{`+pick(d.Generation, `"subagent_depth": 2`, `"experimental": {"subagent_depth": 2}`)+`,
		"agent": {"lead": {"mode": "subagent", "description": "Delegates", "permission": {"task": "allow"}}}}`)
	s := d.Session(t, dir, "nested").Prompt(Call(d.Subagent("lead", Call(d.Subagent("general", Call(d.Shell("touch deep")))))))
	d.answer(t, d.waiting(t, "nested", 1)[0], "once")
	s.Wait()
	d.expect(t, "nested", "permission: touch deep", "done: ")
	desk{dir: dir}.expectFile(t, "deep", true)
}

func (d desk) worktree(t *testing.T) {
	d.Exec(t, d.dir, "git", "worktree", "add", "-q", "-b", "fix", "../trees/main")
	d.WriteFile(t, "trees/main/web/index.html", "")
	s := d.Session(t, d.Dir+"/trees/main/web", "worktree").Prompt(Call(d.Shell("touch there")))
	p := d.nextPrompt(t, s, "")
	if p.Place != "shop (fix)" {
		t.Errorf("the place is %q", p.Place)
	}
	d.answer(t, p.ID, "reject")
	s.Wait()
}

func (d desk) withdrawals(t *testing.T) {
	s := d.Session(t, d.dir, "withdrawn").Prompt(Call(d.Shell("touch aborted")))
	id := d.waiting(t, "withdrawn", 1)[0]
	s.Abort().Wait()
	d.waiting(t, "withdrawn", 0)
	if out, err := d.Try(d.Dir, "", d.Lacode, "answer", id, "once"); err == nil {
		t.Errorf("an answer after the abort was taken: %s", out)
	}
	d.expectFile(t, "aborted", false)

	s.Prompt(Call(d.Shell("touch inside")), Step{Text: "Answered inside."})
	d.waiting(t, "withdrawn", 1)
	var pending []struct{ ID, SessionID string }
	must(t, d.Request(d.dir, "GET", pick(d.Generation, "/permission", "/api/session/"+s.ID+"/permission"), nil, &pending))
	request := pending[len(pending)-1].ID
	s.Call("POST", "/permissions/"+request, "/permission/"+request+"/reply", pick(d.Generation, object{"response": "once"}, object{"decision": "once"}), nil)
	d.waiting(t, "withdrawn", 0)
	d.expect(t, "withdrawn", "permission: touch aborted", "permission: touch inside", "done: Answered inside.")
}

func (d desk) questions(t *testing.T) {
	database := Question{Text: "Which database?", Options: []string{"Postgres", "SQLite"}}
	s := d.Session(t, d.dir, "questions").Prompt(Call(d.Ask(database, Question{Text: "Which extras?", Options: []string{"Docs", "Tests"}, Multiple: true})))
	id := d.waiting(t, "questions", 1)[0]
	for _, slip := range [][]string{{"2"}, {"3", "1"}} {
		if out, err := d.Try(d.Dir, "", append([]string{d.Lacode, "answer", id}, slip...)...); err == nil {
			t.Errorf("the answer %q was taken: %s", slip, out)
		}
	}
	d.answer(t, id, "sqlite", "2, my own")
	contains(t, s.Wait().Reply(), "SQLite", "Tests, my own")

	// A prompt may overtake the finish before it, so each waits for that.
	told := []string{"question: Which extras?", "done: "}
	d.expect(t, "questions", told...)
	d.waiting(t, "questions", 0)
	s.Prompt(Call(d.Ask(database)))
	d.answer(t, d.waiting(t, "questions", 1)[0], "use", "the", "staging", "one")
	contains(t, s.Wait().Reply(), "use the staging one")

	told = append(told, "question: Which database?", "done: ")
	d.expect(t, "questions", told...)
	d.waiting(t, "questions", 0)
	s.Prompt(Call(d.Ask(database)))
	d.waiting(t, "questions", 1)
	s.Abort().Wait()
	d.waiting(t, "questions", 0)
	d.expect(t, "questions", append(told, "question: Which database?")...)
}

func (d desk) settings(t *testing.T) {
	defer d.SetSettings(t, noticesOnly(nil))
	d.SetSettings(t, noticesOnly(object{"ask_timeout": "0.3s", "notify": object{"permission": false}}))
	s := d.Session(t, d.dir, "settings").Prompt(Call(d.Shell("touch ignored"))).Wait()
	contains(t, s.Reply(), "Nobody answered")
	d.expectFile(t, "ignored", false)
	d.expect(t, "settings", "done: ")
}

func (d desk) childFails(t *testing.T) {
	d.Session(t, d.dir, "restarts").Prompt(Call(d.Shell("touch restarted")), Step{Text: "Survived."})
	before := d.waiting(t, "restarts", 1)[0]
	d.signalChild(t, syscall.SIGKILL)
	var after string
	Eventually(t, "the prompt is shown anew", func() bool { after = d.waiting(t, "restarts", 1)[0]; return after != before })
	d.answer(t, after, "once")
	d.expect(t, "restarts", "permission: ", "permission: ", "done: Survived.")

	// A new directory makes the shim wait for an answer.
	frozen := d.signalChild(t, syscall.SIGSTOP)
	contains(t, d.Session(t, d.Project(t, "frozen"), "frozen").Prompt(Call(d.Subagent("general", Step{Text: "unharmed"}))).Wait().Reply(), "unharmed")

	binary, err := os.Readlink(d.Lacode)
	must(t, err)
	must(t, os.Remove(d.Lacode))
	Eventually(t, "the frozen child is ended", func() bool { return !slices.Contains(d.children(t), frozen) })
	contains(t, d.Session(t, d.Project(t, "third"), "no binary").Prompt(Call(d.Shell("echo unharmed"))).Wait().Reply(), "unharmed")
	if warnings := d.Warnings(t); len(warnings) != 1 {
		t.Errorf("want one warning, got %q", warnings)
	}
	must(t, os.Symlink(binary, d.Lacode))
	Eventually(t, "the child is back", func() bool { return len(d.children(t)) == 1 })
}

func (d desk) dies(t *testing.T) {
	d.Session(t, d.dir, "dying").Prompt(Call(d.Shell("touch never")))
	d.waiting(t, "dying", 1)
	must(t, d.Process.Kill())
	d.expect(t, "dying", "permission: ", "error: in the middle of a turn")
	d.waiting(t, "dying", 0)
}

func TestUS15_RunDeliversItsFinishAndRaisesNoPrompt(t *testing.T) {
	Each(t, func(t *testing.T, g Generation) {
		h := NewHome(t, g, Options{Config: askFirst(), Settings: noticesOnly(nil)})
		dir := h.Project(t, "shop")
		// opencode 1 ends its run at the rejection, and opencode 2 goes on.
		script, last := Script(Call(g.Shell("touch refused")), Step{Text: "Finished."}), pick(g, "rejected: bash: touch refused", "Finished.")
		for i, flags := range pick(g, [][]string{nil}, [][]string{{"--standalone"}, nil}) {
			_, err := h.Run(t, dir, script, flags...)
			must(t, err)
			// A run waits only a second for the desktop, and opencode 2's service outlives it.
			Eventually(t, "the finish has arrived", func() bool { return len(h.Notices(t)) > i })
			if got := h.Notices(t); len(got) != i+1 || got[i].Kind != "done" || !strings.HasSuffix(got[i].Body, last) {
				t.Errorf("run %q: got %q", flags, got)
			}
		}
		desk{dir: dir}.expectFile(t, "refused", false)
	})
}

func TestUS11_CtrlCEndsARunSilently(t *testing.T) {
	Each(t, func(t *testing.T, g Generation) {
		h := NewHome(t, g, Options{Settings: noticesOnly(nil)})
		run := exec.CommandContext(t.Context(), h.Binary(t), pick(g, []string{"run"}, []string{"run", "--standalone"})...)
		run.Dir, run.Env, run.Stdin = h.Project(t, "shop"), h.Env, strings.NewReader(Script(Step{Stall: true}))
		must(t, run.Start())
		Eventually(t, "the turn has begun", func() bool {
			return slices.ContainsFunc(h.Model.Requests(), func(r Request) bool { return r.Step.Stall }) && h.pluginIsAtWork()
		})
		must(t, run.Process.Signal(os.Interrupt))
		if run.Wait() == nil {
			t.Error("the run went on to its end")
		}
		Eventually(t, "the child has ended", func() bool { return !h.pluginIsAtWork() })
		// The outbox keeps its order, so all that the child sent comes before this.
		h.Exec(t, h.Dir, h.Lacode, "notify", "--wait", "last")
		if got := h.Notices(t); len(got) != 1 {
			t.Errorf("got %q", got)
		}
	})
}

// pluginIsAtWork is true from the child's first turn to its exit.
func (h *Home) pluginIsAtWork() bool {
	return disk.Held(filepath.Join(h.Dir, ".local/state/lacode/outbox/expecting.lock"))
}
