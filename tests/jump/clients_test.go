package jump_test

import (
	"strings"

	"github.com/lacode-dev/lacode/tests/rig"
)

func (w *world) choosingAClient() {
	ada, bea, host := w.ada, w.bea, w.host
	w.step("none attached: it attaches in its own terminal", func() {
		client, _ := w.login(ada, ada.Path(".local/bin/lacode"), "jump", host.id[:3])
		host.expect(client, "work:1.1")
		if host.unseen() {
			w.T.Error("the result is still unseen")
		}
	})

	w.step("two laptops, a split pane and another workspace", func() {
		mine, terminal := w.login(ada, attachTo("other", "ssh", "-t", "devbox")...)
		theirs, _ := w.login(bea, attachTo("other", "ssh", "-t", "devbox")...)
		w.screen.toWorkspace(1)
		w.screen.cover()
		host.finish()
		logins := strings.Count(w.Devbox.Read("/run/rig/devbox_sshd.log"), "Accepted")
		w.jump(ada, host.id, jumped)
		host.expect(mine, "work:1.1")
		host.expect(theirs, "other:0.0")
		w.screen.expectFocus(terminal)
		if now := strings.Count(w.Devbox.Read("/run/rig/devbox_sshd.log"), "Accepted"); now != logins || logins == 0 {
			w.T.Errorf("the host had %d logins before the jump, and %d after", logins, now)
		}
		if host.unseen() {
			w.T.Error("the result is still unseen")
		}
	})

	w.step("two clients of one laptop: the one on the pane's session", func() {
		near, terminal := w.login(ada, attachTo("work", "ssh", "-t", "devbox")...)
		far, _ := w.login(ada, attachTo("other", "ssh", "-t", "devbox")...)
		w.jump(ada, host.id, jumped)
		host.expect(near, "work:1.1")
		host.expect(far, "other:0.0")
		w.screen.expectFocus(terminal)
	})

	w.step("a login beside another laptop's client is not taken for it", func() {
		shell := w.screen.xterm(ada, "ssh", "-t", "devbox", "touch logged-in; exec sleep 600")
		defer func() { _ = shell.Kill() }()
		w.Await("the login", func() bool { return w.Devbox.Try("test", "-e", "logged-in").Status == 0 })
		theirs, _ := w.login(bea, attachTo("other", "ssh", "-t", "devbox")...)
		mine, _ := w.login(ada, ada.Path(".local/bin/lacode"), "jump", host.id)
		host.expect(mine, "work:1.1")
		host.expect(theirs, "other:0.0")
	})

	w.step("on the host, inside tmux and outside", func() {
		bystander, _ := w.login(bea, attachTo("work", "ssh", "-t", "devbox")...)
		typist, _ := w.login(ada, attachTo("other", "ssh", "-t", "devbox")...)
		host.tmux("send-keys", "-t", "other:0", "~/.local/bin/lacode jump "+host.id, "Enter")
		w.Await("the typist's client to move", func() bool { return host.shows(typist) == "work:1.1" })
		host.tmux("switch-client", "-c", bystander, "-t", "other")
		host.lookAway()
		attached, _ := w.login(ada, "ssh", "-t", "devbox", ".local/bin/lacode", "jump", host.id)
		host.expect(attached, "work:1.1")
		host.expect(bystander, "other:0.0")
	})
}

// The rig's link changes a connection's source port, as NAT does. Port 2201 is the host's sshd itself.
func (w *world) waysToLogIn() {
	ada, host := w.ada, w.host
	ada.Write(".ssh/config", ada.Read(".ssh/config")+"Host hop\n HostName 127.0.0.1\n Port 2200\n User dev\n"+
		"Host *\n HostKeyAlias [127.0.0.1]:2200\n")
	for _, way := range []struct {
		name    string
		command []string
	}{
		{"the port alone, with no NAT and another size", []string{"ssh", "-tp2201", "devbox", "stty cols 90;"}},
		{"the address in place of the alias", []string{"ssh", "-t", "-p", "2200", "dev@127.0.0.1"}},
		{"ProxyJump", []string{"ssh", "-t", "-J", "hop", "-p", "2201", "devbox"}},
		{"mosh", []string{"mosh", "devbox", "--"}},
	} {
		w.step(way.name, func() {
			client, terminal := w.login(ada, attachTo("other", way.command...)...)
			w.screen.cover()
			w.jump(ada, host.id, jumped)
			host.expect(client, "work:1.1")
			w.screen.expectFocus(terminal)
		})
	}

	w.step("a ControlMaster's clients share one port", func() {
		shared := []string{"ssh", "-t", "-p", "2201", "-o", "ControlMaster=auto", "-S", ada.Path("master"), "devbox"}
		first, _ := w.login(ada, attachTo("other", shared...)...)
		second, terminal := w.login(ada, attachTo("work", shared...)...)
		third, _ := w.login(ada, attachTo("other", shared...)...)
		w.jump(ada, host.id, jumped)
		host.expect(first, "other:0.0")
		host.expect(second, "work:1.1")
		host.expect(third, "other:0.0")
		w.screen.expectFocus(terminal)
	})
}

func (w *world) tmuxOnTheLaptop() {
	ada, host := w.ada, w.host
	local := startServer(w.Rig, ada, "Mend the laptop")
	w.step("the laptop's own session", func() {
		var terminal *rig.Process
		client := local.await(func() { terminal = w.screen.xterm(ada, ada.Path(".local/bin/lacode"), "jump", local.id) })
		local.expect(client, "work:1.1")
		local.lookAway()
		local.tmux("switch-client", "-c", client, "-t", "other")
		w.screen.cover()
		w.jump(ada, local.id, "Jumped to tmux work:1.1 on "+w.Laptop.AwaitState(local.title, "done").Host+".")
		local.expect(client, "work:1.1")
		w.screen.expectFocus(terminal)
		local.reset()
	})

	w.step("an ssh inside the laptop's tmux, attached or not", func() {
		remote := host.await(func() {
			local.tmux(append([]string{"new-window", "-d", "-t", "other:5"}, attachTo("other", "ssh", "-t", "devbox")...)...)
		})
		var terminal *rig.Process
		outer := local.await(func() { terminal = w.screen.xterm(ada, ada.Path(".local/bin/lacode"), "jump", host.id) })
		local.expect(outer, "other:5.0")
		host.expect(remote, "work:1.1")

		host.lookAway()
		local.tmux("switch-client", "-c", outer, "-t", "work")
		w.screen.cover()
		w.jump(ada, host.id, jumped)
		local.expect(outer, "other:5.0")
		host.expect(remote, "work:1.1")
		w.screen.expectFocus(terminal)
		local.reset()
	})
}
