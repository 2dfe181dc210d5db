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
	paths    paths.Paths
	marker   link.Marker
	settings phone.Settings
}

func newHome(t testing.TB) *home {
	if runtime.GOOS != "linux" {
		t.Skip("it finds the watcher in /proc")
	}
	h := &home{t: t, ntfy: server.Start(t), dir: t.TempDir(), marker: link.Marker{Laptop: "aaaaaaaaaaaaaaaa"}}
	must(t, rig.BuildRelease())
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
	cmd := exec.CommandContext(h.t.Context(), filepath.Join(rig.BuildDir(), "lacode"), args...)
	cmd.Env = []string{"HOME=" + h.dir, "XDG_RUNTIME_DIR=" + h.dir}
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

func TestTheLaptopsOwnPromptIsAnsweredOnThePhoneAndLoggedAsSuch(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	must(t, os.RemoveAll(h.paths.State("laptops")))
	must(t, disk.Save(link.DesktopFile(h.paths), link.Desktop{}))
	write(t, h.paths.Config("config.json"), `{"desktop": {"command": ["/bin/true"]}, "phone": {"after": 0}}`)
	setup := phone.Setup{Account: h.settings.Account, Seed: "seed"}
	must(t, setup.Save(h.paths.State()))
	h.settings = setup.For("", machine.Name(), config.Default())
	p, answer := h.ask("Deploy now?")
	h.ntfy.Press(p.Button("Cancel"))
	same(t, answer(), "stop\n")
	await(t, "the log", func() bool {
		log, _ := h.command("log").Output()
		return strings.Contains(string(log), "answered “Cancel” on the phone")
	})
}

// BenchmarkPressToAsker runs from the start of the phone's request until `lacode notify -A` has printed the key.
func BenchmarkPressToAsker(b *testing.B) {
	const samples, target = 11, 100 * time.Millisecond
	h := newHome(b)
	h.setUp()
	var times []time.Duration
	for i := range samples {
		p, answer := h.ask("asked " + strconv.Itoa(i))
		time.Sleep(200 * time.Millisecond) // nobody presses sooner
		start := time.Now()
		h.ntfy.Press(p.Button("Deploy"))
		same(b, answer(), "go\n")
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	median := times[samples/2]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median.Seconds()*1000, "ms")
	if median > target {
		b.Errorf("a press takes %v to reach its asker, and the target is %v", median, target)
	}
}

// BenchmarkConnectionsWithoutAPrompt counts them at the server, while the watcher stays for a session.
func BenchmarkConnectionsWithoutAPrompt(b *testing.B) {
	h := newHome(b)
	h.setUp()
	must(b, os.MkdirAll(h.paths.State("sessions", "aaaaaaaa"), 0o700))
	p, answer := h.ask("asked")
	await(b, "the stream of presses", func() bool { return h.ntfy.Connections() > 0 })
	h.ntfy.Press(p.Button("Deploy"))
	answer()
	must(b, h.marker.Presence(h.paths).Hear(presence.Locked, time.Now()))
	must(b, h.command("notify", "told").Run())
	h.awaitPush("told")
	time.Sleep(time.Second)
	most := 0
	for start := time.Now(); time.Since(start) < 10*time.Second; time.Sleep(time.Millisecond) {
		most = max(most, h.ntfy.Connections())
	}
	watchers := h.watchers()
	same(b, len(watchers), 1)
	_, resident, _ := strings.Cut(read("/proc/"+strconv.Itoa(watchers[0])+"/status"), "VmRSS:")
	kib, err := strconv.ParseFloat(strings.Fields(resident)[0], 64)
	must(b, err)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(most), "connections")
	b.ReportMetric(kib/1024, "watch-MiB")
	if most > 0 {
		b.Errorf("a host with no open prompt held %d connections, and the target is none", most)
	}
}
