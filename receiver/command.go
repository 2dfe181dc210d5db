package receiver

import (
	"context"
	"errors"
	"fmt"

	"github.com/lacode-dev/lacode/internal/argv"
)

// A Command is the Desktop of a program: an argv, never a shell. An argument
// that is exactly {title}, {body}, {urgency}, {icon}, {host} or {kind} becomes
// that text; if there is none, the title and the body are added at the end.
// Unless the argv has a --, text that starts with - or @ gets a space in front,
// so that the program cannot take it for an option or a file. The environment
// has each text exactly, as LACODE_TITLE and so on. A backslash before a
// placeholder stays before its text, as terminal-notifier needs.
type Command []string

// Show implements Desktop. A non-zero exit, or anything on stderr, is a failure.
func (c Command) Show(ctx context.Context, p Popup) (handle string, err error) {
	if len(c) == 0 {
		return "", errors.New("desktop.command is empty; name a program in config.json")
	}
	// Once started, the program may show the popup, so do not stop it if the sender leaves.
	err = argv.Run(context.WithoutCancel(ctx), c, argv.Texts{Title: p.Title, Body: p.Body, Urgency: p.Urgency, Icon: p.Icon, Host: p.Host, Kind: p.Kind})
	if err != nil {
		return "", fmt.Errorf("desktop.command failed (%w); mend it in config.json", err)
	}
	return "", nil
}

// Hold implements Desktop. A program has no buttons, so `lacode answer` takes the answer.
func (c Command) Hold(ctx context.Context, p Popup, shown func(error), _ func(int)) {
	keepTrying(ctx, func() error {
		_, err := c.Show(ctx, p)
		if err == nil {
			shown(nil)
			<-ctx.Done()
		}
		return err
	}, shown)
}
