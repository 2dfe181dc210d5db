package jump_test

import (
	"strconv"
	"strings"

	"github.com/lacode-dev/lacode/tests/rig"
)

func (w *world) theBellFlag() {
	host := w.host
	flagged := func() string { return host.tmux("list-windows", "-a", "-f", "#{window_bell_flag}", "-F", "#S:#I") }
	w.step("a pane that waits has the bell flag until a jump", func() {
		client, _ := w.login(w.ada, attachTo("work", "ssh", "-t", "devbox")...)
		host.finish()
		if got := flagged(); got != "" {
			w.T.Fatalf("before any prompt, %q has the flag", got)
		}
		before := host.tmux("capture-pane", "-p", "-t", host.pane)
		host.agent.Begin(host.title)
		host.agent.Ask(host.title, "make deploy")
		w.Await("the flag on the agent's window alone", func() bool { return flagged() == "work:1" })
		host.expect(client, "work:0.0")

		w.jump(w.ada, host.id, jumped)
		if got := flagged(); got != "" {
			w.T.Errorf("after the jump, %q has the flag", got)
		}
		w.Laptop.AwaitState(host.title, "waiting")
		if after := host.tmux("capture-pane", "-p", "-t", host.pane); after != before || len(host.agent.Calls("permit")) > 0 {
			w.T.Errorf("the prompt was answered, or the pane has changed from %q to %q", before, after)
		}
		host.agent.Settle("make deploy")
	})
}

// finishOutsideTmux gives an agent of this process, or of one with no terminal if pid is 0, a result. It returns the session's id.
func (w *world) finishOutsideTmux(user *rig.User, pid int, title string) string {
	agent := user.StartAgentAs(pid)
	agent.Begin(title)
	agent.Finish(title, "All done.")
	return w.Laptop.AwaitState(title, "done").ID
}

// plainTerminal opens an xterm, through a login if one is given, and returns the process that the owner has in it.
func (w *world) plainTerminal(viewer, owner *rig.User, login ...string) (terminal *rig.Process, pid int) {
	owner.Write("pid", "")
	owner.Write("stay", "echo $$ >pid; exec sleep infinity")
	terminal = w.screen.xterm(viewer, append(login, "sh", "stay")...)
	w.T.Cleanup(func() { _ = terminal.Kill() })
	w.Await("a process in the terminal", func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(owner.Read("pid")))
		return pid != 0
	})
	return terminal, pid
}

func (w *world) withoutTmux() {
	for name, c := range map[string]struct {
		owner *rig.User
		login []string
	}{
		"no tmux, in this laptop's login":      {w.Devbox, []string{"ssh", "-t", "devbox"}},
		"no tmux, in a terminal of the laptop": {w.ada, nil},
	} {
		w.step(name, func() {
			terminal, pid := w.plainTerminal(w.ada, c.owner, c.login...)
			id := w.finishOutsideTmux(c.owner, pid, name)
			w.screen.cover()
			w.jump(w.ada, id, "Jumped to its terminal.")
			w.screen.expectFocus(terminal)
		})
	}
	w.step("no tmux, in another laptop's login or in no terminal", func() {
		_, theirs := w.plainTerminal(w.bea, w.Devbox, "ssh", "-t", "devbox")
		for title, pid := range map[string]int{"Theirs": theirs, "Headless": 0} {
			w.refused(w.ada, w.finishOutsideTmux(w.Devbox, pid, title), "it does not run in tmux")
			if !w.Laptop.AwaitState(title, "done").Unseen {
				w.T.Errorf("%s: a jump that failed has marked the result as seen", title)
			}
		}
	})
}

// panesThatChange leaves the host without tmux, and the link down.
func (w *world) panesThatChange() {
	host := w.host
	w.step("a pane that was moved, and then closed", func() {
		client, _ := w.login(w.ada, attachTo("work", "ssh", "-t", "devbox")...)
		host.tmux("break-pane", "-d", "-s", host.pane, "-t", "other:7")
		host.awaitName("other:7")
		w.jump(w.ada, host.id, "Jumped to tmux other:7 on devbox.")
		host.expect(client, "other:7.0")

		host.tmux("switch-client", "-c", client, "-t", "work", ";", "kill-pane", "-t", host.pane)
		host.finish()
		w.refused(w.ada, host.id, "its tmux pane other:7 has gone; `lacode show "+host.id+"`")
		host.expect(client, "work:0.0")
		if !host.unseen() {
			w.T.Error("a jump that failed has marked the result as seen")
		}
	})
	w.step("a tmux server that has ended", func() {
		server := host.tmux("display-message", "-p", "#{pid}")
		host.tmux("kill-server")
		w.Await("the server's end", func() bool { return w.Devbox.Read("/proc/"+server+"/cmdline") == "" })
		w.refused(w.ada, host.id, "has gone")
	})
	w.Step("the link is down", func() {
		w.Wire.Refuse(1 << 30)
		w.Wire.Reset()
		w.Laptop.AwaitLink(false)
		w.refused(w.ada, host.id, "the link is down, so nothing was sent")
	})
}
