package installer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/pattern"
	"github.com/lacode-dev/lacode/internal/wire"
)

// startUpFiles are those that run before a command over ssh, from the home.
const startUpFiles = ".bashrc .zshenv .tcshrc .cshrc .config/fish/config.fish .ssh/rc"

// takesOver matches what grep -n prints of a line that starts another shell, reads input or ends the shell.
var takesOver = pattern.Lazy(`(?m)^(\.[\w./]+):(\d+):[ \t]*((?:[^#\n]*(?:[;&|]|\bthen)[ \t]*)?(?:\w+=\S*[ \t]+)*` +
	`(?:exec[ \t]+[^<>\d\s]|(?:\S*/)?(?:read|exit|bash|zsh|fish|nu|tmux|screen|zellij)(?:[ \t;]|$)).*)`)

// explainStartUp returns the error for a shell that did not run the command it
// was given, and names the lines of its start-up files that may be the cause.
// exit is how the shell ended.
func (h *host) explainStartUp(ctx context.Context, exit error) error {
	trouble := "the shell on " + h.ssh.Host + " does not run the command that it is given"
	if exit != nil {
		trouble += " (" + exit.Error() + ")"
	}
	// The search goes as the command and as the input, since either may be the one that runs.
	search := link.RemoteCommand(`cd; grep -n -w -E "exec|read|exit|bash|zsh|fish|nu|tmux|screen|zellij" ` + startUpFiles + " 2>/dev/null")
	output, _ := h.ssh.Run(ctx, search, strings.NewReader("\n\n\n"+search+"\n"))
	const fix = "run only in interactive shells (in sh: `case $- in *i*) … ;; esac`)"
	found := takesOver().FindAllStringSubmatch(output, -1)
	if len(found) == 0 {
		return fmt.Errorf("%s; look for a forced command, or for a line in ~/.bashrc, ~/.zshenv, ~/.tcshrc or config.fish there "+
			"that starts another program, and have it %s", trouble, fix)
	}
	var suspects []string
	for _, line := range found {
		suspect := fmt.Sprintf("line %s of ~/%s (%s)", line[2], line[1], wire.Cut(wire.CleanLine(strings.TrimSpace(line[3])), 80))
		if !slices.Contains(suspects, suspect) { // the search may have run twice
			suspects = append(suspects, suspect)
		}
	}
	const most = 3
	suspects = suspects[max(0, len(suspects)-most):]
	return fmt.Errorf("%s; have %s there %s", trouble, strings.Join(suspects, " or "), fix)
}
