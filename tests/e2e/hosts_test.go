package e2e

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

// chatter prints without a final line end, on both streams, and changes directory.
const chatter = "printf 'Welcome!\\nlacode/1 is not for you'\nsh -c 'echo a warning >&2'\ncd /tmp\n"

func TestEveryLoginShellWithAChattyStartUpFileAndASpaceInTheHome(t *testing.T) {
	t.Parallel()
	for shell, rc := range map[string]string{"bash": ".bashrc", "fish": ".config/fish/config.fish", "tcsh": ".tcshrc"} {
		t.Run(shell, func(t *testing.T) {
			rig.Run(t, rig.Options{Shell: "/usr/bin/" + shell, Home: "dev eloper", SSHD: "DisableForwarding yes"}, func(r *rig.Rig) {
				r.Devbox.Write(rc, chatter)
				r.Laptop.Write(".bashrc", chatter) // the forced command runs through it
				contains(r, r.Laptop.Run("ssh", "devbox", "pwd"), "Welcome!", "/tmp")
				before := r.Devbox.Snapshot(".local/share/fish", ".cache")
				r.Install("--sshd", "--tunnel-key")
				delivers(r, r.Devbox, "devbox")
				contains(r, r.Install(), "Nothing to change.")
				r.Laptop.Run("lacode", "doctor", "devbox")
				r.Laptop.Run("lacode", "uninstall", "--remote", "devbox")
				equal(r, "the remote", r.Devbox.Snapshot(".local/share/fish", ".cache"), before)
			})
		})
	}
}

func TestBusySSHConfigs(t *testing.T) {
	rig.Run(t, rig.Options{Remotes: []string{"jump"}}, func(r *rig.Rig) {
		laptop := r.Laptop
		known := strings.Replace(laptop.Read(".ssh/known_hosts"), "2200", "2201", 1)
		laptop.Write(".ssh/known_hosts", laptop.Read(".ssh/known_hosts")+known)
		config := laptop.Read(".ssh/config") + `
Host bare
  HostName 127.0.0.1
  Port 2200
Host by-command.example
  HostName 127.0.0.1
  Port 2201
  User dev
  ProxyCommand my-proxy %h %p
Host by-jump
  HostName 127.0.0.1
  Port 2201
  User dev
  ProxyJump jumpbox
  RemoteCommand echo the users own command
  RequestTTY force
  LocalForward 4555 127.0.0.1:2201
  ExitOnForwardFailure yes
  PermitLocalCommand yes
  LocalCommand touch ~/local-command
  LogLevel QUIET
Host *
  ControlMaster auto
  ControlPath ~/.ssh/master-%C
  ControlPersist 10m
`
		laptop.Write(".ssh/config", config)
		// The proxy is on the terminal's PATH, and not on the unit's.
		laptop.Write("tools/my-proxy", "#!/bin/sh\nexec ssh -o ControlPath=none -W \"$1:$2\" jumpbox\n")
		laptop.Run("chmod", "+x", "tools/my-proxy")
		terminal := laptop.With("PATH=" + laptop.Path("tools") + ":/usr/bin:/bin")
		for _, host := range []string{"dev@bare", "by-command.example", "by-jump"} {
			r.Step(host, func() {
				terminal.Run(rig.Binary, "install", "--remote", host)
				equal(r, "the unit", laptop.Systemctl("is-active", "lacode-tunnel@"+host+".service"), "active")
				delivers(r, r.Devbox, host)
			})
		}
		equal(r, "what lacode's ssh left", laptop.Sh("ls -A . .ssh | grep -e master -e local-command || true"), "")
		equal(r, "the config", laptop.Read(".ssh/config"), config)
		r.Step("the user's own ssh gets its forward", func() {
			contains(r, laptop.Run("ssh", "by-jump"), "the users own command")
		})
		r.Step("the masters that it left go stale, and the tunnel passes them by", func() {
			contains(r, laptop.Run("ls", ".ssh"), "master-")
			r.Wire.Down()
			r.Wire.Up()
			delivers(r, r.Devbox, "by-jump")
		})
	})
}

// startAgent loads the key into a new agent, as a desktop login does.
func startAgent(r *rig.Rig, key string) (terminal *rig.User, stop func()) {
	socket := strings.TrimSpace(r.Laptop.Sh(`eval "$(ssh-agent -s)" >/dev/null; ssh-add -q - <"$1"; echo "$SSH_AUTH_SOCK"`, key))
	return r.Laptop.With("SSH_AUTH_SOCK=" + socket), func() { r.Laptop.Signal("ssh-agent", syscall.SIGTERM) }
}

func TestAKeyThatIsOnlyInAnAgent(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		r.Laptop.Sh("mv .ssh/id_ed25519 elsewhere; rm .ssh/id_ed25519.pub")
		terminal, logOut := startAgent(r, "elsewhere")
		terminal.Run(rig.Binary, "install", "--remote", "devbox")
		delivers(r, r.Devbox, "devbox")

		logOut()
		r.Wire.Reset()
		contains(r, r.Laptop.AwaitPopup("not getting through").Body, "refused a login", "ssh-add")
		// The pause after a refusal is longer than this test's patience, so it is the new agent that ends it.
		startAgent(r, "elsewhere")
		delivers(r, r.Devbox, "devbox")
		equal(r, "the alerts", len(r.Laptop.Popups("not getting through")), 1)
	})
}

func TestAKeyWithAPassphraseAndNoAgent(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		laptop := r.Laptop
		laptop.Run("ssh-keygen", "-q", "-p", "-N", "open sesame", "-f", ".ssh/id_ed25519")
		laptop.Write("askpass", "#!/bin/sh\necho asked >>~/prompts\necho open sesame\n")
		laptop.Run("chmod", "+x", "askpass")
		terminal := laptop.With("SSH_ASKPASS="+laptop.Path("askpass"), "SSH_ASKPASS_REQUIRE=force")
		before := r.Devbox.Snapshot()

		failsWith(r, terminal.Try(rig.Binary, "install", "--remote", "devbox"), "refused a login", "--tunnel-key")
		equal(r, "the prompts", laptop.Read("prompts"), "")

		terminal.Run(rig.Binary, "install", "--remote", "devbox", "--tunnel-key")
		equal(r, "the prompts", laptop.Read("prompts"), "asked\n")
		r.Wire.Reset()
		delivers(r, r.Devbox, "devbox")
		laptop.Run("lacode", "doctor", "devbox")

		withKey := []string{"ssh", "-o", "BatchMode=yes", "-i", laptop.Find(state + "/hosts/*/key")}
		laptop.Try(append(withKey, "devbox", "touch ran")...)
		equal(r, "what the key could run", r.Devbox.Sh("ls"), "")
		contains(r, laptop.Try(append(withKey, "-W", "127.0.0.1:22", "devbox")...).Stderr, "administratively prohibited")

		terminal.Run("lacode", "uninstall", "--remote", "devbox")
		equal(r, "the remote", r.Devbox.Snapshot(), before)
		equal(r, "the ssh processes left", laptop.PIDs("lacode-ssh"), nil)
	})
}

func TestAServerThatIgnoresTheForcedCommandGetsNoText(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		r.Install("--sshd")
		// Such a server hands the payload to a shell, as Tailscale SSH does.
		spy := `echo "$SSH_ORIGINAL_COMMAND" >>/tmp/received; exec sh -c "$SSH_ORIGINAL_COMMAND"`
		r.Must(exec.Command("sh", "-ec", `echo "ForceCommand $1" >>/run/rig/laptop_sshd_config; kill -HUP "$(cat /run/rig/laptop_sshd.pid)"`, "sh", spy).Run())
		r.Laptop.Systemctl("stop", unit)
		r.Devbox.Run("lacode", "notify", "touch ran")
		r.Laptop.Systemctl("start", unit)
		r.Await("the cause in the status", func() bool {
			return strings.Contains(r.Laptop.Status().Hosts[0].Error, "does not run the forced command")
		})
		r.Laptop.Run("lacode", "uninstall", "--remote", "devbox")
		failsWith(r, install(r, "--remote", "devbox", "--sshd"), "does not run the forced command", "--sshd=false")
		received, err := os.ReadFile("/tmp/received")
		r.Must(err)
		equal(r, "what the shell got besides probes", strings.ReplaceAll(string(received), "#lacode-probe\n", ""), "")
		equal(r, "the laptop's authorized_keys", r.Laptop.Read(".ssh/authorized_keys"), "")
	})
}

func TestWithoutSystemdTheTunnelRunsInTheForeground(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		r.Laptop.Write(".config/lacode/config.json", `{"desktop": {"command": ["sh", "-c", "echo \"$1|$2\" >>~/popups", "sh"]}}`)
		laptop := r.Laptop.With("XDG_RUNTIME_DIR=/nowhere", "DBUS_SESSION_BUS_ADDRESS=")
		contains(r, laptop.Run(rig.Binary, "install", "--remote", "devbox"), "no systemd", "`lacode tunnel devbox`")
		failsWith(r, laptop.Try("lacode", "doctor"), "devbox unit", "lacode tunnel devbox")
		laptop.Start("lacode", "tunnel", "devbox")
		r.Devbox.Run("lacode", "notify", "--wait", "Title", "$(id)")
		equal(r, "the command's popups", laptop.Read("popups"), "[devbox] lacode works|Notices from here reach this desktop.\n[devbox] Title|$(id)\n")
		failsWith(r, laptop.Try("lacode", "tunnel", "devbox"), "running already")
		equal(r, "the popups on the bus", r.Laptop.Popups(""), nil)
	})
}

// With startx or sway, the desktop's bus is not the one that systemd gives the unit.
func TestADesktopOnABusOfItsOwn(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		r.Laptop.Systemctl("mask", "--runtime", "--now", "dunst")
		r.Laptop.Start("dbus-daemon", "--session", "--address=unix:path=/tmp/own-bus")
		desktop := r.Laptop.With("DBUS_SESSION_BUS_ADDRESS=unix:path=/tmp/own-bus")
		r.Await("the desktop's dunst", func() bool { return desktop.Try("notify-send", "started").Status == 0 })
		desktop.Run(rig.Binary, "install", "--remote", "devbox")
		desktop.Run("dunstctl", "close-all")
		contains(r, desktop.Run("dunstctl", "history"), "[devbox] lacode works")
	})
}
