package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

// The versions hop is broken in TestOnlyABinaryThatRunsThereIsInstalled.
func TestDoctorNamesTheFirstBrokenHop(t *testing.T) {
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		laptop, devbox := r.Laptop, r.Devbox
		for _, u := range []*rig.User{laptop.User, devbox} {
			u.Run("mkdir", "-p", ".config/opencode")
		}
		r.Install("--yes")
		healthy := laptop.Run("lacode", "doctor")
		for _, hop := range []string{"desktop", "unit", "login", "far end", "versions", "key", "plugin", "round trip"} {
			contains(r, healthy, "ok       "+hop)
		}
		contains(r, devbox.Run("lacode", "doctor"), "ok       plugin")
		equal(r, "the headings for this machine", strings.Count(healthy, "this machine\n"), 1)
		contains(r, healthy, "note     opencode     not found")

		r.Step("one host's check shows the laptop's warnings, and knows a paused desktop", func() {
			laptop.Write(".config/lacode/config.json", `{"nofity": {}}`)
			laptop.Run("dunstctl", "set-paused", "true")
			contains(r, laptop.Run("lacode", "doctor", "devbox"), `no setting "nofity"`, "warning  desktop      dunst is paused", "holding it back")
			laptop.Sh("dunstctl set-paused false; rm .config/lacode/config.json")
		})
		r.Step("only a terminal gets colour, and none under NO_COLOR", func() {
			onATerminal := func(u *rig.User) string { return u.Sh(`TERM=xterm script -qec "lacode doctor" /dev/null`) }
			contains(r, onATerminal(devbox), "\x1b[32mok")
			equal(r, "an escape", strings.Contains(healthy+onATerminal(devbox.With("NO_COLOR=1")), "\x1b"), false)
		})

		r.Step("another notifier and a second writer of the map are named", func() {
			const config = ".config/opencode/opencode.json"
			devbox.Write(config, `{"plugin": ["opencode-notifier"], "agent": {"docs": {"permission": {"edit":
				{".opencode/context/*": "deny", "*/.opencode/context/*": "deny", "*": "allow"}}}}}`)
			contains(r, laptop.Run("lacode", "doctor", "devbox"), `"opencode-notifier"`, `agent "docs" is a second writer by the rule "edit": {"*": "allow"}`)
			devbox.Write(config, `{"agent": {"context-manager": {"disable": true}}}`)
			contains(r, laptop.Run("lacode", "doctor", "devbox"), "nobody can write it")
			devbox.Run("rm", config)
		})

		const reinstall = "`lacode install --remote devbox`"
		sh := func(u *rig.User, script string) func() { return func() { u.Sh(script) } }
		for _, fault := range []struct {
			hop, fix    string
			cause, mend func()
		}{
			{"desktop", "start one", sh(laptop.User, "systemctl --user mask --runtime --now dunst"), sh(laptop.User, "systemctl --user unmask --runtime dunst")},
			{"devbox unit", reinstall, sh(laptop.User, "systemctl --user stop "+unit), nil},
			{"devbox login", "--tunnel-key", sh(devbox, "mv .ssh/authorized_keys keys"), sh(devbox, "mv keys .ssh/authorized_keys")},
			{"devbox far end", reinstall, sh(devbox, "rm .local/bin/lacode"), nil},
			{"devbox far end", "lacode install", sh(devbox, "echo junk >"+devbox.Find(state+"/laptops/*/link.json")), nil},
			{"devbox key", reinstall, sh(laptop.User, "echo >"+relayKeys), nil},
			{"devbox key", reinstall, sh(laptop.User, "rm "+state+"/host_key"), nil},
			{"devbox key", reinstall, sh(devbox, "rm "+state+"/laptops/*/key"), nil},
			{"devbox plugin", reinstall, sh(devbox, "rm .config/opencode/plugins/lacode.js"), nil},
			{"is plugin", "lacode install", sh(laptop.User, "echo junk >.config/opencode/plugins/lacode.js"), nil},
			{"devbox round trip", "desktop.command", sh(laptop.User, `echo '{"desktop": {"command": ["false"]}}' >.config/lacode/config.json`),
				sh(laptop.User, "rm .config/lacode/config.json")},
		} {
			r.Step(fault.hop, func() {
				fault.cause()
				failsWith(r, laptop.Try("lacode", "doctor"), fault.hop+":", fault.fix)
				if fault.mend == nil {
					r.Install()
				} else {
					fault.mend()
				}
				laptop.Run("lacode", "doctor")
			})
		}
	})
}

func TestStatusDisbelievesAFrozenTunnelAndTheWatchdogReplacesIt(t *testing.T) {
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		r.Install()
		r.Laptop.Signal(nearEnd, syscall.SIGSTOP)
		r.Laptop.AwaitLink(false)
		contains(r, r.Laptop.Run("lacode", "status"), "down", "gone silent")
		delivers(r, r.Devbox, "devbox")

		r.Step("an outbox of a newer release is kept", func() {
			outbox := r.Devbox.Find(state + "/laptops/*/outbox")
			r.Devbox.Write(outbox+"/queue/0000000000009999", `{"format":2}`)
			r.Await("the cause in the status", func() bool { return strings.Contains(r.Laptop.Status().Hosts[0].Error, "`lacode install` again") })
			equal(r, "the entry", r.Devbox.Read(outbox+"/queue/0000000000009999"), `{"format":2}`)
		})
	})
}
