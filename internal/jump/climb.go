package jump

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/platform"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/tmux"
)

// maxNesting is the most nested tmux servers that Surface follows, since they may be attached to
// one another.
const maxNesting = 4

// Surface brings a process to the front of each local tmux that it runs in. It returns the process
// that is then on a real terminal. If a tmux has no client, it returns that tmux's pane instead.
func Surface(ctx context.Context, pid int, getenv func(string) string) (shown Shown, hidden tmux.Pane, err error) {
	shown.PID = pid
	for range maxNesting {
		pane, inTmux := paneOf(ctx, shown.PID)
		if shown.Callers || !inTmux {
			break
		}
		shown, err = showHere(ctx, pane, getenv)
		if err != nil || shown.PID == 0 {
			return Shown{}, pane.Pane, err
		}
	}
	return shown, tmux.Pane{}, nil
}

// paneOf finds the pane whose terminal a process reads. $TMUX alone proves nothing: a
// terminal that was started from a pane inherits it, and a nested client has had it removed.
func paneOf(ctx context.Context, pid int) (_ tmux.Found, found bool) {
	line := running.Lineage(pid)
	for _, p := range line {
		if socket := tmux.Socket(running.Environ(p.PID).Get("TMUX")); socket != "" && p.Input == line[0].Input {
			pane, err := tmux.FindOn(ctx, socket, p.Input)
			return pane, err == nil
		}
	}
	// macOS hides the variables of its own ssh and shells. A tmux above them is then tried at the usual socket.
	if platform.IsMac() && slices.ContainsFunc(line, func(p running.Info) bool { return p.Input == "" && strings.Contains(p.Name, "tmux") }) {
		socket, _ := filepath.EvalSymlinks(fmt.Sprintf("/tmp/tmux-%d/default", os.Getuid())) // as $TMUX spells it
		pane, err := tmux.FindOn(ctx, socket, line[0].Input)
		return pane, err == nil
	}
	return tmux.Found{}, false
}
