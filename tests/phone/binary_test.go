package phone_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/config"
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/machine"
	"github.com/lacode-dev/lacode/internal/paths"
	"github.com/lacode-dev/lacode/internal/phone"
	"github.com/lacode-dev/lacode/internal/presence"
	server "github.com/lacode-dev/lacode/tests/phone"
	"github.com/lacode-dev/lacode/tests/rig"
)

// A home is that of a host which runs the real lacode, and whose laptop has been gone for hours.
type home struct {
	t        testing.TB
	ntfy     *server.Server
	dir      string
	binary   string
	paths    paths.Paths
	marker   link.Marker
	settings phone.Settings
	env      []string
}

func newHome(t testing.TB) *home {
	if runtime.GOOS != "linux" {
		t.Skip("it finds the watcher in /proc")
	}
	h := &home{t: t, ntfy: server.Start(t), dir: t.TempDir(), marker: link.Marker{Laptop: "aaaaaaaaaaaaaaaa"}}
	must(t, rig.BuildRelease())
	h.binary = filepath.Join(rig.BuildDir(), "lacode")
	var err error
	h.paths, err = paths.Find(func(name string) string { return map[string]string{"HOME": h.dir}[name] })
	must(t, err)
	must(t, disk.Save(h.marker.File(h.paths, link.RecordFile), h.marker))
	must(t, h.marker.Presence(h.paths).Hear(presence.Present, time.Now().Add(-5*time.Hour)))
	h.settings = settingsFor(phone.Account{Server: h.ntfy.URL, Answers: true}, "devbox")
	h.settings.After = 0
	t.Cleanup(func() {
		for pids := h.running(""); len(pids) > 0; pids = h.running("") {
			_ = syscall.Kill(pids[0], syscall.SIGKILL)
		}
	})
	return h
}

func (h *home) setUp() { must(h.t, h.marker.Phone(h.paths).Save(h.settings)) }

func (h *home) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(h.t.Context(), h.binary, args...)
	cmd.Env = append([]string{"HOME=" + h.dir, "XDG_RUNTIME_DIR=" + h.dir}, h.env...)
	return cmd
}

// ask starts `lacode notify -A`, and waits for its push. answer waits for the key that it prints.
func (h *home) ask(title string) (p server.Push, answer func() string) {
	h.t.Helper()
	cmd := h.command("notify", "-A", "go=Deploy", "-A", "stop=Cancel", title)
	out, err := cmd.StdoutPipe()
	must(h.t, err)
	must(h.t, cmd.Start())
	h.t.Cleanup(func() { _ = cmd.Wait() })
	return h.awaitPush(title), func() string {
		defer time.AfterFunc(rig.Patience, func() { _ = cmd.Process.Kill() }).Stop()
		line := make([]byte, 100)
		n, _ := out.Read(line)
		return string(line[:n])
	}
}

func (h *home) awaitPush(title string) (p server.Push) {
	h.t.Helper()
	await(h.t, "the push "+title, func() bool {
		pushes := h.ntfy.Pushes(h.settings.Topic)
		i := slices.IndexFunc(pushes, func(p server.Push) bool { return p.Title == "["+h.settings.Host+"] "+title })
		if i >= 0 {
			p = pushes[i]
		}
		return i >= 0
	})
	return p
}

func (h *home) watchers() []int { return h.running("watch") }

// running lists the processes of a command, or of any, that run in this home. Only this test starts those.
func (h *home) running(command string) (pids []int) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range processes {
		if strings.Contains(read(dir+"/cmdline"), "/lacode\x00"+command) && strings.Contains(read(dir+"/environ"), "HOME="+h.dir+"\x00") {
			pid, _ := strconv.Atoi(filepath.Base(dir))
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestNotifyReachesThePhoneThroughAWatcherThatComesAndGoes(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	must(t, h.command("notify", "no phone yet").Run())
	if files, _ := filepath.Glob(h.marker.File(h.paths, "phone*")); len(files)+len(h.watchers()) > 0 {
		t.Fatalf("with no phone, there are the files %q and the watchers %d", files, h.watchers())
	}

	h.setUp()
	p, answer := h.ask("Deploy now?")
	await(t, "the watcher to know that it was sent", func() bool {
		return strings.Contains(read(phone.ByNtfy.Dir(h.marker.File(h.paths, ""))+"/ledger.json"), `"sent":true`)
	})
	killed := h.watchers()
	for _, pid := range killed {
		_ = syscall.Kill(pid, syscall.SIGKILL) // one that found the lock taken has gone by itself
	}
	h.ntfy.Press(p.Button("Deploy"))
	same(t, []any{len(killed) > 0, answer()}, []any{true, "go\n"})
	await(t, "the clear", func() bool { return h.awaitPush("Deploy now?").Cleared })

	must(t, h.marker.Presence(h.paths).Hear(presence.Locked, time.Now()))
	must(t, h.command("notify", "Build failed", "3 errors").Run())
	same(t, h.awaitPush("Build failed").Message, "3 errors")
	await(t, "the watcher to end", func() bool { return len(h.watchers()) == 0 })
	same(t, len(h.ntfy.Pushes(h.settings.Topic)), 2)
}

// newLaptopsHome is that of a laptop, which has no host.
func newLaptopsHome(t *testing.T, answers bool) *home {
	h := newHome(t)
	must(t, os.RemoveAll(h.paths.State("laptops")))
	must(t, disk.Save(link.DesktopFile(h.paths), link.Desktop{}))
	write(t, h.paths.Config("config.json"), `{"desktop": {"command": ["/bin/true"]}, "phone": {"after": 0}}`)
	setup := phone.Setup{Account: phone.Account{Server: h.ntfy.URL, Answers: answers}, Seed: "seed"}
	must(t, setup.Save(h.paths.State()))
	h.settings = setup.For("", machine.Name(), config.Default())
	return h
}

func TestAnAgentOnTheLaptopReachesThePhoneAndByDefaultItsCommandStays(t *testing.T) {
	t.Parallel()
	h := newLaptopsHome(t, false)
	hook := h.command("hook", "claude")
	hook.Env = append(hook.Env, "CLAUDE_PID="+strconv.Itoa(os.Getpid()))
	hook.Stdin = strings.NewReader(`{"hook_event_name": "PermissionRequest", "session_id": "one", "session_title": "Fix the login",
		"cwd": "/private", "tool_name": "Bash", "tool_input": {"command": "cat private", "description": "private"}}`)
	must(t, hook.Run())
	p := h.awaitPush("Permission: Fix the login")
	same(t, []any{p.Message, len(p.Actions), strings.Contains(p.Raw, "private")}, []any{"An agent waits for your permission.", 0, false})
}

func TestTheLaptopsOwnPromptIsAnsweredOnThePhoneAndLoggedAsSuch(t *testing.T) {
	t.Parallel()
	h := newLaptopsHome(t, true)
	p, answer := h.ask("Deploy now?")
	h.ntfy.Press(p.Button("Cancel"))
	same(t, answer(), "stop\n")
	await(t, "the log", func() bool {
		log, _ := h.command("log").Output()
		return strings.Contains(string(log), "answered “Cancel” on the phone")
	})
}
