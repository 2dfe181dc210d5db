package agents

import (
	"bufio"
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/tests/claude"
	"github.com/lacode-dev/lacode/tests/rig"
)

const (
	// claudeDir is where the user's CLAUDE_CONFIG_DIR points. The next two are lacode's files in there.
	claudeDir   = "my claude"
	claudeHooks = claudeDir + "/skills/lacode/hooks/hooks.json"
	claudeMod   = claudeDir + "/skills/lacode/hooks/mod.mjs"
	// claudeSettings are the user's own.
	claudeSettings = "{\n\t\"spinnerTipsEnabled\": false, \"prefersReducedMotion\": true\n}\n"
)

func claudeDriver() driver {
	return driver{
		name: "claude", column: "Claude Code", program: "claude", dialog: claudeAsks,
		share: func(t testing.TB) map[string]string { return map[string]string{"claude": claude.Folder(t)} },
		prepare: func(s *stage) agent {
			s.linkProgram("claude", "/run/rig/share/claude/claude")
			s.Devbox.Write(claudeDir+"/.claude.json", claude.Onboarded(s.project))
			s.Devbox.Write(claudeDir+"/settings.json", claudeSettings)
			s.Devbox.Sh(`echo "export CLAUDE_CONFIG_DIR=~/'$1' PATH=~/.local/bin:\$PATH" | tee -a .profile >>.bashrc`, claudeDir)
			if _, isTest := s.T.(*testing.T); isTest {
				s.Devbox.MountDisk(stateDisk, "8m")
			}
			model := claude.StartModel(s.T)
			return &claudeAgent{stage: s, model: model, env: append(model.Environment(), "CLAUDE_CONFIG_DIR="+s.Devbox.Path(claudeDir))}
		},
	}
}

type claudeAgent struct {
	*stage
	model *claude.Model
	env   []string
	// hookStarts has the times that the clock has noted.
	hookStarts chan time.Time
}

// What Claude Code shows below its input, during a turn, and in a permission's dialog.
const claudeReady, claudeAtWork, claudeAsks = "mode on", "esc to interrupt", "Do you want to"

func (c *claudeAgent) start() *pane {
	p := c.openPane(c.project, c.env, "claude", "--permission-mode", "default")
	p.await(claudeReady)
	return p
}

func (c *claudeAgent) prompt(q cue) string {
	reply := claude.Step{Text: q.reply}
	var touches, delegated []claude.Tool
	for _, file := range q.files {
		touches = append(touches, claude.Bash("touch "+file))
		delegated = append(delegated, claude.Subagent(c.model.Cue(claude.Call(claude.Bash("touch "+file)), claude.Step{Text: "It is made."})))
	}
	// Claude Code asks for the commands of one step one after the other, so only subagents ask for two at once.
	if len(q.files) > 1 {
		touches = delegated
	}
	return c.model.Cue(map[act][]claude.Step{
		finish:          {{Text: q.reply, Gate: q.gate}},
		fail:            {{Status: 400, Text: q.reply}},
		hang:            {{Stall: true}},
		limit:           {{Status: 429}},
		touch:           {claude.Call(touches...), reply},
		touchInSubagent: {claude.Call(delegated...), reply},
		ask:             {claude.Call(claude.Ask(question, "Postgres", "SQLite")), {Text: q.reply, Echo: true}},
		background: {
			claude.Call(claude.Subagent(c.model.Cue(claude.Step{Gate: q.gate, Text: "The subagent is through."}))), {Text: interimReply}, reply,
		},
	}[q.act]...)
}

func (c *claudeAgent) release(gate string) { c.model.Open(gate) }

func (c *claudeAgent) heard() (texts []string) {
	for _, request := range c.model.Requests() {
		texts = append(texts, request.Prompt)
	}
	return texts
}

func (c *claudeAgent) submit(text string) {
	c.T.Helper()
	c.pane.awaitGone(claudeAsks)
	c.pane.paste(text)
	c.pane.await(text)
	c.pane.press("Enter")
}

// interrupt has nothing to do at a limit, where Claude Code has given the turn up.
func (c *claudeAgent) interrupt() {
	c.T.Helper()
	if c.await("the session", func(rig.Session) bool { return true }).State == "limited" {
		return
	}
	// An Esc before the first word of the reply would put the prompt back into the input.
	c.Await("the reply to begin", func() bool {
		screen := c.pane.screen()
		return strings.Contains(screen[strings.LastIndex(screen, "cue")+1:], "Working")
	})
	c.pane.press("Escape")
	c.pane.awaitGone(claudeAtWork)
}

func (c *claudeAgent) allow(file string) {
	c.T.Helper()
	c.pane.await(file)
	c.answerDialog("Enter")
}

func (c *claudeAgent) answerDialog(key string) {
	c.T.Helper()
	c.pane.await(claudeAsks)
	c.pressUntil(key, func() bool { return !c.pane.shows(claudeAsks) })
}

// pressUntil presses a key again if it has had no effect, since a new dialog ignores keys for a moment.
func (c *claudeAgent) pressUntil(key string, done func() bool) {
	c.T.Helper()
	var pressed time.Time
	c.Await("the effect of "+key, func() bool {
		if done() {
			return true
		}
		if time.Since(pressed) > time.Second {
			c.pane.press(key)
			pressed = time.Now()
		}
		return false
	})
}

func (c *claudeAgent) kill() {
	pid, err := strconv.Atoi(c.pane.format("#{pane_pid}"))
	c.Must(err)
	c.Must(syscall.Kill(pid, syscall.SIGKILL))
}

// startClock makes the first command of each hook's script write to a pipe, whose reader notes the time.
func (c *claudeAgent) startClock() {
	c.Devbox.Run("mkfifo", "clock")
	pipe, err := os.OpenFile(c.Devbox.Path("clock"), os.O_RDWR, 0)
	c.Must(err)
	c.T.Cleanup(func() { _ = pipe.Close() })
	c.hookStarts = make(chan time.Time, 1000)
	go func() {
		for lines := bufio.NewScanner(pipe); lines.Scan(); {
			c.hookStarts <- time.Now()
		}
	}()
	file := c.readHooks()
	for _, event := range []string{"Stop", "PermissionRequest"} {
		args := file.Hooks[event][0].Hooks[0].Args
		args[slices.Index(args, "-c")+1] = "echo >~/clock\n" + args[slices.Index(args, "-c")+1]
	}
	c.writeHooks(file)
}

func (c *claudeAgent) eventAfter(since time.Time) (at time.Time) {
	c.Await("the clock's note", func() bool {
		for len(c.hookStarts) > 0 && !at.After(since) {
			at = <-c.hookStarts
		}
		return at.After(since)
	})
	return at
}

// A hooksFile is the plugin's hooks.json.
type hooksFile struct {
	Hooks map[string][]struct {
		Hooks []struct {
			Type    string   `json:"type"`
			Command string   `json:"command"`
			Args    []string `json:"args"`
			Timeout int      `json:"timeout,omitempty"`
			Async   bool     `json:"async,omitempty"`
		} `json:"hooks"`
	} `json:"hooks"`
	Modules []string `json:"modules,omitempty"`
}

func (c *claudeAgent) readHooks() (file hooksFile) {
	c.T.Helper()
	c.Must(json.Unmarshal([]byte(c.Devbox.Read(claudeHooks)), &file))
	return file
}

func (c *claudeAgent) writeHooks(file hooksFile) {
	c.T.Helper()
	text, err := json.Marshal(file)
	c.Must(err)
	c.Devbox.Write(claudeHooks, string(text))
}
