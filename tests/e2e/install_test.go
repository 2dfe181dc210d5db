package e2e

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

func TestAFailedInstallSaysWhyAndLeavesNothing(t *testing.T) {
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		laptop, devbox := r.Laptop, r.Devbox
		fails := func(args []string, parts ...string) {
			r.T.Helper()
			here, there := laptop.Snapshot(), devbox.Snapshot()
			failsWith(r, install(r, args...), parts...)
			equal(r, "the laptop", laptop.Snapshot(), here)
			equal(r, "the remote", devbox.Snapshot(), there)
			equal(r, "the tunnels", laptop.PIDs(nearEnd), nil)
			equal(r, "the temporary files", laptop.Sh("ls /tmp | grep lacode || true"), "")
		}
		toDevbox := []string{"--remote", "devbox"}
		replacing := func(u *rig.User, path, content string, parts ...string) {
			r.T.Helper()
			original := u.Read(path)
			u.Write(path, content)
			fails(toDevbox, parts...)
			u.Write(path, original)
		}
		r.Step("an unknown host", func() {
			fails([]string{"--remote", "devbox", "--remote", "nowhere.invalid"}, "cannot find the host nowhere.invalid", "check")
		})
		r.Step("an unknown host key", func() { replacing(laptop.User, ".ssh/known_hosts", "", "is not known", "`ssh devbox`") })
		r.Step("a changed host key", func() {
			replacing(laptop.User, ".ssh/known_hosts", "[127.0.0.1]:2200 "+laptop.Read(".ssh/id_ed25519.pub"), "has changed")
		})
		r.Step("a refused login", func() { replacing(devbox, ".ssh/authorized_keys", "", "refused a login", "ssh-add") })
		r.Step("no notification server", func() {
			laptop.Systemctl("mask", "--runtime", "--now", "dunst")
			fails(toDevbox, "no notification server", "desktop.command")
			laptop.Systemctl("unmask", "--runtime", "dunst")
		})
		r.Step("no sshd", func() { fails(append(toDevbox, "--sshd-port", "23"), "no sshd answers", "leave out --sshd") })
		r.Step("a full disk", func() {
			binary, err := os.Stat(rig.Binary)
			r.Must(err)
			// The last size holds the upload, and not the copy that installs it.
			for _, full := range []struct {
				user *rig.User
				size int64
			}{{laptop.User, 1 << 20}, {devbox, 1 << 20}, {devbox, binary.Size() * 3 / 2}} {
				restore := shrinkHome(r, full.user, full.size)
				fails(toDevbox, "free some space")
				restore()
			}
		})
		r.Step("settings that cannot be parsed", func() {
			devbox.Write(".config/lacode/config.json", "{\n  \"pool\": tru\n")
			fails(toDevbox, "on devbox", "config.json", "line 2")
			devbox.Run("rm", "-r", ".config")
		})
		r.Step("a file that cannot be written", func() {
			laptop.Sh("echo '# managed' >.ssh/authorized_keys; chmod 400 .ssh/authorized_keys")
			fails(append(toDevbox, "--sshd"), "~/.ssh/authorized_keys", "make it writable", "leave out --sshd")
		})
		r.Step("a desktop command that works in the terminal alone", func() {
			laptop.Sh("mkdir -p .local/bin; ln -s /bin/true .local/bin/my-popup")
			laptop.Write(".config/lacode/config.json", `{"desktop": {"command": ["my-popup"]}}`)
			fails(toDevbox, "desktop.command failed", "my-popup")
			laptop.Run("rm", "-r", ".config/lacode")
		})
		r.Step("a login that works in the terminal alone", func() {
			laptop.Write(".ssh/config", "Match exec \"test -z $TERMINAL\"\n  PubkeyAuthentication no\n"+laptop.Read(".ssh/config"))
			laptop.User = laptop.With("TERMINAL=1")
			fails(toDevbox, "the tunnel to devbox does not work", "--tunnel-key")
		})
	})
}

// shrinkHome moves a home onto a small disk of its own.
func shrinkHome(r *rig.Rig, u *rig.User, size int64) (restore func()) {
	archive := u.Run("tar", "-cf", "-", ".")
	r.Must(syscall.Mount("tmpfs", u.Home, "tmpfs", 0, "mode=700,size="+strconv.FormatInt(size, 10)))
	r.Must(os.Chown(u.Home, u.UID, u.UID))
	unpack := u.Command("tar", "-xpf", "-")
	unpack.Stdin = strings.NewReader(archive)
	r.Must(unpack.Run())
	return func() { r.Must(syscall.Unmount(u.Home, syscall.MNT_DETACH)) }
}

func TestAFailedChangeKeepsTheLinkThatWorked(t *testing.T) {
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		r.Install()
		marker := r.Devbox.Read(r.Devbox.Find(state + "/laptops/*/link.json"))
		r.Laptop.Sh("chmod 777 .ssh") // sshd then refuses every key
		failsWith(r, install(r, "--remote", "devbox", "--sshd"), "refuses this host's key")
		equal(r, "the marker", r.Devbox.Read(r.Devbox.Find(state+"/laptops/*/link.json")), marker)
		delivers(r, r.Devbox, "devbox")

		r.Step("a host that was set up anew is linked anew", func() {
			r.Devbox.Sh("rm -rf .local .config")
			r.Install()
			delivers(r, r.Devbox, "devbox")
			equal(r, "hosts and keys", []int{len(r.Laptop.Status().Hosts), strings.Count(r.Laptop.Read(relayKeys), "\n")}, []int{1, 1})
		})
		r.Step("a host that is gone can still be unlinked", func() {
			r.Wire.Refuse(100)
			failsWith(r, r.Laptop.Try("lacode", "uninstall", "--remote", "devbox"), "unlinked here", "cannot reach devbox")
			equal(r, "keys and tunnels", []any{r.Laptop.Read(relayKeys), r.Laptop.PIDs(nearEnd)}, []any{"", []int(nil)})
			r.Wire.Refuse(0)
			r.Laptop.Run("lacode", "uninstall", "--remote", "devbox")
			equal(r, "the remote", r.Devbox.Run("ls", "-A"), ".ssh\n")
		})
	})
}

func TestUS15_UninstallGivesTheUsersFilesBack(t *testing.T) {
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		laptop, devbox := r.Laptop, r.Devbox
		const opencodeConfig = "\ufeff// mine\r\n{\r\n\t\"plugin\": [\r\n\t\t\"other\", // keep\r\n\t],\r\n\t\"model\": \"a/b\"\r\n}"
		for _, u := range []*rig.User{laptop.User, devbox} {
			u.Write("dotfiles/opencode.jsonc", opencodeConfig)
			u.Write(".config/lacode/config.json", "{ // mine\n  \"notify\": {\"sounds\": false},\n}\n")
			u.Write(".local/bin/lacode", "#!/bin/sh\necho another program\n")
			u.Sh(`chmod 755 .local/bin/lacode; chmod 640 dotfiles/*; mkdir -p .config/opencode .local/state; ln -s ../../dotfiles/opencode.jsonc .config/opencode/`)
		}
		laptop.Write("dotfiles/keys", "# mine\r\n"+strings.TrimSpace(laptop.Read(".ssh/id_ed25519.pub")))
		laptop.Sh("ln -s ../dotfiles/keys .ssh/authorized_keys")
		laptop.Write(".config/lacode/pool.json", `{"slots": [{"model": "mine/m"}]} // mine`)
		here, there := laptop.Snapshot(state), devbox.Snapshot()
		uninstall := func() {
			laptop.Run("lacode", "uninstall", "--remote", "devbox")
			laptop.Run("lacode", "uninstall")
		}

		contains(r, r.Install("--sshd", "--tunnel-key", "--config-entry", "--yes"), "devbox: the model pool and the context map are on, and send code to: mine\n")
		delivers(r, devbox, "devbox")
		contains(r, devbox.Read("dotfiles/opencode.jsonc"), "// keep\r\n", ".config/opencode/lacode")
		equal(r, "the remote's pool", devbox.Read(".config/lacode/pool.json"), laptop.Read(".config/lacode/pool.json"))
		installed := laptop.Snapshot(state)
		contains(r, laptop.Run("lacode", "uninstall", "--dry-run"), "put your ~/.local/bin/lacode back")
		equal(r, "the laptop after a dry run", laptop.Snapshot(state), installed)
		uninstall()
		equal(r, "the laptop", laptop.Snapshot(state), here)
		equal(r, "the remote", devbox.Snapshot(), there)
		equal(r, "what is left of the state", laptop.Run("ls", state), "inbox\n")

		r.Step("and keeps what they changed since", func() {
			r.Install("--sshd", "--config-entry")
			laptop.Sh(`echo '# later' >>.ssh/authorized_keys; sed -i 's|a/b|c/d|' dotfiles/opencode.jsonc
				sed -i 's|^restrict|from="127.0.0.1,::1",&|' dotfiles/keys`)
			contains(r, r.Install(), "Nothing to change.")
			laptop.Sh(`echo '# tuned' >>.config/systemd/user/lacode-tunnel@.service
				mv .config/opencode/lacode/index.js dotfiles; ln -s ~/dotfiles/index.js .config/opencode/lacode`)
			uninstall()
			equal(r, "the keys", laptop.Read("dotfiles/keys"), "# mine\r\n"+strings.TrimSpace(laptop.Read(".ssh/id_ed25519.pub"))+"\r\n# later\n")
			equal(r, "opencode's config", laptop.Read("dotfiles/opencode.jsonc"), strings.Replace(opencodeConfig, "a/b", "c/d", 1))
			contains(r, laptop.Read(".config/systemd/user/lacode-tunnel@.service"), "# tuned")
			contains(r, laptop.Read(".config/opencode/lacode/index.js"), "export default")
		})
	})
}
