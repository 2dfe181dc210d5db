package e2e

import (
	"bytes"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

// reconnects wants a notice to cross on a new connection of the tunnel's.
func reconnects(r *rig.Rig, host string) {
	r.T.Helper()
	r.Wire.Reset()
	delivers(r, r.Devbox, host)
}

func TestTheTunnelHasTheVariablesThatSSHUsesAndStoresNoSecret(t *testing.T) {
	rig.Run(t, rig.Options{Remotes: []string{"jump"}, Release: true}, func(r *rig.Rig) {
		laptop := r.Laptop
		plain := laptop.Read(".ssh/config")
		stored := func() string { return laptop.Sh(`cat "$1"/hosts/*/login.json`, state) }

		r.Step("a ProxyCommand's, Kerberos's and the config's", func() {
			laptop.Write("proxy", "#!/bin/sh\n[ \"$AWS_PROFILE\" ] && [ \"$KRB5CCNAME\" ] || exit\nexec ssh -W 127.0.0.1:2201 \"$GATEWAY\"\n")
			laptop.Sh("chmod +x proxy; echo '#!/bin/sh\n~/proxy # GATEWAY' >outer; chmod +x outer; cp .ssh/known_hosts known")
			laptop.Write(".ssh/config", "Host devbox\n  ProxyCommand ~/outer\n  UserKnownHostsFile ${KNOWN}\n"+plain)
			terminal := laptop.With("GATEWAY=jumpbox", "AWS_PROFILE=work", "KRB5CCNAME=KCM:", "KNOWN="+laptop.Path("known"),
				"AWS_SECRET_ACCESS_KEY=hunter2", "https_proxy=http://ada:hunter2@127.0.0.1:1", "UNRELATED=hunter2")
			terminal.Run(rig.Binary, "install", "--remote", "devbox")
			laptop.Run("lacode", "doctor", "devbox") // from a terminal that lacks them all
			reconnects(r, "devbox")
			equal(r, "whether a secret is stored", strings.Contains(stored(), "hunter2"), false)
		})
		r.Step("a secret is named", func() {
			laptop.Write(".ssh/config", "Host devbox\n  ProxyCommand sh -c '[ \"$GATE_TOKEN\" ] && exec ssh -W 127.0.0.1:2201 jumpbox'\n"+plain)
			terminal := laptop.With("GATE_TOKEN=hunter2")
			laptop.Systemctl("stop", unit)
			failsWith(r, terminal.Try("lacode", "install", "--remote", "devbox"), "`systemctl --user import-environment GATE_TOKEN`")
			terminal.Run("systemctl", "--user", "import-environment", "GATE_TOKEN")
			terminal.Run("lacode", "install", "--remote", "devbox")
			reconnects(r, "devbox")
			equal(r, "whether the secret is stored", strings.Contains(stored(), "hunter2"), false)
		})
		r.Step("IdentityAgent, whose socket is a new one after the next login", func() {
			laptop.Write(".ssh/config", "IdentityAgent $WORK_AGENT\n"+plain)
			laptop.Sh("mv .ssh/id_ed25519 elsewhere; rm .ssh/id_ed25519.pub")
			withAgent, logOut := startAgent(r, "elsewhere")
			socket := strings.TrimPrefix(withAgent.Env[len(withAgent.Env)-1], "SSH_AUTH_SOCK=")
			laptop.With("WORK_AGENT="+socket).Run("lacode", "install", "--remote", "devbox")
			reconnects(r, "devbox")
			logOut()
			r.Wire.Reset()
			laptop.AwaitPopup("refused a login")
			startAgent(r, "elsewhere")
			delivers(r, r.Devbox, "devbox")
		})
	})
}

// oldSSH stands in for OpenSSH 7.2, of which there is no package at hand. It refuses later options as that does.
const oldSSH = `#!/bin/sh
for arg; do
  [ "$last" = -F ] && text=$(cat "$arg") || text=$arg
  if echo "$text" | grep -qiE '^(RemoteCommand|SessionType|StdinNull|ForkAfterAuthentication|IdentityAgent)'; then
    echo 'Bad configuration option' >&2; exit 255
  fi
  last=$arg
done
exec /usr/bin/ssh "$@"
`

func TestEverySSHReadsTheConfigThatItReadsInTheTerminal(t *testing.T) {
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		laptop := r.Laptop
		alias := laptop.Read(".ssh/config")
		write := func(path, content string) { r.Must(os.WriteFile(path, []byte(content), 0o644)) }
		works := func(terminal *rig.User, flags ...string) {
			r.T.Helper()
			terminal.Sh("ssh devbox true")
			terminal.Run(append([]string{rig.Binary, "install", "--remote", "devbox"}, flags...)...)
			reconnects(r, "devbox")
		}
		// The rig's mounts are its own.
		r.Must(syscall.Mount("tmpfs", "/etc/ssh", "tmpfs", 0, "mode=755"))
		r.Must(os.Mkdir("/etc/ssh/conf d", 0o755))

		r.Step("a system config with relative Includes and another owner", func() {
			laptop.Write(".ssh/config", "Host other\n  Port 1")
			laptop.Write(".ssh/hosts", "Port 1\n") // what a relative Include must not find
			write("/etc/ssh/ssh_config", "Include nothing hosts.d/*\r\nHost other\r\n  Include wrong\r\nHost *\r\n  include=\"conf d/*.conf\"\r\nMatch final all\r\n")
			write("/etc/ssh/wrong", "Port 1\n")
			write("/etc/ssh/conf d/site.conf", "Include hosts\n")
			write("/etc/ssh/hosts", alias)
			r.Must(os.Chown("/etc/ssh/ssh_config", r.Devbox.UID, r.Devbox.UID))
			works(laptop.User)
		})
		r.Step("an ssh that was built for another folder", func() {
			program, err := os.ReadFile("/usr/bin/ssh")
			r.Must(err)
			r.Must(os.MkdirAll("/run/opt/bin", 0o755))
			r.Must(os.WriteFile("/run/opt/bin/ssh", bytes.ReplaceAll(program, []byte("/etc/ssh"), []byte("/run/opt")), 0o755))
			write("/run/opt/ssh_config", "Include hosts\n")
			write("/run/opt/hosts", alias)
			write("/etc/ssh/hosts", "Port 1\n")
			works(laptop.With("PATH=/run/opt/bin:/usr/bin:/bin"))
		})
		r.Must(os.Remove("/etc/ssh/ssh_config"))
		r.Step("an old ssh, and a tunnel key where the alias turns keys off", func() {
			laptop.Write("old/ssh", oldSSH)
			laptop.Run("chmod", "+x", "old/ssh")
			laptop.Write(".ssh/config", alias+"  PubkeyAuthentication no\n  PreferredAuthentications password\n")
			reconfigureSSHD(r, "Match all\nPasswordAuthentication yes")
			works(withPassword(r, "dev").With("PATH="+laptop.Path("old")+":/usr/bin:/bin"), "--tunnel-key")
		})
		r.Step("a mistake in the config is named where it is", func() {
			laptop.Write(".ssh/config", "Prot 22\n")
			failsWith(r, install(r, "--remote", "otherbox"), laptop.Path(".ssh/config")+": line 1", "prot")
		})
	})
}

func TestALoginURLIsShownWhereverTheServerWaits(t *testing.T) {
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		const url, approved = "https://login.example.test/a/1f2e?next=%2F", "/run/rig/approved"
		laptop := r.Laptop
		approve := func() { r.Must(os.WriteFile(approved, nil, 0o644)) }
		// As Tailscale SSH's check does, the server sends a banner and holds the login until it is approved.
		r.Must(os.WriteFile("/run/rig/banner", []byte("# This host requires an additional check.\n# To authenticate, visit: "+url+"\n"), 0o644))
		r.Must(os.WriteFile("/run/rig/check", []byte("#!/bin/sh\nuntil [ -e "+approved+" ]; do sleep 0.05; done\ncat /run/rig/authorized_keys\n"), 0o755))
		reconfigureSSHD(r, "Banner /run/rig/banner\nAuthorizedKeysFile none\nAuthorizedKeysCommand /run/rig/check\nAuthorizedKeysCommandUser root")
		showsTheURL := func(command string) {
			r.T.Helper()
			running := laptop.Start("sh", "-c", rig.Binary+" "+command+" >said")
			r.Await("the URL", func() bool { return strings.Contains(laptop.Read("said"), "open "+url+"\n") })
			approve()
			equal(r, "the result", running.Result(), rig.Result{})
			laptop.Run("rm", "said")
			r.Must(os.Remove(approved))
		}
		r.Step("install", func() { showsTheURL("install --remote devbox") })
		r.Step("doctor", func() { showsTheURL("doctor devbox") })
		r.Step("the desktop and status", func() {
			r.Wire.Reset()
			contains(r, laptop.AwaitPopup(url).Title, "devbox", "not getting through")
			contains(r, laptop.Status().Hosts[0].Error, url)
			approve()
			delivers(r, r.Devbox, "devbox")
		})
		r.Step("the same banner before a slow start-up file is only a banner", func() {
			r.Devbox.Write(".bashrc", "rm ~/slow 2>/dev/null && sleep 5\n")
			r.Devbox.Write("slow", "")
			reconnects(r, "devbox")
			equal(r, "the popups with the URL", len(laptop.Popups(url)), 1)
		})
	})
}
