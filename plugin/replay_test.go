package plugin_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/session/sessiontest"
	"github.com/lacode-dev/lacode/plugin"
	"github.com/lacode-dev/lacode/tests/opencode"
)

// TestMain lets the shim start this binary as its child, which then only
// carries the lines to the test that plays the desktop.
func TestMain(m *testing.M) {
	socket := os.Getenv("LACODE_TEST_SOCKET")
	if socket == "" {
		os.Exit(m.Run())
	}
	conn, err := net.Dial("unix", socket)
	if err != nil {
		os.Exit(1)
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.(*net.UnixConn).CloseWrite()
	}()
	_, _ = io.Copy(os.Stdout, conn)
}

// A replay is the real shim and the real Go side between a recorded opencode and a recording desktop.
type replay struct {
	sessiontest.Desktop
	t        *testing.T
	node     *exec.Cmd
	events   io.WriteCloser
	warnings bytes.Buffer
	children chan net.Conn
	serving  sync.WaitGroup
	crossed  bytes.Buffer
}

const noticesOnly = `{"pool": false, "context_map": false}`

func startReplay(t *testing.T, generation int, settings string) *replay {
	home, err := os.MkdirTemp("", "replay") // short enough for a socket
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(home)) })
	self, err := os.Executable()
	check(t, err)
	check(t, os.WriteFile(home+"/lacode.mjs", plugin.Shim(self), 0o600))
	check(t, os.MkdirAll(home+"/.config/lacode", 0o700))
	check(t, os.WriteFile(home+"/.config/lacode/config.json", []byte(settings), 0o600))
	listener, err := net.Listen("unix", home+"/child")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })

	r := &replay{t: t, children: make(chan net.Conn, 8)}
	getenv := func(name string) string { return map[string]string{"HOME": home}[name] }
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			r.serving.Wait()
			r.serving.Go(func() {
				_ = plugin.Serve(t.Context(), io.TeeReader(conn, &r.crossed), conn, getenv, r, slog.New(slog.DiscardHandler))
				_ = conn.Close()
			})
			r.children <- conn
		}
	}()
	r.node = exec.CommandContext(t.Context(), "node", "testdata/opencode.js", home+"/lacode.mjs", strconv.Itoa(generation))
	r.node.Env, r.node.Stderr = append(os.Environ(), "LACODE_TEST_SOCKET="+home+"/child"), &r.warnings
	r.events, err = r.node.StdinPipe()
	check(t, err)
	check(t, r.node.Start())
	return r
}

// play gives the desktop time to show each prompt, as a user would.
func (r *replay) play(lines ...string) {
	created, at := regexp.MustCompile(`"created":(\d+),"type":"session.retry`), regexp.MustCompile(`"at":(\d+)`)
	for _, line := range lines {
		if then := created.FindStringSubmatch(line); then != nil {
			began, _ := strconv.ParseInt(then[1], 10, 64)
			until, _ := strconv.ParseInt(at.FindStringSubmatch(line)[1], 10, 64)
			line = at.ReplaceAllString(line, fmt.Sprint(`"at":`, time.Now().UnixMilli()+until-began))
		}
		shown := r.count("permission", "question")
		_, err := io.WriteString(r.events, line+"\n")
		check(r.t, err)
		if isAsk(line) {
			opencode.Eventually(r.t, "the prompt is shown", func() bool { return r.count("permission", "question") > shown })
		}
	}
}

func isAsk(line string) bool {
	return strings.Contains(line, `.asked"`) || strings.Contains(line, `"form.created"`)
}

func (r *replay) count(kinds ...string) int {
	return len(slices.DeleteFunc(r.Popups(), func(p *sessiontest.Popup) bool { return !slices.Contains(kinds, p.Kind) }))
}

func (r *replay) finish() {
	check(r.t, r.events.Close())
	if err := r.node.Wait(); err != nil {
		r.t.Fatalf("%v: %s", err, &r.warnings)
	}
	<-r.children
	r.serving.Wait()
}

func recording(t *testing.T, name string) []string {
	text, err := os.ReadFile(filepath.Join("testdata", name+".jsonl"))
	check(t, err)
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expectPopups replays recordings. Each popup must match its pattern, as "kind|title|body".
func expectPopups(t *testing.T, cases map[string][]string) {
	for name, want := range cases {
		t.Run(name, func(t *testing.T) {
			r := startReplay(t, int(name[1]-'0'), noticesOnly)
			r.play(recording(t, name)...)
			opencode.Eventually(t, "no prompt is left", func() bool {
				return !slices.ContainsFunc(r.Popups(), func(p *sessiontest.Popup) bool { return p.IsPrompt() && !p.Ended() })
			})
			r.finish()
			var got []string
			for _, p := range r.Popups() {
				got = append(got, p.Kind+"|"+p.Title+"|"+p.Body)
				if p.Place != "project" {
					t.Errorf("%s has the place %q", p.Title, p.Place)
				}
			}
			matches := func(got, want string) bool {
				return regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$").MatchString(got)
			}
			if !slices.EqualFunc(got, want, matches) || strings.Contains(r.warnings.String(), "hit") {
				t.Errorf("got %q\nwant %q\n%s", got, want, &r.warnings)
			}
		})
	}
}

const done = "done|…"

func TestUS11_RecordedTurnsAreAnnouncedOnce(t *testing.T) {
	t.Parallel()
	expectPopups(t, map[string][]string{
		"v1/finish":                      {"done|Done: probe|Took …\nword0 word1 word2"},
		"v1/abort":                       nil,
		"v1/error-401":                   {"error|Failed: probe|Invalid API key (HTTP 401)"},
		"v1/error-429-root":              {"error|Failed: probe|Rate limit exceeded (HTTP 429)"},
		"v1/error-unknown-model":         {"error|Failed: probe|Model not found: nope/x.…"},
		"v1/compaction-auto":             {done},
		"v1/compaction-manual":           {"done|…\ndone by paid/big"},
		"v1/child":                       {"done|Done: probe|…"},
		"v1/child-401":                   {"done|Done: probe|…"},
		"v1/child-parent-aborted":        nil,
		"v1/child-429-long-wait-aborted": {done},
		"v1/session-deleted":             {done},
		"v2/normal-finish":               {"done|Done: Mock title|Took …\nw0 w1 w2"},
		"v2/user-interrupt":              nil,
		"v2/provider-error-401":          {"error|Failed: Fix the build|Invalid API key (HTTP 401)"},
		"v2/rate-limit-long":             {"limit|Rate limited: Fix the build|Until … (1h from now)\nRate limit reached (HTTP 429)"},
		"v2/rate-limit-retry":            nil,
		"v2/subagent":                    {"done|Done: Fix the build|…"},
		"v2/subagent-failed":             {"done|Done: Fix the build|…"},
		"v2/subagent-background":         {"done|Done: Fix the build|…"},
		"v2/subagent-parent-interrupted": nil,
	})
}

func TestUS12_RecordedQuestions(t *testing.T) {
	t.Parallel()
	const v1, v2 = "question|Question: probe|Which database?\n  Postgres / SQLite", "question|Question: Fix the build|Which database?…"
	expectPopups(t, map[string][]string{
		"v1/question-reply":       {v1, done},
		"v1/question-reject":      {v1},
		"v1/question-abort":       {v1},
		"v2/question-answered":    {v2 + "Which extras?\n  Docs / Tests", done},
		"v2/question-cancelled":   {v2},
		"v2/question-interrupted": {v2},
	})
}

func TestUS25_RecordedPermissions(t *testing.T) {
	t.Parallel()
	const v1, v2 = "permission|Permission: probe|", "permission|Permission: Fix the build|"
	const (
		move     = "edit: move a.txt to Makefile, new.txt, delete old.txt (+2 −3 lines)"
		unknown  = `db_exec (for prod): {"sql":"DROP TABLE users"}`
		borrowed = `Bash: "git status", for run: {"command":"git status && rm -rf src"}`
		mcp      = `external_directory: {"sql":"DROP TABLE users"}`
	)
	expectPopups(t, map[string][]string{
		"v1/permission-bash":                    {v1 + "bash: touch …", done},
		"v1/permission-bash-reject":             {v1 + "bash: …"},
		"v1/permission-abort":                   {v1 + "bash: …"},
		"v1/permission-edit":                    {v1 + "edit: ask.txt (+1 −0 lines)", done},
		"v1/permission-external-directory":      {v1 + "external_directory: /home/dev/outside, for read: /home/dev/outside/…", done},
		"v1/permission-external-directory-bash": {v1 + "external_directory: /home/dev/outside, for bash: …", done},
		"v1/permission-reject-message":          {v1 + "bash: …", done},
		"v1/permission-two-reject":              {v1 + "bash: …", v1 + "bash: …"},
		"v1/child-permission":                   {v1 + "bash: …", done},
		"v1/child-permission-reject":            {v1 + "bash: …", done},
		"v1/permission-patch-move":              {v1 + move},
		"v1/permission-unknown-type":            {v1 + unknown},
		"v1/permission-borrowed-type":           {v1 + borrowed},
		"v1/permission-mcp":                     {v1 + mcp},
		"v2/permission-patch-move":              {v2 + move},
		"v2/permission-unknown-type":            {v2 + unknown},
		"v2/permission-borrowed-type":           {v2 + borrowed},
		"v2/permission-mcp":                     {v2 + mcp},
		"v2/permission-in-code":                 {v2 + "edit: /home/dev/outside, for opencode_worktree_remove (force true): /home/dev/outside"},
		"v2/permission-shell-once":              {v2 + "shell: echo hi && ls -l", done},
		"v2/permission-edit-rejected":           {v2 + "edit: a.txt (+1 −1 lines)"},
		"v2/permission-external-directory":      {v2 + "external_directory: /home/dev/outside, for read: /home/dev/outside/…", done},
		"v2/permission-interrupted":             {v2 + "shell: …"},
		"v2/permission-rejected-with-message":   {v2 + "shell: …", done},
		"v2/subagent-permission":                {v2 + "shell: …", done},
	})
}

func TestUS25_ARequestThatTheShimCannotPassOnWholeIsShownAndCannotBeAllowed(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]*strings.Replacer{
		"too long":         strings.NewReplacer("DROP TABLE users", strings.Repeat("x", 9<<20)),
		"of no known call": strings.NewReplacer(`"hook":"tool.execute.before"`, `"hook":"none"`),
	} {
		lines := recording(t, "v1/permission-unknown-type")
		r := startReplay(t, 1, noticesOnly)
		for _, line := range lines {
			r.play(spoil.Replace(line))
		}
		r.finish()
		if p := r.Popups()[0]; p.Body != "db_exec: prod" || len(p.Choices) != 1 || !p.Choices[0].Refuses {
			t.Errorf("%s: got %.100q with the choices %+v", name, p.Body, p.Choices)
		}
	}
}

func TestDeltasDoNotEachCross(t *testing.T) {
	t.Parallel()
	const deltas = 5000
	for generation, name := range map[int]string{1: "v1/finish", 2: "v2/normal-finish"} {
		lines := recording(t, name)
		at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, `.delta"`) })
		for i := range deltas {
			lines = slices.Insert(lines, at, strings.Replace(lines[at], `"evt_`, fmt.Sprint(`"evt_`, i, "_"), 1))
		}
		r := startReplay(t, generation, noticesOnly)
		r.play(lines...)
		r.finish()
		if crossed := strings.Count(r.crossed.String(), "\n"); crossed > deltas/50 || r.count("done") != 1 {
			t.Errorf("%s: %d lines crossed for %d deltas, and gave %d finishes", name, crossed, deltas, r.count("done"))
		}
	}
}

func TestUS17_WithTheOffSwitchTheShimListensToNothing(t *testing.T) {
	t.Parallel()
	for generation, name := range map[int]string{1: "v1/finish", 2: "v2/normal-finish"} {
		r := startReplay(t, generation, `{"enabled": false}`)
		r.play(recording(t, name)...)
		r.finish()
		if len(r.Popups()) > 0 || strings.Contains(r.crossed.String(), "ses_") || r.warnings.Len() > 0 {
			t.Errorf("%s: got %d popups, the lines %s and the warnings %q", name, len(r.Popups()), &r.crossed, &r.warnings)
		}
	}
}

func TestARestartedChildIsToldOfTheTurnAndItsPrompt(t *testing.T) {
	t.Parallel()
	for generation, name := range map[int]string{1: "v1/child-permission", 2: "v2/subagent-permission"} {
		lines := recording(t, name)
		asked := slices.IndexFunc(lines, isAsk) + 1
		r := startReplay(t, generation, noticesOnly)
		r.play(lines[:asked]...)
		// This ends the child. The Go side, which lives on in the test, takes it for the death of opencode.
		check(t, (<-r.children).(*net.UnixConn).CloseWrite())
		opencode.Eventually(t, "the prompt is shown again", func() bool { return r.count("permission") == 2 })
		r.play(lines[asked:]...)
		r.finish()
		popups := slices.DeleteFunc(r.Popups(), func(p *sessiontest.Popup) bool { return p.Kind == "error" })
		if len(popups) != 3 || popups[0].Title != popups[1].Title || popups[0].Body != popups[1].Body || popups[2].Kind != "done" {
			t.Errorf("%s: got %d popups, the last %+v", name, len(popups), popups[len(popups)-1])
		}
		if warnings := strings.Count(r.warnings.String(), "lacode: "); warnings != 1 {
			t.Errorf("%s: want one warning, got %q", name, &r.warnings)
		}
	}
}

func TestUS15_TheShimImportsOnlyTheRuntimeAndKeepsAnyPath(t *testing.T) {
	shim := string(plugin.Shim("/home/a \"b\"/$1 `c`\\/lacode"))
	for _, match := range regexp.MustCompile(`(?m)^(?:import|export) .*`).FindAllString(shim, -1) {
		if !strings.Contains(match, ` from "node:`) && !strings.HasPrefix(match, "export default ") {
			t.Errorf("the shim has %q", match)
		}
	}
	if want := `"/home/a \"b\"/$1 ` + "`c`" + `\\/lacode"`; !strings.Contains(shim, want) {
		t.Errorf("the shim lacks %s", want)
	}
}
