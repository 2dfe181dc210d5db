package e2e

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

const sharedConnections = "Host *\n  ControlMaster auto\n  ControlPath ~/.ssh/master-%C\n  ControlPersist yes\n"

func sshdLogged(r *rig.Rig, text string) int {
	return strings.Count(r.Devbox.Read("/run/rig/devbox_sshd.log"), text)
}

// reconfigureSSHD adds lines to the config of the hosts' sshd.
func reconfigureSSHD(r *rig.Rig, lines string) {
	r.T.Helper()
	const config = "/run/rig/devbox_sshd_config"
	r.Must(os.WriteFile(config, []byte(r.Devbox.Read(config)+lines+"\n"), 0o644))
	pid, err := strconv.Atoi(strings.TrimSpace(r.Devbox.Read("/run/rig/devbox_sshd.pid")))
	r.Must(err)
	starts := sshdLogged(r, "Server listening")
	r.Must(syscall.Kill(pid, syscall.SIGHUP))
	r.Await("sshd to start again", func() bool { return sshdLogged(r, "Server listening") > starts })
}

// withPassword gives a host's user a password, and returns a terminal on the laptop in which it is typed when asked for.
func withPassword(r *rig.Rig, user string) *rig.User {
	r.T.Helper()
	const hash = "$6$rig$93e8tyb.ygSf/MU/yhXuH/HYvPLIp3Rki3nOZulQ3QNB6qARei.Ax9.CNDX6t4Yy1FjXqVsPs2jCrZiqPW3UD/"
	// The rig has a copy of its own.
	r.Must(os.WriteFile("/etc/shadow", []byte(strings.Replace(r.Devbox.Read("/etc/shadow"), "\n"+user+":*:", "\n"+user+":"+hash+":", 1)), 0o600))
	r.Laptop.Write("askpass", "#!/bin/sh\necho second factor\n")
	r.Laptop.Run("chmod", "+x", "askpass")
	return r.Laptop.With("SSH_ASKPASS="+r.Laptop.Path("askpass"), "SSH_ASKPASS_REQUIRE=force")
}

func requireSecondFactor(r *rig.Rig, user string) (terminal *rig.User) {
	r.T.Helper()
	reconfigureSSHD(r, "Match User "+user+"\nPasswordAuthentication yes\nAuthenticationMethods publickey,password")
	return withPassword(r, user)
}

func TestASecondFactorIsGivenThroughTheUsersMaster(t *testing.T) {
	rig.Run(t, rig.Options{}, func(r *rig.Rig) {
		laptop := r.Laptop
		terminal := requireSecondFactor(r, "dev")
		refusals := func() int { return sshdLogged(r, "by authenticating user dev") }
		master := func() rig.Result { return laptop.Try("ssh", "-O", "check", "devbox") }

		r.Step("with none, the message says how to have one", func() {
			failsWith(r, install(r, "--remote", "devbox"), "second factor", "ControlMaster auto")
			laptop.Write(".ssh/config", laptop.Read(".ssh/config")+sharedConnections)
			failsWith(r, install(r, "--remote", "devbox"), "second factor", "run `ssh devbox`")
			failsWith(r, terminal.Try(rig.Binary, "install", "--remote", "devbox", "--tunnel-key"), "second factor", "--tunnel-key=false")
			equal(r, "whether lacode became a master", master().Status == 0, false)
		})
		r.Step("install, doctor and the tunnel use it, after one refusal", func() {
			terminal.Run("ssh", "devbox", "true")
			before, opened := refusals(), master()
			r.Install()
			delivers(r, r.Devbox, "devbox")
			contains(r, laptop.Run("lacode", "doctor", "devbox"), "through your ControlMaster")
			laptop.Systemctl("restart", unit)
			delivers(r, r.Devbox, "devbox")
			equal(r, "the refusals", refusals()-before, 1)
			equal(r, "the master", master(), opened)
		})
		for i, end := range []func(){
			func() { laptop.Run("ssh", "-O", "exit", "devbox") },
			func() { laptop.Signal("[mux]", syscall.SIGKILL); laptop.Sh("ls .ssh/master-*") },
		} {
			r.Step("the desktop asks for a new login, which is picked up", func() {
				before := refusals()
				end()
				contains(r, laptop.AwaitPopups("needs a new login", i+1).Body, "ssh devbox")
				r.Devbox.Run("lacode", "notify", "kept "+strconv.Itoa(i))
				// The pause after this refusal is far longer than the test's patience.
				terminal.Run("ssh", "devbox", "true")
				laptop.AwaitPopup("kept " + strconv.Itoa(i))
				equal(r, "the refusals", refusals()-before, 1)
			})
		}
		r.Step("it outlives an uninstall", func() {
			opened := master()
			laptop.Run("lacode", "uninstall", "--remote", "devbox")
			equal(r, "the master", master(), opened)
			equal(r, "lacode on the host", r.Devbox.Read(".local/bin/lacode") != "", false)
		})
	})
}

func TestASecondFactorOnAJumpHostAndAMasterThatGoesStale(t *testing.T) {
	rig.Run(t, rig.Options{Remotes: []string{"jump"}, Release: true}, func(r *rig.Rig) {
		laptop := r.Laptop
		terminal := requireSecondFactor(r, "jump")
		laptop.Write(".ssh/config", "Host devbox\n  ProxyJump jump@jumpbox:2200\n  Port 2201\n  HostKeyAlias [127.0.0.1]:2200\n"+laptop.Read(".ssh/config")+sharedConnections)
		terminal.Run("ssh", "jumpbox", "true")
		r.Install()
		delivers(r, r.Devbox, "devbox")
		equal(r, "the masters", len(laptop.PIDs("[mux]")), 1)

		r.Wire.Down()
		r.Wire.Up()
		contains(r, laptop.AwaitPopup("ControlMaster").Body, "does not answer", "ssh -O exit jump@jumpbox")
		laptop.Run("ssh", "-O", "exit", "jumpbox")
		terminal.Run("ssh", "jumpbox", "true")
		delivers(r, r.Devbox, "devbox")
	})
}
