package receiver

import "context"

// A Popup is plain text; a Desktop escapes it where it has to.
type Popup struct {
	Host, Kind    string
	Title, Body   string
	Urgency, Icon string
	// Sound is a freedesktop.org sound name. Empty asks for silence.
	Sound string
	// Buttons are labels.
	Buttons []string
	// Replaces is the handle of a popup whose place this one takes.
	Replaces string
}

// A Desktop is where popups go.
type Desktop interface {
	// Show returns a handle for Popup.Replaces, which may be empty. An error
	// means that nothing was shown, and that the caller may try again.
	Show(ctx context.Context, p Popup) (handle string, err error)
	// Hold keeps a prompt on the desktop until ctx ends, and then withdraws it.
	// It calls shown after each attempt to show it, and pressed with a button's index.
	Hold(ctx context.Context, p Popup, shown func(error), pressed func(button int))
}
