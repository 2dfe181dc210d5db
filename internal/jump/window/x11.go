package window

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"

	"github.com/lacode-dev/lacode/internal/wait"
)

const (
	// fromPager marks a request as coming from the user, so that focus-stealing prevention does not
	// apply.
	fromPager = 2
	// everyDesktop is the _NET_WM_DESKTOP of a window that is on all of them.
	everyDesktop = 0xffffffff
	// longestProperty is in units of four bytes.
	longestProperty = 1 << 14
)

// x11 speaks to any window manager that follows the Extended Window Manager Hints. Its connection ends with the process.
type x11 struct {
	conn *xgb.Conn
	root xproto.Window
}

func (x *x11) windows(context.Context) (all []window, err error) {
	x.conn, err = xgb.NewConn()
	if err != nil {
		return nil, fmt.Errorf("the X server does not let lacode in (%w)", err)
	}
	x.root = xproto.Setup(x.conn).DefaultScreen(x.conn).Root
	ids := x.numbers(x.root, "_NET_CLIENT_LIST_STACKING")
	if len(ids) == 0 {
		ids = x.numbers(x.root, "_NET_CLIENT_LIST")
	}
	if len(ids) == 0 {
		return nil, errors.New("the window manager does not list its windows")
	}
	for _, id := range slices.Backward(ids) {
		w := xproto.Window(id)
		title := x.property(w, "_NET_WM_NAME")
		if len(title) == 0 {
			title = x.property(w, "WM_NAME")
		}
		if pid := x.numbers(w, "_NET_WM_PID"); len(pid) == 1 {
			all = append(all, window{ID: fmt.Sprint(id), PID: int(pid[0]), Title: string(title)})
		}
	}
	return all, nil
}

func (x *x11) focus(ctx context.Context, id string) error {
	number, err := strconv.ParseUint(id, 10, 32)
	if err != nil {
		return err
	}
	w := xproto.Window(number)
	// Some window managers would fetch the window from its workspace, or only mark it.
	if desktop := x.numbers(w, "_NET_WM_DESKTOP"); len(desktop) == 1 && desktop[0] != everyDesktop && !slices.Equal(desktop, x.numbers(x.root, "_NET_CURRENT_DESKTOP")) {
		x.ask(x.root, "_NET_CURRENT_DESKTOP", desktop[0])
	}
	x.ask(w, "_NET_ACTIVE_WINDOW", fromPager)
	ctx, cancel := context.WithTimeoutCause(ctx, focusPatience, errors.New("the window manager did not give it the keyboard"))
	defer cancel()
	return wait.Until(ctx, func() bool { return slices.Contains(x.numbers(x.root, "_NET_ACTIVE_WINDOW"), uint32(w)) })
}

// ask sends the window manager a request about a window. Only its effect shows whether that worked.
func (x *x11) ask(w xproto.Window, request string, value uint32) {
	event := xproto.ClientMessageEvent{Format: 32, Window: w, Type: x.atom(request), Data: xproto.ClientMessageDataUnionData32New([]uint32{value, 0, 0, 0, 0})}
	xproto.SendEvent(x.conn, false, x.root, xproto.EventMaskSubstructureRedirect|xproto.EventMaskSubstructureNotify, string(event.Bytes()))
}

func (x *x11) atom(name string) xproto.Atom {
	reply, _ := xproto.InternAtom(x.conn, false, uint16(len(name)), name).Reply()
	if reply == nil {
		return xproto.AtomNone
	}
	return reply.Atom
}

// property returns a window's property. It is empty if it is not set, or if the window has just
// closed.
func (x *x11) property(w xproto.Window, name string) []byte {
	reply, _ := xproto.GetProperty(x.conn, false, w, x.atom(name), xproto.GetPropertyTypeAny, 0, longestProperty).Reply()
	if reply == nil {
		return nil
	}
	return reply.Value
}

func (x *x11) numbers(w xproto.Window, name string) (numbers []uint32) {
	for data := x.property(w, name); len(data) >= 4; data = data[4:] {
		numbers = append(numbers, xgb.Get32(data))
	}
	return numbers
}
