package receiver

import (
	"context"
	"errors"
	"strings"

	"github.com/lacode-dev/lacode/internal/wire"
)

// Sessions carries out what the user asks of a session through its popup. host is
// the one that the notice came from, whatever its payload says, and is empty for this machine.
type Sessions interface {
	// Jump brings the session's terminal to the front.
	Jump(ctx context.Context, host, session string) error
	// Send gives the session its next instruction.
	Send(ctx context.Context, host, session, text string) error
}

// Unraised wraps the error of a Jump that has selected the session's pane, but could not raise its window.
type Unraised struct{ Err error }

func (u Unraised) Error() string { return u.Err.Error() }
func (u Unraised) Unwrap() error { return u.Err }

// A subject is what a popup is about. It is small, since it is kept for as long as the popup.
type subject struct {
	from origin

	Agent   string `json:"agent"`
	Session string `json:"session"`
	Place   string `json:"place"`
	// TakesMessage means that the popup may have a text field for the next instruction.
	TakesMessage bool `json:"takes_message"`
}

func (r Receiver) subjectOf(from origin, n wire.Notice) subject {
	return subject{
		from: from, Agent: n.Agent, Session: n.Session, Place: strings.Clone(n.Place),
		TakesMessage: n.TakesMessage && n.Kind == wire.KindDone && !r.NoButtons,
	}
}

// actions are what the user can do with a popup. An action that the popup lacks is nil.
type actions struct {
	click func(context.Context)
	reply func(ctx context.Context, text string)
}

func (r Receiver) actionsOn(about subject) (a actions) {
	if r.Sessions == nil || about.Session == "" {
		return a
	}
	a.click = func(ctx context.Context) { r.jump(ctx, about) }
	if about.TakesMessage {
		a.reply = func(ctx context.Context, text string) { r.send(ctx, about, text) }
	}
	return a
}

func (r Receiver) jump(ctx context.Context, about subject) {
	err := r.Sessions.Jump(ctx, about.from.host(), about.Session)
	if err == nil || errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	title := "Cannot jump to the session"
	if errors.As(err, new(Unraised)) {
		title = "Switch to the session's terminal"
	}
	// The warning names no session, since a click on it would only fail again. The cause comes
	// first, as GNOME shows one line.
	r.tell(ctx, about.from, wire.Notice{Kind: "jump", Group: "jump", Urgency: wire.Normal, Title: title, Body: err.Error()})
}

func (r Receiver) send(ctx context.Context, about subject, text string) {
	if err := r.Sessions.Send(ctx, about.from.host(), about.Session, text); err != nil {
		r.tell(ctx, about.from, wire.Notice{
			Kind: "unsent", Urgency: wire.Critical, Agent: about.Agent, Session: about.Session, Place: about.Place,
			Title: "Your message failed", Body: wire.Cut(err.Error(), 500) + "\n`lacode log --full` keeps it:\n" + text,
		})
	}
}

// tell logs and shows a warning from the receiver itself. If the warning cannot be shown, that goes
// to r.Log.
func (r Receiver) tell(ctx context.Context, from origin, n wire.Notice) {
	if n.ID == "" {
		n.ID = wire.NewID(12)
	}
	n.Icon, n.Body = wire.IconWarning, wire.Clean(n.Body)
	if err := r.announce(context.WithoutCancel(ctx), from, []arrival{{Notice: n}}); err != nil {
		r.log(from).Warn("cannot show a warning", "title", n.Title, "cause", err)
	}
}
