// Package jump_test jumps between real terminals, tmux, ssh and window managers.
package jump_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"

	"github.com/lacode-dev/lacode/tests/rig"
)

// A server is a user's tmux, with the sessions "work" and "other". An agent runs in the right half of work:1.
type server struct {
	*rig.Rig
	user *rig.User
	// program is the server's tmux, and pane the agent's.
	program, pane string
	agent         *rig.ScriptedAgent
	// title and id are those of the agent's session.
	title, id string
}

func startServer(r *rig.Rig, user *rig.User, program, title string) *server {
	s := &server{Rig: r, user: user, program: program, title: title}
	s.start()
	variable := s.tmux("display-message", "-p", "#{socket_path},#{pid},0")
	s.agent = user.With("TMUX="+variable, "TMUX_PANE="+s.pane).StartAgent()
	s.finish()
	return s
}

func (s *server) start() {
	s.tmux("new-session", "-d", "-s", "work", "sh")
	s.tmux("new-window", "-d", "-t", "work:1", "sh")
	s.pane = s.tmux("split-window", "-dhP", "-F", "#{pane_id}", "-t", "work:1", "sh")
	s.tmux("new-session", "-d", "-s", "other", "sh")
}

// finish gives the session a result that has not been seen.
func (s *server) finish() {
	s.agent.Begin(s.title)
	s.Laptop.AwaitState(s.title, "working")
	s.agent.Finish(s.title, "All done.")
	s.id = s.Laptop.AwaitSession("a result in a pane", func(found rig.Session) bool { return found.Title == s.title && found.Unseen && found.Pane != "" }).ID
}

func (s *server) unseen() bool { return s.Laptop.AwaitState(s.title, "done").Unseen }

func (s *server) tmux(args ...string) string {
	s.T.Helper()
	return strings.TrimSpace(s.user.Run(append([]string{s.program}, args...)...))
}

func (s *server) clients() []string {
	return strings.Fields(s.tmux("list-clients", "-F", "#{client_tty}"))
}

// await runs something that attaches a client, and returns that client.
func (s *server) await(attach func()) (client string) {
	s.T.Helper()
	before := s.clients()
	attach()
	s.Await("a new tmux client", func() bool {
		fresh := slices.DeleteFunc(s.clients(), func(c string) bool { return slices.Contains(before, c) })
		client = strings.Join(fresh, " ")
		return len(fresh) > 0
	})
	return client
}

// shows says where a client is, as "session:window.pane".
func (s *server) shows(client string) string {
	for line := range strings.Lines(s.tmux("list-clients", "-F", "#{client_tty} #{session_name}:#{window_index}.#{pane_index}")) {
		if place, found := strings.CutPrefix(strings.TrimSpace(line), client+" "); found {
			return place
		}
	}
	return "nothing"
}

func (s *server) expect(client, place string) {
	s.T.Helper()
	if got := s.shows(client); got != place {
		s.T.Fatalf("the client %s shows %s, not %s", client, got, place)
	}
}

// lookAway leaves the agent's pane neither in the current window nor the active one of its own.
func (s *server) lookAway() {
	s.tmux("select-pane", "-t", "work:1.0", ";", "select-window", "-t", "work:0")
}

// reset detaches every client.
func (s *server) reset() {
	for _, client := range s.clients() {
		s.user.Try(s.program, "detach-client", "-t", client) // it may be leaving by itself
	}
	s.Await("no tmux client", func() bool { return len(s.clients()) == 0 })
	s.lookAway()
}

// A screen is the rig's X server, with a small window manager.
type screen struct {
	*rig.Rig
	conn *xgb.Conn
	root xproto.Window
}

func startScreen(r *rig.Rig) *screen {
	conn, err := xgb.NewConnDisplay(":61")
	r.Must(err)
	s := &screen{Rig: r, conn: conn, root: xproto.Setup(conn).DefaultScreen(conn).Root}
	r.Laptop.Write(".jwmrc", `<?xml version="1.0"?><JWM><FocusModel>click</FocusModel><Desktops width="2" height="1"/></JWM>`)
	r.Laptop.Start("jwm")
	r.Await("the window manager", func() bool { return s.number(s.root, "_NET_SUPPORTING_WM_CHECK") != 0 })
	return s
}

func (s *screen) atom(name string) xproto.Atom {
	reply, err := xproto.InternAtom(s.conn, false, uint16(len(name)), name).Reply()
	s.Must(err)
	return reply.Atom
}

func (s *screen) number(w xproto.Window, name string) int {
	reply, err := xproto.GetProperty(s.conn, false, w, s.atom(name), xproto.GetPropertyTypeAny, 0, 1).Reply()
	if err != nil || len(reply.Value) < 4 {
		return 0
	}
	return int(xgb.Get32(reply.Value))
}

// focused is the process whose window the X server gives the keyboard to.
func (s *screen) focused() int {
	reply, err := xproto.GetInputFocus(s.conn).Reply()
	s.Must(err)
	return s.number(reply.Focus, "_NET_WM_PID")
}

// xterm opens one for a user, and waits until it has the keyboard.
func (s *screen) xterm(user *rig.User, command ...string) *rig.Process {
	s.T.Helper()
	p := user.Start(append([]string{"xterm", "-e"}, command...)...)
	s.Await(fmt.Sprintf("an xterm with %q", command), func() bool { return s.focused() == p.Pid })
	return p
}

// cover gives the keyboard to a window that no jump wants, until the step ends.
func (s *screen) cover() {
	p := s.xterm(s.Laptop.User, "sleep", "infinity")
	s.T.Cleanup(func() { _ = p.Kill() })
}

func (s *screen) toWorkspace(number int) {
	data := xproto.ClientMessageDataUnionData32New([]uint32{uint32(number), 0, 0, 0, 0})
	event := xproto.ClientMessageEvent{Format: 32, Window: s.root, Type: s.atom("_NET_CURRENT_DESKTOP"), Data: data}
	xproto.SendEvent(s.conn, false, s.root, xproto.EventMaskSubstructureRedirect|xproto.EventMaskSubstructureNotify, string(event.Bytes()))
	s.Await("another workspace", func() bool { return s.number(s.root, "_NET_CURRENT_DESKTOP") == number })
}

func (s *screen) expectFocus(p *rig.Process) {
	s.T.Helper()
	s.Await(fmt.Sprintf("the keyboard to be with process %d", p.Pid), func() bool { return s.focused() == p.Pid })
}

// jump runs `lacode jump`, which must succeed and say this.
func jump(r *rig.Rig, user *rig.User, id, says string) {
	r.T.Helper()
	if got := strings.TrimSpace(user.Run("lacode", "jump", id)); got != says {
		r.T.Fatalf("jump says %q, not %q", got, says)
	}
}

// refused runs `lacode jump`, which must fail with these words.
func refused(r *rig.Rig, user *rig.User, id, words string) {
	r.T.Helper()
	if got := user.Try("lacode", "jump", id); got.Status != 1 || !strings.Contains(got.Stderr, words) {
		r.T.Fatalf("jump gave %+v, and no refusal with %q", got, words)
	}
}
