package receiver

import (
	"context"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/lacode-dev/lacode/internal/wire"
)

// An outcome is how one showing of a prompt ended.
type outcome int

const (
	// stillShowing means that the showing has not ended.
	stillShowing outcome = iota
	// ended means that the prompt is no longer wanted.
	ended
	answered
	// dismissed means that the user put the popup away.
	dismissed
	// evicted means that the server took it away.
	evicted
	// showAgain means that the prompt needs a new popup for a reason of lacode's own.
	showAgain
)

const (
	// The keys that the specification and Plasma reserve.
	clickOnText, inlineReply = "default", "inline-reply"
	// clickLabel names a click on the text where a server lists it, as in dunst's menu and Plasma's history.
	clickLabel      = "Go to session"
	placeholderHint = "x-kde-reply-placeholder-text"
	// closedByUser is one of the reasons in NotificationClosed.
	closedByUser = 2
	// typingPause is how long other presses are ignored after a press of the button that has the
	// keyboard focus. That press may be a space in what the user is typing, and a Tab and Enter may
	// follow.
	typingPause = 1500 * time.Millisecond
	// noticePoll is how often a prompt checks whether a notice has pushed it out of sight.
	noticePoll = 250 * time.Millisecond
)

// A showing is one popup of a prompt. Its text never changes, and its keys are random
// and its own, so a press proves which text the user had before them. A popup is never
// replaced in place either: GNOME would drop its buttons, and Plasma may keep it hidden.
type showing struct {
	server
	prompt  *heldPrompt
	id      uint32
	buttons map[string]button
}

// show puts a prompt on the screen, follows its popup to the end, and withdraws it.
func (s server) show(ctx context.Context, prompt *heldPrompt) (outcome, error) {
	signals := make(chan *dbus.Signal, 16)
	s.conn.Signal(signals)
	defer s.conn.RemoveSignal(signals)

	sh := &showing{server: s, prompt: prompt, buttons: map[string]button{}}
	lastNotice := prompt.lastNotice()
	s.closeSoon(prompt.text.Replaces)
	if err := sh.open(ctx); err != nil {
		return ended, err
	}
	prompt.notePopup(s.handle(sh.id))
	prompt.markShown()
	result := sh.follow(ctx, signals, lastNotice)
	// Close this popup before the next is sent: once a banner is closed, GNOME shows nothing until
	// a new one arrives.
	s.closePopup(s.handle(sh.id))
	prompt.notePopup("")
	return result, nil
}

// open sends the popup, and waits for its id.
func (sh *showing) open(ctx context.Context) error {
	call := sh.send(sh.notification())
	if !call.await(callLimit) {
		sh.prompt.report(errFrozen)
		select {
		case <-call.done:
		case <-ctx.Done():
			go sh.closeWhenShown(call)
			return ctx.Err()
		}
	}
	sh.id = call.id
	return call.err
}

// closeWhenShown waits for a frozen server to return a popup's id, and then closes the popup.
func (s server) closeWhenShown(call *notifyCall) {
	<-call.done
	if call.err == nil {
		s.closePopup(s.handle(call.id))
	}
}

func (sh *showing) notification() notification {
	text, fitted := sh.prompt.text, sh.layOut(sh.prompt.text)
	popup := text.Popup
	popup.Title, popup.Body = fitted.title, fitted.body
	n := sh.server.notification(popup)
	n.timeout = noTimeout
	if sh.capsEachApp {
		n.app = "lacode prompt"
	}
	if sh.narrowedByIcon {
		n.icon = ""
	}
	for _, b := range sh.profile.buttons(text, fitted.whole, sh.prompt.page) {
		key := wire.NewID(20)
		if b.effect == typeAnswer {
			key = inlineReply
			n.hints[placeholderHint] = dbus.MakeVariant(b.label)
		}
		sh.buttons[key], n.actions = b, append(n.actions, key, b.label)
	}
	switch {
	case sh.prompt.click != nil && !sh.noButtons:
		n.actions = append(n.actions, clickOnText, clickLabel)
	case sh.resident:
		n.actions = append(n.actions, clickOnText, "")
	default:
		return n
	}
	if sh.resident || sh.historyNeedsResident {
		n.hints["resident"] = dbus.MakeVariant(true) // or a click on the text would destroy the popup
	}
	return n
}

// follow waits for the showing to end, and returns how it ended.
func (sh *showing) follow(ctx context.Context, signals <-chan *dbus.Signal, lastNotice time.Time) outcome {
	refresh := time.Tick(sh.showAgainEvery) // it never ticks if that is zero
	var poll <-chan time.Time
	if sh.newestOnly {
		poll = time.Tick(noticePoll)
	}
	for {
		select {
		case <-ctx.Done():
			return ended
		case <-refresh:
			// A new popup would wake a locked screen. The unlock brings one anyway.
			if !sh.locked(ctx) {
				return showAgain
			}
		case <-poll:
			if !sh.prompt.lastNotice().Equal(lastNotice) {
				return showAgain
			}
		case signal, connected := <-signals:
			if !connected {
				return evicted
			}
			if result := sh.hear(signal); result != stillShowing {
				return result
			}
		}
	}
}

// hear handles one D-Bus signal. Any program on the bus can send one, so only a signal from the
// server can answer the prompt.
func (sh *showing) hear(signal *dbus.Signal) outcome {
	body := signal.Body
	switch {
	case signal.Sender == busName && signal.Name == busName+".NameOwnerChanged" && len(body) == 3 && body[1] == sh.owner:
		return evicted
	case signal.Name == sh.screenSaver+"."+lockChanged && len(body) == 1 && body[0] == false:
		return showAgain
	case signal.Sender != sh.owner || len(body) != 2 || body[0] != sh.id:
		return stillShowing
	}
	text, _ := body[1].(string)
	switch signal.Name {
	case service + ".ActionInvoked":
		return sh.pressed(text)
	case service + ".NotificationReplied":
		return sh.typed(text)
	case service + ".NotificationClosed":
		if body[1] == uint32(closedByUser) {
			return dismissed
		}
		return evicted
	}
	return stillShowing
}

// pressed handles a press of the action with this key.
func (sh *showing) pressed(key string) outcome {
	if key == clickOnText {
		return sh.clicked()
	}
	b, known := sh.buttons[key]
	switch {
	case !known || b.effect == typeAnswer:
		return stillShowing
	case b.effect == putAway:
		return dismissed
	case b.effect == giveAnswer && !time.Now().Before(sh.prompt.ignoreUntil):
		return sh.give(wire.Answer{Choice: b.choice})
	}
	// The user may be typing. Ignore presses for a while and, unless the focus is still on the
	// first button, show a new popup to take the focus away.
	sh.prompt.ignoreUntil = time.Now().Add(typingPause)
	if b.effect == turnPage {
		sh.prompt.page++
	}
	if b.effect == keepOpen && sh.resident {
		return stillShowing
	}
	return showAgain
}

// clicked handles a click on the text, which never answers the prompt.
func (sh *showing) clicked() outcome {
	if sh.prompt.click != nil {
		sh.prompt.click()
	}
	// The second half of a double click may land on a button of the next popup.
	if ignoreUntil := time.Now().Add(handOverPause); ignoreUntil.After(sh.prompt.ignoreUntil) {
		sh.prompt.ignoreUntil = ignoreUntil
	}
	if sh.staysOnClick {
		return stillShowing
	}
	// Most servers close the popup on a click. On GNOME the click may have been in the notification
	// list, where a popup has no buttons.
	return showAgain
}

// typed handles text from the popup's field, which is an answer or the reason for a refusal.
func (sh *showing) typed(text string) outcome {
	field, offered := sh.buttons[inlineReply]
	switch {
	case !offered:
		return stillShowing
	case field.choice != "":
		return sh.give(wire.Answer{Choice: field.choice, Reason: text})
	}
	return sh.give(wire.Answer{Choice: text})
}

func (sh *showing) give(answer wire.Answer) outcome {
	if err := sh.prompt.answer(answer); err != nil {
		sh.prompt.text.noteUnusedAnswer(err.Error())
		return showAgain
	}
	if sh.prompt.outlastsAnswer {
		return stillShowing
	}
	return answered
}
