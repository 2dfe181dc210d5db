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
)

// clockPlugin loads before lacode.js. It notes when opencode raises a permission or ends a turn, rounded down to a millisecond.
const clockPlugin = `
import { appendFileSync } from "node:fs"
const note = (at) => setTimeout(() => appendFileSync(process.env.HOME + "/events", at + "\n"), 50)
export default {
  id: "clock",
  server: async () => ({
    event: async ({ event }) => {
      if (event.type === "permission.asked" || event.properties?.status?.type === "idle") note(Date.now())
    },
  }),
  setup(ctx) {
    if (!ctx.session) return
    const types = ["permission.asked", "session.execution.succeeded"]
    ;(async () => { for await (const event of ctx.event.subscribe({ types })) note(event.created) })()
  },
}`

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
				Files: map[string]string{".config/opencode/plugins/a-clock.js": clockPlugin}, Env: []string{"DBUS_SESSION_BUS_ADDRESS=" + address},
			})}
			s := d.Session(b, d.Project(b, "shop"), "timed")
			events := 0
			sample := func() (time.Duration, dbus.Sender) {
				var noted []string
				events++
				Eventually(b, "the event is noted and shown", func() bool {
					text, _ := os.ReadFile(filepath.Join(d.Dir, "events"))
					noted = strings.Fields(string(text))
					return len(noted) >= events && len(watch.calls) > 0
				})
				ms, err := strconv.ParseInt(noted[events-1], 10, 64)
				must(b, err)
				call := <-watch.calls
				return call.at.Sub(time.UnixMilli(ms)), call.sender
			}
			samples := map[string][]time.Duration{}
			for range turns {
				s.Prompt(Call(g.Shell("touch x")))
				took, _ := sample()
				samples["permission"] = append(samples["permission"], took)
				d.answer(b, d.waiting(b, "timed", 1)[0], "once")
				took, sender := sample()
				samples["finish"] = append(samples["finish"], took)
				s.Wait()
				endDeliverer(b, bus, sender)
			}
			for kind, times := range samples {
				slices.Sort(times)
				median := times[len(times)/2]
				b.ReportMetric(median.Seconds()*1000, "ms/"+kind)
				if median > target {
					b.Errorf("a %s takes %v at the median, and the target is %v", kind, median, target)
				}
			}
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
