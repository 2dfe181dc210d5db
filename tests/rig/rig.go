// Package rig runs a test beside a laptop and a remote host made of real
// OpenSSH, systemd, D-Bus and dunst. The script two-hosts builds them in
// namespaces, and the test binary runs itself again in there.
package rig

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/wait"
)

// Patience is how long a condition may take, on a machine that runs many rigs at once.
const Patience = 90 * time.Second

const (
	// Binary is the lacode under test, as the rig's users reach it.
	Binary = "/run/rig/share/build/lacode"
	// Checkout is the repository, as the rig's users reach it.
	Checkout = "/run/rig/share/repo"

	metricPrefix = "rig-metric "
)

// Options shape a rig. The zero value is one laptop and one host.
type Options struct {
	RTT time.Duration
	// Shell and Home are dev's login shell and the name of its home folder. SSHD is more sshd_config.
	Shell, Home, SSHD string
	// Laptops and Remotes are users besides ada and dev. Each remote is the host USERbox.
	Laptops, Remotes []string
	// Share keeps folders visible, in their place and at /run/rig/share/NAME. /tmp and /home are private.
	Share map[string]string
	// OnDisk keeps the homes out of memory, for benchmarks.
	OnDisk bool
	// Release keeps Binary the release build. Otherwise, in a test that runs under
	// `go test -race`, it has the race detector, and a race in any of its processes fails the test.
	Release bool
}

// A Rig is the two machines, seen from inside as root.
type Rig struct {
	// T is the test, or the step, that is running.
	T      testing.TB
	Laptop *Laptop
	Devbox *User
	Wire   *Wire

	// env is in every user's environment.
	env []string
}

// Inside is true in the run of the test binary that the rig surrounds.
func Inside() bool { return os.Getenv("RIG_STAGE") == "inside" }

// Run calls test inside a fresh rig, in parallel with other rigs. What comes
// before Run in the calling test runs twice, outside and inside.
func Run(t testing.TB, o Options, test func(*Rig)) {
	t.Helper()
	if Inside() {
		wire, err := StartWire(o.RTT)
		r := &Rig{T: t, Wire: wire}
		r.Must(err)
		if o.raced(t) {
			r.detectRaces()
		}
		r.Laptop, r.Devbox = r.LaptopOf("ada"), r.User("dev")
		test(r)
		return
	}
	Need(t)
	if t, isTest := t.(*testing.T); isTest {
		t.Parallel()
	}
	output, err := surround(t, o).CombinedOutput()
	report(t, string(output), err)
}

// Need skips a test where no rig can run, or fails it when CI=true.
func Need(t testing.TB) {
	t.Helper()
	lack := ""
	for _, program := range []string{"/usr/sbin/sshd", "/lib/systemd/systemd", "dbus-daemon", "dunst", "Xvfb", "ip"} {
		if _, err := exec.LookPath(program); err != nil {
			lack = program
		}
	}
	if os.Geteuid() != 0 {
		lack = "root"
	}
	if lack != "" && os.Getenv("CI") == "true" {
		t.Fatalf("the two-host rig needs %s", lack)
	} else if lack != "" {
		t.Skipf("left out: the two-host rig needs %s", lack)
	}
}

// Repository is the checkout's own path. It works outside the rig.
func Repository() string {
	dir, _ := os.Getwd()
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

func surround(t testing.TB, o Options) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	err = cmp.Or(err, BuildRelease())
	if err == nil && o.raced(t) {
		err = buildRaced()
	}
	if err != nil {
		t.Fatal(err)
	}
	var pattern []string
	for part := range strings.SplitSeq(t.Name(), "/") {
		pattern = append(pattern, "^"+regexp.QuoteMeta(part)+"$")
	}
	args := []string{self, "-test.v", "-test.timeout=9m", "-test.run=" + strings.Join(pattern, "/")}
	if _, isBenchmark := t.(*testing.B); isBenchmark {
		args = []string{self, "-test.v", "-test.run=^$", "-test.benchtime=1x", "-test.bench=" + strings.Join(pattern, "/")}
	}
	shares := []string{"build=" + BuildDir(), "test=" + filepath.Dir(self)}
	for name, dir := range o.Share {
		shares = append(shares, name+"="+dir)
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(Repository(), "tests/rig/two-hosts"), args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Env = append(os.Environ(), "TMPDIR=/tmp", "RIG_WIRE=none", "RIG_SHELL="+o.Shell, "RIG_HOME="+o.Home, "RIG_SSHD="+o.SSHD,
		"RIG_LAPTOPS=ada "+strings.Join(o.Laptops, " "), "RIG_REMOTES=dev "+strings.Join(o.Remotes, " "), "RIG_SHARE="+strings.Join(shares, "\n"))
	if _, isTest := t.(*testing.T); isTest {
		cmd.Env = append(cmd.Env, "RIG_QUICK=1")
	}
	if o.OnDisk {
		homes, err := os.MkdirTemp(BuildDir(), "homes-")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = os.RemoveAll(homes) })
		cmd.Env = append(cmd.Env, "RIG_DISK="+homes)
	}
	return cmd
}

func report(t testing.TB, output string, err error) {
	t.Helper()
	if b, isBenchmark := t.(*testing.B); isBenchmark {
		b.ReportMetric(0, "ns/op")
		for line := range strings.Lines(output) {
			var value float64
			var unit string
			if _, err := fmt.Sscanf(line, metricPrefix+"%g %s", &value, &unit); err == nil {
				b.ReportMetric(value, unit)
			}
		}
	}
	switch {
	case err != nil:
		t.Fatalf("inside the rig: %v\n%s", err, output)
	case !strings.Contains(output, t.Name()):
		t.Fatalf("the test did not run inside the rig:\n%s", output)
	case strings.Contains(output, "--- SKIP: "+t.Name()+" "):
		t.Skipf("skipped inside the rig:\n%s", output)
	case os.Getenv("RIG_VERBOSE") != "":
		fmt.Print(output)
	}
}

// Metric is ReportMetric for a benchmark inside the rig.
func (r *Rig) Metric(value float64, unit string) {
	fmt.Printf("\n%s%g %s\n", metricPrefix, value, unit)
}

// Step runs a subtest on the same machines, and ends the test if it fails.
func (r *Rig) Step(name string, step func()) {
	parent := r.T.(*testing.T)
	defer func() { r.T = parent }()
	passed := parent.Run(name, func(t *testing.T) {
		r.T = t
		step()
	})
	if !passed {
		parent.FailNow()
	}
}

// Must ends the test on an error.
func (r *Rig) Must(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

// Await waits for a condition, and ends the test if it does not come.
func (r *Rig) Await(what string, holds func() bool) {
	r.T.Helper()
	for start, pause := time.Now(), 5*time.Millisecond; !holds(); pause = min(2*pause, 250*time.Millisecond) {
		if time.Since(start) > Patience || !wait.Sleep(r.T.Context(), pause) {
			status, _ := r.Laptop.Command(Binary, "status").CombinedOutput()
			r.T.Fatalf("gave up waiting for %s; the laptop's status:\n%s", what, status)
		}
	}
}

// Install links the laptop to devbox, as a new user would.
func (r *Rig) Install(flags ...string) string {
	r.T.Helper()
	return r.Laptop.Run(append([]string{Binary, "install", "--remote", "devbox"}, flags...)...)
}
