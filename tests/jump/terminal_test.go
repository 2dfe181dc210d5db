package jump_test

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/lacode-dev/lacode/tests/rig"
)

const (
	// oddName is a tmux session's. It would be an option to ssh or xterm, and two commands to a shell.
	oddName = "-e oddity `touch ran`; touch ran"
	// notingTerminal is an xterm that notes how it was started.
	notingTerminal = "#!/bin/sh\nprintf '%s\\n' \"$@\" >~/arguments; env >~/environment; shift; exec xterm -e \"$@\"\n"
)

func (w *world) openingATerminal() {
	ada, host := w.ada, w.host
	w.step("with no terminal of its own, it opens the desktop's", func() {
		client := host.await(func() {
			w.jump(ada.With("TERMINAL=xterm"), host.id, "No terminal was attached to tmux work:1.1 on devbox, so lacode attached one.")
		})
		host.expect(client, "work:1.1")
	})

	w.step("a desktop.terminal that is missing", func() {
		w.configure(`["no-such-terminal"]`)
		w.refused(ada, host.id, "desktop.terminal names no-such-terminal, which is not installed")
	})

	ada.Write("my terminal", notingTerminal)
	ada.Run("chmod", "+x", "my terminal")
	w.configure(fmt.Sprintf(`[%q, "its own flag"]`, ada.Path("my terminal")))

	w.step("a click opens desktop.terminal, with no word of the host's", func() {
		host.tmux("rename-session", "-t", "work", "--", oddName)
		host.awaitName(oddName + ":1.1")
		client := host.await(w.finishAndClick)
		host.expect(client, oddName+":1.1")
		w.expectFixedCommand()
		w.Laptop.AwaitSession("the result to be seen", func(s rig.Session) bool { return s.ID == host.id && !s.Unseen })
		host.tmux("rename-session", "-t", host.pane, "work")

		// The tunnel has started that terminal, which must outlive it. The next click finds it.
		terminal := ada.PIDs("xterm -e " + ada.Path(".local/bin/lacode") + " attach")
		w.Laptop.Systemctl("restart", "lacode-tunnel@devbox")
		w.Laptop.AwaitLink(true)
		host.lookAway()
		w.screen.cover()
		w.finishAndClick()
		w.Await("the keyboard to be with the same terminal", func() bool { return slices.Contains(terminal, w.screen.focused()) })
		host.expect(client, "work:1.1")
		host.awaitName("work:1.1")
	})
}

// finishAndClick has the agent finish, and clicks on the text of that popup.
func (w *world) finishAndClick() {
	w.T.Helper()
	w.ada.Run("dunstctl", "close-all")
	w.clicks++
	reply := fmt.Sprintf("Result %d is ready.", w.clicks)
	w.host.agent.Begin(w.host.title)
	w.host.agent.Finish(w.host.title, reply)
	popup := w.Laptop.AwaitPopup(reply)
	w.Laptop.AwaitSession("that result", func(s rig.Session) bool { return s.Text == reply && !s.Stale })
	w.Laptop.Click(popup)
}

// expectFixedCommand checks the terminal that desktop.terminal has opened, and all that runs in it.
func (w *world) expectFixedCommand() {
	w.T.Helper()
	want := []string{"its own flag", w.ada.Path(".local/bin/lacode"), "attach", "--host=devbox", "--window", ""}
	if got := strings.Split(w.ada.Read("arguments"), "\n"); !slices.Equal(got, want) {
		w.T.Errorf("the terminal got the arguments %q", got)
	}
	if len(w.ada.PIDs("lacode attach --laptop")) == 0 {
		w.T.Error("no ssh is to be seen, so its arguments cannot be checked")
	}
	for _, word := range []string{"oddity", w.host.id, w.host.title, "shop"} {
		if pids := w.ada.PIDs(word); len(pids) > 0 || strings.Contains(w.ada.Read("environment"), word) {
			w.T.Errorf("the host's %q is in the terminal's environment, or in the arguments of %v", word, pids)
		}
	}
	for _, file := range []string{w.ada.Path("ran"), w.Devbox.Path("ran")} {
		if _, err := os.Stat(file); err == nil {
			w.T.Errorf("a tmux session's name has made %s", file)
		}
	}
}
