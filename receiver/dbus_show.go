package receiver

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/lacode-dev/lacode/internal/desktopentry"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

// Show implements Desktop.
func (d *DBus) Show(ctx context.Context, p Popup) (handle string, err error) {
	return d.show(ctx, plainNotice{Popup: p, promptIsUp: func() bool { return false }})
}

// A plainNotice is the popup of a notice that needs no answer, with what the Receiver knows of it.
type plainNotice struct {
	Popup
	actions
	scope      mute.Scope
	promptIsUp func() bool
}

func (d *DBus) show(ctx context.Context, p plainNotice) (handle string, err error) {
	restarts := d.restarts.Load()
	// Reuse the server that took the last popup. Skipping find saves a millisecond.
	s := d.working.Swap(nil)
	if s == nil {
		found, err := d.find(ctx)
		if err != nil {
			return "", err
		}
		s = &found
	}
	n := s.notification(p.Popup)
	followed := followedNotice{scope: p.scope, critical: p.Urgency == wire.Critical, server: s, shown: time.Now()}
	if d.Lasting {
		followed.actions = s.offer(&n, p.actions)
	}
	if p.Urgency == wire.Critical && s.oneBanner && p.promptIsUp() {
		// A critical notice would get the banner when the prompt is next renewed, and keep it.
		n.hints["urgency"] = urgencyHint(wire.Normal)
	}
	if id, ours := s.idOf(p.Replaces); ours && s.replacesInPlace {
		n.replaces = id
	} else {
		s.closeSoon(p.Replaces)
	}
	call := s.send(n)
	returned := call.await(callLimit)
	if returned && call.err != nil && n.replaces != 0 {
		// Newer GNOME lets only the connection that made a popup replace it.
		n.replaces = 0
		call = s.send(n)
	}
	if !call.await(callLimit) {
		go d.showIfLost(call, p, followed)
		return "", nil // it will still show, so the sender must not send it again
	}
	if call.err != nil {
		return "", call.err
	}
	d.follow(followed, call.id)
	d.working.Store(s)
	if d.restarts.Load() != restarts {
		d.working.Store(nil)
	}
	return s.handle(call.id), nil
}

// offer adds to n those actions that the server supports, and returns them.
func (s server) offer(n *notification, a actions) actions {
	if s.noButtons || a.click == nil {
		return actions{}
	}
	n.actions = append(n.actions, clickOnText, clickLabel)
	if s.historyNeedsResident {
		n.hints["resident"] = dbus.MakeVariant(true)
	}
	if !s.inlineReply || a.reply == nil {
		return actions{click: a.click}
	}
	n.actions = append(n.actions, inlineReply, "Reply")
	n.hints[placeholderHint] = dbus.MakeVariant("Your next instruction")
	return a
}

func (d *DBus) follow(n followedNotice, id uint32) {
	if d.Lasting {
		n.id = id
		d.notices.add(n)
	}
}

// showIfLost waits for a call to a frozen server. If that server dies without showing the popup, it
// keeps trying the next one for up to an hour.
func (d *DBus) showIfLost(call *notifyCall, p plainNotice, followed followedNotice) {
	<-call.done
	if call.err == nil {
		d.follow(followed, call.id)
		return
	}
	ctx, done := context.WithTimeout(context.Background(), time.Hour)
	defer done()
	keepTrying(ctx, func() error {
		_, err := d.show(ctx, p)
		if err == nil {
			done()
		}
		return err
	}, func(error) {})
}

// keepTrying repeats an attempt until ctx ends, pausing after each failure.
func keepTrying(ctx context.Context, attempt func() error, failed func(error)) {
	for backoff := (wait.Backoff{Limit: callLimit}); ctx.Err() == nil; {
		if err := attempt(); err != nil && ctx.Err() == nil {
			failed(err)
			wait.Sleep(ctx, backoff.Next())
		}
	}
}

// handle returns a name for a popup that is valid only for this run of this server.
func (s server) handle(id uint32) string {
	return s.busID + s.owner + "/" + strconv.FormatUint(uint64(id), 10)
}

func (s server) idOf(handle string) (id uint32, ours bool) {
	digits, ours := strings.CutPrefix(handle, s.busID+s.owner+"/")
	number, err := strconv.ParseUint(digits, 10, 32)
	return uint32(number), ours && err == nil && number != 0
}

// closeSoon closes a popup of this server's, and does not wait for the reply. Calls keep their order.
func (s server) closeSoon(handle string) {
	if id, ours := s.idOf(handle); ours {
		s.object().Go(service+".CloseNotification", dbus.FlagNoReplyExpected, nil, id)
	}
}

// closePopup closes a popup of this server's. It waits for the reply, so that the process may exit
// afterwards.
func (s server) closePopup(handle string) {
	if id, ours := s.idOf(handle); ours {
		ctx, cancel := context.WithTimeout(context.Background(), callLimit)
		defer cancel()
		s.object().CallWithContext(ctx, service+".CloseNotification", 0, id)
	}
}

// A notification is the arguments of Notify.
type notification struct {
	app, icon, title, body string
	replaces               uint32
	// actions alternate between keys and labels.
	actions []string
	hints   map[string]dbus.Variant
	timeout int32
}

const serversTimeout, noTimeout = -1, 0

func (s server) notification(p Popup) notification {
	n := notification{
		app: "lacode", icon: cmp.Or(s.icons[p.Icon], p.Icon), title: p.Title, body: p.Body, timeout: serversTimeout,
		hints: map[string]dbus.Variant{"urgency": urgencyHint(p.Urgency)},
	}
	if s.readsMarkup {
		n.body = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(n.body)
	}
	if s.readsMarkup && s.spacesAsEntities {
		n.body = strings.ReplaceAll(n.body, noBreakSpace, "&#160;")
	}
	if s.capsEachApp && p.Urgency == wire.Critical {
		n.app = "lacode alert"
	}
	if s.desktopEntry {
		n.hints["desktop-entry"] = dbus.MakeVariant(desktopentry.ID)
	}
	if p.Sound == "" {
		n.hints["suppress-sound"] = dbus.MakeVariant(true)
	} else {
		n.hints["sound-name"] = dbus.MakeVariant(p.Sound)
	}
	return n
}

func urgencyHint(urgency string) dbus.Variant {
	return dbus.MakeVariant(map[string]byte{wire.Low: 0, wire.Normal: 1, wire.Critical: 2}[urgency])
}

// A notifyCall is a call of Notify that runs in the background. It has no deadline, because a
// frozen server shows the popup when it thaws, and only then returns its id.
type notifyCall struct {
	started time.Time
	done    chan struct{}
	id      uint32
	err     error
}

func (s server) send(n notification) *notifyCall {
	call := &notifyCall{started: time.Now(), done: make(chan struct{})}
	go func() {
		defer close(call.done)
		call.err = s.object().Call(service+".Notify", 0, n.app, n.replaces, n.icon, n.title, n.body, n.actions, n.hints, n.timeout).Store(&call.id)
	}()
	return call
}

// await reports whether the call ends within limit of its start.
func (c *notifyCall) await(limit time.Duration) bool {
	select {
	case <-c.done:
	case <-time.After(time.Until(c.started.Add(limit))):
	}
	return c.ended()
}

func (c *notifyCall) ended() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}
