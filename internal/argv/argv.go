// Package argv hands a notice to a program of the user's, without a shell.
package argv

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// TimeLimit is how long a program may run.
const TimeLimit = 15 * time.Second

// Texts are what a program is told of a notice.
type Texts struct{ Title, Body, Urgency, Icon, Host, Kind string }

// Run runs a command, which must not be empty. An argument that is exactly {title}, {body}, {urgency},
// {icon}, {host} or {kind} becomes that text; if there is none, the title and the body are added at the end.
// Unless the command has a --, text that starts with - or @ gets a space in front, so that the program cannot
// take it for an option or a file. The environment has each text exactly, as LACODE_TITLE and so on.
// A backslash before a placeholder stays before its text, as terminal-notifier needs.
// A non-zero exit, or anything on stderr, is a failure.
func Run(ctx context.Context, command []string, t Texts) error {
	args, env := slices.Clone(command[1:]), os.Environ()
	placed := false
	argument := func(text string) string {
		if strings.IndexAny(text, "-@") == 0 && !slices.Contains(command, "--") {
			return " " + text
		}
		return text
	}
	for name, text := range map[string]string{"title": t.Title, "body": t.Body, "urgency": t.Urgency, "icon": t.Icon, "host": t.Host, "kind": t.Kind} {
		env = append(env, "LACODE_"+strings.ToUpper(name)+"="+text)
		for i, arg := range command[1:] {
			switch arg {
			case "{" + name + "}":
				args[i], placed = argument(text), true
			case `\{` + name + "}":
				args[i], placed = `\`+text, true
			}
		}
	}
	if !placed {
		args = append(args, argument(t.Title), argument(t.Body))
	}
	ctx, cancel := context.WithTimeout(ctx, TimeLimit)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, command[0], args...)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = env, &stderr, 100*time.Millisecond
	err := cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil // it succeeded, and left a child to do the work
	}
	if said, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n"); said != "" {
		return errors.New(said)
	}
	return err
}
