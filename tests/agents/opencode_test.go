package agents

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/tests/opencode"
)

func opencodeDriver(g opencode.Generation) driver {
	return driver{
		name: fmt.Sprint("opencode", g), column: fmt.Sprint("opencode ", g), program: "opencode", dialog: "Allow once",
		share: func(t testing.TB) map[string]string { return map[string]string{"opencode": filepath.Dir(g.Binary(t))} },
		prepare: func(s *stage) agent {
			s.linkProgram("opencode", "/run/rig/share/opencode/opencode")
			home := opencode.OnDevbox(s.Rig, g, map[string]any{
				"permission": map[string]any{"bash": map[string]string{"*": "allow", "touch *": "ask"}},
				"agent":      map[string]any{"careful": map[string]string{"mode": "primary", "prompt": carefulPrompt}},
			})
			if g == 1 {
				s.Devbox.Write("shop/opencode.json", `{"provider": {"freea": {"models": {"m2": {"variants": {"high": {"reasoningEffort": "high"}}}}}}}`)
			}
			// A spinner takes much of a core, so only benchmarks keep it. The highlights are a dialog at the second start.
			_, animated := s.T.(*testing.B)
			s.Devbox.Write(".local/state/opencode/kv.json", fmt.Sprintf(`{"animations_enabled": %v}`, animated))
			s.Devbox.Write(".config/opencode/cli.json", fmt.Sprintf(`{"animations": %v, "highlights": false}`, animated))
			home.Env = append(home.Env, "OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS=true")
			return &opencodeAgent{stage: s, home: home}
		},
	}
}

type opencodeAgent struct {
	*stage
	home *opencode.Home
	// older is a session of the same process that was interrupted and left.
	older string
}

// carefulPrompt is that of an agent that is not the default one.
const carefulPrompt = "You check everything twice."

// What both generations show on the start page, in its empty input, and during a turn.
const opencodeLogo, opencodeStartPage, opencodeAtWork = "█▀▀█ █▀▀█ █▀▀█", "Ask anything", "interrupt"

func (o *opencodeAgent) start() *pane {
	p := o.openPane(o.project, o.home.Env, "opencode")
	p.await(opencodeStartPage)
	return p
}

func (o *opencodeAgent) prompt(c cue) string {
	g, reply := o.home.Generation, opencode.Step{Text: c.reply}
	var touches []opencode.Tool
	for _, file := range c.files {
		touches = append(touches, g.Shell("touch "+file))
	}
	delegate := g.Subagent("general", opencode.Step{Gate: c.gate, Text: "The subagent is through."})
	delegate.Args["background"] = true
	return o.home.Model.Cue(map[act][]opencode.Step{
		finish:          {{Text: c.reply, Gate: c.gate}},
		fail:            {{Status: 401, Message: c.reply}},
		hang:            {{Stall: true}},
		limit:           {{Status: 429, Headers: map[string]string{"retry-after": "7200"}}},
		touch:           {opencode.Call(touches...), {Text: c.reply, Gate: c.gate}},
		touchInSubagent: {opencode.Call(g.Subagent("general", opencode.Call(touches...))), reply},
		ask:             {opencode.Call(g.Ask(opencode.Question{Text: question, Options: []string{"Postgres", "SQLite"}})), {Text: c.reply, Echo: true}},
		background:      {opencode.Call(delegate), {Text: interimReply}, reply},
	}[c.act]...)
}

func (o *opencodeAgent) release(gate string) { o.home.Model.Open(gate) }

func (o *opencodeAgent) heard() (texts []string) {
	for _, request := range o.home.Model.Requests() {
		if len(request.Tools) > 0 {
			texts = append(texts, request.Newest("user"))
		}
	}
	return texts
}

func (o *opencodeAgent) submit(text string) { o.submitAt(o.pane, text) }

func (o *opencodeAgent) submitAt(p *pane, text string) {
	p.awaitGone("Allow once")
	p.write(text)
	p.await(text)
	p.press("Enter")
	// opencode 2 ignores Enter on its start page until it has loaded its models.
	pressed := time.Now()
	o.Await("the start page to go", func() bool {
		if !p.shows(opencodeLogo) {
			return true
		}
		if time.Since(pressed) > time.Second {
			p.press("Enter")
			pressed = time.Now()
		}
		return false
	})
}

func (o *opencodeAgent) interrupt() {
	o.pane.await(opencodeAtWork)
	o.pane.press("Escape")
	o.pane.await("again to interrupt")
	o.pane.press("Escape")
	o.pane.awaitGone("again to interrupt")
}

func (o *opencodeAgent) allow(file string) {
	o.pane.await("Allow once")
	o.pane.await(file)
	o.pane.press("Enter")
}

// kill also ends opencode 2's background service, where its turns run. Its terminal would start another at once.
func (o *opencodeAgent) kill() {
	o.killTerminal(o.pane)
	if o.home.Generation == 2 {
		o.Devbox.Signal("serve --service", syscall.SIGKILL)
	}
}

func (o *opencodeAgent) killTerminal(p *pane) {
	pid, err := strconv.Atoi(p.format("#{pane_pid}"))
	o.Must(err)
	o.Must(syscall.Kill(pid, syscall.SIGKILL))
}

func (o *opencodeAgent) startClock() {
	o.Devbox.Write(opencode.ClockFile, opencode.ClockPlugin("permission.asked idle session.execution.succeeded"))
}

func (o *opencodeAgent) eventAfter(since time.Time) time.Time { return o.notedAfter("events", since) }

// notedAfter waits for a time after since in a file of the clock plugin's.
func (s *stage) notedAfter(file string, since time.Time) (at time.Time) {
	s.Await("the clock's note", func() bool {
		for note := range strings.FieldsSeq(s.Devbox.Read(file)) {
			ms, _ := strconv.ParseInt(note, 10, 64)
			if at = time.UnixMilli(ms); at.After(since) {
				return true
			}
		}
		return false
	})
	return at
}
