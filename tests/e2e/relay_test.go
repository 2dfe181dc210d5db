package e2e

import (
	"fmt"
	"html"
	"strings"
	"syscall"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

func TestUS13_OneInstallPutsARemoteNoticeOnTheDesktop(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		laptop, devbox := r.Laptop, r.Devbox
		r.Step("the demo needs no install", func() {
			before := laptop.Snapshot()
			contains(r, laptop.Run(rig.Binary, "demo"), "Delivered: Finished", "Delivered: Failed")
			contains(r, laptop.AwaitPopup("Failed").Title, "[demo] ")
			equal(r, "the home", laptop.Snapshot(), before)
		})
		r.Step("a dry run changes nothing", func() {
			here, there := laptop.Snapshot(), devbox.Snapshot()
			contains(r, r.Install("--dry-run"), "devbox: upload lacode", "start "+unit)
			equal(r, "the laptop", laptop.Snapshot(), here)
			equal(r, "the remote", devbox.Snapshot(), there)
		})
		r.Step("install proves the path", func() {
			contains(r, devbox.Try(rig.Binary, "notify", "early 1").Stderr, "stays queued")
			devbox.Run("mkdir", "-p", ".config/opencode")
			contains(r, r.Install(), "! devbox: restart any running opencode", "this machine: it has no agent to set up", "--yes")
			laptop.AwaitPopup("[devbox] early 1")
			equal(r, "the proof", laptop.AwaitPopup("lacode works").Title, "[devbox] lacode works")
			// The remote's own idea of a desktop, stale as in tmux, plays no part.
			delivers(r, devbox.With("DISPLAY=:9", "DBUS_SESSION_BUS_ADDRESS=unix:path=/gone", "XDG_STATE_HOME=/gone"), "devbox")
			host := laptop.Status().Hosts[0]
			equal(r, "the status", []any{host.Name, host.Connected, host.Error, host.RTT > 0, host.Since.IsZero()}, []any{"devbox", true, "", true, false})
			equal(r, "the unit", laptop.Systemctl("show", "-P", "StatusText", unit)+" "+laptop.Systemctl("is-enabled", unit), "connected enabled")
			equal(r, "the laptop's listening ports", laptop.Sh(`ss -Hltnp | grep lacode || true`), "")
			equal(r, "the modes", laptop.Sh(`cd `+state+`; stat -c %a . inbox inbox/log.jsonl host_key`), "700\n700\n600\n600\n")
		})
		r.Step("a second run changes nothing", func() {
			running := []string{state + "/inbox", strings.TrimPrefix(laptop.Find(state+"/hosts/*/status.json"), laptop.Home+"/")}
			outbox := strings.TrimPrefix(devbox.Find(state+"/laptops/*/outbox"), devbox.Home+"/")
			here, there, pid := laptop.Snapshot(running...), devbox.Snapshot(outbox), laptop.PIDs(nearEnd)
			contains(r, r.Install(), "Nothing to change.")
			equal(r, "the laptop", laptop.Snapshot(running...), here)
			equal(r, "the remote", devbox.Snapshot(outbox), there)
			equal(r, "the tunnel's process", laptop.PIDs(nearEnd), pid)
		})
		r.Step("the tunnel comes back after kill -9", func() {
			laptop.Signal(nearEnd, syscall.SIGKILL)
			delivers(r, devbox, "devbox")
		})
		r.Step("the laptop's own notices need no ssh", func() {
			laptop.With("DBUS_SESSION_BUS_ADDRESS=unix:path=/gone").Run("lacode", "notify", "-u", "low", "-i", "system-run", "Local")
			popup := laptop.AwaitPopup("Local")
			equal(r, "the popup", []any{popup.Title, popup.Icon, popup.Hints["urgency"], popup.Timeout}, []any{"Local", "system-run", byte(0), int32(-1)})
		})
		r.Step("receive works from an empty environment", func() {
			laptop.Run("env", "-i", "SSH_ORIGINAL_COMMAND=Bare\nbody\ncritical\n/etc/passwd", rig.Binary, "receive", "--host", "bare")
			popup := laptop.AwaitPopup("Bare")
			equal(r, "the popup", []any{popup.Title, popup.Icon, popup.Hints["urgency"]}, []any{"[bare] Bare", "utilities-terminal", byte(2)})
		})
	})
}

func TestUS18_TextArrivesAsTypedAndRunsNothing(t *testing.T) {
	withBothServers(t, func(r *rig.Rig) {
		r.Laptop.Write(".config/lacode/config.json", `{"desktop": {"burst": 100}}`)
		check := func(title, body string) {
			r.T.Helper()
			popup := r.Laptop.AwaitPopups("", len(r.Laptop.Log("")))
			equal(r, "the popup", []string{popup.Title, html.UnescapeString(popup.Body)}, []string{"[devbox] " + title, body})
			if strings.ContainsAny(popup.Body, "<>") {
				r.T.Errorf("the body %q is markup", popup.Body)
			}
			log := r.Laptop.Log("")
			equal(r, "the log", []string{log[len(log)-1].Host, log[len(log)-1].Title, log[len(log)-1].Body}, []string{"devbox", title, body})
		}
		texts := []string{"a && b <T> &amp;", "$(id >ran)", "`id >ran`; id >ran", "*.go", `C:\new\table`, "caído 你好 🎉", "--help", "- [ ] to do", `'"%s%n`}
		for _, text := range texts {
			r.Devbox.With("LANG=C").Run("lacode", "notify", "--wait", "--", text, text)
			check(text, text)
			r.Devbox.With("LANG=C").Run(stockSSH(r, "127.0.0.1", "--", text+"\n"+text+"\nlow\ndialog-warning\nan extra line")...)
			check(text, text)
		}
		r.Devbox.Run("lacode", "notify", "--wait", "two\nlines", "one\n\n\tthree")
		check("two⏎lines", "one\n\n\tthree")
		r.Devbox.Sh(`printf 'caf\351 \000 \033[2J \342\200\256!\r\n' | lacode notify --wait bytes -`)
		check("bytes", "caf\ufffd ␀ ␛[2J \ufffd!")
		r.Devbox.Run(stockSSH(r, "127.0.0.1", "no payload at all")...)
		check("no payload at all", "")
		equal(r, "what ran", r.Laptop.Read("ran")+r.Devbox.Read("ran"), "")

		long := strings.Repeat("é", 30_000)
		r.Devbox.Run("lacode", "notify", "--wait", "long", long)
		if size := len(r.Laptop.AwaitPopup("] long").Body); size > 2048 || r.Laptop.Log("long")[0].Body != long {
			r.T.Errorf("the popup has %d bytes, or the log not all", size)
		}
		contains(r, r.Devbox.Try(stockSSH(r, "127.0.0.1", "x\n"+strings.Repeat("x", 70_000))...).Stdout, `"state":"refused"`, "64 KiB")
	}, "--port", "4700")
}

func TestTheRelayGrantsNothingButNotices(t *testing.T) {
	rig.Run(t, rig.Options{Remotes: []string{"eve"}}, func(r *rig.Rig) {
		for _, server := range []string{"--sshd=false", "--sshd"} {
			r.Install(server, "--port", "4700")
			logged := len(r.Laptop.Log(""))
			r.Devbox.Sh(`rm -f other*; ssh-keygen -q -t ed25519 -N '' -f other`)
			refused := map[string][]string{
				"a wrong key":      {"ssh", "-p", "4700", "-o", "BatchMode=yes", "-o", "UserKnownHostsFile=" + r.Devbox.Find(state+"/laptops/*/known_hosts"), "-i", "other", "ada@127.0.0.1", "wrong"},
				"a shell":          stockSSH(r, "127.0.0.1"),
				"a pty":            stockSSH(r, "-tt", "127.0.0.1"),
				"a subsystem":      stockSSH(r, "-s", "127.0.0.1", "sftp"),
				"a local forward":  stockSSH(r, "-W", "127.0.0.1:22", "127.0.0.1"),
				"a remote forward": stockSSH(r, "-o", "ExitOnForwardFailure=yes", "-N", "-R", "4701:127.0.0.1:22", "127.0.0.1"),
			}
			for name, command := range refused {
				if result := r.Devbox.Try(command...); result.Status == 0 {
					t.Errorf("with %s, %s was granted: %+v", server, name, result)
				}
			}
			eve := r.User("eve")
			contains(r, eve.Try(stockSSH(r, "-o", "UserKnownHostsFile=/dev/null", "127.0.0.1", "from eve")...).Stderr, "Permission denied")
			contains(r, eve.Try(rig.Binary, "notify", "from eve").Stderr, "no desktop and no laptop")
			contains(r, eve.With("HOME="+r.Devbox.Home).Try(rig.Binary, "notify", "from eve").Stderr, "cannot queue the notice", "permission denied")
			equal(r, "the log's length", len(r.Laptop.Log("")), logged)
		}

		r.Step("a key that is removed stops a kept connection", func() {
			r.Install("--sshd=false")
			listed := r.Laptop.Read(relayKeys)
			r.Laptop.Write(relayKeys, "")
			r.Devbox.Run("lacode", "notify", "held 1")
			r.Laptop.AwaitLink(false)
			contains(r, r.Laptop.Status().Hosts[0].Error, "refuses this host's key")
			equal(r, "the log", titles(r.Laptop.Log("held")), nil)
			r.Laptop.Write(relayKeys, listed)
			arrived(r, r.Devbox, r.Laptop, "held", 1)
		})
		r.Step("a port that is taken stops nothing", func() {
			contains(r, r.Install("--port", "2201"), "cannot publish port 2201")
			delivers(r, r.Devbox, "devbox")
			contains(r, fmt.Sprint(r.Laptop.Status().Hosts[0]), "true", "address already in use")
		})
	})
}
