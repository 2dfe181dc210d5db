package receiver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const commandLimit = 15 * time.Second

// A Command is the Desktop of a program: an argv, never a shell. An argument
// that is exactly {title}, {body}, {urgency}, {icon}, {host} or {kind} becomes
// that text; if there is none, the title and the body are added at the end.
// Unless the argv has a --, text that starts with - or @ gets a space in front,
// so that the program cannot take it for an option or a file. The environment
// has each text exactly, as LACODE_TITLE and so on.
type Command []string

// Show implements Desktop. A non-zero exit, or anything on stderr, is a failure.
func (c Command) Show(ctx context.Context, p Popup) (handle string, err error) {
	if len(c) == 0 {
		return "", errors.New("desktop.command is empty; name a program in config.json")
	}
	args, env := slices.Clone(c[1:]), os.Environ()
	placed := false
	argument := func(text string) string {
		if strings.IndexAny(text, "-@") == 0 && !slices.Contains(c, "--") {
			return " " + text
		}
		return text
	}
	for name, text := range map[string]string{"title": p.Title, "body": p.Body, "urgency": p.Urgency, "icon": p.Icon, "host": p.Host, "kind": p.Kind} {
		env = append(env, "LACODE_"+strings.ToUpper(name)+"="+text)
		for i, arg := range c[1:] {
			if arg == "{"+name+"}" {
				args[i], placed = argument(text), true
			}
		}
	}
	if !placed {
		args = append(args, argument(p.Title), argument(p.Body))
	}
	// Once started it may show the popup, so a sender that leaves does not stop it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commandLimit)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, c[0], args...)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = env, &stderr, 100*time.Millisecond
	err = cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil // it succeeded, and left a child to show the popup
	}
	if said, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n"); said != "" {
		err = errors.New(said)
	}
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
