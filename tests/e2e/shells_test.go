package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

// nushell returns the folder that `make js-deps` put it in. Outside the rig, it skips a test that lacks it.
func nushell(t *testing.T) string {
	t.Helper()
	if rig.Inside() {
		return ""
	}
	dir, err := filepath.EvalSymlinks(filepath.Join(rig.Repository(), "node_modules/@nushell/linux-x64/bin"))
	if err != nil && os.Getenv("CI") == "true" && runtime.GOARCH == "amd64" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("left out: nushell is not installed; `make js-deps` gets it on amd64")
	}
	return dir
}

func TestNushellAndZshAsTheLoginShell(t *testing.T) {
	t.Parallel()
	for name, shell := range map[string]string{"nushell": "/run/rig/share/nushell/nu", "zsh": "/usr/bin/zsh"} {
		t.Run(name, func(t *testing.T) {
			o := rig.Options{Shell: shell, Home: "dev eloper", Release: true}
			if name == "nushell" {
				o.Share = map[string]string{"nushell": nushell(t)}
			}
			rig.Run(t, o, func(r *rig.Rig) {
				r.Devbox.Write(".zshenv", chatter)
				r.Devbox.Write(".config/nushell/config.nu", "print Welcome")
				r.Laptop.Run("ssh", "devbox", "pwd")
				before := r.Devbox.Snapshot()
				r.Install()
				delivers(r, r.Devbox, "devbox")
				r.Install("--tunnel-key") // now the shell gets a forced command
				delivers(r, r.Devbox, "devbox")
				r.Laptop.Run("lacode", "doctor", "devbox")
				r.Laptop.Run("lacode", "uninstall", "--remote", "devbox")
				equal(r, "the host", r.Devbox.Snapshot(), before)
			})
		})
	}
}

func TestNoBinaryGoesToAShellThatDoesNotRunItsCommand(t *testing.T) {
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		for name, line := range map[string]string{
			"exec zsh":     "exec zsh -l",
			"exec fish":    "[ -x /usr/bin/fish ] && SHELL=/usr/bin/fish exec fish",
			"a second zsh": "zsh",
			"a question":   "read -r answer",
		} {
			r.Step(name, func() {
				// The tee keeps all that the shell is sent.
				r.Devbox.Write(".bashrc", "# read this, then exec that\nexec < <(tee -a /tmp/received)\n"+line+"\n")
				failsWith(r, install(r, "--remote", "devbox"), "does not run the command", "have line 3 of ~/.bashrc ("+line+") there")
				if received := r.Devbox.Read("/tmp/received"); received == "" || len(received) > 10<<10 {
					r.T.Fatalf("the shell was sent %d bytes", len(received))
				}
			})
		}
		r.Step("a shell that ends at once", func() {
			r.Devbox.Write(".bashrc", "exec tmux -S ~/tmux attach\n")
			failsWith(r, install(r, "--remote", "devbox"), "does not run the command", "no sessions", "~/.bashrc")
		})
		r.Step("the advice works", func() {
			r.Devbox.Write(".bashrc", "case $- in *i*) exec zsh -l ;; esac\n")
			r.Install()
			delivers(r, r.Devbox, "devbox")
		})
	})
}

func TestANoexecHomeIsNamed(t *testing.T) {
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		home, before := r.Devbox.Home, r.Devbox.Snapshot()
		r.Must(syscall.Mount(home, home, "", syscall.MS_BIND, ""))
		r.Must(syscall.Mount("", home, "", syscall.MS_BIND|syscall.MS_REMOUNT|syscall.MS_NOEXEC, ""))
		result := install(r, "--remote", "devbox")
		failsWith(r, result, "home directory on devbox", "noexec")
		equal(r, "whether it advises another binary", strings.Contains(result.Stderr, "--binary"), false)
		equal(r, "the host", r.Devbox.Snapshot(), before)
	})
}

// stallUploads makes each upload stop after its first megabytes, until resume is called.
func stallUploads(r *rig.Rig) (awaitStall, resume func()) {
	r.Devbox.Write("slow/head", `#!/bin/sh
/usr/bin/head -c 3000000; touch /tmp/stalled
until rm /tmp/resume 2>/dev/null; do sleep 0.05; done
exec /usr/bin/head -c $(($2 - 3000000))
`)
	r.Devbox.Sh(`chmod +x slow/head; echo 'PATH=~/slow:$PATH' >.bashrc`)
	return func() { r.Await("the upload", func() bool { return os.Remove("/tmp/stalled") == nil }) },
		func() {
			r.Devbox.Run("touch", "/tmp/resume")
			r.Await("the upload to go on", func() bool { return r.Devbox.Try("test", "-e", "/tmp/resume").Status != 0 })
		}
}

func TestAnUploadThatIsStoppedLeavesNothing(t *testing.T) {
	rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) {
		awaitStall, resume := stallUploads(r)
		before := r.Devbox.Snapshot()
		for name, stop := range map[string]func(*rig.Process){
			"Ctrl-C": func(p *rig.Process) { r.Must(syscall.Kill(-p.Pid, syscall.SIGINT)) },
			"a kill": func(p *rig.Process) { r.Must(p.Kill()) },
			"a kill on the host": func(p *rig.Process) {
				r.Devbox.Signal("sh -c echo; f=.lacode-upload-", syscall.SIGKILL)
				r.Wire.Reset()
			},
			"a cut": func(*rig.Process) { r.Wire.Reset() },
		} {
			r.Step(name, func() {
				installing := r.Laptop.Start(rig.Binary, "install", "--remote", "devbox")
				awaitStall()
				stop(installing)
				if result := installing.Result(); result.Status == 0 {
					r.T.Fatalf("the install went on: %+v", result)
				}
				resume()
				r.Await("the end of the session", func() bool { return r.Devbox.PIDs(".lacode-upload-") == nil })
				equal(r, "the host", r.Devbox.Snapshot(), before)
			})
		}
		r.Step("a cut that the host never hears of", func() {
			installing := r.Laptop.Start(rig.Binary, "install", "--remote", "devbox")
			awaitStall()
			r.Wire.Down()
			resume()
			r.Must(installing.Kill())
			installing.Result()
			equal(r, "the host", r.Devbox.Snapshot(), before)
			r.Wire.Up()
		})
		r.Step("the next one shows its progress on a terminal", func() {
			installing := r.Laptop.Start("script", "-qefc", rig.Binary+" install --remote devbox --notify-only", "/tmp/screen")
			awaitStall()
			r.Await("the progress", func() bool { return strings.Contains(r.Laptop.Read("/tmp/screen"), "uploading to devbox 10% of ") })
			resume()
			result := installing.Result()
			equal(r, "the status", result.Status, 0)
			for line := range strings.SplitSeq(result.Stdout, "\r\n") {
				if left := line[strings.LastIndex(line, "\r")+1:]; strings.Contains(left, "uploading") {
					r.T.Errorf("the progress stays on the screen: %q", left)
				}
			}
			equal(r, "the uploads left", r.Devbox.Sh("ls -A | grep upload || true"), "")
		})
	})
}
