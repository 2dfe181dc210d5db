package e2e

import (
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

func TestTheNextInstallNamesALinkThatItsHostNeverConfirmed(t *testing.T) {
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		const warning = "devbox may lack its half of the link"
		r.Laptop.Sh("mkdir -m 777 /tmp/hold; mkfifo -m 666 /tmp/hold/pid /tmp/hold/go")
		_, _, killed := stoppable{command: []string{"install", "--remote", "devbox"}, atLastWord: true}.stop(r, 1, byKill)
		equal(r, "whether the install was killed", killed, true)
		r.Await("the host to undo its half", func() bool { return len(linksOn(r.Devbox)) == 0 })

		contains(r, r.Laptop.Run(rig.Binary, "install"), warning, "`lacode install --remote devbox`")
		equal(r, "whether the repair warns", strings.Contains(r.Install(), warning), false)
		delivers(r, r.Devbox, "devbox")
	})
}

func TestEveryLinkFollowsTheLaptopsConfigFolder(t *testing.T) {
	rig.Run(t, rig.Options{Remotes: []string{"web"}, Release: true}, func(r *rig.Rig) {
		laptop := r.Laptop
		r.Install()
		laptop.Run("lacode", "install", "--remote", "webbox")
		moveTo := func(folder string, args ...string) {
			laptop.With("XDG_CONFIG_HOME=" + laptop.Path(folder)).Run(append([]string{"lacode", "install"}, args...)...)
			delivers(r, r.Devbox, "devbox")
			delivers(r, r.User("web"), "webbox")
		}
		r.Step("with another host named, and the user's own option on the line", func() {
			laptop.Sh(`sed -i '/devbox/s/^restrict/no-pty,&/' .config/lacode/authorized_keys`)
			moveTo("second", "--remote", "webbox")
			contains(r, laptop.Read("second/lacode/authorized_keys"), "no-pty,restrict")
		})
		r.Step("back again", func() { moveTo(".config") })
		r.Step("to one that is read-only", func() {
			laptop.Sh("mkdir -p third/lacode; chmod a-w third/lacode")
			moveTo("third")
		})
		laptop.Run("lacode", "uninstall")
		equal(r, "the key files that are left", laptop.Sh("find . -path '*/lacode/*' -name authorized_keys"), "")
	})
}

func TestAUnitThatCannotBeEnabledDoesNotStopTheLink(t *testing.T) {
	rig.Run(t, rig.Options{Remotes: []string{"web"}, Release: true}, func(r *rig.Rig) {
		const byHand = "have `lacode tunnel webbox` started"
		laptop := r.Laptop
		r.Install()
		laptop.Sh("chmod a-w .config/systemd/user/default.target.wants")
		contains(r, laptop.Run("lacode", "install", "--remote", "webbox"), byHand)

		r.Step("one that is enabled already is still restarted", func() {
			contains(r, r.Install("--port", "4700", "--verbose"), "restart "+unit)
			delivers(r, r.Devbox, "devbox")
		})
		r.Step("with the template there, and no folder for what is enabled", func() {
			laptop.Sh("cd .config/systemd/user; chmod u+w default.target.wants; rm -r default.target.wants; chmod a-w .")
			contains(r, laptop.Run("lacode", "install", "--remote", "webbox"), byHand)
			laptop.Start("lacode", "tunnel", "webbox")
			delivers(r, r.User("web"), "webbox")
		})
	})
}
