package jump_test

import (
	"fmt"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"

	"github.com/lacode-dev/lacode/tests/rig"
)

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

// xterm opens one for a user, and waits until it has the keyboard. Behind NAT, logins within a moment of each other
// can be told apart only by their size, so another laptop's is wider.
func (s *screen) xterm(user *rig.User, command ...string) *rig.Process {
	s.T.Helper()
	size := "80x24"
	if user.Name != s.Laptop.Name {
		size = "100x24"
	}
	p := user.Start(append([]string{"xterm", "-geometry", size, "-e"}, command...)...)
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
