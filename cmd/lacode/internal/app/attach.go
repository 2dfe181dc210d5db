package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/tmux"
)

// A target is the pane of the last jump that found no client. It stays on the
// pane's own machine, so that nothing of a host's is in the command that attaches.
type target struct {
	Pane tmux.Pane `json:"pane"`
}

// targetFile is where a laptop's target is stored, or this machine's own if laptop is empty.
func (a *App) targetFile(laptop string) string {
	const name = "jump.json"
	if laptop == "" {
		return a.Paths.State(name)
	}
	return link.Marker{Laptop: laptop}.File(a.Paths, name)
}

func (a *App) rememberTarget(laptop string, pane tmux.Pane) error {
	if err := disk.Replace(a.targetFile(laptop), target{pane}); err != nil {
		return fmt.Errorf("no terminal is attached, and the pane cannot be noted for one (%w); attach to %s yourself", err, pane.Name)
	}
	return nil
}

// AttachHere makes the tmux client for the last jump of a laptop's, or of this machine's if laptop is empty.
func (a *App) AttachHere(ctx context.Context, laptop string) (*exec.Cmd, error) {
	if err := link.CheckID(laptop); laptop != "" && err != nil {
		return nil, err
	}
	var last target
	if err := disk.Load(a.targetFile(laptop), &last); err != nil {
		return nil, errors.New("no jump is waiting for a terminal here; run `lacode jump` again")
	}
	pane, err := last.Pane.Find(ctx)
	if err != nil {
		return nil, err
	}
	attach := pane.Attach(context.WithoutCancel(ctx))
	// tmux refuses to be nested while $TMUX is set, and a caller inside another server wants just that.
	attach.Env = os.Environ()
	if tmux.Socket(a.Getenv("TMUX")) != pane.Socket {
		attach.Env = slices.DeleteFunc(attach.Env, func(entry string) bool { return strings.HasPrefix(entry, "TMUX=") })
	}
	return attach, nil
}

// AttachOver makes the ssh that runs AttachHere on a host. It is the user's own login, and never uses a tunnel key.
// inWindow is for a terminal that lacode has opened, which lacks what the user's shell would have set up for ssh.
func (a *App) AttachOver(ctx context.Context, name string, inWindow bool) (*exec.Cmd, error) {
	host, err := link.Named(a.Paths, name)
	if err != nil {
		return nil, err
	}
	ssh := link.TerminalSSH(name)
	if inWindow {
		ssh = host.SSH(ctx, a.Paths, a.Getenv)
	}
	args := []string{"-t"}
	// ssh refuses a command if its config has one too. Before 7.6 it knows no such option.
	const noCommand = "-oRemoteCommand=none"
	if exec.CommandContext(ctx, ssh.Program, "-F", os.DevNull, noCommand, "-G", "localhost").Run() == nil {
		args = append(args, noCommand)
	}
	attach := exec.Command(ssh.Program, append(args, "--", name, link.RemoteCommand("exec ~/.local/bin/lacode attach --laptop "+host.Laptop))...)
	attach.Env = ssh.Env
	return attach, nil
}
