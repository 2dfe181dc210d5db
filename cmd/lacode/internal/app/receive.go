package app

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"time"

	"github.com/lacode-dev/lacode/internal/bus"
	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/mailbox"
	"github.com/lacode-dev/lacode/internal/mute"
	"github.com/lacode-dev/lacode/internal/platform"
	"github.com/lacode-dev/lacode/internal/troublelog"
	"github.com/lacode-dev/lacode/internal/wire"
	"github.com/lacode-dev/lacode/receiver"
)

func (a *App) recordedDesktop() (d link.Desktop) {
	_ = disk.Load(link.DesktopFile(a.Paths), &d) // without it, the defaults hold
	return d
}

// settings loads config.json and its warnings. It also finds the file under sshd and systemd, which lack the user's XDG_CONFIG_HOME.
func (a *App) settings() (config.Config, []string) {
	p := a.Paths
	if recorded := a.recordedDesktop().ConfigHome; recorded != "" && a.Getenv("XDG_CONFIG_HOME") == "" {
		p.ConfigHome = recorded
	}
	return config.Load(p)
}

func (a *App) busAddresses() []string { return bus.Addresses(a.Getenv, a.recordedDesktop().Bus) }

// screen is this platform's desktop. lasting says that the process stays after a notice is shown.
func (a *App) screen(lasting bool) receiver.Screen {
	if platform.IsMac() {
		return &receiver.Mac{Lasting: lasting}
	}
	return &receiver.DBus{Addresses: a.busAddresses, Lasting: lasting}
}

func (a *App) canShow() bool {
	settings, _ := a.settings()
	return len(settings.Desktop.Command) > 0 || platform.IsMac() || len(a.busAddresses()) > 0
}

// checkDesktop says why no popup could be shown now.
func (a *App) checkDesktop(ctx context.Context) error {
	if settings, _ := a.settings(); len(settings.Desktop.Command) > 0 {
		if _, err := exec.LookPath(settings.Desktop.Command[0]); err != nil {
			return fmt.Errorf("desktop.command cannot run (%w); mend it in config.json", err)
		}
		return nil
	}
	session := a.screen(false)
	defer session.Close()
	return session.Check(ctx)
}

// Inbox is the receiver's state, for reading the log and answering prompts.
func (a *App) Inbox() receiver.Receiver {
	return receiver.Receiver{Dir: a.Paths.State("inbox"), Mutes: a.mutes(), Tower: a.store().Tower()}
}

// receiver returns the receiver for a screen. It reads the settings each time, so that a change needs no restart.
func (a *App) receiver(session receiver.Screen) receiver.Receiver {
	settings, _ := a.settings()
	r := a.Inbox()
	r.Desktop, r.Burst, r.Remind, r.Log = session, settings.Desktop.Burst, time.Duration(settings.Notify.Remind), a.Log
	r.Silent, r.TitlesOnly, r.NoButtons = !settings.Notify.Sounds, settings.Notify.TitlesOnly, !settings.Notify.Buttons
	r.Switches, r.Sessions = switches(settings.Notify), popupSessions{a}
	if len(settings.Desktop.Command) > 0 {
		r.Desktop = receiver.Command(settings.Desktop.Command)
	}
	return r
}

func switches(n config.Notify) receiver.Switches {
	return receiver.Switches{
		NoDone: !n.Done, NoError: !n.Error, NoLimit: !n.Limit, NoQuestion: !n.Question, NoPermission: !n.Permission,
		MinDuration: time.Duration(n.MinDuration), QuietWhenTyping: n.QuietWhenTyping,
	}
}

// proveHere shows a test notice on this machine. It skips the outbox, so that a failure comes with its cause.
func (a *App) proveHere(ctx context.Context) error {
	session := a.screen(false)
	defer session.Close()
	payload, _ := wire.Encode(testNotice())
	r := a.receiver(session)
	r.Log = nil            // the caller reports the error
	r.Mutes = mute.Store{} // the user has asked for this popup
	return r.Serve(ctx, "", payload, nil, io.Discard)
}

// Receive shows one notice that came through sshd. It is the forced command of a host's key.
func (a *App) Receive(ctx context.Context, host string, stdin io.Reader, stdout io.Writer) error {
	session := a.screen(false)
	defer session.Close()
	r := a.receiver(session)
	r.Log = a.hostLog(host) // stderr goes to the host
	if linked, err := link.Named(a.Paths, host); err == nil {
		r.Handover = a.handoverFolder(linked)
	}
	if r.Handover == "" || !mailbox.Box(r.Handover).Attended() {
		defer a.ResumeSummary() // no tunnel is there to show it
	}
	return r.Serve(ctx, host, a.Getenv("SSH_ORIGINAL_COMMAND"), stdin, stdout)
}

// hostLog returns the log in which the laptop notes what it drops or retries on one link.
func (a *App) hostLog(name string) *slog.Logger {
	return troublelog.New(func() string {
		if host, err := link.Named(a.Paths, name); err == nil {
			return host.File(a.Paths, "")
		}
		return a.Inbox().Dir
	})
}

// LogForHost makes a.Log write its warnings to the host's own file too.
func (a *App) LogForHost(name string) {
	a.Log = slog.New(slog.NewMultiHandler(a.Log.Handler(), a.hostLog(name).Handler()))
}

// CloseAbandoned closes the popups of the prompts that a killed tunnel has left on the screen.
func (a *App) CloseAbandoned(ctx context.Context) {
	session := a.screen(false)
	defer session.Close()
	a.receiver(session).CloseAbandoned(ctx)
}
