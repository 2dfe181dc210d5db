package jump_test

import (
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

const jumped = "Jumped to tmux work:1.1 on devbox."

func attachTo(session string, ssh ...string) []string {
	return append(ssh, "tmux", "attach", "-t", session)
}

// The rig's link changes a connection's source port, as NAT does. Port 2201 is the host's sshd itself.
func TestAJumpFindsThisLaptopsClientAndRaisesItsXterm(t *testing.T) {
	rig.Run(t, rig.Options{Laptops: []string{"bea"}}, func(r *rig.Rig) {
		r.Install()
		ada, bea := r.Laptop.User, r.LaptopOf("bea").User
		screen, host := startScreen(r), startServer(r, r.Devbox, "tmux", "Fix the cart")
		login := func(user *rig.User, command ...string) (client string, terminal *rig.Process) {
			client = host.await(func() { terminal = screen.xterm(user, command...) })
			return client, terminal
		}
		step := func(name string, do func()) {
			r.Step(name, func() {
				host.reset()
				do()
			})
		}

		step("none attached: it attaches in its own terminal", func() {
			client, _ := login(ada, ada.Path(".local/bin/lacode"), "jump", host.id[:3])
			host.expect(client, "work:1.1")
			if host.unseen() {
				r.T.Error("the result is still unseen")
			}
		})

		step("two laptops, a split pane and another workspace", func() {
			mine, terminal := login(ada, attachTo("other", "ssh", "-t", "devbox")...)
			theirs, _ := login(bea, attachTo("other", "ssh", "-t", "devbox")...)
			screen.toWorkspace(1)
			screen.cover()
			host.finish()
			logins := strings.Count(r.Devbox.Read("/run/rig/devbox_sshd.log"), "Accepted")
			jump(r, ada, host.id, jumped)
			host.expect(mine, "work:1.1")
			host.expect(theirs, "other:0.0")
			screen.expectFocus(terminal)
			if now := strings.Count(r.Devbox.Read("/run/rig/devbox_sshd.log"), "Accepted"); now != logins || logins == 0 {
				r.T.Errorf("the host had %d logins before the jump, and %d after", logins, now)
			}
			if host.unseen() {
				r.T.Error("the result is still unseen")
			}
		})

		step("two clients of one laptop: the one on the pane's session", func() {
			near, terminal := login(ada, attachTo("work", "ssh", "-t", "devbox")...)
			far, _ := login(ada, attachTo("other", "ssh", "-t", "devbox")...)
			jump(r, ada, host.id, jumped)
			host.expect(near, "work:1.1")
			host.expect(far, "other:0.0")
			screen.expectFocus(terminal)
		})

		step("a login beside another laptop's client is not taken for it", func() {
			shell := screen.xterm(ada, "ssh", "-t", "devbox", "touch logged-in; exec sleep 600")
			defer func() { _ = shell.Kill() }()
			r.Await("the login", func() bool { return r.Devbox.Try("test", "-e", "logged-in").Status == 0 })
			theirs, _ := login(bea, attachTo("other", "ssh", "-t", "devbox")...)
			mine, _ := login(ada, ada.Path(".local/bin/lacode"), "jump", host.id)
			host.expect(mine, "work:1.1")
			host.expect(theirs, "other:0.0")
		})

		ada.Write(".ssh/config", ada.Read(".ssh/config")+"Host hop\n HostName 127.0.0.1\n Port 2200\n User dev\n"+
			"Host *\n HostKeyAlias [127.0.0.1]:2200\n")
		for _, way := range []struct {
			name    string
			command []string
		}{
			{"the port alone, with no NAT", []string{"ssh", "-tp2201", "devbox"}},
			{"the address in place of the alias", []string{"ssh", "-t", "-p", "2200", "dev@127.0.0.1"}},
			{"ProxyJump", []string{"ssh", "-t", "-J", "hop", "-p", "2201", "devbox"}},
			{"mosh", []string{"mosh", "devbox", "--"}},
		} {
			step(way.name, func() {
				client, terminal := login(ada, attachTo("other", way.command...)...)
				screen.cover()
				jump(r, ada, host.id, jumped)
				host.expect(client, "work:1.1")
				screen.expectFocus(terminal)
			})
		}

		step("a ControlMaster's clients share one port", func() {
			shared := []string{"ssh", "-t", "-p", "2201", "-o", "ControlMaster=auto", "-S", ada.Path("master"), "devbox"}
			first, _ := login(ada, attachTo("other", shared...)...)
			second, terminal := login(ada, attachTo("work", shared...)...)
			third, _ := login(ada, attachTo("other", shared...)...)
			jump(r, ada, host.id, jumped)
			host.expect(first, "other:0.0")
			host.expect(second, "work:1.1")
			host.expect(third, "other:0.0")
			screen.expectFocus(terminal)
		})

		step("on the host, inside tmux and outside", func() {
			bystander, _ := login(bea, attachTo("work", "ssh", "-t", "devbox")...)
			typist, _ := login(ada, attachTo("other", "ssh", "-t", "devbox")...)
			host.tmux("send-keys", "-t", "other:0", "~/.local/bin/lacode jump "+host.id, "Enter")
			r.Await("the typist's client to move", func() bool { return host.shows(typist) == "work:1.1" })
			host.tmux("switch-client", "-c", bystander, "-t", "other")
			host.lookAway()
			attached, _ := login(ada, "ssh", "-t", "devbox", ".local/bin/lacode", "jump", host.id)
			host.expect(attached, "work:1.1")
			host.expect(bystander, "other:0.0")
		})

		local := startServer(r, ada, "tmux", "Mend the laptop")
		step("the laptop's own session", func() {
			var terminal *rig.Process
			client := local.await(func() { terminal = screen.xterm(ada, ada.Path(".local/bin/lacode"), "jump", local.id) })
			local.expect(client, "work:1.1")
			local.lookAway()
			local.tmux("switch-client", "-c", client, "-t", "other")
			screen.cover()
			jump(r, ada, local.id, "Jumped to tmux work:1.1 on "+r.Laptop.AwaitState(local.title, "done").Host+".")
			local.expect(client, "work:1.1")
			screen.expectFocus(terminal)
			local.reset()
		})

		step("an ssh inside the laptop's tmux, attached or not", func() {
			remote := host.await(func() {
				local.tmux(append([]string{"new-window", "-d", "-t", "other:5"}, attachTo("other", "ssh", "-t", "devbox")...)...)
			})
			var terminal *rig.Process
			outer := local.await(func() { terminal = screen.xterm(ada, ada.Path(".local/bin/lacode"), "jump", host.id) })
			local.expect(outer, "other:5.0")
			host.expect(remote, "work:1.1")

			host.lookAway()
			local.tmux("switch-client", "-c", outer, "-t", "work")
			screen.cover()
			jump(r, ada, host.id, jumped)
			local.expect(outer, "other:5.0")
			host.expect(remote, "work:1.1")
			screen.expectFocus(terminal)
		})
	})
}
