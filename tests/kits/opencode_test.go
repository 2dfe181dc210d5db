// Package kits_test has what kits need of a running opencode, on both real generations. tests/agents has every agent's items.
package kits_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/tests/opencode"
)

// A scene is one opencode whose user has the team on, and the kit "house" in the project.
type scene struct {
	*opencode.Server
	dir string
}

func TestKitsInARunningOpencode(t *testing.T) {
	opencode.Each(t, func(t *testing.T, g opencode.Generation) {
		t.Parallel()
		home := opencode.NewHome(t, g, opencode.Options{
			Settings: map[string]any{"context_map": false},
			Env:      []string{"SHELL=/bin/sh"},
			// Raw JSON keeps the order of the rules.
			Config: map[string]any{"permission": json.RawMessage(`{
				"bash": {"*": "allow", "git push *": "deny", "git push backup *": "allow", "* --purge": "deny"}, "webfetch": "deny"}`)},
			Files: map[string]string{".config/lacode/pool.json": `{"slots": ["freea/m"], "profiles": [{"agents": ["team-reviewer"], "slots": ["freeb/m"]}]}`},
		})
		s := scene{dir: home.Project(t, "shop")}
		if err := os.CopyFS(filepath.Join(home.Dir, ".config/lacode/kits"), os.DirFS("../agents/testdata/kits")); err != nil {
			t.Fatal(err)
		}
		// The project's own rules come later than the user's, and no file that lacode writes could know them.
		home.WriteFile(t, "shop/opencode.json", `{"permission": {"read": {"*.key": "deny"}}}`)
		home.WriteFile(t, "shop/deploy.key", "secret\n")
		home.Exec(t, s.dir, home.Lacode, "kit", "on", "team")
		home.Exec(t, s.dir, home.Lacode, "kit", "on", "house", "--project")
		s.Server = home.Serve(t)
		t.Run("a role only tightens the user's rules", s.onlyTightens)
		t.Run("a pool's profile can name a role", s.pooled)
		t.Run("a project has its kit, and a session's reaches no neighbour", s.neighbours)
	})
}

// verdict has a role make one call, and says whether that was asked about, refused or run.
func (s scene) verdict(t *testing.T, role string, call opencode.Tool) string {
	t.Helper()
	parent := s.Session(t, s.dir, role).Prompt(opencode.Call(s.Subagent(role, opencode.Call(call))))
	var asked bool
	opencode.Eventually(t, "the role has asked or ended", func() bool {
		asked = strings.Contains(s.Exec(t, s.dir, s.Lacode, "ls"), "waiting")
		return asked || parent.Reply() != "" && !parent.Busy()
	})
	if asked {
		parent.Abort().Wait()
		opencode.Eventually(t, "the question has gone", func() bool { return !strings.Contains(s.Exec(t, s.dir, s.Lacode, "ls"), "waiting") })
		return "asked"
	}
	if result := parent.Children()[0].ToolResults()[0]; result.Status == "completed" && result.Name != "invalid" {
		return "run"
	}
	return "refused"
}

func (s scene) onlyTightens(t *testing.T) {
	for _, c := range []struct {
		role string
		call opencode.Tool
		want string
	}{
		{"team-implementer", s.Shell("git log -1"), "run"},
		{"team-implementer", s.Shell("git push origin main"), "refused"},
		{"team-implementer", s.Shell("git push backup main"), "asked"},
		{"team-implementer", s.Shell("rm a.txt --purge"), "refused"},
		{"team-researcher", opencode.Tool{Name: "webfetch", Args: map[string]any{"url": s.URL, "format": "text"}}, "refused"},
		{"team-architect", s.Read(s.dir + "/deploy.key"), "refused"},
	} {
		if got := s.verdict(t, c.role, c.call); got != c.want {
			t.Errorf("%s: %v was %s, and should be %s", c.role, c.call, got, c.want)
		}
	}
}

func (s scene) pooled(t *testing.T) {
	results := s.Session(t, s.dir, "pooled").Prompt(opencode.Call(s.Subagent("team-reviewer"), s.Subagent("team-tester"))).Wait().ToolResults()
	if !strings.Contains(results[0].Output, "done by freeb/m") || !strings.Contains(results[1].Output, "done by paid/big") {
		t.Errorf("want the reviewer on its profile's model, and the tester on the user's own; got %+v", results)
	}
}

func (s scene) neighbours(t *testing.T) {
	const projectsRule, projectsSkill, sessionsRule = "Wipe your feet", "Writes release notes", "Touch only the checkout code"
	// nextTurn gives the last request of a turn.
	nextTurn := func(of *opencode.Session, steps ...opencode.Step) string {
		of.Prompt(steps...).Wait()
		requests := s.Model.Requests()
		return string(requests[len(requests)-1].Body)
	}
	chosen, neighbour := s.Session(t, s.dir, "chosen"), s.Session(t, s.dir, "neighbour")
	if body := nextTurn(chosen); !strings.Contains(body, projectsRule) || !strings.Contains(body, projectsSkill) || strings.Contains(body, "You lead a team") {
		t.Error("want the project's rule and skill, and the default agent as it was")
	}
	opencode.Eventually(t, "the session takes the kit", func() bool {
		_, err := s.Try(s.dir, "", s.Lacode, "kit", "on", "focus", "--session", session.ID("opencode", chosen.ID))
		return err == nil
	})
	if strings.Contains(nextTurn(neighbour), sessionsRule) {
		t.Error("the neighbour got the session's rule")
	}
	nextTurn(chosen, opencode.Call(s.Subagent("house-keeper")))
	requests := s.Model.Requests()
	for _, request := range requests[len(requests)-3:] {
		if !request.Mentions(sessionsRule) {
			t.Error("a request of the session or of its subagent lacks the rule")
		}
	}
	if !requests[len(requests)-2].Mentions("You are the caretaker") {
		t.Error("the project's subagent did not run")
	}
}
