package prompts

import (
	"html"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/godbus/dbus/v5"
)

const (
	service    = "org.freedesktop.Notifications"
	objectPath = "/org/freedesktop/Notifications"
	saver      = "org.gnome.ScreenSaver"

	expired, dismissed, closedByCall = uint32(1), uint32(2), uint32(3)
)

// A kind is what was measured of one real server. docs/desktops.md has the same facts.
type kind struct {
	name, version string
	// columns and lines are the body's room, in characters.
	columns, lines int
	// shown is how many popups are in sight, or zero for all.
	shown int
}

func kinds() map[string]kind {
	return map[string]kind{
		"GNOME":    {"gnome-shell", "43.9", 55, 6, 1},
		"GNOME 48": {"gnome-shell", "48.1", 50, 6, 1},
		"Plasma":   {"Plasma", "5.27.5", 38, 8, 2},
		"mako":     {"mako", "0.0.0", 35, 4, 5},
		"dunst":    {"dunst", "1.9.0", 38, 20, 0},
		"unknown":  {"Other", "1", 35, 4, 5},
	}
}

type popup struct {
	id                     uint32
	sender                 dbus.Sender
	app, icon, title, body string
	keys, labels           []string
	hints                  map[string]dbus.Variant
	timeout                int32
	// hidden means that it is in a list or history, where it has no buttons.
	hidden bool
}

func (p popup) critical() bool { return p.hints["urgency"].Value() == byte(2) }

// A server plays a notification server, with its faults, on a real bus.
type server struct {
	kind
	conn, echo *dbus.Conn

	// mu guards the rest.
	mu     sync.Mutex
	lastID uint32
	// popups are open, oldest first, and sent lists every call.
	popups, sent []popup
	// senders has that of each id, from 1 on.
	senders []dbus.Sender
	locked  bool
	// stalled means that GNOME's banner was closed. It shows the next only when a new notification arrives.
	stalled bool
	// refuses makes each Notify fail.
	refuses bool
}

func (s *server) isGNOME() bool { return s.name == "gnome-shell" }

func (s *server) start(address string) (err error) {
	if s.conn, err = dbus.Connect(address); err != nil {
		return err
	}
	if s.echo, err = dbus.Connect(address); err != nil {
		return err
	}
	capabilities := []string{"actions", "body", "body-markup"}
	if s.name == "Plasma" {
		capabilities = append(capabilities, "inline-reply")
	}
	_ = s.conn.ExportMethodTable(map[string]any{
		"Notify": s.notify,
		"CloseNotification": func(id uint32) *dbus.Error {
			s.do(func() { s.close(id, closedByCall) })
			return nil
		},
		"GetCapabilities":      func() ([]string, *dbus.Error) { return capabilities, nil },
		"GetServerInformation": func() (_, _, _, _ string, _ *dbus.Error) { return s.name, "", s.version, "1.2", nil },
	}, objectPath, service)
	_ = s.echo.ExportMethodTable(map[string]any{"GetActive": func() (locked bool, _ *dbus.Error) {
		s.do(func() { locked = s.locked })
		return locked, nil
	}}, "/org/gnome/ScreenSaver", saver)
	if _, err = s.echo.RequestName(saver, dbus.NameFlagReplaceExisting|dbus.NameFlagAllowReplacement); err == nil {
		_, err = s.conn.RequestName(service, dbus.NameFlagReplaceExisting|dbus.NameFlagAllowReplacement)
	}
	return err
}

func (s *server) stop() {
	_ = s.conn.Close()
	_ = s.echo.Close()
}

func (s *server) do(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *server) notify(sender dbus.Sender, app string, replaces uint32, icon, title, body string, actions []string,
	hints map[string]dbus.Variant, timeout int32,
) (uint32, *dbus.Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refuses {
		return 0, dbus.NewError(service+".Refused", nil)
	}
	p := popup{id: replaces, sender: sender, app: app, icon: icon, title: title, body: s.draw(body), hints: hints, timeout: timeout}
	for action := range slices.Chunk(actions, 2) {
		p.keys, p.labels = append(p.keys, action[0]), append(p.labels, action[1])
	}
	s.sent = append(s.sent, p)
	if i := s.index(replaces); i >= 0 {
		// Plasma keeps the replacement of an expired popup hidden, and GNOME's banner loses its buttons.
		p.hidden = s.name == "Plasma" && s.popups[i].hidden
		if s.isGNOME() && !s.popups[i].hidden {
			p.keys, p.labels = nil, nil
		}
		s.popups[i] = p
		return p.id, nil
	}
	ofApp := slices.DeleteFunc(slices.Clone(s.popups), func(o popup) bool { return o.sender != sender || o.app != app })
	if s.isGNOME() && len(ofApp) >= 3 {
		s.close(ofApp[0].id, expired)
	}
	s.lastID, s.stalled = s.lastID+1, false
	p.id, s.senders = s.lastID, append(s.senders, sender)
	s.popups = append(s.popups, p)
	return p.id, nil
}

// draw returns the part of a body that the user sees.
func (s *server) draw(body string) string {
	if s.name == "Plasma" {
		body = regexp.MustCompile(`[ \t\x{a0}]+`).ReplaceAllString(body, " ")
	}
	if s.version == "48.1" {
		body = strings.ReplaceAll(body, "\n", " ")
	}
	var drawn []string
	room := s.lines
	for line := range strings.SplitSeq(html.UnescapeString(body), "\n") {
		if characters := []rune(line); room > 0 {
			drawn = append(drawn, string(characters[:min(len(characters), room*s.columns)]))
			room -= max(1, (len(characters)+s.columns-1)/s.columns)
		}
	}
	return strings.ReplaceAll(strings.Join(drawn, "\n"), "\u00a0", " ")
}

func (s *server) index(id uint32) int {
	return slices.IndexFunc(s.popups, func(p popup) bool { return p.id == id })
}

// emit needs mu. The server tells only the connection that sent the popup, and GNOME's shell repeats it to all.
func (s *server) emit(signal string, id uint32, value any) {
	s.conn.Send(&dbus.Message{Type: dbus.TypeSignal, Body: []any{id, value}, Headers: map[dbus.HeaderField]dbus.Variant{
		dbus.FieldPath: dbus.MakeVariant(dbus.ObjectPath(objectPath)), dbus.FieldInterface: dbus.MakeVariant(service),
		dbus.FieldMember: dbus.MakeVariant(signal), dbus.FieldSignature: dbus.MakeVariant(dbus.SignatureOf(id, value)),
		dbus.FieldDestination: dbus.MakeVariant(string(s.senders[id-1])),
	}}, nil)
	if s.isGNOME() {
		_ = s.echo.Emit(objectPath, service+"."+signal, id, value)
	}
}

func (s *server) close(id, reason uint32) {
	if i := s.index(id); i >= 0 {
		if banner := s.inSight(); s.isGNOME() && len(banner) > 0 && banner[0].id == id {
			s.stalled = true
		}
		s.popups = slices.Delete(s.popups, i, i+1)
		s.emit("NotificationClosed", id, reason)
	}
}

// inSight needs mu.
func (s *server) inSight() []popup {
	sight := slices.DeleteFunc(slices.Clone(s.popups), func(p popup) bool { return p.hidden || s.locked || s.stalled })
	if s.name == "mako" {
		slices.Reverse(sight)
	} else {
		sight = append(slices.DeleteFunc(slices.Clone(sight), func(p popup) bool { return !p.critical() }), slices.DeleteFunc(sight, popup.critical)...)
	}
	if s.shown > 0 {
		sight = sight[:min(len(sight), s.shown)]
	}
	return sight
}

// screen lists the popups that the user sees.
func (s *server) screen() (sight []popup) {
	s.do(func() { sight = s.inSight() })
	return sight
}

func (s *server) calls() (sent []popup) {
	s.do(func() { sent = slices.Clone(s.sent) })
	return sent
}

// invoke presses a button, and reports false if the popup is no longer in sight.
func (s *server) invoke(p popup, key string) (pressed bool) {
	s.do(func() {
		if pressed = slices.ContainsFunc(s.inSight(), func(o popup) bool { return o.id == p.id }); !pressed {
			return
		}
		if slices.Contains(p.keys, key) {
			s.emit("ActionInvoked", p.id, key)
		}
		if !s.isGNOME() && s.name != "Plasma" || p.hints["resident"].Value() != true || !slices.Contains(p.keys, key) {
			s.close(p.id, dismissed)
		}
	})
	return pressed
}

// clickInHistory clicks on a popup that is in GNOME's list or Plasma's history, and reports whether it still has its actions.
func (s *server) clickInHistory(p popup) (clicked bool) {
	s.do(func() {
		if clicked = s.index(p.id) >= 0 && (s.isGNOME() || p.hints["resident"].Value() == true); clicked {
			s.emit("ActionInvoked", p.id, "default")
		}
	})
	return clicked
}

func (s *server) reply(p popup, text string) {
	s.do(func() {
		s.emit("NotificationReplied", p.id, text)
		s.close(p.id, closedByCall)
	})
}

// expireNotices takes the plain notices off the screen. Plasma's history keeps those of an app that it knows.
func (s *server) expireNotices() {
	s.do(func() {
		for i, p := range s.popups {
			if p.timeout != 0 {
				s.popups[i].hidden = true
			}
		}
	})
}

// openCalendar moves GNOME's banner, and all that wait behind it, to the list. No signal says so.
func (s *server) openCalendar() {
	s.do(func() {
		for i := range s.popups {
			s.popups[i].hidden = true
		}
	})
}

// lock loses GNOME's banner for good.
func (s *server) lock(locked bool) {
	s.do(func() {
		if banner := s.inSight(); s.isGNOME() && len(banner) > 0 {
			s.popups[s.index(banner[0].id)].hidden = true
		}
		s.locked = locked
		if s.isGNOME() {
			_ = s.echo.Emit("/org/gnome/ScreenSaver", saver+".ActiveChanged", locked)
		}
	})
}
