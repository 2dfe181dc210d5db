package rig

import (
	"slices"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"
)

// A Popup is one Notify call on the bus.
type Popup struct {
	// ID is zero until the server has answered the call.
	ID, Replaces      uint32
	Title, Body, Icon string
	// Buttons are the labels of the actions, and Keys their keys.
	Buttons, Keys []string
	// Clickable means that it also has the action of a click on its text.
	Clickable bool
	Hints     map[string]any
	Timeout   int32
	// Time is when the call crossed the bus, and Pressed when one of its actions did.
	Time, Pressed time.Time
	Closed        bool

	index          int
	sender, server string
	serial         uint32
}

// A monitor follows the notification traffic on one bus.
type monitor struct {
	mu     sync.Mutex
	popups []Popup
}

func startMonitor(address string) (*monitor, error) {
	conn, err := dbus.Connect(address)
	if err != nil {
		return nil, err
	}
	rules := []string{"interface='org.freedesktop.Notifications'", "type='method_return',sender='org.freedesktop.Notifications'"}
	if err := conn.BusObject().Call("org.freedesktop.DBus.Monitoring.BecomeMonitor", 0, rules, uint32(0)).Err; err != nil {
		return nil, err
	}
	messages := make(chan *dbus.Message, 1<<16)
	conn.Eavesdrop(messages)
	m := &monitor{}
	go func() {
		for message := range messages {
			m.note(message)
		}
	}()
	return m, nil
}

func (m *monitor) list() []Popup {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.popups)
}

func (m *monitor) note(message *dbus.Message) {
	now := time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	header := func(field dbus.HeaderField) any { return message.Headers[field].Value() }
	sender, _ := header(dbus.FieldSender).(string)
	member := header(dbus.FieldMember)
	if member == "Notify" {
		p := Popup{Time: now, Hints: map[string]any{}, index: len(m.popups), sender: sender, serial: message.Serial()}
		var program string
		var actions []string
		var hints map[string]dbus.Variant
		_ = dbus.Store(message.Body, &program, &p.Replaces, &p.Icon, &p.Title, &p.Body, &actions, &hints, &p.Timeout)
		for action := range slices.Chunk(actions, 2) {
			if action[0] == "default" {
				p.Clickable = true
				continue
			}
			p.Keys, p.Buttons = append(p.Keys, action[0]), append(p.Buttons, action[1])
		}
		for name, hint := range hints {
			p.Hints[name] = hint.Value()
		}
		// GNOME's server passes each call on to the shell, with a hint that names the caller. notify-send sets that itself.
		if program == "notify-send" || p.Hints["sender-pid"] == nil && p.Hints["x-shell-sender-pid"] == nil {
			m.popups = append(m.popups, p)
		}
		return
	}
	for i := range m.popups {
		switch p := &m.popups[i]; {
		case header(dbus.FieldReplySerial) == p.serial && header(dbus.FieldDestination) == p.sender:
			p.ID, _ = message.Body[0].(uint32)
			p.server = sender
		case sender != p.server || len(message.Body) == 0 || message.Body[0] != p.ID:
		case member == "NotificationClosed":
			p.Closed = true
		case member == "ActionInvoked":
			p.Pressed = now
		}
	}
}
