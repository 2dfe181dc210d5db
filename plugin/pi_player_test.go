package plugin_test

import (
	"bufio"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lacode-dev/lacode/internal/adapter"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/sessiontest"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/plugin"
	"github.com/lacode-dev/lacode/tests/opencode"
)

// A piPlayer is the real extension and the real Go side between testdata/pi.js and a recording desktop.
type piPlayer struct {
	sessiontest.Desktop
	t       *testing.T
	adapter adapter.Adapter
	env     adapter.Env
	site    adapter.Site
	store   session.Store
	node    *exec.Cmd
	steps   io.WriteCloser
	// children has the connection of each `lacode plugin`, and served a value for each that has ended.
	children chan net.Conn
	served   chan struct{}

	mu   sync.Mutex // guards said
	said []string
}

// A step is one line for testdata/pi.js, and an object some JSON in it.
type (
	step   []any
	object = map[string]any
)

// startPi plays pi, or omp if that is among the traits. The home is also the session's directory.
func startPi(t *testing.T, settings string, traits ...string) *piPlayer {
	t.Parallel()
	home, err := os.MkdirTemp("", "pi") // short enough for a socket
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(home)) })
	self, err := os.Executable()
	check(t, err)
	p := &piPlayer{t: t, site: adapter.Site{ConfigDir: home, Binary: self}, children: make(chan net.Conn, 8), served: make(chan struct{}, 8)}
	p.env.Getenv = func(name string) string { return map[string]string{"HOME": home}[name] }
	p.env.Paths, err = paths.Find(p.env.Getenv)
	check(t, err)
	p.store = session.StoreOf(p.env.Paths)
	for _, a := range plugin.Adapters() {
		if a.Name == "pi" || a.Name == "omp" && slices.Contains(traits, "omp") {
			p.adapter = a
		}
	}
	check(t, os.WriteFile(home+"/lacode.mjs", p.adapter.Files(p.site)[0].Content, 0o600))
	check(t, os.MkdirAll(home+"/.config/lacode", 0o700))
	check(t, os.WriteFile(home+"/.config/lacode/config.json", []byte(settings), 0o600))
	p.serve(home + "/child")

	script, err := filepath.Abs("testdata/pi.js")
	check(t, err)
	p.node = exec.CommandContext(t.Context(), "node", append([]string{script, home + "/lacode.mjs"}, traits...)...)
	p.node.Dir, p.node.Env, p.node.Stderr = home, []string{"LACODE_TEST_SOCKET=" + home + "/child"}, t.Output()
	p.steps, err = p.node.StdinPipe()
	check(t, err)
	out, err := p.node.StdoutPipe()
	check(t, err)
	check(t, p.node.Start())
	go p.listen(out)
	t.Cleanup(func() { _ = p.node.Wait() })
	return p
}

func (p *piPlayer) serve(socket string) {
	listener, err := net.Listen("unix", socket)
	check(p.t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			p.children <- conn
			serving.Go(func() {
				_ = plugin.Serve(p.t.Context(), conn, conn, p.env.Getenv, p, slog.New(slog.DiscardHandler))
				_ = conn.Close()
				p.served <- struct{}{}
			})
		}
	})
	p.t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
}

func (p *piPlayer) listen(out io.Reader) {
	for lines := bufio.NewScanner(out); lines.Scan(); {
		p.mu.Lock()
		p.said = append(p.said, lines.Text())
		p.mu.Unlock()
	}
}

func (p *piPlayer) play(steps ...step) {
	p.t.Helper()
	for _, s := range steps {
		check(p.t, json.NewEncoder(p.steps).Encode(s))
	}
}

// quit ends the agent in good order, and waits until its only child has ended too.
func (p *piPlayer) quit() {
	p.t.Helper()
	check(p.t, p.steps.Close())
	check(p.t, p.node.Wait())
	<-p.served
}

func (p *piPlayer) awaitSaid(line string) {
	p.t.Helper()
	opencode.Eventually(p.t, "the agent says "+line, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return slices.Contains(p.said, line)
	})
}

// awaitPopup waits for the popup with this number, from 1.
func (p *piPlayer) awaitPopup(number int) *sessiontest.Popup {
	p.t.Helper()
	opencode.Eventually(p.t, "the popup is shown", func() bool { return len(p.Popups()) >= number })
	return p.Popups()[number-1]
}

func (p *piPlayer) answer(popup *sessiontest.Popup, choice string) {
	p.t.Helper()
	check(p.t, popup.Answer(wire.Answer{Choice: choice}))
}

// await waits until the board has just one session that has not ended, and that one matches.
func (p *piPlayer) await(what string, matches func(session.Session) bool) (found session.Session) {
	p.t.Helper()
	opencode.Eventually(p.t, what, func() bool {
		live := slices.DeleteFunc(p.store.Records(), func(r session.Record) bool { return r.Ended })
		if len(live) == 1 {
			found = live[0].Session()
		}
		return len(live) == 1 && matches(found)
	})
	return found
}

func (p *piPlayer) awaitState(state session.State) session.Session {
	p.t.Helper()
	return p.await("the session is "+string(state), func(s session.Session) bool { return s.State == state })
}

// awaitProblem waits until the adapter's check has a finding with this text.
func (p *piPlayer) awaitProblem(text string) {
	p.t.Helper()
	opencode.Eventually(p.t, "doctor says "+text, func() bool {
		return slices.ContainsFunc(p.adapter.Check(p.t.Context(), p.env, p.site), func(found adapter.Problem) bool { return strings.Contains(found.Detail, text) })
	})
}
