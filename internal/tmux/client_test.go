package tmux

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/running"
)

// A server is a real tmux on a socket of its own.
type server struct {
	t               *testing.T
	program, socket string
}

// newServer has no session yet.
func newServer(t *testing.T) server {
	t.Setenv("SHELL", "/bin/sh")
	dir, err := os.MkdirTemp("", "tmux") // short enough for a socket
	if err != nil {
		t.Fatal(err)
	}
	s := server{t: t, socket: filepath.Join(dir, "s")}
	if s.program, err = exec.LookPath("tmux"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = exec.Command(s.program, "-S", s.socket, "kill-server").Run()
		_ = os.RemoveAll(dir)
	})
	return s
}

func (s server) run(args ...string) string {
	s.t.Helper()
	out, err := exec.Command(s.program, append([]string{"-u", "-f", os.DevNull, "-S", s.socket}, args...)...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("tmux %q: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// open runs a tmux command that makes a pane, and returns that.
func (s server) open(command string, args ...string) (found Pane) {
	s.t.Helper()
	id := s.run(append(append([]string{command, "-dP", "-F", "#{pane_id}"}, args...), "echo ready; exec cat")...)
	eventually(s.t, "the pane has started", func() bool {
		found = Here(s.t.Context(), running.Environment{"TMUX=" + s.socket + ",1,0", "TMUX_PANE=" + id}.Get)
		return found.ID != "" && s.run("capture-pane", "-p", "-t", id) == "ready"
	})
	return found
}

// attach gives a session a client, whose terminal is a pane of another server.
func (s server) attach(session string) Client {
	s.t.Helper()
	tty := newServer(s.t).run("new-session", "-dP", "-F", "#{pane_tty}", "env", "-u", "TMUX", s.program, "-S", s.socket, "attach", "-t", session)
	return s.client(tty)
}

func (s server) client(tty string) (found Client) {
	s.t.Helper()
	eventually(s.t, "the client is attached", func() bool {
		clients, _ := Clients(s.t.Context(), s.socket)
		for _, c := range clients {
			if c.TTY == tty {
				found = c
			}
		}
		return found.TTY != ""
	})
	return found
}

func (s server) show(p Pane, c Client) Client {
	s.t.Helper()
	found, err := p.Find(s.t.Context())
	if err == nil {
		err = found.Show(s.t.Context(), c)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return s.client(c.TTY)
}

func (s server) says(p Pane, format string) string {
	return s.run("display-message", "-p", "-t", p.ID, "#{"+format+"}")
}

func TestAZoomedPaneGivesWayUnlessItIsTheOneThatIsShown(t *testing.T) {
	s := newServer(t)
	left, right := s.open("new-session", "-s", "work"), s.open("split-window", "-h")
	client := s.attach("work")
	s.run("resize-pane", "-Z", "-t", left.ID)
	if s.show(left, client).Pane != left.ID || s.says(left, "window_zoomed_flag") != "1" {
		t.Error("the pane has lost its zoom")
	}
	if s.show(right, client).Pane != right.ID || s.says(left, "window_zoomed_flag") != "0" {
		t.Error("the pane is still behind the zoomed one")
	}
}

func TestInAGroupOnlyTheClientsOwnSessionChanges(t *testing.T) {
	s := newServer(t)
	first, agent := s.open("new-session", "-s", "a"), s.open("new-window")
	s.run("new-session", "-d", "-s", "b", "-t", "a", ";", "new-session", "-d", "-s", "c", "-t", "a")
	s.open("new-session", "-s", "elsewhere")
	theirs, mine, outsider := s.attach("a"), s.attach("b"), s.attach("elsewhere")
	if now := s.show(agent, mine); now.Pane != agent.ID || now.Session != mine.Session {
		t.Errorf("the client in the group went from %+v to %+v", mine, now)
	}
	if now := s.show(agent, outsider); now.Pane != agent.ID || now.Session == theirs.Session || now.Session == mine.Session {
		t.Errorf("the client from outside is at %+v, and not in the session that nobody looks at", now)
	}
	if now := s.client(theirs.TTY); now.Pane != first.ID {
		t.Errorf("the other client was moved to %+v", now)
	}
}

func TestAPaneIsFoundAfterAMoveAndNotAfterItsEnd(t *testing.T) {
	s := newServer(t)
	s.open("new-session", "-s", "work")
	agent, closed := s.open("new-window"), s.open("new-window")
	s.run("kill-pane", "-t", closed.ID, ";", "rename-session", "a; b", ";", "join-pane", "-d", "-s", agent.ID, "-t", ":0")
	if found, err := agent.Find(t.Context()); err != nil || found.Name != "a; b:0.1" {
		t.Errorf("the moved pane is %q, %v", found.Name, err)
	}
	if _, err := closed.Find(t.Context()); !errors.Is(err, ErrGone) {
		t.Errorf("a closed pane gives %v", err)
	}
	elsewhere := agent
	elsewhere.Server.Machine, elsewhere.Server.Boot = "login2", "another boot"
	if _, err := elsewhere.Find(t.Context()); err == nil || !strings.Contains(err.Error(), "runs on login2") {
		t.Errorf("a pane of another machine gives %v", err)
	}

	s.run("kill-server")
	eventually(t, "the server has ended", agent.Server.Ended)
	s.open("new-session", "-s", "work")
	if heir := s.open("new-window"); heir.ID != agent.ID {
		t.Fatalf("the new server gave out %s, and not %s again", heir.ID, agent.ID)
	}
	if _, err := agent.Find(t.Context()); !errors.Is(err, ErrGone) {
		t.Errorf("a pane of the last server gives %v", err)
	}
}

func TestTheServersOwnProgramIsUsedEvenAfterAnUpgrade(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux says which program listens")
	}
	s := newServer(t)
	own := s
	own.program = filepath.Join(t.TempDir(), "tmux")
	if out, err := exec.Command("cp", s.program, own.program).CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	pane := own.open("new-session")
	if err := os.Remove(own.program); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", t.TempDir())
	if _, err := pane.Find(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestTheBellRingsInItsOwnPaneAndInNoOtherTerminal(t *testing.T) {
	s := newServer(t)
	s.open("new-session", "-s", "work")
	agent, closed := s.open("new-window"), s.open("new-window")
	s.run("kill-pane", "-t", closed.ID)
	other := s.open("new-window")

	// Each of these has a terminal whose name is now that of another pane.
	closed.TTY = other.TTY
	lostItsTerminal, idUsedAgain, ofAnotherMachine := agent, other, other
	lostItsTerminal.TTY = other.TTY
	idUsedAgain.Start--
	ofAnotherMachine.Server.Machine, ofAnotherMachine.Server.Boot = "login2", "another boot"
	for _, p := range []Pane{closed, lostItsTerminal, idUsedAgain, ofAnotherMachine, {}} {
		p.Ring()
	}
	// A bell would come before this output.
	s.run("send-keys", "-t", other.ID, "after")
	eventually(t, "the later output is there", func() bool { return strings.Contains(s.run("capture-pane", "-p", "-t", other.ID), "after") })
	if s.says(other, "window_bell_flag") != "0" || s.says(agent, "window_bell_flag") != "0" {
		t.Error("a stale pane has rung")
	}

	agent.Ring()
	eventually(t, "the window has the bell flag", func() bool { return s.says(agent, "window_bell_flag") == "1" })
	if shown := s.run("capture-pane", "-p", "-t", agent.ID); shown != "ready" {
		t.Errorf("the pane got input, and shows %q", shown)
	}
}
