// Package tmux finds the pane in which an agent runs, and who looks at it, and shows it to a client.
package tmux

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/running"
)

const (
	// patience is the timeout for calls made on the way to a notice, so that a stuck tmux cannot
	// hold it back.
	patience = time.Second
	// longestPatience is the timeout for what the user has asked for, and would rather wait for.
	longestPatience = 5 * time.Second
)

// Socket reads the server's socket from the value of $TMUX.
func Socket(variable string) string {
	socket, _, _ := strings.Cut(variable, ",")
	return socket
}

// Command makes a client of the server on a socket. It runs the server's own
// program, since PATH may hold no tmux, or one whose protocol is another.
func Command(ctx context.Context, socket string, args ...string) *exec.Cmd {
	program, name := running.Listener(socket)
	if !strings.Contains(name, "tmux") {
		program = "tmux"
	}
	cmd := exec.CommandContext(ctx, program, append([]string{"-u", "-S", socket}, args...)...)
	cmd.Args[0] = "tmux"
	return cmd
}

// run gives the output of a tmux command.
func run(ctx context.Context, socket string, args ...string) (string, error) {
	if socket == "" {
		return "", errors.New("there is no tmux here")
	}
	ctx, cancel := context.WithTimeout(ctx, longestPatience)
	defer cancel()
	tmux := Command(ctx, socket, args...)
	tmux.WaitDelay = patience // a stuck server keeps the client's output open
	out, err := tmux.Output()
	var refused *exec.ExitError
	switch {
	case err != nil && ctx.Err() != nil:
		return "", errors.New("tmux does not answer; see whether its server is stopped")
	case errors.As(err, &refused):
		return "", fmt.Errorf("tmux failed: %s", cmp.Or(strings.TrimSpace(string(refused.Stderr)), err.Error()))
	case err != nil:
		return "", fmt.Errorf("cannot run tmux: %w", err)
	}
	return string(out), nil
}

// query gives the fields of each row of a tmux listing. Random marks divide the rows and the
// fields, because the name of a pane's folder can hold any character.
func query(ctx context.Context, socket string, command []string, fields ...string) (rows [][]string, err error) {
	rowMark, fieldMark := rand.Text(), rand.Text()
	format := rowMark + "#{" + strings.Join(fields, "}"+fieldMark+"#{") + "}"
	out, err := run(ctx, socket, slices.Concat(command, []string{"-F", format})...)
	for text := range strings.SplitSeq(out, rowMark) {
		if row := strings.Split(strings.TrimSuffix(text, "\n"), fieldMark); len(row) == len(fields) {
			rows = append(rows, row)
		}
	}
	return rows, err
}
