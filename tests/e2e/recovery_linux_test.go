package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/lacode-dev/lacode/tests/rig"
)

// uninstallAll unlinks devbox and removes lacode from the laptop.
func uninstallAll(r *rig.Rig) {
	r.T.Helper()
	r.Laptop.Run(rig.Binary, "uninstall", "--remote", "devbox")
	r.Laptop.Run(rig.Binary, "uninstall")
}

func TestALostOrDamagedStateIsMadeAgain(t *testing.T) {
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		laptop, devbox := r.Laptop, r.Devbox
		here, there := laptop.Snapshot(".local"), devbox.Snapshot()
		clean := func() {
			r.T.Helper()
			equal(r, "the host", devbox.Snapshot(), there)
			equal(r, "the laptop", laptop.Snapshot(".local"), here)
			equal(r, "what the laptop keeps", laptop.Sh("ls -A .local .local/state "+state+" | grep -v -e : -e '^$' -e inbox"), "state\nlacode\n")
		}
		r.Step("a laptop that lost its state takes its link back, with what waited", func() {
			r.Install("--sshd", "--tunnel-key")
			laptop.Systemctl("stop", unit)
			laptop.Run("rm", "-r", state)
			send(r, devbox, "waited", 1, 2)
			contains(r, laptop.Run("lacode", "install", "--all"), "devbox: this laptop takes its earlier link back")
			arrived(r, devbox, laptop, "waited", 2)
			contains(r, r.Install(), "Nothing to change.")
			equal(r, "the links", len(linksOn(devbox)), 1)
			uninstallAll(r)
			clean()
		})
		r.Step("or removes it", func() {
			r.Install()
			laptop.Run("rm", "-r", state)
			uninstallAll(r)
			equal(r, "the host", devbox.Snapshot(), there)
			equal(r, "the laptop", laptop.Snapshot(".local"), here)
		})
		r.Install("--tunnel-key")
		for _, u := range []*rig.User{laptop.User, devbox} {
			for name, damage := range map[string]string{"identity.json": `printf '\0\0\0' >"$1"`, "install.json": `truncate -s 3G "$1"`} {
				r.Step(u.Name+"'s "+name+" is damaged", func() {
					u.Sh(damage, state+"/"+name)
					failsWith(r, laptop.Try("lacode", "doctor"), name+" is damaged", "lacode install")
					contains(r, r.Install(), name+" was damaged")
					equal(r, "the links on each machine", []int{len(laptop.Status().Hosts), len(linksOn(devbox))}, []int{1, 1})
				})
			}
		}
		laptop.Run("lacode", "doctor")
		r.Step("a host that lost its state is linked again", func() {
			laptop.Systemctl("stop", unit)
			r.Await("the far end to leave", func() bool { return len(devbox.PIDs(farEnd)) == 0 })
			devbox.Run("rm", "-r", state)
			r.Install()
			uninstallAll(r)
			clean()
		})
		r.Step("a huge file is refused unread", func() {
			for _, name := range []string{"config.json", "pool.json", "authorized_keys"} {
				laptop.Sh(`mkdir -p .config/lacode; truncate -s 3G "$1"`, ".config/lacode/"+name)
				failsWith(r, install(r, "--remote", "devbox"), name, "too large")
				laptop.Run("rm", "-r", ".config")
			}
		})
	})
}

func TestTwoFirstInstallsAtOnceLeaveWorkingLinks(t *testing.T) {
	rig.Run(t, rig.Options{Release: true, Remotes: []string{"web"}}, func(r *rig.Rig) {
		hosts := map[string]*rig.User{"devbox": r.Devbox, "webbox": r.User("web")}
		installs, worked := map[string]*rig.Process{}, 0
		for name := range hosts {
			installs[name] = r.Laptop.Start(rig.Binary, "install", "--remote", name)
		}
		for name, process := range installs {
			if result := process.Result(); result.Status != 0 {
				failsWith(r, result, "another install")
				delete(hosts, name)
			}
		}
		for name, host := range hosts {
			delivers(r, host, name)
			contains(r, r.Laptop.Run("lacode", "install", "--remote", name), "Nothing to change.")
			worked++
		}
		equal(r, "an install worked", worked > 0, true)
	})
}

func TestASilentCutInMidInstallDoesNotLockTheHost(t *testing.T) {
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		// The desktop takes the test notice only once the gate is open, so the host is still waiting at the cut.
		r.Laptop.Write(".config/lacode/config.json", `{"desktop": {"command": ["sh", "-c", "touch ~/reached; test -e ~/open || exec sleep 60"]}}`)
		before := r.Devbox.Snapshot()
		cut := r.Laptop.Start(rig.Binary, "install", "--remote", "devbox")
		r.Await("the proof", func() bool { return r.Laptop.Try("test", "-e", "reached").Status == 0 })
		r.Wire.Down()
		r.Must(cut.Kill())
		r.Laptop.Systemctl("stop", unit)
		r.Laptop.Write("open", "")
		r.Wire.Up()
		r.Install()
		equal(r, "the links", len(linksOn(r.Devbox)), 1)
		uninstallAll(r)
		r.Wire.Reset()
		r.Await("the last lacode to end", func() bool { return len(r.Devbox.PIDs("lacode")) == 0 })
		equal(r, "the host", r.Devbox.Snapshot(), before)
	})
}

func TestAFarEndThatOutlivesItsLinkLeavesNothing(t *testing.T) {
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		before := r.Devbox.Snapshot()
		r.Install()
		// It hears of this notice only after the uninstall, and then looks into its outbox.
		r.Devbox.Signal(farEnd, syscall.SIGSTOP)
		r.Devbox.Run("lacode", "notify", "left over")
		r.Wire.Down()
		r.Wire.Up()
		contains(r, r.Laptop.Run("lacode", "uninstall", "--remote", "devbox"), "with 1 notices that were not delivered")
		r.Devbox.Signal(farEnd, syscall.SIGCONT)
		r.Await("the far end to leave", func() bool { return len(r.Devbox.PIDs(farEnd)) == 0 })
		equal(r, "the host", r.Devbox.Snapshot(), before)
	})
}

func TestAPartThatCannotBeWrittenDoesNotStopTheLink(t *testing.T) {
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		laptop, devbox := r.Laptop, r.Devbox
		laptop.Write(".config/lacode/pool.json", `{"slots": [{"model": "mine/m"}]}`)
		laptop.Write(".config/opencode/opencode.json", "{}")
		laptop.Sh("mkdir -p .local/share/applications; chmod a-w .config/lacode .config/opencode/opencode.json .local/share/applications")
		devbox.Sh("mkdir -p .config/opencode/plugins; chmod -R a-w .config .ssh/authorized_keys")
		before := devbox.Snapshot()
		contains(r, r.Install("--config-entry", "--tunnel-key", "--yes"),
			"! devbox: ~/.config/opencode/plugins/lacode.js cannot be written", "make it a symlink to ~/"+state+"/lacode.js",
			"! devbox: ~/.ssh/authorized_keys cannot be written", "--tunnel-key again: restrict,",
			"! devbox: ~/.config/lacode/pool.json cannot be written", "devbox: the model pool and the context map are on, and send code to: nobody",
			`! this machine: ~/.config/opencode/opencode.json cannot be written; add ["`+laptop.Path(".config/opencode/lacode")+`",{}] to the list "plugin"`)
		delivers(r, devbox, "devbox")
		failsWith(r, laptop.Try("lacode", "doctor", "devbox"), "devbox plugin", "cannot be written")

		r.Step("and the advice works", func() {
			plugin := devbox.Path(".config/opencode/plugins/lacode.js")
			r.Must(os.Symlink(devbox.Path(state+"/lacode.js"), plugin))
			laptop.Run("lacode", "doctor", "devbox")
			equal(r, "the advice is repeated", strings.Contains(r.Install(), "symlink"), false)
			laptop.Run("lacode", "uninstall", "--remote", "devbox")
			r.Must(os.Remove(plugin))
			equal(r, "the host", devbox.Snapshot(), before)
		})
	})
}

func TestAHomeWithoutLocksIsNamed(t *testing.T) {
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		before := r.Laptop.Snapshot()
		// Whatever this thread starts gets ENOLCK from flock, as on NFS with no lock daemon.
		runtime.LockOSThread()
		filter := []unix.SockFilter{
			{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
			{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FLOCK, Jf: 1},
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOLCK)},
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		}
		program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program))); errno != 0 {
			t.Fatal(errno)
		}
		failsWith(r, install(r), "has no file locks", "flock", "local disk")
		equal(r, "the laptop", r.Laptop.Snapshot(), before)
	})
}

func TestInstallAllGoesOnPastAHostThatIsDown(t *testing.T) {
	older := build(t, "lacode-older", versionFlag+"0.0.1")
	rig.Run(t, rig.Options{Release: true, Remotes: []string{"web", "db"}}, func(r *rig.Rig) {
		laptop, web, db := r.Laptop, r.User("web"), r.User("db")
		laptop.Run(older, "install", "--remote", "devbox", "--remote", "webbox", "--remote", "dbbox")
		db.Run("mv", ".ssh", "away")
		// Neither host lets an upload in before the other has been asked for one, so taking turns would never end.
		for u, other := range map[*rig.User]string{r.Devbox: "web", web: "dev"} {
			u.Write(".bashrc", `case $BASH_EXECUTION_STRING in *lacode-upload*) touch /tmp/at-$USER; until [ -e /tmp/at-`+other+` ]; do sleep 0.1; done;; esac`+"\n")
		}
		result := install(r, "--all")
		failsWith(r, result, "dbbox", "refused a login")
		equal(r, "the lines of the output", strings.Count(result.Stdout, "\n"), 11)
		version := laptop.Run(rig.Binary, "version")
		equal(r, "the versions", []string{laptop.Run("lacode", "version"), r.Devbox.Run("lacode", "version"), web.Run("lacode", "version")}, []string{version, version, version})
		contains(r, db.Run("lacode", "version"), "0.0.1")
		delivers(r, web, "webbox")
	})
}

func TestAHostDropsALaptop(t *testing.T) {
	rig.Run(t, rig.Options{Release: true, Laptops: []string{"bob"}}, func(r *rig.Rig) {
		devbox, bob := r.Devbox, r.LaptopOf("bob")
		before := devbox.Snapshot()
		r.Laptop.Run("mkdir", "-p", ".config/opencode")
		r.Install("--tunnel-key")
		adas := filepath.Base(filepath.Dir(linksOn(devbox)[0]))
		r.Step("copied dotfiles do not take another laptop's link", func() {
			for _, name := range []string{relayKeys, ".config/opencode/plugins/lacode.js"} {
				bob.Write(name, r.Laptop.Read(name))
			}
			bob.Run(rig.Binary, "install", "--remote", "devbox")
			equal(r, "the links", len(linksOn(devbox)), 2)
		})
		name, err := os.Hostname()
		r.Must(err)
		failsWith(r, devbox.Try("lacode", "uninstall", "--laptop", "no such one"), "no laptop here is called", adas)
		failsWith(r, devbox.Try("lacode", "uninstall", "--laptop", name), "fits 2 laptops")
		contains(r, devbox.Run("lacode", "uninstall", "--laptop", adas[:8]), adas+" is removed")
		equal(r, "the tunnel key is listed", strings.Contains(devbox.Read(".ssh/authorized_keys"), "lacode-tunnel"), false)
		devbox.Run("lacode", "notify", "--wait", "for bob alone")
		bob.AwaitPopup("for bob alone")

		r.Step("lacode goes with the last, whoever else has edits", func() {
			kit := devbox.Path(".kit")
			devbox.Sh(`: >"$1"; sed -i "s|\"edits\":\[|&{\"owner\":\"kit:x\",\"kind\":\"file\",\"path\":\"$1\",\"sum\":\"$(sha256sum <"$1" | cut -c-64)\"},|" "$2"`, kit, state+"/install.json")
			contains(r, devbox.Run("lacode", "uninstall", "--laptop", strings.ToUpper(name)), "lacode is removed")
			r.Await("the far ends to leave", func() bool { return len(devbox.PIDs(farEnd)) == 0 })
			equal(r, "the host", devbox.Snapshot(), before)
		})
	})
}
