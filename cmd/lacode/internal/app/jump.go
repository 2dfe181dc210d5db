package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/jump"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/platform"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/internal/service"
	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/tmux"
	"github.com/lacode-dev/lacode/internal/wire"
)

// raisePatience is how long a desktop may take to raise a window.
const raisePatience = 10 * time.Second

// Jumped says what became of a jump.
type Jumped struct {
	// Words are one line for the user.
	Words string
	// Attach is set if no tmux client was attached. Give it the caller's terminal and run it: it ends when the user detaches.
	Attach *exec.Cmd

	// unraised means that the pane has changed where the user may not see it.
	unraised bool
}

// Jump has the user's tmux client show a session's pane, raises its terminal, and marks the result as seen.
func (a *App) Jump(ctx context.Context, s Session) (Jumped, error) {
	var logins []jump.Login
	if !s.Here() {
		logins = jump.Outgoing(s.link.Name)
	}
	response, err := a.request(ctx, s, session.Request{Verb: session.Jump, Result: s.Result, Logins: jump.Describe(logins)})
	if err != nil {
		return Jumped{}, err
	}
	place, pid := "tmux "+s.Pane+" on "+s.Host, response.Client
	if s.Pane == "" {
		place = "its terminal"
	}
	if response.Login > 0 && response.Login <= len(logins) {
		pid = logins[response.Login-1].PID
	}
	if pid == 0 {
		return attaching(place, s.link)
	}
	note := ""
	if !response.Callers {
		note, err = a.bringForward(ctx, pid, s.Host)
	}
	switch {
	case errors.Is(err, errDetached):
		return attaching(place, nil)
	case err != nil && s.Pane == "":
		return Jumped{}, fmt.Errorf("it does not run in tmux, and its window was not raised: %w", err)
	case err != nil:
		return Jumped{Words: fmt.Sprintf("Selected %s, but its window was not raised: %v. Switch to it yourself.", place, err), unraised: true}, nil
	}
	return Jumped{Words: strings.TrimSpace("Jumped to " + place + ". " + note)}, nil
}

func attaching(place string, via *link.Host) (Jumped, error) {
	self, err := os.Executable()
	if err != nil {
		return Jumped{}, err
	}
	attach := exec.Command(self, "attach")
	if via != nil {
		attach.Args = append(attach.Args, "--host="+via.Name)
	}
	return Jumped{Words: "No terminal was attached to " + place + ", so lacode attached one.", Attach: attach}, nil
}

// errDetached means that a process is in a tmux of this machine's that has no client. Its pane is then the target for one.
var errDetached = errors.New("no terminal is attached")

// bringForward raises the terminal in which a local process runs. hint is a word of its title.
func (a *App) bringForward(ctx context.Context, pid int, hint string) (note string, err error) {
	shown, hidden, err := jump.Surface(ctx, pid, a.Getenv)
	switch {
	case err != nil || shown.Callers:
		return "", err
	case shown.PID == 0:
		return "", cmp.Or(a.rememberTarget("", hidden), errDetached)
	}
	return raise(ctx, shown.PID, hint)
}

// raise runs `lacode raise` with the environment of a process, which says what desktop and terminal that is on.
func raise(ctx context.Context, pid int, hint string) (note string, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, raisePatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, self, "raise", "--", strconv.Itoa(pid), hint)
	cmd.Env, cmd.WaitDelay = append([]string{}, running.Environ(pid)...), time.Second
	out, err := cmd.Output()
	said := wire.CleanLine(strings.TrimSpace(string(out)))
	if err != nil {
		return "", errors.New(cmp.Or(said, "the desktop did not answer"))
	}
	return said, nil
}

// showPane is the half of a jump that is done on the session's machine.
func (a *App) showPane(ctx context.Context, q session.Request) (response session.Response, err error) {
	r, err := a.store().Record(q.Session)
	if err != nil {
		return response, err
	}
	if q.Laptop != "" {
		response.Login, err = jump.ForLaptop(ctx, r.Facts, q.Logins)
	} else {
		var shown jump.Shown
		shown, err = jump.ForCaller(ctx, r.Facts, a.Getenv)
		response.Client, response.Callers = shown.PID, shown.Callers
	}
	if errors.Is(err, tmux.ErrGone) {
		err = fmt.Errorf("its tmux pane %s has gone; `lacode show %s` has what it last said", r.Pane.Name, q.Session)
	}
	if err == nil && response.Login == 0 && response.Client == 0 {
		err = a.rememberTarget(q.Laptop, r.Pane)
	}
	if err == nil && r.Unseen {
		_, _ = a.store().Do(ctx, session.Request{Verb: session.See, Session: q.Session, Result: q.Result}) // the jump is done all the same
	}
	return response, err
}

// JumpFromPopup is Jump for a click. With no client attached, it opens a terminal. host is a link's
// name, or else empty or this machine's name. The error is also for a pane that changed unseen: tell the user.
func (a *App) JumpFromPopup(ctx context.Context, host, sessionID string) error {
	s, err := a.sessionOn(host, sessionID)
	if err != nil {
		return err
	}
	// This process's own terminal, tmux and ssh are not where the user is.
	env := a.desktopEnvironment(ctx)
	clicked := *a
	clicked.Getenv = env.Get
	jumped, err := clicked.Jump(ctx, s)
	switch {
	case err != nil:
		return err
	case jumped.Attach != nil:
		return a.openTerminal(jumped, env)
	case jumped.unraised:
		return Unraised(jumped.Words)
	}
	return nil
}

// Unraised is JumpFromPopup's error when the pane has changed, and its window could not be raised. It is whole sentences.
type Unraised string

func (u Unraised) Error() string { return string(u) }

// sessionOn finds a session of one host by its whole id, so that a host's popup can only lead to that host's sessions.
func (a *App) sessionOn(host, id string) (Session, error) {
	_, unlinked := link.Named(a.Paths, host)
	here := host == "" || host == machine.Name() && unlinked != nil
	o, unread := a.Overview()
	for _, s := range o.Sessions {
		if s.ID == id && s.Here() == here && (here || s.Host == host) {
			return s, nil
		}
	}
	return Session{}, cmp.Or(unread, session.ErrGone)
}

// desktopEnvironment finds the variables of the user's desktop. A process that systemd, sshd or
// an agent has started needs that, since its own display is missing or stale.
func (a *App) desktopEnvironment(ctx context.Context) running.Environment {
	if platform.IsMac() && a.Getenv("SSH_ORIGINAL_COMMAND") == "" {
		return jump.OnDesktop(os.Environ(), a.Getenv) // a Mac has no display to find
	}
	desktop := jump.PopupServer(ctx, a.busAddresses())
	if !desktop.HasDisplay() {
		if manager, err := service.Connect(ctx, a.Getenv, a.Paths.Home); err == nil {
			defer manager.Close()
			desktop = manager.Getenv
		}
	}
	// Under sshd, a display of this process's own would be the host's.
	if !desktop.HasDisplay() && a.Getenv("SSH_ORIGINAL_COMMAND") == "" {
		desktop = a.Getenv
	}
	return jump.OnDesktop(os.Environ(), desktop)
}

// OpenTerminal runs a jump's Attach in a new terminal, for a caller that has none, such as a key of the desktop's.
func (a *App) OpenTerminal(ctx context.Context, jumped Jumped) error {
	if jump.Source(a.Getenv).HasDisplay() {
		return a.openTerminal(jumped, jump.OnDesktop(os.Environ(), a.Getenv))
	}
	return a.openTerminal(jumped, a.desktopEnvironment(ctx))
}

func (a *App) openTerminal(jumped Jumped, env running.Environment) error {
	if !jump.Source(env.Get).HasDisplay() {
		return errors.New("no terminal is attached to its tmux, and there is no desktop to open one on; run `lacode jump` in a terminal")
	}
	settings, _ := a.settings()
	terminal, err := jump.Terminal(settings.Desktop.Terminal, env)
	if err != nil {
		return err
	}
	return jump.Open(slices.Concat(terminal, jumped.Attach.Args, []string{"--window"}), env, service.Supervised(a.Getenv))
}
