package receiver

import (
	"context"
	"slices"
	"strconv"

	"github.com/esiqveland/notify"
	"github.com/godbus/dbus/v5"

	"github.com/lacode-dev/lacode/internal/wait"
	"github.com/lacode-dev/lacode/internal/wire"
)

const busName = "org.freedesktop.DBus"

// Hold implements Desktop. It shows the prompt again when the server restarts.
func (d *DBus) Hold(ctx context.Context, p Popup, shown func(error), pressed func(button int)) {
	keepTrying(ctx, func() error {
		s, err := d.find(ctx)
		if err == nil {
			err = s.hold(ctx, p, shown, pressed)
		}
		return err
	}, shown)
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

// hold is one showing. It returns when ctx or this run of the server ends.
// The library's own signal loop would believe any program on the bus.
func (s server) hold(ctx context.Context, p Popup, shown func(error), pressed func(button int)) error {
	signals := make(chan *dbus.Signal, 16)
	s.conn.Signal(signals)
	defer s.conn.RemoveSignal(signals)

	n := s.notification(p)
	n.ExpireTimeout = notify.ExpireTimeoutNever
	if slices.Contains(s.capabilities, "actions") {
		secret := wire.NewID(20)
		for i, label := range p.Buttons {
			n.Actions = append(n.Actions, notify.Action{Key: secret + strconv.Itoa(i), Label: label})
		}
	}
	call := s.send(n)
	defer s.withdraw(call)
	if call.await(callLimit) && call.err != nil {
		return call.err
	}
	shown(nil)
	for {
		select {
		case <-ctx.Done():
			return nil
		case signal, connected := <-signals:
			switch {
			case !connected:
				return nil
			case signal.Sender == busName && signal.Name == busName+".NameOwnerChanged":
				if len(signal.Body) == 3 && signal.Body[1] == s.owner {
					return nil
				}
			case signal.Sender == s.owner && signal.Name == service+".ActionInvoked" && len(signal.Body) == 2:
				key, _ := signal.Body[1].(string)
				if button := slices.IndexFunc(n.Actions, func(a notify.Action) bool { return a.Key == key }); button >= 0 {
					pressed(button)
				}
			}
		}
	}
}

// withdraw addresses the server's own name, so that it never closes a successor's popup.
func (s server) withdraw(call *notifyCall) {
	closePopup := func() {
		if <-call.done; call.err == nil {
			ctx, cancel := context.WithTimeout(context.Background(), callLimit)
			defer cancel()
			s.conn.Object(s.owner, objectPath).CallWithContext(ctx, service+".CloseNotification", 0, call.id)
		}
	}
	select {
	case <-call.done:
		closePopup()
	default:
		go closePopup() // the server froze before it gave the popup an id
	}
}
