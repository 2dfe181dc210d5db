package presence

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/screensaver"
	"github.com/jezek/xgb/xproto"
)

const saverExtension = "MIT-SCREEN-SAVER"

// x11 asks an X server for its idle time, and whether it has blanked the screen.
type x11 struct {
	conn *xgb.Conn
	// pending is a question that the server has not answered yet. It owns the connection meanwhile.
	pending chan x11Answer
}

type x11Answer struct {
	Reading
	conn *xgb.Conn
}

// read asks the X server, and returns the zero Reading if it does not answer in time. It never has
// more than one question open, since xgb has no deadlines and a frozen server answers none.
func (x *x11) read(ctx context.Context, findDisplay func() string) Reading {
	late, display := x.pending != nil, ""
	if !late && x.conn == nil {
		// A display on another machine, such as one that ssh forwards, is not this desktop.
		display = findDisplay()
		if !strings.HasPrefix(display, ":") {
			return Reading{}
		}
	}
	if !late {
		conn, pending := x.conn, make(chan x11Answer, 1)
		x.conn, x.pending = nil, pending
		go func() { pending <- askX11(conn, display) }()
	}
	select {
	case answer := <-x.pending:
		x.conn, x.pending = answer.conn, nil
		if !late {
			return answer.Reading
		}
	case <-time.After(callLimit):
	case <-ctx.Done():
	}
	return Reading{}
}

func askX11(conn *xgb.Conn, display string) x11Answer {
	if conn == nil {
		conn = dialX11(display)
		if conn == nil {
			return x11Answer{}
		}
	}
	root := xproto.Setup(conn).DefaultScreen(conn).Root
	info, err := screensaver.QueryInfo(conn, xproto.Drawable(root)).Reply()
	if err != nil || info == nil {
		conn.Close()
		return x11Answer{}
	}
	return x11Answer{Reading{Locked: info.State == screensaver.StateOn, Idle: time.Duration(info.MsSinceUserInput) * time.Millisecond, IdleKnown: true}, conn}
}

// dialX11 connects to a display. It returns nil if that fails, or if the server cannot report idle
// time, as Xwayland cannot.
func dialX11(display string) *xgb.Conn {
	xgb.Logger.SetOutput(io.Discard) // it would report a missing ~/.Xauthority at each attempt
	conn, err := xgb.NewConnDisplay(display)
	if err != nil {
		return nil
	}
	opcode := func(extension string) byte {
		reply, err := xproto.QueryExtension(conn, uint16(len(extension)), extension).Reply()
		if err != nil || reply == nil || !reply.Present {
			return 0
		}
		return reply.MajorOpcode
	}
	saver := opcode(saverExtension)
	if saver == 0 || opcode("XWAYLAND") != 0 || conn.DefaultScreen >= len(xproto.Setup(conn).Roots) {
		conn.Close()
		return nil
	}
	// screensaver.Init would also write to maps that all connections share.
	conn.ExtLock.Lock()
	defer conn.ExtLock.Unlock()
	conn.Extensions[saverExtension] = saver
	return conn
}

func (x *x11) close() {
	if pending := x.pending; pending != nil {
		go func() { (&x11{conn: (<-pending).conn}).close() }()
	}
	if x.conn != nil {
		x.conn.Close()
	}
	*x = x11{}
}
