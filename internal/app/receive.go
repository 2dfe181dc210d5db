package app

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/internal/bus"
	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/receiver"
)

func (a *App) recordedDesktop() (d link.Desktop) {
	_ = disk.Load(link.DesktopFile(a.Paths), &d) // without it, the defaults hold
	return d
}

// settings also works under sshd and systemd, which lack the user's XDG_CONFIG_HOME.
func (a *App) settings() (config.Config, []string) {
	p := a.Paths
	if recorded := a.recordedDesktop().ConfigHome; recorded != "" && a.Getenv("XDG_CONFIG_HOME") == "" {
		p.ConfigHome = recorded
	}
	return config.Load(p)
}

func (a *App) busAddresses() []string { return bus.Addresses(a.Getenv, a.recordedDesktop().Bus) }

func (a *App) sessionBus() *receiver.DBus { return &receiver.DBus{Addresses: a.busAddresses} }

func (a *App) canShow() bool {
	settings, _ := a.settings()
	return len(settings.Desktop.Command) > 0 || len(a.busAddresses()) > 0
}

// checkDesktop says why no popup could be shown now.
func (a *App) checkDesktop(ctx context.Context) error {
	if settings, _ := a.settings(); len(settings.Desktop.Command) > 0 {
		if _, err := exec.LookPath(settings.Desktop.Command[0]); err != nil {
			return fmt.Errorf("desktop.command cannot run (%w); mend it in config.json", err)
		}
		return nil
	}
	session := a.sessionBus()
	defer session.Close()
	return session.Check(ctx)
}

// Inbox is the receiver's state, for reading the log and answering prompts.
func (a *App) Inbox() receiver.Receiver { return receiver.Receiver{Dir: a.Paths.State("inbox")} }

// receiver reads the settings anew, so that a change needs no restart.
func (a *App) receiver(session *receiver.DBus) receiver.Receiver {
	settings, _ := a.settings()
	r := a.Inbox()
	r.Desktop, r.Burst = session, settings.Desktop.Burst
	r.Silent, r.TitlesOnly, r.NoButtons = !settings.Notify.Sounds, settings.Notify.TitlesOnly, !settings.Notify.Buttons
	if len(settings.Desktop.Command) > 0 {
		r.Desktop = receiver.Command(settings.Desktop.Command)
	}
	return r
}

// proveHere goes straight to the receiver, so that a failure comes with its cause.
func (a *App) proveHere(ctx context.Context) error {
	session := a.sessionBus()
	defer session.Close()
	payload, _ := wire.Encode(testNotice())
	return a.receiver(session).Serve(ctx, "", payload, nil, io.Discard)
}

// Receive is the forced command.
func (a *App) Receive(ctx context.Context, host string, stdin io.Reader, stdout io.Writer) error {
	session := a.sessionBus()
	defer session.Close()
	return a.receiver(session).Serve(ctx, host, a.Getenv("SSH_ORIGINAL_COMMAND"), stdin, stdout)
}

// Prompt finds a waiting prompt by its id, or by HOST/ID.
func (a *App) Prompt(id string) (receiver.Prompt, error) {
	found := slices.DeleteFunc(a.Inbox().Waiting(), func(p receiver.Prompt) bool {
		return !strings.EqualFold(p.ID, id) && p.Host+"/"+p.ID != id
	})
	switch len(found) {
	case 0:
		return receiver.Prompt{}, fmt.Errorf("no prompt %s is waiting, so it is too late if there was one; `lacode status` lists those that are", id)
	case 1:
		return found[0], nil
	}
	return receiver.Prompt{}, fmt.Errorf("%d prompts have the id %s; say which, as in %s/%s", len(found), id, found[0].Host, found[0].ID)
}
