package opencode

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/lacode-dev/lacode/tests/rig"
)

// eventTime waits for the clock plugin's nth note, counted from 0.
func (h *Home) eventTime(t testing.TB, n int) time.Time {
	var noted []string
	Eventually(t, "the event is noted", func() bool {
		text, _ := os.ReadFile(filepath.Join(h.Dir, "events"))
		noted = strings.Fields(string(text))
		return len(noted) > n
	})
	ms, err := strconv.ParseInt(noted[n], 10, 64)
	must(t, err)
	return time.UnixMilli(ms)
}

// medianMs fails the benchmark if the median misses the target.
func medianMs(t testing.TB, what string, times []time.Duration, target time.Duration) float64 {
	slices.Sort(times)
	median := times[len(times)/2]
	if median > target {
		t.Errorf("%s takes %v at the median, and the target is %v", what, median, target)
	}
	return median.Seconds() * 1000
}

// A stopwatch is a notification server that only notes when it is called, and by whom.
type stopwatch struct {
	calls  chan notifyCall
	lastID atomic.Uint32
}

type notifyCall struct {
	at     time.Time
	sender dbus.Sender
}

func (s *stopwatch) Notify(sender dbus.Sender, _ string, _ uint32, _, _, _ string, _ []string, _ map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
	s.calls <- notifyCall{time.Now(), sender}
	return s.lastID.Add(1), nil
}

func (*stopwatch) GetCapabilities() ([]string, *dbus.Error) {
	return []string{"actions", "body", "body-markup"}, nil
}

func (*stopwatch) CloseNotification(uint32) *dbus.Error { return nil }

func (s *stopwatch) next(b *testing.B) notifyCall {
	Eventually(b, "a popup is shown", func() bool { return len(s.calls) > 0 })
	return <-s.calls
}

func startStopwatch(b *testing.B) (*stopwatch, *dbus.Conn, string) {
	daemon := exec.CommandContext(b.Context(), "dbus-daemon", "--session", "--nofork", "--print-address", "--address=unix:dir="+scratch(b))
	out, err := daemon.StdoutPipe()
	must(b, err)
	must(b, daemon.Start())
	b.Cleanup(func() { _ = daemon.Wait() })
	address, err := bufio.NewReader(out).ReadString('\n')
	must(b, err)
	address = strings.TrimSpace(address)
	bus, err := dbus.Connect(address)
	must(b, err)
	b.Cleanup(func() { _ = bus.Close() })
	watch := &stopwatch{calls: make(chan notifyCall, 16)}
	must(b, bus.Export(watch, "/org/freedesktop/Notifications", "org.freedesktop.Notifications"))
	_, err = bus.RequestName("org.freedesktop.Notifications", 0)
	must(b, err)
	return watch, bus, address
}

// BenchmarkEventToDBus times a permission and a finish from opencode's event to
// the Notify call on the same machine. Every turn begins with no deliverer
// running, as after a quiet spell.
func BenchmarkEventToDBus(b *testing.B) {
	const turns, target = 15, 15 * time.Millisecond
	for _, g := range []Generation{1, 2} {
		b.Run(fmt.Sprint("v", g), func(b *testing.B) {
			watch, bus, address := startStopwatch(b)
			d := desk{Server: Start(b, g, Options{
				Config: askFirst(), Settings: noticesOnly(object{"desktop": object{"burst": 1000}}),
				Files: map[string]string{ClockFile: ClockPlugin("permission.asked idle session.execution.succeeded")},
				Env:   []string{"DBUS_SESSION_BUS_ADDRESS=" + address},
			})}
			s := d.Session(b, d.Project(b, "shop"), "timed")
			var permissions, finishes []time.Duration
			for turn := range turns {
				s.Prompt(Call(g.Shell("touch x")))
				permissions = append(permissions, watch.next(b).at.Sub(d.eventTime(b, 2*turn)))
				d.answer(b, d.waiting(b, "timed", 1)[0], "once")
				finish := watch.next(b)
				finishes = append(finishes, finish.at.Sub(d.eventTime(b, 2*turn+1)))
				s.Wait()
				endDeliverer(b, bus, finish.sender)
			}
			b.ReportMetric(medianMs(b, "a permission", permissions, target), "ms/permission")
			b.ReportMetric(medianMs(b, "a finish", finishes, target), "ms/finish")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// endDeliverer ends the process behind a connection to the test's own bus, if it is a `lacode deliver`.
func endDeliverer(b *testing.B, bus *dbus.Conn, sender dbus.Sender) {
	var pid uint32
	must(b, bus.BusObject().Call("org.freedesktop.DBus.GetConnectionUnixProcessID", 0, sender).Store(&pid))
	delivering := func() bool {
		cmdline, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		return strings.HasSuffix(string(cmdline), "\x00deliver\x00")
	}
	if delivering() {
		must(b, syscall.Kill(int(pid), syscall.SIGTERM))
		Eventually(b, "the deliverer has ended", func() bool { return !delivering() })
	}
}

// BenchmarkClickToReply times a press on the laptop until opencode on the remote has taken the reply.
func BenchmarkClickToReply(b *testing.B) {
	const clicks, rtt = 11, 50 * time.Millisecond
	for _, g := range []Generation{1, 2} {
		b.Run(fmt.Sprint("v", g), func(b *testing.B) {
			inRig(b, g, rig.Options{RTT: rtt, OnDisk: true}, func(r *rig.Rig, remote *remoteHome) {
				r.Install("--notify-only")
				r.Devbox.Write(ClockFile, ClockPlugin("permission.replied"))
				s := remote.start().Session(b, r.Devbox.Path("shop"), "timed")
				var times []time.Duration
				for click := range clicks {
					command := fmt.Sprintf("touch %d.txt", click)
					s.Prompt(Call(g.Shell(command)))
					popup := r.Laptop.AwaitPopup(command)
					r.Laptop.Press(popup, "Allow once")
					times = append(times, remote.eventTime(b, click).Sub(r.Laptop.Now(popup).Pressed))
					s.Wait()
				}
				r.Metric(medianMs(b, "a click", times, rtt/2*3/2), "ms/click")
			})
		})
	}
}
