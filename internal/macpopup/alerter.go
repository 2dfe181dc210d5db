package macpopup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/lacode-dev/lacode/internal/platform"
	"github.com/lacode-dev/lacode/internal/wire"
)

const (
	alerter = "alerter"
	// groupPrefix marks lacode's popups. alerter takes the group ALL for every popup of the app that it poses as.
	groupPrefix = "lacode-"
	// deliveryTime is ample for alerter to start and hand its popup to macOS.
	deliveryTime = 5 * time.Second
	// exitPatience is how long it has to withdraw its popup.
	exitPatience = 2 * time.Second
)

// An Alerter shows popups through the program of that name, with one process for each. The zero value is ready.
type Alerter struct {
	// mu guards checked, the last file that was found to be new enough.
	mu      sync.Mutex
	checked os.FileInfo
}

// Check says why alerter cannot be used. It looks anew each time, so that installing it needs no restart.
func (a *Alerter) Check(ctx context.Context) error {
	path, err := platform.Find(alerter)
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	file, _ := os.Stat(path) // if this fails, the version is only checked again
	if os.SameFile(file, a.checked) {
		return nil
	}
	// Before release 26 it knew only single dashes, and would show a popup in answer to --help alone.
	help, err := platform.Output(ctx, alerter, "--help", "-help")
	if !strings.Contains(help, "--actions") {
		return cmp.Or(err, errors.New("alerter is older than release 26"))
	}
	a.checked = file
	return nil
}

// Options are what alerter can do and osascript cannot.
type Options struct {
	// Buttons are labels that differ from each other, and have been through Label.
	Buttons []string
	// Replaces is the Group of a popup whose place this one takes.
	Replaces string
	// Timeout ends the popup and its process, which polls all the time and is known to grow.
	Timeout time.Duration
}

// Label makes a text fit for a button. alerter would split it at a comma, so that becomes one of full width.
func Label(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, ",", "，")) }

// An Alert is one popup, and the process that waits for its end.
type Alert struct {
	// Group names the popup, also to other processes.
	Group string
	// Done is closed when the process has ended. Only then do Ending and Err count.
	Done   chan struct{}
	Ending Ending
	Err    error

	process *os.Process
	started time.Time
}

// Start runs alerter, which does not say when its popup is up.
func (a *Alerter) Start(ctx context.Context, p Popup, o Options) (*Alert, error) {
	if err := a.Check(ctx); err != nil {
		return nil, err
	}
	path, err := platform.Find(alerter)
	if err != nil {
		return nil, err
	}
	alert := &Alert{Group: o.Replaces, Done: make(chan struct{}), started: time.Now()}
	if !isGroup(alert.Group) {
		alert.Group = groupPrefix + wire.NewID(16)
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(path, arguments(p, o, alert.Group)...)
	// alerter refuses an empty body.
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = strings.NewReader(cmp.Or(p.Body, " ")), &stdout, &stderr, time.Second
	// A signal to lacode's process group, from launchd or a terminal, must not take its notices away.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot run alerter: %w", err)
	}
	alert.process = cmd.Process
	go func() {
		defer close(alert.Done)
		if err := cmd.Wait(); err != nil {
			alert.Err = platform.Failure(alerter, err, stderr.String())
			return
		}
		alert.Ending, alert.Err = parseEnding(stdout.Bytes(), o.Buttons)
	}()
	return alert, nil
}

// arguments builds alerter's command line. It joins each text to its option, so that none can be
// taken for an option itself.
func arguments(p Popup, o Options, group string) []string {
	args := []string{"--json", "--group=" + group, "--timeout=" + strconv.Itoa(int(o.Timeout.Seconds())), "--title=" + cmp.Or(p.Title, " ")}
	if p.Subtitle != "" {
		args = append(args, "--subtitle="+p.Subtitle)
	}
	if p.Sound {
		args = append(args, "--sound=default")
	}
	if len(o.Buttons) > 0 {
		args = append(args, "--actions="+strings.Join(o.Buttons, ","))
	}
	return args
}

func isGroup(name string) bool { return strings.HasPrefix(name, groupPrefix) }

// Withdraw takes the popup off the screen, and ends its process.
func (a *Alert) Withdraw() {
	_ = a.process.Signal(syscall.SIGTERM)
	select {
	case <-a.Done:
	case <-time.After(exitPatience):
		_ = a.process.Kill()
	}
	// A process that was just starting, or was killed, has left its popup behind.
	Remove(a.Group)
}

// Release ends the process, and leaves the popup in Notification Center, where a click then does
// nothing. A process that has just started is first given time to deliver the popup. If the caller
// exits before that, alerter's own timeout ends the process.
func (a *Alert) Release() {
	if early := deliveryTime - time.Since(a.started); early > 0 {
		time.AfterFunc(early, a.Release)
		return
	}
	_ = a.process.Kill()
}

// Remove takes away the popup of a group, whichever process has shown it.
func Remove(group string) {
	if !isGroup(group) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), exitPatience)
	defer cancel()
	_, _ = platform.Output(ctx, alerter, "--remove="+group) // nothing else could remove it
}
