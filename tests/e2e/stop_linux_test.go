package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/lacode-dev/lacode/tests/rig"
)

// holdScript has a shell say who it is, and wait until a tracer has taken hold of it.
const holdScript = `echo $$ >/tmp/hold/pid; read -r _ </tmp/hold/go`

// The ways to stop a run.
const (
	byKill  = "kill"
	byCtrlC = "Ctrl-C"
	byCut   = "cut link"
)

// A stoppable is one command, with the state that it starts from.
type stoppable struct {
	before  func(r *rig.Rig, older string)
	command []string
	onHost  bool
	// fewSteps means that the ways would not each get a turn, so all are tried at every step.
	fewSteps bool
	// atLastWord makes the removal of a new link's mark the only step. On each machine, it comes just before the last message.
	atLastWord bool
}

// TestARunThatIsStoppedAtAnyStepLeavesNothingBehind stops a command after each file that it
// replaces or removes, on one machine. The three ways take turns. STOP_EVERY=way tries each way at
// each step, and STOP_EVERY=call also stops inside the steps, after every call that changes the disk.
func TestARunThatIsStoppedAtAnyStepLeavesNothingBehind(t *testing.T) {
	older := build(t, "lacode-older", versionFlag+"0.0.1")
	nothing, installed := func(*rig.Rig, string) {}, func(r *rig.Rig, _ string) { r.Install("--tunnel-key") }
	outdated := func(r *rig.Rig, older string) { r.Laptop.Run(older, "install", "--remote", "devbox") }
	install, unlink := []string{"install", "--remote", "devbox", "--tunnel-key"}, []string{"uninstall", "--remote", "devbox"}
	t.Parallel()
	for name, s := range map[string]stoppable{
		"install on the laptop":   {before: nothing, command: install},
		"install on the host":     {before: nothing, command: install, onHost: true},
		"the laptop's last word":  {before: nothing, command: install, fewSteps: true, atLastWord: true},
		"the host's last word":    {before: nothing, command: install, onHost: true, fewSteps: true, atLastWord: true},
		"upgrade on the laptop":   {before: outdated, command: install},
		"upgrade on the host":     {before: outdated, command: install, onHost: true, fewSteps: true},
		"unlink on the laptop":    {before: installed, command: unlink},
		"uninstall on the host":   {before: installed, command: unlink, onHost: true},
		"uninstall on the laptop": {before: installed, command: []string{"uninstall"}},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, rig.Options{Release: true}, func(r *rig.Rig) { s.stopEverywhere(r, older) })
		})
	}
}

func (s stoppable) stopEverywhere(r *rig.Rig, older string) {
	laptop, devbox := r.Laptop, r.Devbox
	// Each machine has a file of the user's in lacode's way. Only the laptop keeps a state folder, for its log.
	for _, u := range []*rig.User{laptop.User, devbox} {
		u.Write(".config/opencode/plugins/lacode.js", "// the user's own\n")
	}
	laptop.Sh("mkdir -p .local/state")
	devbox.Write(".bashrc", `case $BASH_EXECUTION_STRING in *setup*) if rm /tmp/hold/armed 2>/dev/null; then `+holdScript+`; fi;; esac`+"\n")
	laptop.Sh("mkdir -m 777 /tmp/hold; mkfifo -m 666 /tmp/hold/pid /tmp/hold/go")
	log := state + "/inbox"
	here, there := laptop.Snapshot(state), devbox.Snapshot()

	ways, stops := []string{byKill, byCtrlC, byCut}, 0
	for step, reached := 1, true; reached; step++ {
		turn := ways[step%len(ways) : step%len(ways)+1]
		if os.Getenv("STOP_EVERY") != "" || s.fewSteps {
			turn = ways
		}
		for _, way := range turn {
			s.before(r, older)
			var after fileChange
			var result rig.Result
			after, result, reached = s.stop(r, step, way)
			r.T.Logf("%s after step %d, %s %s: %d %s", way, step, after.verb, after.path, result.Status, result.Stderr)
			if s.atLastWord && way == byCut {
				equal(r, "the status after a lost last word", result.Status, 0)
			}
			if reached {
				stops++
			}
			// A plain uninstall contacts no host, and a killed one has not come to its end.
			if result.Status >= 0 && len(s.command) > 1 {
				r.Await("the machines to agree on the link", func() bool { return len(laptop.Status().Hosts) == len(linksOn(devbox)) })
			}

			r.Install()
			equal(r, "the links on each machine", []int{len(laptop.Status().Hosts), len(linksOn(devbox))}, []int{1, 1})
			laptop.Run("lacode", "uninstall", "--remote", "devbox")
			laptop.Run("lacode", "uninstall")
			r.Await("the last lacode to end", func() bool { return len(devbox.PIDs("lacode"))+len(laptop.PIDs(nearEnd)) == 0 })
			equal(r, "the host", devbox.Snapshot(), there)
			equal(r, "the laptop", laptop.Snapshot(state), here)
			equal(r, "the laptop's state", laptop.Sh(`echo "$1"/* "$1"/.[!.]*`, state), log+" "+state+"/.[!.]*\n")
			laptop.Run("rm", "-r", state)
			if !reached {
				break
			}
		}
	}
	equal(r, "the command had steps to stop at", stops >= 2, true)
}

func linksOn(host *rig.User) []string {
	links, _ := filepath.Glob(host.Path(state + "/laptops/*/link.json"))
	return links
}

// isStep picks the changes that a plan would list.
func (s stoppable) isStep(u *rig.User, c fileChange) bool {
	name := filepath.Base(c.path)
	if s.atLastWord {
		return c.verb == "remove" && name == "unconfirmed"
	}
	if os.Getenv("STOP_EVERY") == "call" {
		return strings.HasPrefix(c.path, u.Home) || !filepath.IsAbs(c.path)
	}
	if c.verb == "replace" {
		return name != "install.json" && strings.HasPrefix(c.path, u.Home)
	}
	return c.verb == "remove" && slices.Contains([]string{
		"lacode", "link.json", "key", "authorized_keys", "consent.json", "identity.json", "install.json", "lacode-tunnel@.service",
	}, name)
}

// stop runs the command, and stops it after a step. reached is false if it had fewer steps.
func (s stoppable) stop(r *rig.Rig, step int, way string) (after fileChange, result rig.Result, reached bool) {
	traced, args := r.Laptop.User, append([]string{rig.Binary}, s.command...)
	if s.onHost {
		traced = r.Devbox
	} else {
		// The outer shell reports a kill as its own, since the tracer takes the exit status of what it traces.
		args = append([]string{"bash", "-c", `setsid sh -c '` + holdScript + `; exec "$@"' sh "$@"; s=$?; [ $s != 137 ] || kill -9 $$; exit $s`, "bash"}, args...)
	}
	arm := func() { r.Must(os.WriteFile("/tmp/hold/armed", nil, 0o666)) }
	if s.onHost {
		arm()
	}
	process := r.Laptop.Start(args...)
	steps := 0
	// On the host, a dry run may come before the real one.
	for again := true; again; again = s.onHost && steps == 0 {
		said, err := os.ReadFile("/tmp/hold/pid")
		pid, failed := strconv.Atoi(strings.TrimSpace(string(said)))
		r.Must(cmp.Or(err, failed))
		release := func() {
			if s.onHost {
				arm()
			}
			_ = os.WriteFile("/tmp/hold/go", []byte("\n"), 0)
		}
		r.Must(trace(pid, release, func(c fileChange) bool {
			if !s.isStep(traced, c) {
				return false
			}
			_ = os.Remove("/tmp/hold/armed")
			if steps++; steps < step {
				return false
			}
			after, reached = c, true
			switch {
			case way == byKill:
				_ = syscall.Kill(c.thread, syscall.SIGKILL)
			case way == byCut:
				r.Wire.Reset()
			case s.onHost:
				_ = process.Signal(syscall.SIGINT)
			default:
				_ = syscall.Kill(c.thread, syscall.SIGINT)
			}
			return true
		}))
	}
	if result = process.Result(); !reached {
		equal(r, fmt.Sprint("the status of a run that was not stopped, with ", result), result.Status, 0)
	}
	return after, result, reached
}
